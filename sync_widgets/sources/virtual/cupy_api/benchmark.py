"""cupyx.profiler.benchmark, on the modelled clock."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sync_widgets.sources.virtual.cupy_api.streams import Event, get_elapsed_time
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.gpu.memory import Array


@dataclass(repr=False)
class Timings:
    """In seconds."""

    name: str
    cpu_times: Array
    gpu_times: Array  # a row for each device

    def to_str(self, show_gpu: bool = False) -> str:
        rows = [("CPU", self.cpu_times), ("GPU-0", self.gpu_times[0])][: 1 + show_gpu]
        summaries = "    ".join(_summary(where, seconds * 1e6) for where, seconds in rows)
        return f"{self.name:<20}:    {summaries}    (simulated)"

    def __repr__(self) -> str:
        return self.to_str(show_gpu=True)


def benchmark(
    func: Callable[..., object],
    args: tuple[Any, ...] = (),
    kwargs: dict[str, Any] | None = None,
    n_repeat: int = 10_000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: object = None,
) -> Timings:
    if not callable(func) or not isinstance(args, tuple) or n_repeat < 1:
        raise ValueError("benchmark needs a function, a tuple of arguments, and `n_repeat` >= 1.")
    cpu, gpu = np.array(_repeat(func, args, kwargs or {}, n_repeat, n_warmup, max_duration)).T
    return Timings(name or func.__name__, cpu, gpu[None])


def _repeat(
    func: Callable[..., object], args: Any, kwargs: Any, rounds: int, warm_ups: int, limit: float
) -> list[tuple[float, float]]:
    start, stop = Event(), Event()
    for _ in range(warm_ups):
        func(*args, **kwargs)
    start.record()
    start.synchronize()
    laps: list[tuple[float, float]] = []
    deadline = driver.clock.now() + limit * 1e9
    while len(laps) < rounds and not (laps and driver.clock.now() > deadline):
        start.record()
        began = driver.clock.now()
        func(*args, **kwargs)
        host_seconds = (driver.clock.now() - began) / 1e9
        stop.record()
        stop.synchronize()
        laps.append((host_seconds, get_elapsed_time(start, stop) / 1e3))
    return laps


def _summary(where: str, us: Array) -> str:
    spread = f"+/- {us.std():6.3f} (min: {us.min():9.3f} / max: {us.max():9.3f}) us"
    return f"{where}: {us.mean():9.3f} us   {spread}"
