"""torch.profiler's files from AMD cards."""

import pytest

import sync_widgets as sw
from sync_widgets.analysis.observed.summary import summarise
from tests.helpers.profiles import call, document_of, event, events_of, loaded, path_of
from tests.helpers.support import ops_of


def test_the_public_file_keeps_its_syncs_its_label_and_its_card():
    trace, calls = sw.load(path_of("tracelens_rocm")), document_of("tracelens_rocm")
    syncs = [e for e in events_of(calls, "cuda_runtime") if e["name"] == "hipDeviceSynchronize"]
    assert summarise(trace._run).host_blocked == sum(round(e["dur"] * 1000) for e in syncs)
    assert all(op.thread and op.source for op in ops_of(trace, "kernel"))
    assert len(ops_of(trace, "label")) == 1
    assert (trace.provenance.card, trace.provenance.driver) == (
        "AMD Instinct MI300X",
        "for HIP 7.2",
    )


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("hipStreamSynchronize", "stream-sync"),
        ("hipStreamSynchronize_spt", "stream-sync"),
        ("hipEventSynchronize", "event-sync"),
        ("hipCtxSynchronize", "device-sync"),
        ("hipStreamWaitEvent", "event-wait"),
        ("hipEventRecord", "event-record"),
        ("hipEventQuery", "event-query"),
        ("hipHostMalloc", "alloc"),
        ("hipExtMallocWithFlags", "alloc"),
        ("hipHostFree", "free"),
        ("hipGraphLaunch", "graph-launch"),
    ],
)
def test_calls_have_the_roles_of_cudas(tmp_path, name, kind):
    assert [op.kind for op in loaded(tmp_path, [call(name, 0, 5, 1)]).ops] == [kind]


def _fetch(*records):
    """A kernel, and an `if x:` that waits for it."""
    return [
        call("hipLaunchKernel", 0, 5, 1, stream="0x0"),
        event("kernel", "slow", 10, 9000, correlation=1, device=2, stream="0x0"),
        event("cpu_op", "aten::is_nonzero", 20, 9200),
        call("hipMemcpyWithStream", 30, 9100, 2, stream="0x0", bytes="4", kind="2"),
        *(
            event(category, name, 9020 + 10 * place, 5, correlation=2, device=2, stream=0)
            for place, (category, name) in enumerate(records)
        ),
    ]


@pytest.mark.parametrize(
    "records",
    [
        [("gpu_memcpy", "Memcpy DtoH (Device -> Host)")],
        [("gpu_memcpy", "Memcpy DtoD (Device -> Device)")],
        [("gpu_memcpy", "CopyDeviceToHost")] * 2,
        [("kernel", "__amd_rocclr_copyBuffer")],
        [],
    ],
)
def test_a_blocking_copy_waits_whatever_it_left_on_the_gpu(tmp_path, records):
    trace = loaded(tmp_path, _fetch(*records))
    assert summarise(trace._run).host_blocked == 9_100_000
    assert sum(op.device_start is not None for op in trace.ops) == 1 + len(records)
    for copy in ops_of(trace, "copy"):
        assert (copy.direction, copy.bytes, copy.memory) == ("device-to-host", 4, None)
    assert len(trace.streams) == 1
    assert [finding.kind for finding in trace.findings()] == ["hidden-sync"] * bool(records)


def test_a_marker_on_the_gpu_does_not_replace_its_sync(tmp_path):
    marker = event("kernel", "Marker", 5, 1, correlation=1, stream=0)
    trace = loaded(tmp_path, [call("hipStreamSynchronize", 0, 50, 1), marker])
    assert summarise(trace._run).host_blocked == 50_000
