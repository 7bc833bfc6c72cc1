"""torch.profiler's files: real ones of ours, real ones of others', and damaged ones."""

import collections
import itertools
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sync_widgets as sw
from sync_widgets.cli.main import main
from sync_widgets.sources.files.descriptions import kernel_name
from tests.helpers.branches import must_reach, reached
from tests.helpers.files import ESCAPES, MARKUP, damage, use_in_every_way
from tests.helpers.profiles import OURS, call, document_of, events_of, loaded, path_of
from tests.helpers.support import ops_of, real_trace

# Public files, with the kernels, copies and memsets that each holds.
COUNTS = {
    "hta_event_sync_multi_stream": (3, 0, 3),
    "hta_alexnet": (79, 16, 3),
    "hta_sampled_rank0": (1154, 40, 10),
    "hta_torch_compile": (1, 0, 0),
    "tracelens_rocm": (12, 0, 0),
}
KINDS = {"kernel": "kernel", "gpu_memcpy": "copy", "gpu_memset": "memset"}


@pytest.mark.parametrize("name", [*COUNTS, *OURS])
def test_all_work_is_on_its_stream_at_its_time_and_survives_saving(name, tmp_path):
    trace, events = sw.load(path_of(name)), events_of(document_of(name), *KINDS)
    work = sorted(ops_of(trace, *KINDS.values()), key=lambda op: (op.stream.name, op.start))
    events.sort(key=lambda event: (f"stream {event['tid']}", event["ts"]))
    assert [(op.kind, op.stream.name, op.end - op.start) for op in work] == [
        (KINDS[event["cat"]], f"stream {event['tid']}", round(event["dur"] * 1000))
        for event in events
    ]
    offsets = [(event["ts"] - events[0]["ts"]) * 1000 for event in events]
    assert [op.start - work[0].start for op in work] == pytest.approx(offsets, abs=2)
    if name in COUNTS:
        assert tuple(len(ops_of(trace, kind)) for kind in KINDS.values()) == COUNTS[name]
    use_in_every_way(trace)
    trace.save(tmp_path / "saved.json.gz")
    assert sw.load(tmp_path / "saved.json.gz")._run == trace._run


def in_the_old_layout(document):
    """As early releases wrote it: other categories, and threads and streams as text."""
    old = {"kernel": "Kernel", "gpu_memcpy": "Memcpy", "gpu_memset": "Memset"}
    for event in events_of(document, *old):
        event |= {"cat": old[event["cat"]], "tid": f"stream {event['tid']}"}
    for category, name in (("cuda_runtime", "Runtime"), ("cpu_op", "Operator")):
        for event in events_of(document, category):
            event |= {"cat": name, "tid": str(event["tid"])}
    document["computeProperties"] = document.pop("deviceProperties")
    return document


def test_the_old_layout_and_a_bare_list_give_the_same_operations(tmp_path):
    trace = sw.load(path_of("streams"))
    old = loaded(tmp_path, in_the_old_layout(document_of("streams")))
    assert replace(old._run, title=trace.title) == trace._run
    assert loaded(tmp_path, document_of("streams")["traceEvents"]).ops == trace.ops


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("streams", [("pageable-copy", "aten::copy_", "pin_memory")]),
        ("short_kernels", [("launch-bound", "aten::add_", "torch.cuda.graph")]),
        (
            "hidden_waits",
            [("hidden-sync", f"aten::{op}", "torch.where") for op in ("is_nonzero", "index")],
        ),
        ("graph_and_thread", []),
        ("numba_and_cupy", []),
        ("hta_alexnet", []),  # its pageable uploads are ordinary blocking ones
        ("hta_sampled_rank0", []),  # and here the syncs that would show that were cut out
    ],
)
def test_findings(name, found):
    findings = sw.load(path_of(name)).findings()
    assert [(f.kind, str(f.ops[0].source)) for f in findings] == [each[:2] for each in found]
    assert all(fix in f.fix for f, (_, _, fix) in zip(findings, found, strict=True))


def test_an_event_orders_two_streams_and_a_query_does_not_block():
    trace = sw.load(path_of("hta_event_sync_multi_stream"))
    evidence, kernels = trace._review.evidence, ops_of(trace, "kernel")
    by_stream = {kernel.stream.name: kernel for kernel in kernels}
    assert evidence.order.before(by_stream["stream 20"], by_stream["stream 24"])
    assert not evidence.order.before(by_stream["stream 20"], by_stream["stream 28"])
    assert [op.ready for op in ops_of(trace, "event-query")] == [None] * 3
    assert [trace.ops[index].kind for index in evidence.blocking] == ["device-sync"]


