"""An SQLite file is only read, wherever it lies, and a bad one is refused with its cause."""

import contextlib
import gzip
import random
import sqlite3
import tempfile

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sync_widgets as sw
from sync_widgets.sources.files.nsight import database
from sync_widgets.trace import storage
from tests.helpers.branches import must_reach, reached
from tests.helpers.files import ESCAPES, disk_full_after, use_in_every_way
from tests.helpers.nsight import ACTIVITY, two_streams
from tests.helpers.platforms import posix_only
from tests.helpers.support import ops_of

KERNELS = f"{ACTIVITY}KERNEL"
POSIX_NAMES = [pytest.param(n, marks=posix_only) for n in ("a?mode=rw", ":memory:", "x" * 255)]


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", ["a#b%41 é.json", "run.nsys-rep", *POSIX_NAMES])
def test_any_name_opens_and_nothing_is_written(tmp_path, name, pack):
    whole = two_streams().load(tmp_path, "PRAGMA journal_mode = WAL")
    (tmp_path / name).write_bytes(pack((tmp_path / "run.sqlite").read_bytes()))
    earlier = contents(tmp_path), tmp_path.stat().st_mtime_ns
    assert sw.load(tmp_path / name).ops == whole.ops
    assert (contents(tmp_path), tmp_path.stat().st_mtime_ns) == earlier


def test_a_refusal_in_the_middle_of_a_table_leaves_no_file_open(tmp_path):
    with pytest.raises(sw.SyncWidgetsError) as refused:
        two_streams().load(tmp_path, f"UPDATE {ACTIVITY}RUNTIME SET end = NULL")
    assert [file for file in psutil.Process().open_files() if "sync-widgets-" in file.path] == []
    assert "None for a time" in str(refused.value)  # its traceback is still alive


def test_rows_in_a_write_ahead_log_are_read_while_its_writer_holds_a_lock(tmp_path):
    path = two_streams().write(tmp_path / "run", "PRAGMA journal_mode = WAL")
    with contextlib.closing(sqlite3.connect(path)) as writer:
        writer.executescript("UPDATE NVTX_EVENTS SET text = 'in the log'; BEGIN EXCLUSIVE")
        earlier = contents(tmp_path)
        assert sw.load(path).ops[0].name == "in the log"
        assert contents(tmp_path) == earlier


def test_the_copy_is_removed_and_a_full_disk_is_named(tmp_path, monkeypatch):
    path, scratch = two_streams().write(tmp_path / "run"), tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    sw.load(path)
    with pytest.raises(sw.SyncWidgetsError, match="Set TMPDIR"), disk_full_after(500):
        sw.load(path)
    assert list(scratch.iterdir()) == []


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i)"
WITHOUT_CUDA = "".join(f"DROP TABLE {t};" for t in two_streams().tables if t.startswith(ACTIVITY))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (
            f"DROP TABLE {KERNELS}; CREATE VIEW {KERNELS}(start) AS {ENDLESS} FROM n",
            "KERNEL is not a plain table",
        ),
        (
            f"DROP TABLE {KERNELS}; CREATE VIRTUAL TABLE {KERNELS} USING fts5(start, end)",
            "KERNEL is not a plain table",
        ),
        (
            f"DROP TABLE {KERNELS}; CREATE TABLE {KERNELS} (end, streamId, start AS (end - 1))",
            "KERNEL lacks the column start",
        ),
        (f"ALTER TABLE {KERNELS} DROP COLUMN streamId", "KERNEL lacks the column streamId"),
        (f"UPDATE {KERNELS} SET start = 'soon'", "KERNEL has 'soon' for a time"),
        (f"UPDATE {ACTIVITY}RUNTIME SET end = NULL", "RUNTIME has None for a time"),
        (f"UPDATE {KERNELS} SET end = 9e18", "months apart"),
        (WITHOUT_CUDA, "no CUDA call or GPU work in it.*--trace=cuda"),
        ("DROP TABLE StringIds", "lacks the table StringIds"),
    ],
)
def test_a_bad_table_is_named(tmp_path, script, cause):
    with pytest.raises(sw.SyncWidgetsError, match=f"run.sqlite.*{cause}"):
        two_streams().load(tmp_path, script)


