"""numba-cuda's streams, events, arrays, kernels and compiler, during a capture."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

from numba.cuda import current_context, types
from numba.cuda.core import event
from numba.cuda.cudadrv.devicearray import DeviceNDArrayBase
from numba.cuda.cudadrv.driver import CudaAPIError, Event, Stream, driver
from numba.cuda.dispatcher import _Kernel, _LaunchConfiguration

from sync_widgets.libraries.hooks import Hooks, Loss, OpenSpan
from sync_widgets.libraries.kernels import KernelArgument, KernelEntry, KernelSignature
from sync_widgets.trace.regions import Layout

_LOCK, _PASS = "numba-cuda:compiler_lock", "numba-cuda:run_pass"
_UNNAMED = "compiling (Numba)"


class _CompileListener(event.Listener):  # type: ignore[misc]  # numba-cuda ships no types
    """One span for each outermost hold of the compiler's lock, named by its first pass."""

    def __init__(self, open_span: OpenSpan, report: Callable[[Loss, Exception], None]) -> None:
        self._open_span, self._report = open_span, report
        self._thread = threading.local()

    def notify(self, announced: Any) -> None:
        try:
            super().notify(announced)
        except Exception as error:
            self._report(Loss.COMPILING, error)

    def on_start(self, started: Any) -> None:
        state = self._thread
        depth = getattr(state, "depth", 0)
        if started.kind == _LOCK:
            if depth == 0:
                state.closer = contextlib.ExitStack()
                state.span = state.closer.enter_context(self._open_span(_UNNAMED))
            state.depth = depth + 1
        elif depth and state.span["name"] == _UNNAMED:
            state.span["name"] = f"compiling {started.data['qualname'].rpartition('.')[2]}"

    def on_end(self, ended: Any) -> None:
        state = self._thread
        if ended.kind == _LOCK and getattr(state, "depth", 0):
            state.depth -= 1
            if state.depth == 0:
                state.closer.close()


class NumbaHooks(Hooks):
    def __init__(self) -> None:
        self.handle_readers = {
            Stream: ("stream", lambda stream: int(stream.handle)),
            Event: ("event", lambda marker: int(marker.handle)),
        }
        self.array_readers = {DeviceNDArrayBase: _layout_of}
        self.hot_methods = ((_LaunchConfiguration, "__call__"),)

    @contextlib.contextmanager
    def patched(self, open_compile_span: OpenSpan) -> Iterator[None]:
        listener = _CompileListener(open_compile_span, self.report_failure)
        with event.install_listener(_LOCK, listener), event.install_listener(_PASS, listener):
            yield

    def launcher(self, frame: FrameType | None) -> object:
        while frame is not None and frame.f_code is not _Kernel.launch.__code__:
            frame = frame.f_back
        return frame and frame.f_locals["self"]

    def signatures(
        self, kernels: Sequence[KernelEntry], objects: list[Any]
    ) -> Iterator[tuple[KernelEntry, KernelSignature]]:
        compiled = {
            getattr(found, "entry_name", None): found for found in objects if type(found) is _Kernel
        }
        for kernel in kernels:
            if found := compiled.get(kernel["symbol"]):
                ptx = "\n".join(next(iter(found._codelibrary._ptx_cache.values()), ()))
                yield (
                    kernel,
                    KernelSignature(arguments=_arrays_among(found.argument_types), ptx=ptx),
                )

    def free_dropped_arrays(self) -> None:
        if driver.is_initialized and not driver.initialization_error:
            # After a fault every call fails, and that is for the user's next call to report.
            with contextlib.suppress(CudaAPIError):
                current_context().memory_manager.deallocations.clear()


def _layout_of(array: Any) -> Layout:
    address = array.device_ctypes_pointer.value or 0
    return address, array.dtype.itemsize, tuple(array.shape), tuple(array.strides)


def _arrays_among(argument_types: Sequence[Any]) -> list[KernelArgument]:
    arrays, position, pending = [], 0, list(reversed(argument_types))
    while pending:
        kind = pending.pop()
        if isinstance(kind, types.BaseTuple):
            pending += reversed(list(kind))
        elif isinstance(kind, types.Array):
            # Two unused words, size, item size, pointer, then the shape and the strides.
            arrays.append(KernelArgument(position=position + 4, layout="numba", rank=kind.ndim))
            position += 5 + 2 * kind.ndim
        else:
            position += 2 if isinstance(kind, types.Complex) else 1
    return arrays
