import errno
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jupyterlab.labapp import LabApp

from sync_widgets.cli.main import main
from sync_widgets.course import lesson_files, locations, notebooks
from tests.helpers.platforms import posix_only

LESSON = "03_stream_ordering.ipynb"
EXERCISES = "exercises/streams.py"


def lab(folder, *options):
    return main(["lab", str(folder), "--no-start", *options])


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture(autouse=True)
def originals(tmp_path, monkeypatch):
    """Stands in for the installed lessons, so that a test can upgrade them."""
    folder = shutil.copytree(locations.LESSONS, tmp_path / "originals")
    monkeypatch.setattr(locations, "LESSONS", folder)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def mine(tmp_path, capsys):
    assert lab(tmp_path / "mine") == 0
    capsys.readouterr()
    return tmp_path / "mine"


def upgrade(originals):
    for name in (LESSON, EXERCISES):
        text = (originals / name).read_text("utf-8")
        (originals / name).write_text(text.replace("kernel", "new kernel"), "utf-8")


@pytest.mark.parametrize(
    ("start", "named"),
    [(".", []), ("exercises", []), ("notes/week 1", []), ("solutions", ["."]), (".", ["diagrams"])],
)
def test_from_inside_the_copy_it_is_that_one_that_is_restored(mine, monkeypatch, start, named):
    before = contents(mine)
    (mine / LESSON).write_text("my work")
    (mine / start).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(mine / start)
    assert main(["lab", *named, "--no-start"]) == 0
    assert main(["lab", *named, "--no-start", "--restore", "3"]) == 0
    assert contents(mine) == before | {"03_stream_ordering.mine-1.ipynb": b"my work"}


def test_a_copy_that_lies_in_a_copy_is_pointed_out_and_opens_when_named(mine, monkeypatch, capsys):
    nested = mine / "exercises/my-lessons"
    assert lab(nested) == 0
    assert capsys.readouterr().out == f"Your lessons are in {nested}\n"
    monkeypatch.chdir(nested.parent)
    assert main(["lab", "--no-start"]) == 0
    other, chosen = capsys.readouterr().out.splitlines()
    assert f"another copy in {nested}" in other
    assert chosen == f"Your lessons are in {mine}"


@pytest.mark.parametrize("name", ["exercises/common.py", "pictures/__init__.py"])
def test_an_unrelated_file_stays_and_is_named_until_it_is_moved(tmp_path, capsys, mine, name):
    (theirs := tmp_path / "project" / name).parent.mkdir(parents=True)
    theirs.write_text("my own")
    for _ in range(2):
        assert lab("project") == 0
        assert f"Warning: {Path(name)} is not the lessons'" in capsys.readouterr().out
        assert theirs.read_text() == "my own"
    theirs.unlink()
    assert lab("project") == 0
    assert "Warning" not in capsys.readouterr().out
    assert theirs.read_bytes() == (mine / name).read_bytes()


def test_a_copy_that_lost_its_checksums_and_its_line_ends_gets_no_warning(mine, capsys):
    (mine / ".sync-widgets-checksums").unlink()
    (mine / EXERCISES).write_bytes((mine / EXERCISES).read_bytes().replace(b"\n", b"\r\n"))
    assert lab(mine) == 0
    assert "Warning" not in capsys.readouterr().out


def test_what_a_killed_start_left_is_cleared_up(mine, tmp_path):
    killed = "import os; from sync_widgets.cli.main import main; "
    killed += "os.replace = lambda *_: os._exit(9); main(['lab', 'killed', '--no-start'])"
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    assert list(tmp_path.glob("killed/*/.*.tmp"))
    (tmp_path / "killed/.mine.tmp").write_text("not ours")
    assert lab("killed") == 0
    assert contents(tmp_path / "killed") == contents(mine) | {".mine.tmp": b"not ours"}


def test_without_solutions_nothing_offers_one_and_the_copy_remembers(mine, capsys):
    whole = contents(mine)
    assert lab("bare", "--no-solutions") == 0
    bare = contents(Path("bare"))
    assert {name.split("/")[0] for name in whole.keys() - bare.keys()} == {"solutions"}
    assert not Path("bare/solutions").exists()
    for lesson in locations.lessons():
        cells = notebooks.read(Path("bare", lesson.name)).cells
        prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        assert not re.search(r"solutions/|a solution|A fix|, or\.| \.$", prose, re.MULTILINE)
        assert prose.count("#") == whole_prose(lesson).count("#")
    assert lab("bare") == lab("bare", "--restore", "3") == lab(mine, "--no-solutions") == 0
    assert contents(Path("bare")) == bare
    assert without_checksums(contents(mine)) == without_checksums(bare)
    assert lab("bare", "--solutions") == lab("bare") == 0
    assert without_checksums(contents(Path("bare"))) == without_checksums(whole)
    assert "release" not in capsys.readouterr().out


