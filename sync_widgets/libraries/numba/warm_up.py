"""An empty launch, by the same path through Numba as the user's."""

import functools
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.cudadrv import devices
from numba.cuda.cudadrv.devicearray import DeviceNDArray

_BLOCKS = 1024  # Numba warns of a small grid


def sync_widgets_warm_up(array: Any, number: Any) -> None:
    """A log's conversion knows the capture's own kernels by this name."""


@functools.cache
def _kernel() -> Any:
    return cuda.jit(sync_widgets_warm_up)


def launch_and_wait() -> None:
    if devices._runtime._get_attached_context():  # else Numba is not in use on this thread
        empty = DeviceNDArray((0,), (4,), np.float32)  # which allocates nothing
        _kernel()[_BLOCKS, 1](empty, 0)
        cuda.synchronize()