def test_waits_without_a_record_are_kept_and_counted():
    trace = sw.load(path_of("hta_alexnet"))
    linked = collections.Counter(op.event is not None for op in ops_of(trace, "event-wait"))
    assert linked == {True: 20, False: 14}
    assert "For 14 waits, it does not say what was waited for." in trace.notes
    assert "It lacks the GPU's side of 2 calls." in trace.notes


def test_a_sync_has_a_stream_only_from_its_record_or_its_own_copy():
    def streams(name):
        return [
            op.stream and op.stream.name for op in ops_of(sw.load(path_of(name)), "stream-sync")
        ]

    assert streams("streams") == [None, "stream 7"]
    assert streams("streams_with_sync_records") == ["stream 33", "stream 7"]


def test_graphs_threads_labels_and_other_libraries():
    trace = sw.load(path_of("graph_and_thread"))
    first, second = (op.id for op in ops_of(trace, "graph-launch"))
    assert [op.parent for op in ops_of(trace, "kernel")] == [first, first, second, second, None]
    assert len(trace.threads) == 2
    assert [op.name for op in ops_of(sw.load(path_of("streams")), "label")] == [
        "produce",
        "consume",
    ]
    trace = sw.load(path_of("numba_and_cupy"))
    assert [op.name for op in ops_of(trace, "kernel")] == ["add_one", "cupy_add"]
    assert "It lacks the launch of 1 GPU operation." in trace.notes


def test_work_from_before_the_profile_keeps_its_streams_order(tmp_path):
    document = document_of("hidden_waits")
    for launch in [e for e in document["traceEvents"] if e["name"] == "cudaLaunchKernel"][:2]:
        document["traceEvents"].remove(launch)
    trace = loaded(tmp_path, document)
    kernels = sorted(ops_of(trace, "kernel"), key=lambda op: op.start)
    assert [op.thread for op in kernels[:2]] == [None, None]
    chain = itertools.pairwise([*kernels, ops_of(trace, "device-sync")[-1]])
    assert all(trace._review.evidence.order.before(*pair) for pair in chain)


def test_merged_processes_are_refused_and_a_nested_driver_call_is_not(tmp_path):
    document = document_of("hidden_waits")
    launch = next(e for e in document["traceEvents"] if e["name"] == "cudaLaunchKernel")
    inner = launch | {"name": "cuLaunchKernel", "ts": launch["ts"] + 1, "dur": 1}
    document["traceEvents"].append(inner)
    assert loaded(tmp_path, document).ops == sw.load(path_of("hidden_waits")).ops
    inner["tid"] += 1
    with pytest.raises(sw.SyncWidgetsError, match="merged from several processes"):
        loaded(tmp_path, document)


def test_imperfect_events_cost_only_themselves(tmp_path):
    document, whole = in_the_old_layout(document_of("streams")), sw.load(path_of("streams"))
    events_of(document, "Operator")[0]["name"] = ""
    events_of(document, "Memset")[0]["ts"] = 0
    for kernel in events_of(document, "Kernel"):
        del kernel["args"]["stream"]
    trace = loaded(tmp_path, document)
    assert (trace._run.end, trace.provenance) == (whole._run.end, whole.provenance)
    assert [op.stream for op in ops_of(trace, "kernel")] == [
        op.stream for op in ops_of(whole, "kernel")
    ]
    assert "It gives no time for 1 event, which the picture lacks." in trace.notes


def test_a_long_call_is_kept_under_its_own_name():
    trace = sw.load(path_of("hta_alexnet"))
    calls = events_of(document_of("hta_alexnet"), "cuda_runtime")
    kept = {(op.api, op.call_end - op.call_start) for op in trace.ops}
    assert {(call["name"], call["dur"] * 1000) for call in calls if call["dur"] >= 100} <= kept
    longest = max(ops_of(trace, "other"), key=lambda op: op.end - op.start)
    assert longest.name == "cudaDeviceGetStreamPriorityRange"
    assert longest.end - longest.start == 29_927_377_000


@pytest.mark.parametrize(("run_us", "least_us"), [(1_000_000, 100), (2_000, 20)])
def test_a_call_matters_by_its_length_or_its_share(tmp_path, run_us, least_us):
    events = [
        call("cudaGetDevice", 0, least_us - 1, 1),
        call("cudaSetDevice", 200, least_us, 2),
        call("cudaDeviceSynchronize", run_us - 1, 1, 3),
    ]
    assert [op.name for op in loaded(tmp_path, events).ops] == ["cudaSetDevice", "device sync"]


def test_a_long_unknown_call_does_not_hide_the_sync_inside_it(tmp_path):
    events = [
        call("INVALID", 0, 900, 1),
        call("cuStreamSynchronize", 10, 400, 1),
        call("cuMemFree_v2", 500, 100, 1),
    ]
    assert [op.kind for op in loaded(tmp_path, events).ops][:2] == ["other", "stream-sync"]


