"""The copy lesson's pipeline with no capture, against its stages alone and the serial version."""

import functools
from collections.abc import Callable
from statistics import median

import numpy as np
from numba import cuda

from benchmarks.lesson_code import definitions
from benchmarks.measuring import interleaved, print_table, seconds, spread

lesson = definitions("copies")
STAGES = ("upload", "kernel", "download")


def job(chunks: int, streams: int, stages: tuple[str, ...] = STAGES) -> Callable[[], None]:
    data, result, on_gpu, steps = lesson.setup()
    sources, targets = np.split(data, chunks), np.split(result, chunks)
    size = data.size // chunks
    pieces = [on_gpu[i * size : (i + 1) * size] for i in range(chunks)]
    queues = [cuda.stream() for _ in range(streams)]

    def run() -> None:
        for i, x in enumerate(pieces):
            stream = queues[i % streams]
            if "upload" in stages:
                x.copy_to_device(sources[i], stream=stream)
            if "kernel" in stages:
                lesson.count_up[lesson.blocks(x), 256, stream](x, steps)
            if "download" in stages:
                x.copy_to_host(targets[i], stream=stream)
        cuda.synchronize()

    return run


def main() -> None:
    jobs = {f"{stage} alone": job(1, 1, (stage,)) for stage in STAGES}
    jobs["both copies at once"] = both_copies()
    jobs["serial"] = job(1, 1)
    jobs |= {f"{chunks} chunks, 4 streams": job(chunks, 4) for chunks in (8, 16, 32, 40, 64)}
    times = interleaved({name: functools.partial(seconds, run) for name, run in jobs.items()}, 9)
    data, result, _, steps = lesson.setup()
    assert result.min() == result.max() == data[0] + steps
    bound = max(median(times[f"{stage} alone"]) for stage in STAGES)
    print_table(
        "The copy pipeline, 512 MB",
        ["Work", "ms", "Slowest stage over this"],
        (
            [name, spread(1000 * one for one in taken), f"{bound / median(taken):.2f}"]
            for name, taken in times.items()
        ),
    )


def both_copies() -> Callable[[], None]:
    """No pipeline can beat this: the two directions share the link and the host's memory."""
    data, result, on_gpu, _ = lesson.setup()
    other, up, down = cuda.device_array_like(on_gpu), cuda.stream(), cuda.stream()

    def run() -> None:
        on_gpu.copy_to_device(data, stream=up)
        other.copy_to_host(result, stream=down)
        cuda.synchronize()

    return run


if __name__ == "__main__":
    main()
