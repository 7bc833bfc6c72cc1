"""Compares breakdowns with HolisticTraceAnalysis's, on files from its own tests. It needs no GPU.

python -m venv ~/hta && ~/hta/bin/pip install HolisticTraceAnalysis==0.5.0 'pandas<2.3'
python -m benchmarks.hta ~/hta/bin/python FOLDER

docs/measurements.md names the files that FOLDER holds.
"""

import argparse
import gzip
import json
import math
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import sync_widgets as sw
from benchmarks.measuring import print_table
from sync_widgets.analysis.observed.breakdown.segments import (
    BUSY,
    busy_kind,
    device_of,
    has_run,
    totals,
)
from sync_widgets.analysis.observed.summary import time_covered
from sync_widgets.api.breakdown import Breakdown
from sync_widgets.api.trace import run_of

_CALLS, _WORK = ("cuda_runtime", "cuda_driver"), ("kernel", "gpu_memcpy", "gpu_memset")
_ON_THE_HOST = ("host-code", "host-call", "host-waiting", "compile")


class Case(NamedTuple):
    stream: int  # the busiest
    label: str | None = None  # for the critical path
    occurrence: int | None = None


CASES = {
    "hta_event_sync_multi_stream": Case(20),
    "hta_alexnet": Case(7, "[param|pytorch.model.alex_net|0|0|0|measure|forward]", 1),
    "hta_sampled_rank0": Case(7, "ProfilerStep", 0),
    "hta_host_far_ahead": Case(7),
}


def our_figures(trace: sw.Trace, case: Case) -> dict[str, float]:
    """In µs, and over HTA's ranges: from the first work's start to the last one's end."""
    whole = _between_the_work(trace)
    collectives = (op for op in trace.ops if has_run(op) and busy_kind(op) == "communication")
    communication = time_covered(((op.start, op.end) for op in collectives), 1)
    idle = _between_the_work(_only_stream(trace, case.stream), gpu=0).idle
    host_wait = idle["host-late"] + idle["host-waiting"]
    path = totals(trace.breakdown(case.label, occurrence=case.occurrence).critical_path)
    times = {
        "idle": sum(whole.idle.values()),
        "compute": whole.busy["compute"],
        "exposed communication": whole.busy["communication"],
        "copies alone": whole.busy["copy"],
        "all kernels": sum(kernel.duration for kernel in whole.kernels),
        "stream's host wait": host_wait,
        "stream's other idle": sum(idle.values()) - host_wait,
        "work on the path": sum(path[kind] for kind in BUSY),
        "host on the path": sum(path[kind] for kind in _ON_THE_HOST),
    }
    hidden = 1 - whole.busy["communication"] / communication if communication else math.nan
    return {name: ns / 1000 for name, ns in times.items()} | {"overlap": round(100 * hidden, 2)}


def _between_the_work(trace: sw.Trace, gpu: int | None = None) -> Breakdown:
    work = [op for op in trace.ops if has_run(op) and gpu in (None, device_of(op))]
    start, end = min(op.start for op in work), max(op.end for op in work)
    return trace.breakdown(start=start, end=end, gpu=gpu)


def _only_stream(trace: sw.Trace, number: int) -> sw.Trace:
    """HTA gives idle time by stream. So the other streams move to a GPU of their own."""
    moved = {
        stream: replace(stream, device=int(stream.name != f"stream {number}"))
        for stream in trace.streams
    }
    ops = tuple(replace(op, stream=moved.get(op.stream)) for op in trace.ops)
    return sw.Trace(replace(run_of(trace), ops=ops, streams=tuple(moved.values())))


def _their_figures(python: str, path: Path, case: Case) -> dict[str, float]:
    label = [case.label, str(case.occurrence)] if case.label else []
    command = [python, "-I", Path(__file__).with_name("hta_figures.py"), path, str(case.stream)]
    done = subprocess.run([*command, *label], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hta")
    parser.add_argument("python", help="one that has HolisticTraceAnalysis")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    paths = [options.folder.resolve() / f"{name}.json.gz" for name in CASES]
    _compare("Ours, and HTA's in brackets where it differs", options.python, paths)
    with tempfile.TemporaryDirectory() as folder:
        copies = [_levelled(path, Path(folder)) for path in paths]
        _compare("Without sync records, and work whose launch is missing", options.python, copies)


def _compare(title: str, python: str, paths: list[Path]) -> None:
    columns = []
    for path, case in zip(paths, CASES.values(), strict=True):
        ours, theirs = our_figures(sw.load(path), case), _their_figures(python, path, case)
        columns.append({key: _pair(ours[key], value) for key, value in theirs.items()})
    rows = [[key.capitalize(), *(column[key] for column in columns)] for key in columns[0]]
    print_table(title, ["µs, or %", *CASES], rows)


def _levelled(path: Path, folder: Path) -> Path:
    """A copy without what HTA takes for GPU work though it is none, or drops though it is."""
    document = json.loads(gzip.decompress(path.read_bytes()))
    events = [event for event in document["traceEvents"] if event.get("cat") != "cuda_sync"]
    calls = {e["args"].get("correlation") for e in events if e.get("cat") in _CALLS}
    kept = [e for e in events if e.get("cat") not in _WORK or e["args"]["correlation"] in calls]
    copy = folder / path.name
    copy.write_bytes(gzip.compress(json.dumps(document | {"traceEvents": kept}).encode(), 1))
    return copy


def _pair(ours: float, theirs: float) -> str:
    mine, other = ("none" if math.isnan(x) else f"{x:,.10g}" for x in (ours, theirs))
    return mine if mine == other else f"{mine} ({other})"


if __name__ == "__main__":
    main()
