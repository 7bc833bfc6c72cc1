"""Queues a NumPy computation as a kernel: it reads and writes only when its turn comes."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sync_widgets.libraries.cupy import CuPyAdapter
from sync_widgets.sources.rawlog.accesses.kernels import Use
from sync_widgets.sources.virtual.cupy_api.streams import queue_of
from sync_widgets.sources.virtual.gpu import card, operations
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.gpu.memory import Array
from sync_widgets.sources.virtual.gpu.work import Stretch, Work
from sync_widgets.trace.array_layout import numpy_layout, region_of
from sync_widgets.trace.records import Mode

_BLOCK = 128
# With one element a thread, the card starts blocks more slowly than its memory could feed them.
_THREADS_PER_NS = 210


class Touch(NamedTuple):
    mode: Mode
    array: Array
    is_whole: bool = True  # or only the elements that values on the GPU pick


class Kernel(NamedTuple):
    name: str
    compute: Callable[[], object]
    touches: Sequence[Touch]
    least_ns: float = 0  # where memory bandwidth is not what limits it


class _Fusion(threading.local):
    kernels: list[Kernel] | None = None  # held back, to be launched as one


fusion = _Fusion()


def touching(reads: Sequence[Array], writes: Sequence[Array]) -> list[Touch]:
    return [Touch("read", array) for array in reads] + [Touch("write", array) for array in writes]


def launch(kernel: Kernel) -> None:
    """In the current stream."""
    touches = [touch for touch in kernel.touches if touch.array.size]
    if not touches:
        return
    if fusion.kernels is not None:
        fusion.kernels.append(kernel)
        return
    whole = [touch.array for touch in touches if touch.is_whole] or [touches[0].array]
    threads = max(array.size for array in whole)
    streaming = operations.streaming(sum(map(_distinct_bytes, whole)))
    written = max((t.array.size for t in touches if t.is_whole and t.mode == "write"), default=0)
    busy_ns = card.SHORTEST_WORK_NS + int(max(kernel.least_ns, written / _THREADS_PER_NS))
    stretch = Stretch(max(streaming.ns, busy_ns), streaming.share)

    def run(uses: list[Use] | None) -> Work:
        if uses is not None:
            for mode, array, is_whole in touches:
                layout = numpy_layout(array)
                uses.append(Use(mode, region_of(layout), is_whole, layout[0]))
        yield stretch
        with np.errstate(all="ignore"):  # a GPU warns of nothing
            kernel.compute()

    grid, block = (-(-threads // _BLOCK), 1, 1), (min(threads, _BLOCK), 1, 1)
    operation = operations.kernel(kernel.name, grid, block, [t.array for t in touches], run)
    with driver.entered("cupy", CuPyAdapter.launch_ns):
        queue_of().submit("cuLaunchKernel", operation)


def _distinct_bytes(array: Array) -> int:
    lengths = (length for length, step in zip(array.shape, array.strides, strict=True) if step)
    return math.prod(lengths) * array.itemsize
