"""What is read from Nsight Systems' SQLite export: a public one, and small ones of our making."""

import contextlib
import gzip
import sqlite3

import pytest

import sync_widgets as sw
from sync_widgets.analysis.observed.summary import summarise
from sync_widgets.cli.main import main
from tests.helpers.files import ESCAPES, MARKUP, use_in_every_way
from tests.helpers.nsight import ACTIVITY, Export, two_streams
from tests.helpers.profiles import path_of
from tests.helpers.support import ops_of


def before(trace, first, second):
    return trace._review.evidence.order.before(first, second)


def test_the_public_export_agrees_with_its_tables(tmp_path):
    path = path_of("nsightful_power_iteration", ".sqlite.gz")
    trace = sw.load(path)
    (tmp_path / "plain").write_bytes(gzip.decompress(path.read_bytes()))
    with contextlib.closing(sqlite3.connect(tmp_path / "plain")) as database:
        ((origin,),) = database.execute(f"SELECT min(start) FROM {ACTIVITY}RUNTIME")

        def spans(source):
            return sorted(database.execute(f"SELECT start - ?1, end - ?1 FROM {source}", [origin]))

        for kind, table in (("kernel", "KERNEL"), ("copy", "MEMCPY")):
            ops = ops_of(trace, kind)
            assert sorted((op.start, op.end) for op in ops) == spans(ACTIVITY + table)
            own = f"correlationId IN (SELECT correlationId FROM {ACTIVITY}{table})"
            calls = spans(f"{ACTIVITY}RUNTIME WHERE {own}")
            assert [(op.call_start, op.call_end) for op in ops] == calls
        labels = sorted((op.start, op.end) for op in ops_of(trace, "label"))
        assert labels == spans("NVTX_EVENTS WHERE eventType = 59")
    assert [op.stream.kind for op in ops_of(trace, "stream-sync")] == ["legacy"] * 89
    assert summarise(trace._run).host_blocked == 1_033_980_289 + 335_519  # downloads and syncs
    assert {"Loop", "CCCL: cub::DeviceReduce::Sum"} <= {op.name for op in ops_of(trace, "label")}
    assert (trace.provenance.card, trace.provenance.date) == ("Tesla T4", "2025-08-04")
    assert (list(trace.notes), list(trace.findings())) == ([], [])


def test_operations_streams_threads_and_their_order(tmp_path):
    trace = two_streams().load(tmp_path)
    assert [(op.kind, op.name, op.stream and op.stream.kind, op.start) for op in trace.ops] == [
        ("label", "step", None, 0),
        ("memset", "memset", "legacy", 8_000),
        ("kernel", "produce", "blocking", 20_000),
        ("event-record", "event record", "blocking", 25_000),
        ("event-wait", "event wait", "non-blocking", 27_000),
        ("kernel", "consume", "non-blocking", 96_000),
        ("copy", "download", "non-blocking", 196_000),
        ("stream-sync", "stream sync", "non-blocking", 207_000),
    ]
    _, fill, produce, _, _, consume, download, sync = trace.ops
    assert before(trace, fill, produce)
    assert before(trace, produce, consume)
    assert before(trace, download, sync)
    assert (download.bytes, download.memory, produce.grid) == (64, "pageable", (2, 2, 2))
    assert [thread.name for thread in trace.threads] == ["solver (41)"]
    assert (trace.provenance.card, list(trace.notes)) == ("Test card", [])
    trace.save(tmp_path / "saved")
    assert sw.load(tmp_path / "saved")._run == trace._run


def test_without_event_records_the_wait_orders_nothing_and_says_so(tmp_path):
    trace = two_streams().load(tmp_path, f"DROP TABLE {ACTIVITY}CUDA_EVENT")
    assert not before(trace, *ops_of(trace, "kernel"))
    assert "--cuda-event-trace=true" in trace.notes[-1]


def test_a_query_has_its_answer(tmp_path):
    export = Export().launch("work", 7, 1, 5, 50)
    export.sync("cudaStreamQuery", 10, 11, stream=7, result=600)
    trace = export.sync("cudaStreamQuery", 60, 61, stream=7).load(tmp_path)
    work, *queries = trace.ops
    answers = [(op.ready, op.error, before(trace, work, op)) for op in queries]
    assert answers == [(False, None, False), (True, None, True)]


def test_a_long_call_is_kept_and_a_short_one_is_not(tmp_path):
    export = Export().call("cudaSetDevice_v3020", 1, 300_000)
    export.call("cudaGetDevice_v3020", 300_001, 300_002).launch("k", 7, 300_003, 300_010, 300_020)
    assert [op.name for op in export.load(tmp_path).ops] == ["cudaSetDevice", "k"]


