"""Replaces `numba.cuda` and CuPy in sys.modules with the virtual GPU's stand-ins."""

import contextlib
import sys
from types import ModuleType
from typing import Any

import numba
import numba.cuda

from sync_widgets.libraries.user_code import top_package
from sync_widgets.sources.virtual import arrays, kernels, streams
from sync_widgets.sources.virtual.unsupported import needs_a_gpu, not_simulated

_real_cuda = numba.cuda
_SIMULATED: dict[str, Any] = {
    "jit": kernels.jit,
    "stream": streams.stream,
    "default_stream": streams.default_stream,
    "legacy_default_stream": streams.default_stream,
    "per_thread_default_stream": streams.per_thread_default_stream,
    "synchronize": streams.synchronize,
    "event": streams.Event,
    "event_elapsed_time": streams.Event.elapsed_time,
    "to_device": arrays.to_device,
    "device_array": arrays.device_array,
    "device_array_like": arrays.device_array_like,
    "pinned": arrays.pinned,
    "pinned_array": arrays.pinned_array,
    "pinned_array_like": arrays.pinned_array_like,
    "mapped_array": arrays.mapped_array,
    "mapped_array_like": arrays.mapped_array_like,
    "is_cuda_array": arrays.is_cuda_array,
    "defer_cleanup": contextlib.nullcontext,
}


class _FixedModule(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        """Importing a part of Numba, such as `cuda.cg`, must not put it in a stand-in's place."""
        setattr(_real_cuda, name, value)


def install() -> None:
    def other_member(name: str) -> Any:
        if kernels.in_a_kernel() and not name.startswith("__"):
            return kernels.kernel_member(name)
        asker = sys._getframe(1)
        if top_package(asker.f_globals.get("__name__")) in ("numba", "importlib"):
            return getattr(_real_cuda, name)  # Numba finds its own parts through this module
        raise not_simulated(f"cuda.{name}")

    def cupy_member(name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else needs_a_gpu("CuPy")

    numba.cuda = _module("numba.cuda", other_member, __path__=_real_cuda.__path__, **_SIMULATED)
    for name in ("cupy", "cupyx"):
        _module(name, cupy_member)


def _module(name: str, other_member: Any, **members: Any) -> ModuleType:
    module = sys.modules[name] = _FixedModule(name)
    vars(module).update(members, __getattr__=other_member)
    return module
