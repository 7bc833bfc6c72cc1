"""cupy.ndarray: its memory, and its ways to and from the host. `methods` adds the arithmetic."""

import math
import operator
from typing import Any

import numpy as np

from sync_widgets.sources.virtual.cupy_api import pools
from sync_widgets.sources.virtual.cupy_api.calls import cupy_call
from sync_widgets.sources.virtual.cupy_api.device import Device
from sync_widgets.sources.virtual.cupy_api.kernels import Kernel, fusion, launch, touching
from sync_widgets.sources.virtual.cupy_api.memory import BaseMemory, MemoryPointer
from sync_widgets.sources.virtual.cupy_api.runtime import allocated_at
from sync_widgets.sources.virtual.cupy_api.streams import BaseStream, get_current_stream, queue_of
from sync_widgets.sources.virtual.gpu import recording, streams, transfers
from sync_widgets.sources.virtual.gpu.memory import Array, address_of
from sync_widgets.sources.virtual.unsupported import StandIn
from sync_widgets.trace.array_layout import numpy_layout


class ndarray(StandIn):
    __array_priority__ = 100
    __hash__ = None  # type: ignore[assignment]
    base: "ndarray | None" = None
    device = Device(0)
    _unsupported = (
        *("byteswap", "compress", "cstruct", "dump", "dumps", "flat", "mdspan", "partition"),
        *("reduced_view", "scatter_add", "scatter_max", "scatter_min", "toDlpack"),
    )

    @cupy_call
    def __init__(
        self,
        shape: Any,
        dtype: Any = float,
        memptr: MemoryPointer | None = None,
        strides: Any = None,
        order: Any = "C",
    ) -> None:
        shape = np.broadcast_shapes(tuple(map(_length, shape)) if np.iterable(shape) else shape)
        dtype = np.dtype(dtype)
        if dtype.kind not in "biufcV" or dtype.hasobject:
            raise ValueError(f"Unsupported dtype {dtype}")
        memptr = memptr or pools.alloc(math.prod(shape) * dtype.itemsize)
        self._memory, offset = memptr.mem, memptr.ptr - memptr.mem.ptr
        self._view: Array = np.ndarray(shape, dtype, self._memory._bytes, offset, strides, order)

    @classmethod
    def _over(cls, view: Array, memory: BaseMemory) -> "ndarray":
        array = cls.__new__(cls)
        array._view, array._memory = view, memory
        return array

    def _viewed_as(self, view: Array) -> "ndarray":
        view.flags.writeable = True  # CuPy has no read-only views
        array = self._over(view, self._memory)
        array.base = self if self.base is None else self.base
        return array

    @property
    def data(self) -> MemoryPointer:
        return MemoryPointer(self._memory, address_of(self._view) - self._memory.ptr)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        interface = self._view.__array_interface__
        return {key: interface[key] for key in ("shape", "typestr", "descr", "strides")} | {
            "data": (interface["data"][0] if self.size else 0, False),
            "stream": queue_of().handle,
            "version": 3,
        }

    @cupy_call
    def _lend_to(self, stream: streams.Stream) -> Array:
        """As DLPack's export does: the borrower waits for the current stream, not the producer."""
        if stream is not queue_of():
            ready = streams.Event(has_timing=False)
            ready.record(queue_of())
            stream.wait_event(ready)
        return self._view

    @cupy_call
    def get(
        self,
        stream: BaseStream | None = None,
        order: str = "C",
        out: Array | None = None,
        blocking: bool = True,
    ) -> Array:
        queue, is_fresh = transfer_queue(stream), out is None
        if out is None:
            out = np.empty(self.shape, self.dtype, self._order(order))
        self._check_host_side(out)
        if not out.flags.forc:
            raise RuntimeError("`out` cannot be specified when copying to non-contiguous ndarray")
        if self.size:
            with stream or get_current_stream():
                source = self.astype(self.dtype, "C" if out.flags.c_contiguous else "F", copy=False)
            transfers.copy(out, source._view, queue, is_fresh)
            if blocking:
                queue.synchronize()
        return out

    @cupy_call
    def set(self, arr: Array, stream: BaseStream | None = None) -> None:
        self._check_host_side(arr)
        if not self.flags.forc:
            raise RuntimeError("Cannot set to non-contiguous array")
        transfers.copy(self._view, np.asarray(arr, order=self._order("A")), transfer_queue(stream))

    @cupy_call
    def astype(self, dtype: Any, order: str = "K", *, copy: bool = True) -> "ndarray":
        is_in_order = order.upper() in "KA" or self.flags[order.upper()]
        if not copy and is_in_order and np.dtype(dtype) == self.dtype:
            return self
        result = ndarray(self.shape, dtype, order=self._order(order))
        launch_copy(result._view, self._view)
        return result

    def copy(self, order: str = "C") -> "ndarray":
        return self.astype(self.dtype, order)

    @cupy_call
    def fill(self, value: Any) -> None:
        if isinstance(value, ndarray) and not value.ndim:
            return launch_copy(self._view, value._view)
        if isinstance(value, ndarray) or np.ndim(value):
            raise ValueError(
                f"A non-scalar {type(value).__module__}.{type(value).__name__} cannot be used "
                "for fill. Assign a CuPy array, which `cp.asarray` makes."
            )
        view, element = self._view, np.zeros((), self.dtype)
        element[()] = value
        if self.flags.c_contiguous and not any(element.tobytes()) and fusion.kernels is None:
            return transfers.memset(view, 0, queue_of())
        launch(Kernel("cupy_fill", lambda: np.copyto(view, element), touching([], [view])))

    def _order(self, order: str | None) -> Any:
        order = (order or "C").upper()
        return order if order not in "KA" else "F" if self.flags.fnc else "C"

    def _check_host_side(self, host: Array) -> None:
        if not isinstance(host, np.ndarray):
            raise TypeError(f"The host's side must be a numpy.ndarray, not {type(host).__name__}.")
        if host.dtype != self.dtype:
            raise TypeError(f"The host's array holds {host.dtype}, and the GPU's {self.dtype}.")
        if host.shape != self.shape:
            raise ValueError(f"Shape mismatch: {host.shape} on the host, {self.shape} on the GPU.")


def launch_copy(target: Array, source: Array) -> None:
    np.broadcast_to(source, target.shape)  # raises now, if it does not fit
    source = source.real if source.dtype.kind == "c" and target.dtype.kind in "iuf" else source
    touches = touching([source], [target])
    launch(Kernel("cupy_copy", lambda: np.copyto(target, source, "unsafe"), touches))


def transfer_queue(stream: BaseStream | None) -> streams.Stream:
    queue = queue_of(stream)
    if queue.capture:
        raise RuntimeError(
            "The stream is capturing a graph, so CuPy allows no transfer to or from the host."
        )
    return queue


def adopted(value: Any) -> Any:
    """Another library's device array becomes CuPy's, with no copy. All else is left alone."""
    if isinstance(value, ndarray) or not hasattr(value, "__cuda_array_interface__"):
        return value
    interface = value.__cuda_array_interface__
    shape, dtype = interface["shape"], np.dtype(interface["typestr"])
    if not math.prod(shape):
        return ndarray(shape, dtype)
    view = allocated_at(interface["data"][0], shape, dtype, interface.get("strides"))
    if interface.get("stream") is not None:
        streams.stream_with(interface["stream"]).synchronize()
    return ndarray._over(view, BaseMemory(allocated_at(address_of(view), 1), value))


def _length(value: Any) -> int:
    return int(value) if isinstance(value, ndarray) else operator.index(value)


recording.array_readers[ndarray] = lambda array: numpy_layout(array._view)
