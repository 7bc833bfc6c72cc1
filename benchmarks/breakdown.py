"""How long a breakdown takes on generated runs, and how that grows. It needs no GPU.

python -m benchmarks.breakdown
"""

import functools
import gc
import statistics
import time
from dataclasses import replace

import sync_widgets as sw
from benchmarks.measuring import interleaved, print_table, spread
from benchmarks.synthetic_runs import synthetic_run
from sync_widgets.trace.records import Run

SMALL, LARGE = 10_000, 100_000
LABEL = "round"
SHAPES = (
    "short kernels in the default stream",
    "streams chained by events",
    "a needed device sync after every launch",
    "pageable copies beside a growing queue",
    "eight threads",
)


def with_labels(run: Run, every: int = 10) -> Run:
    """A label takes the place of every tenth call, and spans the next five."""
    ops = list(run.ops)
    blank = dict.fromkeys(("device_start", "device_end", "stream", "event", "accesses", "after"))
    for op in run.ops[:-every:every]:
        end = run.ops[op.id + every // 2].call_end
        ops[op.id] = replace(op, kind="label", name=LABEL, call_end=end, **blank)
    return replace(run, ops=tuple(ops))


def _cpu_seconds(run: Run, label: str | None = None) -> float:
    """From a new trace to its text."""
    gc.collect()
    start = time.process_time()
    repr(sw.Trace(run).breakdown(label))
    return time.process_time() - start


def _row(shape: str, rounds: int) -> list[str]:
    runs = [synthetic_run(shape, size) for size in (SMALL, LARGE)]
    cases = [functools.partial(_cpu_seconds, run) for run in runs]
    cases.append(functools.partial(_cpu_seconds, with_labels(runs[1]), LABEL))
    small, large, labelled = interleaved(dict(enumerate(cases)), rounds, warm_ups=0).values()
    ratio = statistics.median(large) / statistics.median(small)
    return [shape.capitalize(), spread(large, 2), f"{ratio:.1f}", spread(labelled, 2)]


def main(rounds: int = 3) -> None:
    _cpu_seconds(synthetic_run(SHAPES[0], 100))  # the first pays for imports
    print_table(
        "A breakdown, in seconds of CPU time",
        ["Generated run", f"{LARGE:,} operations, s", f"Against {SMALL:,}", "Of 10,000 labels, s"],
        [_row(shape, rounds) for shape in SHAPES],
    )


if __name__ == "__main__":
    main()
