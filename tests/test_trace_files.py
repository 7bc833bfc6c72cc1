import dataclasses
import gzip
import json
import os
import typing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import LOG_NAMES, ROOT, real_trace

import sync_widgets as sw
from sync_widgets.findings.review import review
from sync_widgets.trace import file_format, records, storage
from sync_widgets.widgets.view_model import Subject, timeline_view

SCHEMA = json.loads(file_format.SCHEMA_PATH.read_bytes())
OP_SCHEMA = SCHEMA["properties"]["ops"]["items"]["properties"]


def document():
    return file_format.encode(real_trace("numba_streams")._run)


@pytest.mark.parametrize("name", LOG_NAMES)
def test_a_saved_trace_opens_whole(tmp_path, name):
    trace = real_trace(name, 'größe <b> \ud800 "\n')
    trace.save(tmp_path / "run.json.gz")
    assert sw.load(str(tmp_path / "run.json.gz"))._run == trace._run
    assert json.loads(gzip.decompress((tmp_path / "run.json.gz").read_bytes()))["version"] == 1


def test_a_version_1_file_opens():
    """Never regenerate this file: it stands for the ones that users have saved."""
    trace = sw.load(ROOT / "tests" / "saved_traces" / "version_1.json.gz")
    kernels = [(op.name, op.stream.name, op.grid) for op in trace.ops if op.kind == "kernel"]
    assert kernels == [
        ("slow_fill", stream, (128, 1, 1)) for stream in ("producer", "consumer", "default stream")
    ]
    assert next(op for op in trace.ops if op.event).source.text == "ready.record(producer)"
    assert trace.provenance.card == "NVIDIA H100 80GB HBM3"


def test_the_schema_the_records_and_the_manual_agree():
    fields = {field.name for field in dataclasses.fields(records.Op)} - {"id"}
    assert OP_SCHEMA.keys() == fields
    access = SCHEMA["definitions"]["access"]["properties"]
    choices = [
        (OP_SCHEMA["kind"], records.OpKind),
        (OP_SCHEMA["direction"], records.Direction),
        (OP_SCHEMA["intent"], records.Intent),
        (OP_SCHEMA["library"], records.Library),
        (SCHEMA["definitions"]["memory"], records.Memory),
        (access["mode"], records.Mode),
    ]
    for definition, literal in choices:
        assert definition["enum"] == list(typing.get_args(literal))
    manual = (ROOT / "docs" / "trace-format.md").read_text("utf-8")
    names = [*fields, *access, *SCHEMA["properties"], *OP_SCHEMA["kind"]["enum"]]
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_unzipped_and_saved_by_an_editor_opens(tmp_path, encoding):
    text = json.dumps(document(), indent=2, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "run.json.gz").write_bytes(text.encode(encoding))
    assert sw.load(tmp_path / "run.json.gz")._run == real_trace("numba_streams")._run


def with_op(**changes):
    changed = document()
    changed["ops"][0] |= changes
    return json.dumps(changed).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\x80\x04a pickle", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"traceEvents": []}', "not a sync-widgets trace"),
        (gzip.compress(json.dumps(document()).encode())[:200], "cut short"),
        (json.dumps(document() | {"version": 2}).encode(), "Upgrade sync-widgets"),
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


def test_the_size_limit_holds_both_ways(tmp_path, monkeypatch):
    real_trace("copies").save(tmp_path / "run")
    monkeypatch.setattr(storage, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(sw.SyncWidgetsError, match="unpacks to more than"):
        sw.load(tmp_path / "run")
    with pytest.raises(sw.SyncWidgetsError, match="Capture a shorter run"):
        real_trace("copies").save(tmp_path / "run")


def test_a_failed_save_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    real_trace("copies", "old").save(tmp_path / "run")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(sw.SyncWidgetsError, match="No space left"):
        real_trace("graph", "new").save(tmp_path / "run")
    assert sw.load(tmp_path / "run").title == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


VALUES = st.one_of(
    st.none(),
    st.integers(-1, 5),
    st.sampled_from([2**40, 1.0, True, "", [], *OP_SCHEMA["kind"]["enum"]]),
)


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from(list(OP_SCHEMA)), VALUES), max_size=2))
def test_an_edited_file_is_refused_or_can_be_drawn(edits):
    edited = document()
    for index, field, value in edits:
        edited["ops"][index][field] = value
        if value is None:
            del edited["ops"][index][field]
    try:
        run = file_format.decode(edited, "edited")
    except sw.SyncWidgetsError:
        return
    assert len(timeline_view([Subject(review(run), "")])["panels"][0]["ops"]) == len(edited["ops"])
