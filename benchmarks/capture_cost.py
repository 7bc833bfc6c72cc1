"""What a capture costs the host, beside torch.profiler if PyTorch is installed.

Each tool has a process of its own, since torch.profiler stays attached to CUPTI once it has run.

python -m benchmarks.capture_cost [launches | programs | results | operators ...]
"""

import contextlib
import functools
import gc
import importlib.util
import itertools
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import sync_widgets as sw
from benchmarks.launch_loops import LOOPS, Loop
from benchmarks.measuring import interleaved, print_table, seconds, spread
from benchmarks.whole_programs import PROGRAMS
from sync_widgets.sources.cupti import driver
from sync_widgets.sources.rawlog.log import empty_log

SHORT, LONG = 2_000, 15_000
LONG_LOOPS = ("Numba, two arrays", "CuPy, `a = a + 1`", "CuPy, a new view each time")


class Round(NamedTuple):
    plain: float  # in the same process, just before
    watched: float
    to_result: float  # from the end of the loop
    megabytes: float


def with_capture(loop: Loop, file: Path, check: bool) -> tuple[float, float]:
    with sw.capture(check=check) as trace:
        watched = seconds(loop)
        ended = time.perf_counter()
    trace.findings()
    to_result = time.perf_counter() - ended
    assert not trace.notes, trace.notes
    trace.save(file)
    return watched, to_result


def with_records_alone(loop: Loop, file: Path) -> tuple[float, float]:
    from sync_widgets.sources.cupti.session import timing_the_gpu

    with timing_the_gpu(empty_log(driver.describe_machine())):
        driver.launch_empty_kernel()
        watched = seconds(loop)
        driver.wait_for_gpus()
    file.touch()
    return watched, 0


def with_torch(loop: Loop, file: Path) -> tuple[float, float]:
    from torch.profiler import ProfilerActivity, profile

    kinds = [ProfilerActivity.CPU, ProfilerActivity.CUDA]
    with profile(activities=kinds) as profiler:
        watched = seconds(loop)
        ended = time.perf_counter()
    profiler.export_chrome_trace(str(file))
    to_result = time.perf_counter() - ended
    assert b'"kernel"' in file.read_bytes(), "torch.profiler recorded no kernel"
    return watched, to_result


TOOLS: dict[str, Callable[[Loop, Path], tuple[float, float]]] = {
    "CUPTI's records alone": with_records_alone,
    "With checks": functools.partial(with_capture, check=True),
    "`check=False`": functools.partial(with_capture, check=False),
}
if importlib.util.find_spec("torch"):
    TOOLS["`torch.profiler`"] = with_torch


@functools.cache
def warm_loop(name: str, launches: int) -> Loop:
    loop = LOOPS[name](launches) if name in LOOPS else PROGRAMS[name]()
    loop()
    loop()
    return loop


def warm_up(name: str) -> None:
    warm_loop(name, SHORT)


def one_round(tool: str, name: str, launches: int) -> Round:
    loop = warm_loop(name, launches)
    gc.collect()  # of what the round before has left
    plain = seconds(loop)
    driver.wait_for_gpus()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "trace.json")
        return Round(plain, *TOOLS[tool](loop, file), file.stat().st_size / 1e6)


Worker = Callable[[str, str, int], Round]


@contextlib.contextmanager
def workers() -> Iterator[Worker]:
    context = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        pools = {tool: stack.enter_context(ProcessPoolExecutor(1, context)) for tool in TOOLS}
        for name in PROGRAMS:  # they start up and compile side by side
            wait([pool.submit(warm_up, name) for pool in pools.values()])
        yield lambda tool, *task: pools[tool].submit(one_round, tool, *task).result()


def ratios(rounds: list[Round]) -> str:
    return spread((one.watched / one.plain for one in rounds), 2)


def launches(run: Worker) -> None:
    cases = {(n, t): functools.partial(run, t, n, SHORT) for n in LOOPS for t in TOOLS}
    found = interleaved(cases, rounds=9)
    print_table(
        f"Host time of {SHORT:,} launches, against no tool",
        ["Loop", "Plain, µs", *TOOLS],
        (
            [
                name,
                spread(one.plain / SHORT * 1e6 for one in found[name, "With checks"]),
                *(ratios(found[name, tool]) for tool in TOOLS),
            ]
            for name in LOOPS
        ),
    )


def programs(run: Worker) -> None:
    cases = {(n, t): functools.partial(run, t, n, SHORT) for n in PROGRAMS for t in TOOLS}
    found = interleaved(cases, rounds=3, warm_ups=0)
    print_table(
        "Whole programs, against no tool",
        ["Program", "Plain, ms", "First capture", *TOOLS],
        (
            [
                name,
                spread(one.plain * 1e3 for one in found[name, "With checks"]),
                ratios(found[name, "With checks"][:1]).partition(" ")[0],
                *(ratios(found[name, tool]) for tool in TOOLS),
            ]
            for name in PROGRAMS
        ),
    )


def operators(_: Worker) -> None:
    """The least that checking PyTorch can cost."""
    from torch.utils._python_dispatch import TorchDispatchMode

    class Idle(TorchDispatchMode):  # type: ignore[misc]  # PyTorch is not checked
        def __torch_dispatch__(
            self, operator: Any, _types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            return operator(*args, **(kwargs or {}))

    def ratio() -> float:
        plain = seconds(train)
        with Idle():
            return seconds(train) / plain

    train = warm_loop("PyTorch training", SHORT)
    found = interleaved({"An empty dispatch mode": ratio}, rounds=5)
    print_table(
        "PyTorch training", ["Tool", "Ratio"], ([k, spread(v, 2)] for k, v in found.items())
    )


def results(run: Worker) -> None:
    pairs = itertools.product(LONG_LOOPS, list(TOOLS)[1:])
    cases = {(n, t): functools.partial(run, t, n, LONG) for n, t in pairs}
    print_table(
        f"From the end of {LONG:,} launches to findings, or to an exported file",
        ["Loop", "Tool", "Seconds", "File, MB"],
        (
            [*case, spread((one.to_result for one in rounds), 2), f"{rounds[0].megabytes:.2f}"]
            for case, rounds in interleaved(cases, rounds=3, warm_ups=0).items()
        ),
    )


def main(*names: str) -> None:
    tables = {table.__name__: table for table in (launches, programs, results)}
    if importlib.util.find_spec("torch"):
        tables["operators"] = operators
    with workers() as run:
        for name in names or tables:
            tables[name](run)


if __name__ == "__main__":
    main(*sys.argv[1:])
