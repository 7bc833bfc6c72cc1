"""What capture makes of tests/gpu/programs.py: from their raw logs, and live on a GPU."""

import sys

import pytest

from sync_widgets.analysis.observed.blocking import blocking_calls
from sync_widgets.analysis.observed.event_positions import event_positions
from sync_widgets.sources.cupti.control import capturing
from sync_widgets.sources.rawlog.log import OWN_KERNEL
from tests.helpers.support import MS, ops_of, raw_log, trace_from

CLOCK_SKEW = 100_000  # the GPU's clock is interpolated onto the host's


@pytest.fixture(params=["logged", pytest.param("live", marks=pytest.mark.gpu)])
def log_of(request):
    def live(name):
        from tests.gpu import programs

        logs = []
        getattr(programs, name)(capturing(sys._getframe(), logs.append))
        return logs[0]

    return raw_log if request.param == "logged" else live


@pytest.fixture
def trace_of(log_of):
    def convert(name):
        trace = trace_from(log_of(name))
        assert trace.notes == ()
        return trace

    return convert


def test_numba_calls_appear_in_order_with_their_streams_and_events(trace_of):
    trace = trace_of("numba_streams")
    seen = [
        (op.kind, op.stream and op.stream.name, op.event and op.event.name)
        for op in trace.ops
        if op.kind not in ("other", "free")
    ]
    assert seen == [
        ("kernel", "producer", None),
        ("event-record", "producer", "ready"),
        ("event-query", None, "ready"),
        ("event-wait", "consumer", "ready"),
        ("kernel", "consumer", None),
        ("event-sync", None, "ready"),
        ("event-query", None, "ready"),
        ("stream-sync", "consumer", None),
        ("kernel", "default stream", None),
        ("device-sync", None, None),
    ]
    assert [(op.ready, op.error) for op in ops_of(trace, "event-query")] == [
        (False, None),
        (True, None),
    ]
    kinds = {stream.name: stream.kind for stream in trace.streams}
    assert kinds == {"producer": "blocking", "consumer": "blocking", "default stream": "legacy"}


def test_a_kernel_has_its_name_line_shape_and_both_spans(trace_of):
    kernel = ops_of(trace_of("numba_streams"), "kernel")[0]
    assert (kernel.name, kernel.grid, kernel.block) == ("slow_fill", (128, 1, 1), (64, 1, 1))
    assert kernel.source.file.endswith("programs.py")
    assert kernel.source.text == "slow_fill[128, 64, producer](x, 1.0, 20)"
    assert kernel.thread.name == "MainThread"
    assert kernel.call_start - CLOCK_SKEW < kernel.start < kernel.end
    assert kernel.call_start < kernel.call_end < kernel.end


def test_an_event_stands_at_the_end_of_the_work_before_it(trace_of):
    trace = trace_of("numba_streams")
    producer, consumer, _ = ops_of(trace, "kernel")
    record, wait, sync = ops_of(trace, "event-record", "event-wait", "event-sync")
    positions = event_positions(trace._run)
    assert positions.reached[record.id] == positions.released[wait.id] == producer.end
    assert positions.reached[wait.id] == wait.call_start
    assert positions.record_of == {wait.id: record, sync.id: record}
    assert producer.end <= consumer.start


def test_the_log_keeps_kernel_arguments_and_copy_addresses(log_of):
    calls = [call for call in log_of("copies")["calls"] if "Free" not in call["api"]]
    first_upload, launch, upload, on_gpu, download = (call["args"] for call in calls[:5])
    values = [int.from_bytes(bytes.fromhex(value), "little") for value in launch["parameters"]]
    assert values[:4] == [0, 0, 8192, 4]
    assert values[4] > 2**32
    assert values[5:] == [8192, 4, 0x3FF0000000000000, 10]  # shape, stride, 1.0, ms
    assert first_upload["dst"] == upload["dst"] == on_gpu["src"] != on_gpu["dst"] == download["src"]
    assert upload["src"] == download["dst"] != first_upload["src"]


def test_the_log_keeps_cupy_arguments_and_pitched_copies(log_of):
    calls = log_of("cupy_calls")["calls"]
    memset, launch, pitched = (
        next(call["args"] for call in calls if word in call["api"])
        for word in ("Memset", "Launch", "2D")
    )
    pointers = [int.from_bytes(bytes.fromhex(p)[:8], "little") for p in launch["parameters"][:3]]
    assert pointers == [pitched["src"], pitched["src"], memset["dst"]]
    assert [pitched[key] for key in ("width", "height", "srcPitch", "dstPitch")] == [
        128,
        4,
        512,
        256,
    ]


def test_copies_know_direction_memory_and_whether_they_held_the_host(trace_of):
    trace = trace_of("copies")
    blocking = blocking_calls(trace._run)
    copies = ops_of(trace, "copy")
    assert [(op.direction, op.memory, op.asynchronous, op.id in blocking) for op in copies] == [
        ("host-to-device", "pageable", False, True),
        ("host-to-device", "pinned", True, False),
        ("device-to-device", "device", True, False),
        ("device-to-host", "pinned", True, False),
        ("device-to-host", "pageable", True, True),
        ("device-to-device", "device", False, False),
        ("device-to-host", "pinned", False, True),
    ]
    assert {op.bytes for op in copies} == {4 << 20}