def whole_prose(lesson):
    return "".join(c.source for c in notebooks.read(lesson).cells if c.cell_type == "markdown")


def without_checksums(files):
    return {name: content for name, content in files.items() if not name.startswith(".")}


def test_leaving_solutions_out_keeps_what_the_learner_changed(mine, capsys):
    for name in (LESSON, "solutions/streams_join.py"):
        (mine / name).write_text("my work")
    assert lab(mine, "--no-solutions") == 0
    assert contents(mine / "solutions") == {"streams_join.py": b"my work"}
    assert (mine / LESSON).read_text() == "my work"
    solution, lesson, _ = capsys.readouterr().out.splitlines()
    assert "streams_join.py has your changes" in solution
    assert f"{LESSON} has your changes" in lesson


def test_several_lessons_are_restored_at_once_with_the_module_that_they_share(mine):
    before = contents(mine)
    names = (LESSON, "02_jacobi.ipynb", "exercises/common.py")
    for name in names:
        (mine / name).write_text("my work")
    assert lab(mine, "--restore", "3", "--restore", "2") == 0
    assert contents(mine) == before | {name.replace(".", ".mine-1."): b"my work" for name in names}


def test_the_folder_of_jupyters_settings_is_printed_and_nothing_is_copied(capsys):
    assert main(["lab", "--jupyter-config"]) == 0
    assert Path(capsys.readouterr().out.rstrip("\n"), "jupyter_server_config.py").is_file()
    assert not Path("my-lessons").exists()


def test_the_copy_has_every_cell_and_no_outputs(mine):
    for copy, lesson in zip(sorted(mine.glob("*.ipynb")), locations.lessons(), strict=True):
        cells = notebooks.read(copy).cells
        assert [cell.source for cell in cells] == [c.source for c in notebooks.read(lesson).cells]
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_a_later_visit_keeps_edits_and_replaces_what_was_deleted(mine, capsys):
    before = contents(mine)
    (mine / LESSON).write_text("my work")
    (mine / EXERCISES).write_text("my exercises")
    (mine / "00_start_here.ipynb").unlink()
    shutil.rmtree(mine / "solutions")
    assert lab(mine) == 0
    assert contents(mine) == before | {LESSON: b"my work", EXERCISES: b"my exercises"}
    assert capsys.readouterr().out == f"Your lessons are in {mine}\n"


def test_a_tilde_that_no_shell_expanded_keeps_edits_too(mine, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(mine.parent))
    (mine / LESSON).write_text("my work")
    assert lab("~/mine") == 0
    assert (mine / LESSON).read_text() == "my work"
    assert not Path("~").exists()


@pytest.mark.parametrize("name", ["3", "03", "03_stream_ordering", LESSON, f"mine/{LESSON}"])
def test_restoring_keeps_my_version_and_leaves_other_lessons_alone(mine, capsys, name):
    (mine / "02_jacobi.ipynb").write_text("other work")
    (mine / "exercises/jacobi.py").write_text("other exercises")
    before = contents(mine)
    (mine / LESSON).write_text("my work")
    (mine / EXERCISES).write_text("my exercises")
    assert lab(mine, "--restore", name) == 0
    kept = {
        "03_stream_ordering.mine-1.ipynb": b"my work",
        "exercises/streams.mine-1.py": b"my exercises",
    }
    assert contents(mine) == before | kept
    printed = capsys.readouterr().out
    assert all(str(Path(path)) in printed for path in kept)


def test_restoring_again_keeps_each_version_that_differs(mine):
    for work in ("first", "second"):
        (mine / LESSON).write_text(work)
        assert lab(mine, "--restore", "3") == 0
    assert lab(mine, "--restore", "3") == 0
    assert [path.read_text() for path in sorted(mine.rglob("*.mine-*"))] == ["first", "second"]


