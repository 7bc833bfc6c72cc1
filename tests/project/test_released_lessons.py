"""What learners and instructors stored with a release keeps working. Never edit data/released/.

Each folder there is a learner's copy of a few lessons, with their recordings, as that release
wrote them. The two lists hold what all of the released lessons need.
"""

import importlib
import shutil

import nbformat
import pytest

from sync_widgets.course import locations, notebooks, working_copy
from sync_widgets.course.replay import recordings, results
from sync_widgets.trace import storage
from tests.helpers.support import ROOT

RELEASED = ROOT / "tests" / "data" / "released"
LESSONS = sorted(RELEASED.glob("*/*.ipynb"))
AS_IN_A_LATER_RELEASE = """
from sync_widgets.course import locations
from sync_widgets.course.replay import recordings
recordings.CAPTURE_VERSION += 1
locations.RECORDINGS /= "none of the bundled ones"
"""


def listed(name):
    return (RELEASED / name).read_text("utf-8").split()


def assert_replays(lesson, folder, first_cell=""):
    """It runs to its end, and shows what its recordings printed and a picture of a trace."""
    notebook = notebooks.read(lesson)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(first_cell))
    notebooks.write(folder / lesson.name, notebook)
    cells = notebooks.execute(folder / lesson.name, "replay").cells
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    stored = map(storage.read_json, (lesson.parent / "data" / lesson.stem).iterdir())
    assert [one["call"] for one in stored if one["printed"] not in printed] == []
    pictures = [o.data["text/plain"] for o in outputs if "image/png" in o.get("data", ())]
    assert any("recorded on NVIDIA" in text for text in pictures)


@pytest.mark.slow
@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_instructors_lesson_replays_from_its_own_recordings(lesson, tmp_path):
    folder = shutil.copytree(lesson.parent, tmp_path / "course")
    assert_replays(lesson, folder, AS_IN_A_LATER_RELEASE)


@pytest.mark.slow
def test_a_saved_lesson_replays_after_an_upgrade(tmp_path):
    """`lab` renews the exercises beside it, and its recordings are the bundled ones."""
    working_copy.copy_lessons(tmp_path)
    assert_replays(LESSONS[0], tmp_path)


def test_every_released_recording_is_still_bundled_and_opens():
    """If `sync-widgets record` has removed one, restore it into data/earlier_releases/."""
    bundled = {path.name: path for path in locations.RECORDINGS.glob("*/*.json.gz")}
    assert [name for name in listed("recordings.txt") if name not in bundled] == []
    for name in listed("recordings.txt"):
        results.decode(storage.read_json(bundled[name])["result"], name)


def test_every_name_that_a_released_lesson_imports_is_still_there(monkeypatch):
    monkeypatch.syspath_prepend(locations.LESSONS)
    names = [entry.split(":") for entry in listed("names.txt")]
    assert [n for n in names if not hasattr(importlib.import_module(n[0]), n[1])] == []


@pytest.mark.parametrize("lesson", locations.lessons(), ids=lambda path: path.stem)
def test_todays_lessons_were_recorded_by_todays_capture(lesson):
    files = (locations.RECORDINGS / lesson.stem).iterdir()
    assert {storage.read_json(f)["capture_version"] for f in files} == {recordings.CAPTURE_VERSION}