def test_a_compiled_kernel_has_its_operator_and_its_step():
    trace = sw.load(path_of("hta_torch_compile"))
    assert [(op.kind, op.name, op.source and op.source.file) for op in trace.ops] == [
        ("label", "ProfilerStep#1", None),
        ("kernel", "triton_poi_fused_add_cos_sin_0", "triton_poi_fused_add_cos_sin_0"),
        ("device-sync", "device sync", None),
    ]


def test_two_gpus_keep_their_streams_apart(tmp_path):
    document = document_of("short_kernels")
    events_of(document, "kernel")[0]["args"]["device"] = 1
    trace = loaded(tmp_path, document)
    assert [stream.name for stream in trace.streams] == ["GPU 0, stream 7", "GPU 1, stream 7"]


@pytest.mark.parametrize(
    ("signature", "name"),
    [
        ("void at::native::(anonymous namespace)::fill<float, a::b<1> >(int, x::y)", "fill"),
        ("ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nn"),
        ("_ZN2at6native4fillEv", "fill"),
        ("<odd>", "<odd>"),
    ],
)
def test_kernel_names(signature, name):
    assert kernel_name(signature) == name


def test_the_report_names_what_cannot_be_found_and_no_ci_job_passes_on_it(capsys):
    path = str(path_of("streams"))
    assert main(["report", path, "--fail-on", "any"]) == 3
    printed = " ".join(capsys.readouterr().out.split())
    assert (
        "imported from a run on NVIDIA H100 80GB HBM3 (2026-12-27, driver for CUDA 13.0)" in printed
    )
    assert re.search(r"not looked for: late-error, .*race, possible-race, .*needless-sync", printed)
    assert main(["report", path, "--fail-on", "race"]) == 1
    assert "could never fail" in capsys.readouterr().err


def test_there_is_no_what_if():
    trace = sw.load(path_of("streams"))
    (sync, *_), timeline = ops_of(trace, "device-sync"), sw.Timeline(trace)
    timeline.selection = sync
    assert (timeline._offered["offers"], timeline._offered["note"]) == ([], "")
    with pytest.raises(sw.SyncWidgetsError, match="imported trace"):
        sw.WhatIf(trace).remove_wait(sync)


def test_names_stay_text(tmp_path):
    document = document_of("hidden_waits")
    for event in events_of(document, "kernel", "cpu_op"):
        event["name"] = (
            event["name"].replace("e", ESCAPES + MARKUP).replace(f"at{ESCAPES}{MARKUP}n", "aten")
        )
    trace = loaded(tmp_path, document)
    assert any(MARKUP in finding.message for finding in trace.findings())
    use_in_every_way(trace)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda kernel: kernel.pop("ts"), r"traceEvents\[\d+\] has no time in `ts`"),
        (lambda kernel: kernel.update(dur="soon"), "no time in `dur`"),
        (lambda kernel: kernel.update(ts=float("nan")), "no time in `ts`"),
        (lambda kernel: kernel.update(ts=9e15), "months apart"),
        (lambda kernel: kernel.update(args={}, tid="GPU"), "names no stream"),
    ],
)
def test_damage_is_named(tmp_path, change, cause):
    document = document_of("streams")
    change(events_of(document, "kernel")[0])
    with pytest.raises(sw.SyncWidgetsError, match=f"damaged torch.profiler trace: .*{cause}"):
        loaded(tmp_path, document)


def test_other_chrome_traces_are_told_apart(tmp_path):
    with pytest.raises(sw.SyncWidgetsError, match=r"ProfilerActivity\.CUDA"):
        loaded(tmp_path, {"traceEvents": events_of(document_of("streams"), "cpu_op")})
    real_trace("copies").save(tmp_path / "run.json.gz")
    assert main(["export", str(tmp_path / "run.json.gz"), "-o", str(tmp_path / "out.json")]) == 0
    with pytest.raises(sw.SyncWidgetsError, match="export for other viewers"):
        sw.load(tmp_path / "out.json")


@must_reach(used=15, refused=4)
@given(st.sampled_from(["streams_with_sync_records", "graph_and_thread"]), st.data())
def test_a_damaged_file_is_refused_or_can_be_used_and_saved(tmp_path_factory, name, data):
    document, folder = document_of(name), tmp_path_factory.mktemp("damaged")
    document["traceEvents"] = [e for e in document["traceEvents"] if e["ph"] == "X"]
    for _ in range(3):
        damage(document, data)
    try:
        trace = loaded(folder, document)
    except sw.SyncWidgetsError as error:
        message = str(error)
    else:
        use_in_every_way(trace)
        reached(used=trace.ops)
        return trace.save(folder / "saved.json.gz")
    reached(refused=True)
    assert "profile.json" in message
    assert message.isprintable()
