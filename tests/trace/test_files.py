import dataclasses
import gzip
import json
import os
import stat
import tracemalloc
import typing

import pytest

import sync_widgets as sw
from benchmarks.files import densest, launches, repeated
from sync_widgets.trace import file_format, records, storage
from tests.helpers.files import ESCAPES, MARKUP, SCHEMA, disk_full_after
from tests.helpers.platforms import posix_only
from tests.helpers.support import LOG_NAMES, ROOT, real_trace

OP_SCHEMA = SCHEMA["properties"]["ops"]["items"]["properties"]
NO_BYTES = {
    "mode": "read",
    "address": 8,
    "width": 0,
    "steps": [],
    "certain": False,
    "memory": "device",
}
BEFORE_THE_START = {"kind": "device-sync", "name": "wait", "call_start": -9, "call_end": 0}


def document():
    return file_format.encode(real_trace("numba_streams")._run)


@pytest.mark.parametrize("name", LOG_NAMES)
def test_a_saved_trace_opens_whole(tmp_path, name):
    trace = real_trace(name, 'größe <b> \ud800 "\n')
    trace.save(tmp_path / "run.json.gz")
    assert sw.load(str(tmp_path / "run.json.gz"))._run == trace._run
    version = json.loads(gzip.decompress((tmp_path / "run.json.gz").read_bytes()))["version"]
    assert version == 1 + any(op.inside for op in trace.ops)


@pytest.mark.slow
def test_the_longest_capture_saves_and_opens(tmp_path):
    run = repeated(densest(), 200_000)
    sw.Trace(run).save(tmp_path / "run")
    assert sw.load(tmp_path / "run")._run == run


def test_15000_launches_take_less_than_a_megabyte(tmp_path):
    sw.Trace(repeated(launches(), 15_000)).save(tmp_path / "run")
    assert (tmp_path / "run").stat().st_size < 1e6


def test_the_schema_the_records_and_the_manual_agree():
    fields = {field.name for field in dataclasses.fields(records.Op)} - {"id"}
    assert OP_SCHEMA.keys() == fields
    access = SCHEMA["definitions"]["access"]["properties"]
    choices = [
        (OP_SCHEMA["kind"], records.OpKind),
        (OP_SCHEMA["direction"], records.Direction),
        (OP_SCHEMA["intent"], records.Intent),
        (SCHEMA["definitions"]["memory"], records.Memory),
        (access["mode"], records.Mode),
    ]
    for definition, literal in choices:
        assert definition["enum"] == list(typing.get_args(literal))
    manual = (ROOT / "docs" / "trace-format.md").read_text("utf-8")
    names = [*fields, *access, *SCHEMA["properties"], *OP_SCHEMA["kind"]["enum"]]
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", ["run.json", "run.json.gz"])
def test_a_file_saved_by_an_editor_opens(tmp_path, encoding, line_end, pack, name):
    text = json.dumps(document() | {"title": "größe"}, indent=2, sort_keys=True, ensure_ascii=False)
    (tmp_path / name).write_bytes(pack(f"{text}\n".replace("\n", line_end).encode(encoding)))
    assert sw.load(tmp_path / name)._run == real_trace("numba_streams", "größe")._run


def with_top(**changes):
    return json.dumps(document() | changes).encode()


