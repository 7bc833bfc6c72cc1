import ctypes
import signal
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

from sync_widgets.common.errors import CaptureUnavailableError
from sync_widgets.sources.cupti.availability import require_driver

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            require_driver()
        except CaptureUnavailableError as error:
            pytest.skip(error.cause)


@pytest.fixture
def no_driver(monkeypatch):
    """Makes a machine with a GPU look like one without."""
    load = ctypes.CDLL

    def load_all_but_the_driver(name, *args, **kwargs):
        if name == "libcuda.so.1":
            raise OSError(name)
        return load(name, *args, **kwargs)

    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(ctypes, "CDLL", load_all_but_the_driver)


@pytest.fixture
def pretend_driver(monkeypatch):
    def install(version=13000, status=0):
        def get_version(pointer):
            pointer._obj.value = version

        driver = SimpleNamespace(cuDriverGetVersion=get_version, cuInit=lambda _: status)
        monkeypatch.setattr(sys, "platform", "linux")
        monkeypatch.setattr(ctypes, "CDLL", lambda _: driver)

    return install
