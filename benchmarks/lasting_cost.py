"""Launch time after 200 captures, beside that in a process which has never had one."""

import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import sync_widgets as sw
from benchmarks.launch_loops import LOOPS
from benchmarks.measuring import interleaved, print_table, seconds, spread

LAUNCHES = 2_000
NAMES = ("Numba, two arrays", "CuPy, `add` in place")


def take_captures(count: int) -> None:
    loops = [LOOPS[name](20) for name in NAMES]
    for _ in range(count):
        with sw.capture():
            for loop in loops:
                loop()


def microseconds(name: str) -> float:
    return seconds(LOOPS[name](LAUNCHES)) / LAUNCHES * 1e6


def main() -> None:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as fresh, ProcessPoolExecutor(1, context) as used:
        used.submit(take_captures, 200).result()

        def run(name: str, pool: ProcessPoolExecutor) -> float:
            return pool.submit(microseconds, name).result()

        pools = (fresh, used)
        cases = {(n, pool): functools.partial(run, n, pool) for n in NAMES for pool in pools}
        times = interleaved(cases, rounds=21)
    print_table(
        "Host time per launch, with no capture running",
        ["Loop", "Never captured, µs", "After 200 captures, µs"],
        ([name, *(spread(times[name, pool]) for pool in pools)] for name in NAMES),
    )


if __name__ == "__main__":
    main()
