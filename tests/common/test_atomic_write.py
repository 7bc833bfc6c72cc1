import os

from sync_widgets.common import atomic_write


def test_a_write_clears_up_only_drafts_that_were_abandoned_long_ago(tmp_path):
    old, recent, theirs = (tmp_path / f".{name}.tmp" for name in ("a" * 32, "b" * 32, "notes"))
    for path in (old, recent, theirs):
        path.touch()
    for path in (old, theirs):
        os.utime(path, (0, 0))
    atomic_write.write_atomically(tmp_path / "new", b"")
    assert set(tmp_path.iterdir()) == {recent, theirs, tmp_path / "new"}


def test_a_draft_that_another_process_clears_up_is_written_again(tmp_path):
    class Interrupted(dict):
        def items(self):
            yield from super().items()
            atomic_write.remove_drafts(tmp_path)
            assert not list(tmp_path.iterdir())

    atomic_write.write_together(Interrupted({tmp_path / "new": b"whole"}))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]
