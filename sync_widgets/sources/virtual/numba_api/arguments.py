"""A launch's arguments: NumPy arrays go to the GPU and back, and other libraries' are borrowed."""

from numbers import Number
from typing import Any

import numpy as np
from numba.cuda.args import ArgHint, In, Out

from sync_widgets.sources.virtual.gpu import transfers
from sync_widgets.sources.virtual.gpu.memory import Array
from sync_widgets.sources.virtual.numba_api import allocation, arrays
from sync_widgets.sources.virtual.numba_api.streams import queue_of


class Arguments:
    def __init__(self, given: tuple[Any, ...]) -> None:
        self._given = given
        self.as_typed: tuple[Any, ...] = _mapped(_as_typed, given)  # enough to compile for
        self.arrays: list[Array] = []
        self._temporaries: list[tuple[Array, Array | None]] = []  # each with where it returns to

    @property
    def are_numbas_own(self) -> bool:
        """Each is a number, or a device array that no other library has lent."""
        return all(
            value._owner is None
            if type(value) is arrays.DeviceNDArray
            else isinstance(value, Number)
            for value in self._given
        )

    def moved_to_gpu(self, stream: Any) -> tuple[Any, ...]:
        def moved(value: Any) -> Any:
            data = self._on_gpu(value, stream)
            if data is not None:
                self.arrays.append(data)
            return value if data is None else data

        values: tuple[Any, ...] = _mapped(moved, self._given)
        return values

    def copy_back(self, stream: Any) -> None:
        """Numba copies every NumPy argument back, and waits only in the default stream."""
        queue, is_default = queue_of(stream), not getattr(stream, "handle", 0)
        for device, host in self._temporaries:
            if host is not None:
                transfers.copy(host, device, None if is_default else queue)
                if is_default:
                    queue.synchronize()
        for device, _ in self._temporaries:
            transfers.free(device, queue)

    def _on_gpu(self, value: Any, stream: Any) -> Array | None:
        hint, value = (type(value), value.value) if isinstance(value, ArgHint) else (None, value)
        if hasattr(value, "_lend_to"):
            lent: Array = value._lend_to(queue_of(stream))
            return lent
        if (data := arrays.data_of(value)) is not None:
            if not hasattr(value, "__cuda_ndarray__"):
                allocation.as_cuda_array(value)  # which waits for the array's stream
            return data
        if not isinstance(value, np.ndarray):
            return None
        host, queue = arrays.contiguous(np.asarray(value)), queue_of(stream)
        buffer = transfers.allocate(host.nbytes, stream=queue)
        device: Array = np.ndarray(host.shape, host.dtype, buffer, order=arrays.order_of(host))
        if hint is not Out:
            transfers.copy(device, host, queue)
        self._temporaries.append((device, None if hint is In or not host.flags.writeable else host))
        return device


def _mapped(convert: Any, value: Any) -> Any:
    if not isinstance(value, tuple):
        return convert(value)
    parts = [_mapped(convert, part) for part in value]
    return getattr(value, "_make", tuple)(parts)


def _as_typed(value: Any) -> Any:
    value = value.value if isinstance(value, ArgHint) else value
    data = arrays.data_of(value)
    return value if data is None else data