def with_op(**changes):
    changed = document()
    changed["ops"][0] |= changes
    return json.dumps(changed).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\x80\x04a pickle", "is a Python pickle"),
        (gzip.compress(b""), "is empty"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b"[" + b"9" * 5000, "digits"),
        (with_top()[:200], "cut short"),
        (gzip.compress(with_top())[:-8] + bytes(8), "damaged"),
        (with_top(version="1"), "version must be integer"),
        (with_top(ops={}), "ops must be array"),
        (with_top(host_end=float("nan")), "host_end must be integer"),
        (with_top(host_end=-1), "no time after the capture began"),
        (with_top(host_end=0, ops=[BEFORE_THE_START]), "no time after the capture began"),
        (with_top(threads=[{"id": 0, "name": name} for name in "ab"]), "threads have the same id"),
        (with_op(call_end=10**30), "call_end must be smaller"),
        (with_op(accesses=99), "accesses 99, which is missing"),
        (with_top(accesses=[[NO_BYTES]] * 99), "an access of no bytes"),
        (with_top(accesses=[[NO_BYTES | {"steps": [[2, 2]] * 65}]]), "steps must contain less"),
        (with_op(after=[0]), "an operation that it follows"),
        (b'{"loss": []}', "not a sync-widgets trace"),
        (b'{"traceEvents": []}', "Chrome trace with no CUDA call"),
        (gzip.compress(json.dumps(document()).encode())[:200], "cut short"),
        (with_top(version=3), "Upgrade sync-widgets"),
        (with_op(kind="dance"), r"ops\[0\].kind"),
        (with_op(stream=99), "stream 99, which is missing"),
        (with_op(call_end=-1), "ends before it starts"),
        (with_op(parent=0), "before its parent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "bad.json.gz").write_bytes(content)
    with pytest.raises(sw.SyncWidgetsError, match=f"bad.json.gz.*{message}"):
        sw.load(tmp_path / "bad.json.gz")


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(sw.SyncWidgetsError, match=r"Cannot read .*nowhere: No such file"):
        sw.load(tmp_path / "nowhere")
    with pytest.raises(sw.SyncWidgetsError, match=r"Cannot write .*run: No such file"):
        real_trace("copies").save(tmp_path / "nowhere" / "run")


@pytest.mark.parametrize("version", [1, 2])
@posix_only
def test_a_message_quotes_a_file_briefly_and_as_text(tmp_path, version):
    provenance = document()["provenance"] | {"libraries": {ESCAPES * 100_000: 1}}
    path = tmp_path / f"{ESCAPES}.json"
    path.write_bytes(with_top(version=version, provenance=provenance))
    for action in (lambda: sw.load(path), lambda: real_trace("copies").save(path / MARKUP)):
        with pytest.raises(sw.SyncWidgetsError) as caught:
            action()
        assert str(caught.value).isprintable()
        assert len(str(caught.value)) < 2000


@pytest.mark.parametrize(
    ("limit", "message"), [("MOST_UNPACKED_BYTES", "unpacks to more"), ("MOST_VALUES", "values")]
)
def test_a_limit_holds_both_ways(tmp_path, monkeypatch, limit, message):
    real_trace("copies").save(tmp_path / "run")
    monkeypatch.setattr(storage, limit, 100)
    with pytest.raises(sw.SyncWidgetsError, match=message):
        sw.load(tmp_path / "run")
    with pytest.raises(sw.SyncWidgetsError, match=f"{message}.*Capture a shorter run"):
        real_trace("copies").save(tmp_path / "run")


@pytest.mark.parametrize(
    ("filler", "message", "most_mib"),
    [(b"    ", "more than 256 MiB", 300), (b"{}, ", "more than 20,000,000 values", 60)],
)
def test_a_small_file_that_unpacks_to_gigabytes_is_refused_early(
    tmp_path, filler, message, most_mib
):
    (tmp_path / "run").write_bytes(gzip.compress(b"[") + gzip.compress(filler * 2**20) * 1000)
    tracemalloc.start()
    try:
        with pytest.raises(sw.SyncWidgetsError, match=message):
            sw.load(tmp_path / "run")
        assert tracemalloc.get_traced_memory()[1] < most_mib * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("fault", [{"call_end": -1}, {"bytes": -1}, {"name": 5}, {"parent": 7}])
def test_what_would_not_open_is_not_saved(tmp_path, fault):
    run = real_trace("copies")._run
    broken = dataclasses.replace(run, ops=(dataclasses.replace(run.ops[0], **fault),))
    with pytest.raises(sw.SyncWidgetsError, match=r"cannot be saved: ops\[0\]"):
        sw.Trace(broken).save(tmp_path / "run")
    assert not any(tmp_path.iterdir())


def test_a_full_disk_leaves_the_old_file_and_no_other(tmp_path):
    real_trace("copies", "old").save(tmp_path / "run")
    new = real_trace("graph", "new")
    with pytest.raises(sw.SyncWidgetsError, match="is unchanged"), disk_full_after(500):
        new.save(tmp_path / "run")
    assert sw.load(tmp_path / "run").title == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@posix_only
def test_saving_again_keeps_a_link_and_a_private_files_mode(tmp_path):
    (tmp_path / "run").touch(0o600)
    (tmp_path / "link").symlink_to("run")
    real_trace("copies", "new").save(tmp_path / "link")
    assert sw.load(tmp_path / "run").title == "new"
    assert stat.S_IMODE((tmp_path / "run").stat().st_mode) == 0o600


@posix_only
def test_only_a_plain_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(sw.SyncWidgetsError, match="not a plain file"):
        real_trace("copies").save(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


def test_a_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    real_trace("copies", "mine").save("~run.json.gz")
    assert sw.load("~run.json.gz").title == "mine"