def test_cupy_calls_and_a_stream_made_before_the_capture(trace_of):
    trace = trace_of("cupy_calls")
    (memset,), (wait,), (query,) = (
        ops_of(trace, k) for k in ("memset", "event-wait", "stream-query")
    )
    assert (memset.bytes, memset.stream.kind) == (8192 * 4, "legacy")
    assert (wait.stream.name, wait.stream.kind, wait.event.name) == ("side", "non-blocking", "done")
    assert query.ready is True
    add, *reduction = ops_of(trace, "kernel")
    assert (add.name, add.source.text) == ("cupy_add", "cp.add(x, x, out=y)")
    assert {op.source.text for op in reduction} == {"y.sum()"}
    assert all(op.name.startswith("DeviceReduce") for op in reduction)
    assert [op.bytes for op in ops_of(trace, "copy")] == [8192 * 4, 128 * 4]
    assert len(ops_of(trace, "device-sync")) == 1


def test_kernels_inside_libraries_get_the_users_line(trace_of):
    kernels = ops_of(trace_of("cupy_libraries"), "kernel")
    assert {op.source.text for op in kernels} == {
        "cp.sort(x.ravel())",
        "cp.fft.fft(x @ x)",
        "return x[x > 0.5].sum().item()",
    }
    assert not [op.name for op in kernels if op.name.startswith("_Z")]


def test_allocations_a_free_that_waits_and_a_failed_call(trace_of):
    trace = trace_of("allocations")
    assert [(op.memory, op.bytes, op.error) for op in ops_of(trace, "alloc")] == [
        ("device", 1 << 22, None),
        ("pinned", 1 << 16, None),
        ("device", 1 << 50, "CUDA_ERROR_OUT_OF_MEMORY"),
    ]
    device_free, host_free = ops_of(trace, "free")
    assert (device_free.memory, host_free.memory) == ("device", "pinned")
    assert blocking_calls(trace._run) == {device_free.id}


def test_a_graph_runs_its_nodes_at_launch_and_not_while_it_is_recorded(trace_of):
    trace = trace_of("graph")
    launches = ops_of(trace, "graph-launch")
    assert len(launches) == 2
    for launch in launches:
        nodes = [op for op in trace.ops if op.parent == launch.id]
        assert [op.name for op in nodes] == ["slow_fill", "slow_fill", "memset"]
        assert {(op.stream, op.source) for op in nodes} == {(launch.stream, launch.source)}
    (direct,) = (op for op in ops_of(trace, "kernel", "memset") if op.parent is None)
    assert direct.stream.name == "branch"
    assert not ops_of(trace, "event-record", "event-wait")
    assert [op.name for op in ops_of(trace, "graph-build")] == [
        "recording a graph",
        "preparing a graph",
    ]


def test_each_thread_has_its_own_per_thread_default_stream(trace_of):
    kernels = ops_of(trace_of("threads"), "kernel")
    assert {(op.thread.name, op.stream.name, op.stream.kind) for op in kernels} == {
        ("slow", "default of slow", "per-thread"),
        ("quick", "default of quick", "per-thread"),
    }


def test_streams_take_the_users_names_and_a_reused_handle_is_a_new_stream(trace_of):
    assert [
        (op.stream.name, op.stream.kind) for op in ops_of(trace_of("names"), "stream-sync")
    ] == [
        ("streams[0]", "blocking"),
        ("streams[1]", "blocking"),
        ("by_job['io']", "blocking"),
        ("pipeline.uploads", "blocking"),
        ("passed_down", "blocking"),
        ("stream 1", "blocking"),
        ("stream 2", "non-blocking"),
    ]


def test_compiling_and_labels_show(trace_of):
    trace = trace_of("first_run")
    compiles = [op for op in ops_of(trace, "compile") if op.name.startswith("compiling")]
    assert [op.name for op in compiles] == ["compiling größe", "compiling (CuPy)"]
    assert compiles[0].source.text == "größe[128, 64](x)"
    kernels = ops_of(trace, "kernel")
    assert [op.name for op in kernels] == ["größe", "fresh"]
    outer, inner = ops_of(trace, "label")
    assert (outer.name, inner.name) == ("set-up", "numba")
    assert inner.source.text == 'with sw.label("numba"):'
    assert outer.start < inner.start < compiles[0].start < compiles[0].end < inner.end < outer.end


def test_a_kernel_that_cupti_misnamed_keeps_its_name_and_its_times():
    # Caught by chance in a run of first_run, and so not among the logs that are taken again.
    log = raw_log("misnamed_kernel")
    assert "fresh" not in [record.get("symbol") for record in log["activities"]]
    kernel = ops_of(trace_from(log), "kernel")[-1]
    assert (kernel.name, kernel.symbol, kernel.device_start is None) == ("fresh", "fresh", False)


def test_the_captures_own_waits_and_earlier_work_stay_out(trace_of):
    trace = trace_of("work_outlives_block")
    (kernel,) = trace.ops
    assert kernel.source.text == "slow_fill[128, 64](x, 2.0, 20)"
    assert trace._run.host_end < kernel.end == trace._run.end


def test_the_captures_own_kernel_runs_before_the_block(log_of):
    log = log_of("work_outlives_block")
    (own,) = (record for record in log["activities"] if record.get("symbol") == OWN_KERNEL)
    assert own["end"] < log["start"] + CLOCK_SKEW


def test_a_full_launch_queue_is_a_wait(trace_of):
    trace = trace_of("full_queue")
    assert len(ops_of(trace, "kernel")) == 1101
    stall = ops_of(trace, "stall")[0]
    assert stall.id in blocking_calls(trace._run)
    assert stall.start < trace.ops[0].end < stall.end + MS