def test_a_full_disk_loses_nothing(mine, capsys, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (mine / LESSON).write_text("my work")
    monkeypatch.setattr(os, "fsync", refuse)
    assert lab(mine, "--restore", "3") == 1
    printed = capsys.readouterr()
    assert "No space left" in printed.err
    assert printed.out == "Your version is kept as 03_stream_ordering.mine-1.ipynb\n"
    assert (mine / "03_stream_ordering.mine-1.ipynb").read_text() == "my work"


def test_every_module_is_restored_with_one_lesson_unless_all_share_it():
    owned = [path for lesson in locations.lessons() for path in lesson_files.belonging_to(lesson)]
    assert len(owned) == len(set(owned))
    others = {path.name for path in set(lesson_files.everything()) - set(owned)}
    assert {name for name in others if name.endswith(".py")} == {"__init__.py", "common.py"}


def test_an_upgrade_reaches_untouched_files(mine, originals, capsys):
    before = contents(mine)
    upgrade(originals)
    assert lab(mine) == lab("new") == 0
    assert before != contents(mine) == contents(Path("new"))
    assert "release" not in capsys.readouterr().out


def test_an_upgrade_brings_new_and_redrawn_diagrams_to_an_older_copy(originals, tmp_path):
    current = contents(originals / "diagrams")
    redrawn, *new = sorted(originals.glob("diagrams/*.svg"))
    redrawn.write_text("<svg/>")
    for diagram in new:
        diagram.unlink()
    assert lab("older") == 0
    assert contents(tmp_path / "older/diagrams") == {redrawn.name: b"<svg/>"}
    for name, content in current.items():
        (originals / "diagrams" / name).write_bytes(content)
    assert lab("older") == 0
    assert contents(tmp_path / "older/diagrams") == current


def test_an_upgrade_keeps_an_edited_lesson_and_says_so_until_it_is_restored(
    mine, originals, capsys
):
    (mine / LESSON).write_text("my work")
    (mine / "02_jacobi.ipynb").write_text("work on a lesson that the upgrade leaves as it was")
    upgrade(originals)
    for _ in range(2):
        assert lab(mine) == 0
        notice, _ = capsys.readouterr().out.splitlines()
        assert "--restore 03_stream_ordering" in notice
        assert (mine / LESSON).read_text() == "my work"
    assert lab(mine, "--restore", "03_stream_ordering") == lab(mine) == 0
    assert "release" not in capsys.readouterr().out
    assert "new kernel" in (mine / LESSON).read_text("utf-8")


@pytest.mark.parametrize("checksums", [b"", b"\xff\x00 not checksums\n\n"])
def test_without_its_checksums_an_upgrade_replaces_nothing(mine, originals, checksums):
    (mine / ".sync-widgets-checksums").write_bytes(checksums)
    before = (mine / LESSON).read_bytes()
    upgrade(originals)
    assert lab(mine) == lab(mine) == 0
    assert (mine / LESSON).read_bytes() == before


@posix_only
def test_what_a_link_points_to_is_never_written(mine, originals, tmp_path):
    shared = (mine / LESSON).rename(tmp_path / "shared.ipynb")
    (mine / LESSON).symlink_to(shared)
    before = shared.read_bytes()
    upgrade(originals)
    assert lab(mine) == lab(mine, "--restore", "3") == 0
    assert shared.read_bytes() == before != (mine / LESSON).read_bytes()


def test_the_original_lessons_can_be_opened_and_are_left_alone(originals):
    before = contents(originals)
    assert lab(originals) == 0
    assert contents(originals) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mine", "--restore", "12"], "09_capstone.ipynb"),
        (["mine", "--restore", ""], "no lesson ''"),
        (["mine", "--restore", "*"], "no lesson '*'"),
        (["mien", "--restore", "3"], "no lessons in"),
        (["originals", "--restore", "3"], "original lessons"),
        (["originals", "--no-solutions"], "original lessons"),
        (["new", "--", "--port=9000"], "--no-start"),
        ([f"mine/{LESSON}"], "exists"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mine, tmp_path, capsys, arguments, cause):
    (mine / LESSON).write_text("my work")
    before = contents(tmp_path)
    assert lab(*arguments) == 1
    assert cause in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_jupyterlab_opens_the_first_lesson_once_and_then_only_a_restored_one(tmp_path, monkeypatch):
    starts = []
    monkeypatch.setattr(LabApp, "launch_instance", lambda argv: starts.append((Path.cwd(), argv)))
    for name in ("PATH", "JUPYTER_CONFIG_PATH"):  # restored afterwards, since `lab` adds to them
        monkeypatch.setenv(name, os.environ.get(name, ""))
    (folder := tmp_path / "empty volume").mkdir()
    for options in ([], ["--no-start"], ["--", "--port=9000"], ["--restore", "3"]):
        assert main(["lab", str(folder), *options]) == 0
    assert starts == [
        (folder, ["--LabApp.default_url=/lab/tree/00_start_here.ipynb"]),
        (folder, ["--port=9000"]),
        (folder, [f"--LabApp.default_url=/lab/tree/{LESSON}"]),
    ]
