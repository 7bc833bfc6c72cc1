"""Takes turns between the things compared, and prints medians with their spread."""

import statistics
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def interleaved(
    cases: Mapping[Key, Callable[[], Result]], rounds: int, warm_ups: int = 1
) -> dict[Key, list[Result]]:
    """One of each in every round, so that a machine's slow minute falls on them all."""
    results: dict[Key, list[Result]] = {key: [] for key in cases}
    for _ in range(warm_ups + rounds):
        for key, case in cases.items():
            results[key].append(case())
    return {key: values[warm_ups:] for key, values in results.items()}


def spread(values: Iterable[float], digits: int = 1) -> str:
    """The median, then the least and the most."""
    ordered = sorted(values)
    median, least, most = statistics.median(ordered), ordered[0], ordered[-1]
    return f"{median:.{digits}f} ({least:.{digits}f} to {most:.{digits}f})"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n")
