"""The modules that stand in for CuPy's, by the names under which they are imported."""

import contextlib
import functools
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from sync_widgets.sources.logwriter.labels import label
from sync_widgets.sources.virtual.cupy_api import (
    catalogue,
    creation,
    cuda_c,
    memory,
    methods,
    pinned,
    pools,
    random,
    runtime,
    streams,
    ufuncs,
)
from sync_widgets.sources.virtual.cupy_api.arrays import ndarray
from sync_widgets.sources.virtual.cupy_api.benchmark import benchmark
from sync_widgets.sources.virtual.cupy_api.device import Device
from sync_widgets.sources.virtual.gpu.transfers import OutOfMemoryError
from sync_widgets.sources.virtual.unsupported import not_simulated

_IMITATED_VERSION = "14.2.0"
_ASSERTIONS = "assert_allclose assert_array_equal assert_array_almost_equal assert_array_less"

MODULES: dict[str, ModuleType] = {}


def _add(path: str, **members: Any) -> None:
    """After its parent."""

    def refuse(name: str) -> NoReturn:
        raise not_simulated(f"{path}.{name}")

    module = MODULES[path] = ModuleType(path)
    vars(module).update(members, __getattr__=refuse, __path__=[], __all__=list(members))
    module.__spec__ = ModuleSpec(path, None, is_package=True)
    parent, _, name = path.rpartition(".")
    if parent:
        setattr(MODULES[parent], name, module)
    # Traces take a stream's library from its class's module. Recordings match functions by name.
    for name, member in members.items():
        if isinstance(member, type | FunctionType) and member.__module__.startswith(__package__):
            member.__module__, member.__name__, member.__qualname__ = path, name, name


def _from(module: ModuleType, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


def _get_array_module(*args: Any) -> ModuleType:
    return MODULES["cupy"] if any(isinstance(value, ndarray) for value in args) else np


def _assert_on_the_host(name: str, actual: Any, desired: Any, *args: Any, **kwargs: Any) -> None:
    getattr(np.testing, name)(creation.asnumpy(actual), creation.asnumpy(desired), *args, **kwargs)


@contextlib.contextmanager
def _time_range(message: str | None = None, *_: Any, **__: Any) -> Iterator[None]:
    with label(message or "NVTX range"):
        yield


@contextlib.contextmanager
def _for_nsight(*_: Any, **__: Any) -> Iterator[None]:
    """As on a card, a mark for Nsight does nothing while Nsight is not watching."""
    yield


methods.add_to_ndarray()
_PARTS_OF_CUDA = {
    "stream": _from(streams, "Stream ExternalStream Event get_current_stream get_elapsed_time"),
    "graph": {"Graph": streams.Graph},
    "device": {"Device": Device, "get_device_id": lambda: 0},
    "memory": {
        **_from(memory, "BaseMemory Memory ManagedMemory MemoryAsync UnownedMemory MemoryPointer"),
        **_from(memory, "malloc_managed malloc_async"),
        **_from(pools, "MemoryPool MemoryAsyncPool alloc get_allocator set_allocator"),
    },
    "pinned_memory": _from(pinned, "alloc_pinned_memory set_pinned_memory_allocator")
    | _from(pools, "PinnedMemoryPool"),
}
_add(
    "cupy",
    **catalogue.CONSTANTS,
    **catalogue.FUNCTIONS,
    **_from(cuda_c, "RawKernel RawModule ElementwiseKernel ReductionKernel"),
    **_from(ufuncs, "ufunc fuse"),
    ndarray=ndarray,
    save=lambda file, array: np.save(file, creation.asnumpy(array)),
    load=lambda file: creation.asarray(np.load(file)),
    is_available=lambda: True,
    get_array_module=_get_array_module,
    get_default_memory_pool=lambda: pools.default_pool,
    get_default_pinned_memory_pool=lambda: pools.default_pinned_pool,
    __version__=_IMITATED_VERSION,
)
_add(
    "cupy.cuda",
    **{name: member for part in _PARTS_OF_CUDA.values() for name, member in part.items()},
    is_available=lambda: True,
    using_allocator=pools.using_allocator,
)
for _name, _members in _PARTS_OF_CUDA.items():
    _add(f"cupy.cuda.{_name}", **_members)
vars(MODULES["cupy.cuda.memory"])["OutOfMemoryError"] = OutOfMemoryError
_add("cupy.cuda.runtime", **runtime.MEMBERS)
_add("cupy.cuda.compiler", CompileException=cuda_c.CompileException)
_add(
    "cupy.cuda.nvtx",
    **dict.fromkeys(("Mark", "RangePush", "RangePushC", "RangePop"), lambda *_, **__: None),
)
_add("cupy.cuda.profiler", **dict.fromkeys(("start", "stop"), lambda: None))
_add("cupy.linalg", **catalogue.LINALG, LinAlgError=np.linalg.LinAlgError)
_add("cupy.fft", **catalogue.FFT)
_add("cupy.random", **random.MEMBERS)
_add("cupy.testing", **{n: functools.partial(_assert_on_the_host, n) for n in _ASSERTIONS.split()})
_add(
    "cupyx",
    **_from(pinned, "empty_pinned zeros_pinned"),
    empty_like_pinned=creation.like(pinned.empty_pinned),
    zeros_like_pinned=creation.like(pinned.zeros_pinned),
    scatter_add=catalogue.FUNCTIONS["add"].at,
)
_add("cupyx.profiler", benchmark=benchmark, time_range=_time_range, profile=_for_nsight)
_add("cupyx.jit", rawkernel=cuda_c.rawkernel)