def test_graphs_by_node_and_as_a_whole(tmp_path):
    export = Export().call("cudaStreamBeginCapture_v10000", 1, 2)
    export.call("cudaLaunchKernel_v7000", 3, 4).call("cudaStreamEndCapture_v10000", 5, 6)
    export.call("cudaGraphLaunch_v10000", 10, 12).kernel("a", 13, 20, 30).kernel("b", 13, 31, 40)
    export.call("cudaGraphLaunch_v10000", 14, 16).record("GRAPH_TRACE", 13, 41, 70)
    trace = export.sync("cudaDeviceSynchronize", 17, 72).load(tmp_path)
    first, second = (op.id for op in ops_of(trace, "graph-launch"))
    nodes = ops_of(trace, "kernel")
    assert [(op.name, op.parent) for op in nodes] == [
        ("a", first),
        ("b", first),
        ("whole graph", second),
    ]
    assert all(before(trace, node, trace.ops[-1]) for node in nodes)
    assert "--cuda-graph-trace=node" in trace.notes[-1]
    assert not any("lacks" in note for note in trace.notes)


@pytest.mark.parametrize("awaited", [13, 20])
def test_a_graph_with_branches_is_in_the_one_stream_that_the_program_names(tmp_path, awaited):
    export = Export().call("cudaGraphLaunch_v10000", 1, 2)
    export.kernel("a", 90, 5, 30).kernel("b", 13, 6, 20)
    trace = export.sync("cudaStreamSynchronize", 3, 32, stream=awaited).load(tmp_path)
    _, *nodes, sync = trace.ops
    assert [before(trace, node, sync) for node in nodes] == [awaited == 13] * 2
    assert any("launched in" in note for note in trace.notes) == (awaited != 13)


@pytest.mark.parametrize(
    ("other", "streams"),
    [
        ("device", ["GPU 0, stream 7", "GPU 1, stream 7"]),
        ("process", ["stream 7, pid 40", "stream 7, pid 41"]),
    ],
)
def test_a_device_sync_covers_only_its_own_gpu_and_process(tmp_path, other, streams):
    export = Export().launch("first", 7, 1, 10, 500)
    setattr(export, other, getattr(export, other) + 1)
    trace = (
        export.launch("second", 7, 5, 12, 20).sync("cudaDeviceSynchronize", 8, 22).load(tmp_path)
    )
    first, second, sync = trace.ops
    assert [first.stream.name, second.stream.name] == streams
    assert (before(trace, first, sync), before(trace, second, sync)) == (False, True)
    assert any("taken together" in note for note in trace.notes)
    use_in_every_way(trace)
    trace.save(tmp_path / "saved")


def test_the_card_is_the_one_that_the_process_saw_first(tmp_path):
    export = two_streams()
    export.add("TARGET_INFO_GPU", id=3, name="Visible card")
    export.add("TARGET_INFO_CUDA_DEVICE", pid=40, cudaId=0, gpuId=3)
    assert export.load(tmp_path).provenance.card == "Visible card"


def test_a_migration_of_managed_memory_is_in_no_stream(tmp_path):
    export = Export().launch("touch", 7, 1, 10, 90)
    export.add("TARGET_INFO_CUDA_NULL_STREAM", processId=40, streamId=7)
    trace = export.record("MEMCPY", 0, 20, 30, bytes=4096, copyKind=11).load(tmp_path)
    assert [(op.name, op.stream.name, op.memory) for op in trace.ops] == [
        ("touch", "stream 7", None),
        ("upload", "managed memory", "managed"),
    ]
    assert not any("launch" in note or "kind" in note for note in trace.notes)


def test_nvtx_ranges_are_labels(tmp_path):
    export = Export().launch("work", 7, 10, 20, 100)
    export.nvtx(75, -900, None, text="solver", domainId=1)
    export.nvtx(39, -800, None, text="feeder")
    export.nvtx(59, -700, -600, text="before the recording")
    export.nvtx(59, -500, 40, text="begun earlier")
    export.nvtx(60, 11, 50, textId=export.string("registered"), domainId=1)
    export.nvtx(34, 12, None, text="a mark")
    export.nvtx(59, 13, None, text=f"never closed {ESCAPES}{MARKUP}")
    export.process += 1
    export.nvtx(59, 14, 15, text="in a process with no CUDA")
    trace = export.load(tmp_path)
    assert [(op.name, op.start, op.end) for op in ops_of(trace, "label")] == [
        ("begun earlier", 0, 30_000),
        ("solver: registered", 1_000, 40_000),
        (f"never closed {ESCAPES}{MARKUP}", 3_000, 90_000),
    ]
    assert [thread.name for thread in trace.threads] == ["feeder (41)"]
    assert "lacks 2 NVTX ranges" in trace.notes[-1]
    use_in_every_way(trace)


