"""Which of Numba's names the virtual GPU replaces, and with what."""

import contextlib
import importlib
import weakref
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from numba import cuda
from numba.cuda.cudadrv import devicearray, devices, driver
from numba.cuda.kernels.reduction import Reduce

from sync_widgets.sources.virtual.numba_api import allocation, arrays, kernels, streams
from sync_widgets.sources.virtual.numba_api import devices as virtual_devices
from sync_widgets.sources.virtual.unsupported import needs_a_gpu

_SERVED = {
    kernels: "jit",
    streams: "stream default_stream legacy_default_stream per_thread_default_stream "
    "external_stream event event_elapsed_time synchronize",
    allocation: "to_device device_array device_array_like pinned pinned_array pinned_array_like "
    "mapped mapped_array mapped_array_like managed_array as_cuda_array from_cuda_array_interface",
    virtual_devices: "gpus list_devices select_device get_current_device current_context "
    "is_available detect close defer_cleanup",
}
_REFUSED = "open_ipc_array compile_for_current_device compile_ptx_for_current_device"

_twins = weakref.WeakKeyDictionary[Any, kernels.Kernel]()
_reductions: dict[Any, Any] = {}


def replacements() -> Iterator[tuple[Any, str, Any]]:
    """Each is an owner, the name of its attribute, and the stand-in."""
    for module, names in _SERVED.items():
        for name in names.split():
            yield cuda, name, getattr(module, name)
    for name in _REFUSED.split():
        yield cuda, name, _refusal(f"`cuda.{name}`")
    yield cuda, "profiling", contextlib.nullcontext
    yield cuda, "profile_start", lambda: None
    yield cuda, "profile_stop", lambda: None
    for name in ("DeviceNDArray", "MappedNDArray", "ManagedNDArray"):
        yield devicearray, name, getattr(arrays, name)
    yield driver, "Stream", streams.Stream
    yield driver, "Event", streams.Event
    if hasattr(cuda, "FakeCUDAKernel"):  # NUMBA_ENABLE_CUDASIM is set
        yield from _what_numbas_simulator_hides()
        jitted = cuda.FakeCUDAKernel
    else:
        # Whatever else reaches for the real driver starts here.
        yield devices._runtime, "ensure_context", _refusal("This call into Numba's own driver code")
        dispatching = importlib.import_module("numba.cuda.dispatcher")
        jitted = dispatching.CUDADispatcher
        yield dispatching._LaunchConfiguration, "__call__", _launch_configured
    yield devices, "get_context", virtual_devices.current_context
    # For kernels that were defined before the virtual GPU was switched on.
    yield jitted, "__getitem__", lambda real, launch: _twin_of(real)[launch]
    yield jitted, "forall", lambda real, *a, **k: _twin_of(real).forall(*a, **k)
    yield Reduce, "_cache", _reductions


def _what_numbas_simulator_hides() -> Iterator[tuple[Any, str, Any]]:
    for module in ("stubs", "intrinsics"):
        for name, value in vars(importlib.import_module(f"numba.cuda.{module}")).items():
            if not hasattr(cuda, name) and not isinstance(value, ModuleType):
                yield cuda, name, value
    yield cuda, "cg", importlib.import_module("numba.cuda.cg")
    yield cuda, "is_cuda_array", lambda value: hasattr(value, "__cuda_array_interface__")


def _twin_of(real: Any) -> kernels.Kernel:
    if real not in _twins:
        declared = [] if getattr(real, "_can_compile", True) else list(real.overloads)
        _twins[real] = kernels.Kernel(real.py_func, declared, getattr(real, "targetoptions", {}))
    return _twins[real]


def _launch_configured(real: Any, *args: Any) -> None:
    """For `launch = kernel[blocks, threads]`, from before the virtual GPU was switched on."""
    __tracebackhide__ = True
    # Without numba-cuda, Numba's own class keeps the default stream as 0.
    stream = real.stream and streams.Stream(int(real.stream.handle))
    _twin_of(real.dispatcher)[real.griddim, real.blockdim, stream, real.sharedmem](*args)


def _refusal(what: str) -> Callable[..., None]:
    def refuse(*args: Any, **kwargs: Any) -> None:
        raise needs_a_gpu(what)

    return refuse
