import pytest


@pytest.fixture
def gpu(monkeypatch):
    pytest.importorskip("cupti")
    from sync_widgets.libraries import user_code
    from sync_widgets.sources.cupti import callback
    from tests.helpers import fake_cupti

    # Its frames stand for a library's.
    monkeypatch.setattr(
        user_code, "_LIBRARY_ROOTS", (*user_code._LIBRARY_ROOTS, fake_cupti.__file__)
    )
    user_code.is_library.cache_clear()
    fake = fake_cupti.Cupti()
    fake.patch(monkeypatch)
    yield fake
    callback.disconnect()
