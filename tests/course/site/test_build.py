"""What `sync-widgets site` does to its folder. tests/browser/ reads the whole course's pages."""

import pytest

from sync_widgets import SyncWidgetsError
from sync_widgets.cli.main import main
from sync_widgets.course.site.build import build_site
from sync_widgets.course.site.output_folder import write_pages
from tests.helpers.files import disk_full_after
from tests.helpers.platforms import posix_only
from tests.helpers.small_course import OPENING, small_course
from tests.helpers.support import contents

PAGES = {"index.html": b"index", "old.html": b"old lesson"}
UNRECORDED = "import sync_widgets as sw\nsw.simulate()\nsw.experiment(lambda: 1)()"


@pytest.fixture
def site(tmp_path):
    write_pages(tmp_path / "site", PAGES)
    (tmp_path / "site" / "notes.html").write_text("mine")
    return tmp_path / "site"


@pytest.mark.slow
def test_a_rebuild_replaces_and_removes_only_its_own_pages(site, tmp_path):
    (site / "copy.html").write_bytes((site / "old.html").read_bytes())
    (site / "link.html").symlink_to(site / "index.html")
    course = small_course(tmp_path / "course", "print(6 * 7)")
    before = contents(course)
    assert build_site(course, site) == 2
    pages = contents(site)
    assert set(pages) == {"index.html", "00_small.html", "notes.html", "copy.html", "link.html"}
    assert pages["notes.html"] == b"mine"
    assert b"Does it build?" in pages["index.html"]
    assert b'<pre class="printed">42</pre>' in pages["00_small.html"]
    assert b"save_widgets" not in pages["00_small.html"]
    assert contents(course) == before


def test_an_edited_page_that_is_no_longer_needed_stays(site):
    edited = (site / "old.html").read_bytes().replace(b"old", b"my")
    (site / "old.html").write_bytes(edited)
    write_pages(site, {"index.html": b"new"})
    assert (site / "old.html").read_bytes() == edited


@pytest.mark.parametrize(
    "how", ["written", "edited", "empty", pytest.param("linked", marks=posix_only)]
)
def test_someone_elses_file_is_never_replaced(site, how, capsys):
    index = site / "index.html"
    edited = index.read_bytes().replace(b"index", b"mine")
    index.unlink()
    if how == "linked":
        index.symlink_to(site / "notes.html")
    else:
        index.write_bytes({"written": b"mine", "edited": edited, "empty": b""}[how])
    before = contents(site)
    assert main(["site", str(site)]) == 1
    assert f"Cannot write {index}: `sync-widgets site` did not write it" in capsys.readouterr().err
    assert contents(site) == before


@pytest.mark.parametrize("name", ["notes.html", "notes.html/site"])
def test_a_file_in_place_of_the_folder_is_one_message(site, name, capsys):
    assert main(["site", str(site / name)]) == 1
    assert f"Cannot write {site / name}" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "opening", "message"),
    [
        ("1 / 0", OPENING, "ZeroDivisionError"),
        ("1", f"{OPENING} ![A picture](gone.png)", "shows gone.png"),
        (UNRECORDED, OPENING, "00_small.ipynb failed(?s:.*)it has no recording"),
    ],
    ids=["a cell fails", "a picture is missing", "a recording is missing"],
)
def test_a_failed_build_leaves_the_old_site_whole(site, tmp_path, code, opening, message):
    before = contents(site)
    with pytest.raises(SyncWidgetsError, match=message):
        build_site(small_course(tmp_path / "course", code, opening=opening), site)
    assert contents(site) == before


def test_so_does_a_disk_that_fills_after_the_first_page(site):
    before = contents(site)
    with disk_full_after(1000), pytest.raises(SyncWidgetsError, match="Cannot write"):
        write_pages(site, {"index.html": b"new", "large.html": bytes(2000)})
    assert contents(site) == before
