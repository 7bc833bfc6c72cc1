"""`sync-widgets homework` copies the ready course, and overwrites nothing."""

import pytest

from sync_widgets.cli.main import main
from sync_widgets.course import locations


@pytest.mark.parametrize("name", ["", "new/my course"])
def test_a_new_or_empty_folder_gets_the_course(tmp_path, name):
    folder = tmp_path / name
    assert main(["homework", str(folder)]) == 0
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")} == {
        "nbgrader_config.py",
        "source/ordering/checks.py",
        "source/ordering/ordering.ipynb",
    }


@pytest.mark.parametrize("name", ["", "nbgrader_config.py"])
def test_a_folder_in_use_or_a_file_is_left_alone(tmp_path, capsys, name):
    mine = tmp_path / "nbgrader_config.py"
    mine.write_text("mine")
    assert main(["homework", str(tmp_path / name)]) == 1
    assert "already in use" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "mine"


def test_the_original_is_not_copied_into_itself(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(locations, "HOMEWORK", tmp_path)
    assert main(["homework", str(tmp_path / "course")]) == 1
    assert "inside the original" in capsys.readouterr().err
