import shutil

import pytest

from sync_widgets.cli.main import main
from sync_widgets.course import locations, working_copy


@pytest.mark.usefixtures("no_driver")
def test_recording_without_a_gpu_changes_nothing(tmp_path, capsys):
    lesson = locations.lessons()[-1]
    assert main(["record", shutil.copy(lesson, tmp_path)]) == 1
    assert "no NVIDIA driver" in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [lesson.read_bytes()]


@pytest.mark.parametrize(
    "content",
    [b"", b"print(1)", b"[]", b"{}", b'{"nbformat": 4}', b'{"nbformat": 4.0}', b"\xff\xfe", None],
)
def test_recording_what_is_no_notebook_names_the_file(tmp_path, capsys, content):
    path = tmp_path / "mine.ipynb"
    if content is not None:
        path.write_bytes(content)
    assert main(["record", "--outputs-only", str(path)]) == 1
    assert str(path) in capsys.readouterr().err


@pytest.mark.slow
def test_a_stale_recording_fails_the_notebook_and_leaves_it_alone(tmp_path, capsys):
    working_copy.copy_lessons(tmp_path)
    lesson = tmp_path / "05_host_threads.ipynb"
    edited = lesson.read_text("utf-8").replace("1_000_000", "2_000_000")
    (tmp_path / "mine.ipynb").write_text(edited, "utf-8")
    assert main(["record", "--outputs-only", str(tmp_path / "mine.ipynb")]) == 1
    assert "no longer fits: `work` changed" in capsys.readouterr().err
    assert (tmp_path / "mine.ipynb").read_text("utf-8") == edited
