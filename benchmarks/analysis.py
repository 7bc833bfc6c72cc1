"""How long order and findings take on generated runs, and how that grows. It needs no GPU.

python -m benchmarks.analysis
"""

import concurrent.futures
import functools
import gc
import multiprocessing
import statistics
import time
import tracemalloc

from benchmarks.measuring import interleaved, print_table, spread
from benchmarks.synthetic_runs import SHAPES, STREAMS, synthetic_run
from sync_widgets.analysis.findings.review import review
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.trace.records import Run

SMALL, LARGE = 10_000, 100_000
PLAIN_SHAPE, PLAIN_LAUNCHES = "short kernels in the default stream", 15_000


def _cpu_seconds(run: Run) -> float:
    gc.collect()
    with without_full_collections():
        start = time.process_time()
        _kept_until_timed = review(run)
        return time.process_time() - start


def _peak_megabytes(run: Run) -> float:
    """Beyond the run itself. Tracing is slow, so this is a pass of its own."""
    tracemalloc.start()
    with without_full_collections():
        review(run)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _row(shape: str, rounds: int) -> list[str]:
    runs = {size: synthetic_run(shape, size) for size in (SMALL, LARGE)}
    _cpu_seconds(runs[SMALL])  # the first review pays for NumPy's lazy imports
    cases = {size: functools.partial(_cpu_seconds, run) for size, run in runs.items()}
    small, large = interleaved(cases, rounds, warm_ups=0).values()
    ratio = statistics.median(large) / statistics.median(small)
    peak = _peak_megabytes(runs[LARGE])
    return [shape, spread(small, 2), spread(large, 2), f"{ratio:.1f}", f"{peak:.0f}"]


def main(rounds: int = 3) -> None:
    # A process for each shape, so that none inherits the heap that another has grown.
    fresh = {"mp_context": multiprocessing.get_context("spawn"), "max_tasks_per_child": 1}
    with concurrent.futures.ProcessPoolExecutor(1, **fresh) as pool:
        rows = list(pool.map(functools.partial(_row, rounds=rounds), SHAPES))
    print_table(
        f"HappensBefore and findings on {STREAMS} streams, in seconds of CPU time",
        ["Generated run", f"{SMALL:,} operations", f"{LARGE:,}", "Ratio", "Peak MB"],
        rows,
    )
    plain = synthetic_run(PLAIN_SHAPE, PLAIN_LAUNCHES)
    (times,) = interleaved({PLAIN_SHAPE: lambda: _cpu_seconds(plain)}, 3 * rounds).values()
    print(f"\n{PLAIN_LAUNCHES:,} {PLAIN_SHAPE}: {spread(times, 2)} s")


if __name__ == "__main__":
    main()
