"""numba-cuda's streams, events, arrays, kernels and compiler, during a capture."""

import contextlib
import inspect
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

from numba.cuda import current_context, types
from numba.cuda.core import event
from numba.cuda.cudadrv.devicearray import DeviceNDArrayBase
from numba.cuda.cudadrv.driver import CudaAPIError, Event, Stream, driver
from numba.cuda.dispatcher import CUDADispatcher, _Kernel, _LaunchConfiguration

from sync_widgets.libraries.hooks import Hooks, Loss, OpenSpan
from sync_widgets.libraries.kernels import (
    KernelArgument,
    KernelEntry,
    KernelListing,
    KernelSignature,
)
from sync_widgets.libraries.numba.shared_arrays import shared_arrays_of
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
        for kernel, found in _compiled(kernels, objects):
            arrays = _arrays_among(found.argument_types)
            signature = KernelSignature(arguments=arrays, ptx=_ptx_of(found))
            if (found.lineinfo or found.debug) and hasattr(found, "py_func"):
                signature["listing"] = _listing(found)
            yield kernel, signature

    def listings(
        self, kernels: Sequence[KernelEntry], objects: list[Any]
    ) -> Iterator[tuple[KernelEntry, KernelListing]]:
        for kernel, found in _compiled(kernels, objects):
            if function := getattr(found, "py_func", None) or _function_of(found, objects):
                with warnings.catch_warnings(action="ignore"):  # the user has had them once
                    again = _Kernel(function, found.argument_types, lineinfo=True)
                yield kernel, _listing(again) | {"ptx": _ptx_of(again), "symbol": again.entry_name}

    def free_dropped_arrays(self) -> None:
        if driver.is_initialized and not driver.initialization_error:
            # After a fault every call fails, and that is for the user's next call to report.
            with contextlib.suppress(CudaAPIError):
                current_context().memory_manager.deallocations.clear()


def _compiled(kernels: Sequence[KernelEntry], objects: list[Any]) -> list[tuple[KernelEntry, Any]]:
    by_name = {getattr(each, "entry_name", None): each for each in objects if type(each) is _Kernel}
    return [(each, by_name[each["symbol"]]) for each in kernels if each["symbol"] in by_name]


def _ptx_of(compiled: Any) -> str:
    return "\n".join(next(iter(compiled._codelibrary._ptx_cache.values()), ()))


def _function_of(cached: Any, objects: list[Any]) -> Any:
    """A kernel from the disk cache does not hold its function."""
    owners = (each for each in objects if issubclass(type(each), CUDADispatcher))
    return next((each.py_func for each in owners if cached in each.overloads.values()), None)


def _listing(compiled: Any) -> KernelListing:
    function, ptx = compiled.py_func, _ptx_of(compiled)
    named = zip(inspect.signature(function).parameters, compiled.argument_types, strict=False)
    parameters = [each for name, kind in named for each in _parameter_names(name, kind)]
    # Numba numbers shared arrays as it meets them. A device function may bring more.
    numbers = sorted(map(int, re.findall(r"\.shared [^;]*_cudapy_smem_(\d+)\[", ptx)))
    declared = shared_arrays_of(function)
    pairs = zip(numbers, declared, strict=True) if len(numbers) == len(declared) else ()
    variables = {f"_cudapy_smem_{number}": (array.name, array.inner) for number, array in pairs}
    return KernelListing(parameters=parameters, variables=variables)


def _parameter_names(name: str, kind: Any) -> list[str]:
    if isinstance(kind, types.BaseTuple):
        return [p for at, item in enumerate(kind) for p in _parameter_names(f"{name}[{at}]", item)]
    return [name] * _parameter_count(kind)


def _parameter_count(kind: Any) -> int:
    if isinstance(kind, types.Array):
        # Two unused words, size, item size, pointer, then the shape and the strides.
        return int(5 + 2 * kind.ndim)
    return 2 if isinstance(kind, types.Complex) else 1


def _layout_of(array: Any) -> Layout:
    address = array.device_ctypes_pointer.value or 0
    return address, array.dtype.itemsize, tuple(array.shape), tuple(array.strides)


def _arrays_among(argument_types: Sequence[Any]) -> list[KernelArgument]:
    arrays, position, pending = [], 0, list(reversed(argument_types))
    while pending:
        kind = pending.pop()
        if isinstance(kind, types.BaseTuple):
            pending += reversed(list(kind))
            continue
        if isinstance(kind, types.Array):
            arrays.append(KernelArgument(position=position + 4, layout="numba", rank=kind.ndim))
        position += _parameter_count(kind)
    return arrays
