"""A field of a torch.profiler file that we do not need costs at most itself."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sync_widgets as sw
from tests.helpers.branches import must_reach, reached
from tests.helpers.files import JSON_VALUES, use_in_every_way
from tests.helpers.profiles import document_of, events_of, loaded, path_of
from tests.helpers.support import ops_of

WORK = ("kernel", "gpu_memcpy", "gpu_memset")
CALLS = ("cuda_runtime", "cuda_driver")
ODD = JSON_VALUES | st.sampled_from(
    ["grid(100,)", "0x7f00", "12", "N/A", [1, 2], [1, 2, "x"], -1, 2**64, 10**30, 1e300, 1e15]
)
ARGUMENTS = ("grid", "block", "bytes", "size", "kind", "External id", "stream", "device")
HEADER = ("deviceProperties", "baseTimeNanoseconds", "cuda_driver_version", "hip_driver_version")


def _unneeded(document):
    """Every (container, key) on which no call's or GPU operation's time or stream depends."""
    yield from ((document, key) for key in (*HEADER, "otherData", "schemaVersion"))
    for event in document["traceEvents"]:
        category, args = event.get("cat"), event.get("args", {})
        if category in WORK:
            yield from ((args, key) for key in ARGUMENTS[:-2])
            yield from ((event, key) for key in ("pid", "tid"))
        elif category in CALLS:
            yield from ((args, key) for key in ARGUMENTS)
        else:
            yield from ((args, key) for key in (*ARGUMENTS, *args))
            yield from ((event, key) for key in ("name", "ts", "dur", "pid", "tid", "args"))


def _skeleton(trace):
    ops = [op for op in trace.ops if op.kind not in ("label", "other")]
    return [
        (
            op.kind,
            op.name,
            op.start - ops[0].start,
            op.end - op.start,
            op.device_end and op.stream.name,
        )
        for op in ops
    ]


@must_reach(changed=10, same=10)
@given(st.sampled_from(["streams_with_sync_records", "graph_and_thread"]), st.data())
def test_odd_values_leave_every_call_and_all_work_in_place(tmp_path_factory, name, data):
    document, folder = document_of(name), tmp_path_factory.mktemp("odd")
    places, whole = list(_unneeded(document)), sw.load(path_of(name))
    for _ in range(12):
        container, key = places[data.draw(st.integers(0, len(places) - 1))]
        container[key] = data.draw(ODD)
    trace = loaded(folder, document)
    assert _skeleton(trace) == _skeleton(whole)
    reached(changed=trace.ops != whole.ops, same=trace.ops == whole.ops)
    use_in_every_way(trace)
    trace.save(folder / "saved.json.gz")


@pytest.mark.parametrize("spelled", [str, float, hex])
def test_numbers_may_be_spelled_otherwise(tmp_path, spelled):
    document, whole = (f("streams_with_sync_records") for f in (document_of, path_of))
    for event in events_of(document, *WORK, *CALLS, "cuda_sync"):
        for key in event["args"].keys() & {"bytes", "stream", "device", "correlation"}:
            if event["args"][key] >= 0:
                event["args"][key] = spelled(event["args"][key])
        event["ts"] = str(event["ts"])
    whole = sw.load(whole)
    assert replace(loaded(tmp_path, document)._run, title=whole.title) == whole._run


def test_a_label_with_no_time_is_counted(tmp_path):
    document = document_of("streams")
    events_of(document, "user_annotation")[0]["dur"] = None
    trace = loaded(tmp_path, document)
    assert len(ops_of(trace, "label")) == 1
    assert "It gives no time for 1 event, which the picture lacks." in trace.notes