def test_triggers_and_views_beside_the_tables_are_never_run(tmp_path):
    script = f"""
        CREATE VIEW mine AS {ENDLESS} FROM n;
        CREATE TRIGGER {KERNELS} AFTER INSERT ON StringIds BEGIN SELECT * FROM mine; END;
    """
    assert two_streams().load(tmp_path, script).ops == two_streams().load(tmp_path).ops


@pytest.mark.parametrize("table", sorted(two_streams().tables.keys() - {"StringIds", KERNELS}))
def test_any_other_table_may_be_absent(tmp_path, table):
    trace = two_streams().load(tmp_path, f"DROP TABLE {table}")
    assert [op.name for op in ops_of(trace, "kernel")] == ["produce", "consume"]
    use_in_every_way(trace)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kept", [20, 100, 600, -1])
def test_a_file_that_is_cut_short(tmp_path, kept, pack):
    path = two_streams().write(tmp_path / "run")
    path.write_bytes(pack(path.read_bytes())[:kept])
    with pytest.raises(sw.SyncWidgetsError, match="cut short"):
        sw.load(path)


def test_the_limits_hold_and_name_a_remedy(tmp_path, monkeypatch):
    shared_text = f"""
        ALTER TABLE StringIds DROP value;
        ALTER TABLE StringIds ADD value DEFAULT '{"x" * 50_000}';
    """
    monkeypatch.setattr(storage, "_CHUNK_BYTES", 100)
    path = two_streams().write(tmp_path / "run", shared_text)
    for module, limit, value, cause in (
        (storage, "MOST_UNPACKED_BYTES", 1000, "unpacks to more"),
        (storage, "MOST_UNPACKED_BYTES", path.stat().st_size, "MiB of text"),
        (database, "MOST_ROWS", 20, "more than 20 rows"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(module, limit, value)
            with pytest.raises(sw.SyncWidgetsError, match=f"{cause}.*--times"):
                sw.load(path)


ODD = st.none() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.binary(max_size=3)
ODD |= st.sampled_from(["", "7", ESCAPES])


@must_reach(changed=20)
@given(st.data())
def test_only_a_time_can_refuse_the_file(tmp_path_factory, data):
    export, folder = two_streams(), tmp_path_factory.mktemp("odd")
    whole = export.load(folder)
    places = [
        (row, column)
        for table, rows in export.tables.items()
        for row in rows
        for column in row
        if column not in ("start", "end") or table in ("NVTX_EVENTS", f"{ACTIVITY}SYNCHRONIZATION")
    ]
    for _ in range(6):
        row, column = places[data.draw(st.integers(0, len(places) - 1))]
        row[column] = data.draw(ODD)
    trace = export.load(folder)
    durations = sorted(op.end - op.start for op in trace.ops if op.device_start is not None)
    assert durations == [2_000, 9_000, 75_000, 99_000]
    reached(changed=trace.ops != whole.ops)
    use_in_every_way(trace)
    trace.save(folder / "saved")


def test_flipped_bytes_are_refused_or_can_be_used(tmp_path):
    path, chance = two_streams().write(tmp_path / "run"), random.Random(1)
    whole, outcomes = path.read_bytes(), []
    in_use = [place for place, byte in enumerate(whole) if byte and place >= 16]
    for _ in range(150):
        damaged = bytearray(whole)
        for place in chance.sample(in_use, 2):
            damaged[place] = chance.randrange(256)
        path.write_bytes(damaged)
        try:
            use_in_every_way(sw.load(path))
            outcomes.append("used")
        except sw.SyncWidgetsError as error:
            outcomes.append("refused" if str(error).isprintable() else str(error))
    assert set(outcomes) == {"used", "refused"}
