"""A trace's kernel durations against CUDA events, in the same run and in one with no capture."""

import functools
from statistics import median

import cupy as cp

import sync_widgets as sw
from benchmarks.measuring import interleaved, print_table, spread

_WORK = cp.RawKernel(
    """
    extern "C" __global__ void work(float* x, int steps) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        float value = x[i];
        for (int step = 0; step < steps; step++) value = value * 0.999f + 1.0f;
        x[i] = value;
    }
    """,
    "work",
)


def launch(x: cp.ndarray, steps: int) -> None:
    _WORK((x.size // 256,), (256,), (x, cp.int32(steps)))


def by_events(x: cp.ndarray, steps: int) -> float:
    start, end = cp.cuda.Event(), cp.cuda.Event()
    launch(x, steps)  # keeps the GPU busy, so that the events do not time the next launch call
    start.record()
    launch(x, steps)
    end.record()
    end.synchronize()
    return float(cp.cuda.get_elapsed_time(start, end))


def under_capture(x: cp.ndarray, steps: int) -> tuple[float, float]:
    """By the events, and by the trace."""
    with sw.capture() as trace:
        events = by_events(x, steps)
    timed = [op for op in trace.ops if op.kind == "kernel"][-1]
    return events, (timed.end - timed.start) / 1e6


def main() -> None:
    rows = []
    for size, steps in [(1 << 22, 8_000), (1 << 22, 80_000), (1 << 22, 800_000), (1 << 28, 100)]:
        x = cp.zeros(size, cp.float32)
        ways = {way: functools.partial(way, x, steps) for way in (by_events, under_capture)}
        plain, captured = interleaved(ways, rounds=9).values()
        events, traced = zip(*captured, strict=True)
        errors = (f"{median(traced) / median(peer) - 1:+.2%}" for peer in (events, plain))
        rows.append([f"{size // 256:,}", spread(traced, 3), *errors])
    header = ["Blocks", "In the trace, ms", "Against events in that run", "With no capture"]
    print_table("Kernel durations", header, rows)


if __name__ == "__main__":
    main()