def test_lost_records_are_told(tmp_path):
    export = two_streams().launch("cut off", 7, 300, 0, 0)
    export.add("DIAGNOSTIC_EVENT", text="Number of CUDA events collected: 9.")
    export.add("DIAGNOSTIC_EVENT", text="CUPTI dropped 5 records.")
    assert export.load(tmp_path).notes[1:] == (
        "It gives no time for 1 event, which the picture lacks.",
        "Nsight Systems warned: CUPTI dropped 5 records.",
    )


def test_of_many_warnings_those_left_out_are_counted(tmp_path):
    export = two_streams()
    for count in range(5):
        export.add("DIAGNOSTIC_EVENT", text=f"CUPTI dropped {count} records.")
    assert export.load(tmp_path).notes[-2:] == (
        "Nsight Systems warned: CUPTI dropped 2 records.",
        "Nsight Systems warned: and 2 more",
    )


def _download(then_waits=False, into=0):
    export = Export().launch("first", 13, 1, 5, 900).download(13, 10, 901, 910, into)
    if then_waits:
        export.sync("cudaStreamSynchronize", 912, 913, stream=13)
    return export.launch("second", 13, 920, 925, 990).sync("cudaDeviceSynchronize", 930, 991)


def _free(name, end):
    export = Export().launch("long", 7, 1, 5, 9000).call(name, 10, end)
    return export.sync("cudaDeviceSynchronize", 9010, 9011)


def _loop(kernel_us):
    export = Export()
    for at in range(1, 6000, 30):
        export.launch("step", 7, at, at + 4, at + 4 + kernel_us)
    return export.sync("cudaDeviceSynchronize", 6010, 6020)


def _fault(name, result):
    return (
        Export().launch("wild", 7, 1, 5, 9).call(name, 10, 11, result).launch("k", 7, 900, 905, 910)
    )


def _branch_in_pytorch():
    export = Export().launch("long", 7, 1, 5, 9000).download(7, 20, 9001, 9002, into=1)
    export.nvtx(59, 15, 9020, text="aten::is_nonzero, seq = 3, op_id = 7")
    return export.sync("cudaStreamSynchronize", 9004, 9010, stream=7)


@pytest.mark.parametrize(
    ("export", "found"),
    [
        (_download(), [("pageable-copy", "`cudaMemcpyAsync`", "cudaMallocHost")]),
        (_download(then_waits=True), []),
        (_download(into=1), []),
        (_free("cudaFree_v3020", 9005), [("hidden-sync", "`cudaFree`", "Keep the memory")]),
        (_free("cudaFree_v3020", 20), []),
        (_free("cudaFreeAsync_v11020", 9005), []),
        (_loop(kernel_us=1), [("launch-bound", "`cudaLaunchKernel`", "CUDA graph")]),
        (_loop(kernel_us=29), []),
        (_fault("cudaGetLastError_v3020", 700), [("late-error", "`wild`", "cudaDeviceSync")]),
        (_fault("cudaMalloc_v3020", 2), []),
    ],
)
def test_findings(tmp_path, export, found):
    findings = export.load(tmp_path).findings()
    assert [finding.kind for finding in findings] == [kind for kind, _, _ in found]
    for finding, (_, named, fix) in zip(findings, found, strict=True):
        assert named in finding.message
        assert fix in finding.fix
        assert "torch" not in repr(finding).lower()
        assert "Python" not in repr(finding)


def test_pytorchs_own_ranges_name_its_operators(tmp_path):
    trace = _branch_in_pytorch().load(tmp_path)
    (sync,) = ops_of(trace, "stream-sync")
    assert (sync.source.file, sync.library, sync.intent) == (
        "aten::is_nonzero",
        "torch",
        "implicit",
    )


def test_the_commands_open_it(tmp_path, capsys):
    path = str(_fault("cudaDeviceSynchronize_v3020", 700).write(tmp_path / "run"))
    assert main(["report", path, "--fail-on", "late-error"]) == 3
    assert main(["report", path, "--fail-on", "race"]) == 1
    assert main(["export", path, "-o", str(tmp_path / "out.json")]) == 0
    other = two_streams().write(tmp_path / "other.html")
    assert main(["export", path, "-o", str(other)]) == 1
    assert sw.load(other).ops
    printed = " ".join("".join(capsys.readouterr()).split())
    assert "not looked for: split-barrier" in printed
    assert "could never fail" in printed
    assert "torch" not in printed
