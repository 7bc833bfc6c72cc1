import sync_widgets as sw
from tests.helpers.support import ROOT


def test_the_manual_covers_the_public_names():
    manual = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in sw.__all__ if f"sw.{name}" not in manual] == []
