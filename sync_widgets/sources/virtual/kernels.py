"""Kernel launches: Numba's simulator runs the threads, and their accesses go into the log."""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba.cuda.errors import normalize_kernel_dimensions
from numba.cuda.simulator.kernel import BlockThread, FakeCUDAKernel, _get_kernel_context

from sync_widgets.common.errors import SimulatorError
from sync_widgets.sources.virtual import arrays, streams
from sync_widgets.sources.virtual.driver import Array, driver
from sync_widgets.sources.virtual.footprint import KernelArray, as_atomic
from sync_widgets.sources.virtual.instrumented_launch import InstrumentedLaunch
from sync_widgets.sources.virtual.kernel_checker import KernelFault
from sync_widgets.sources.virtual.unsupported import StandIn, needs_a_gpu, not_simulated
from sync_widgets.trace.array_layout import numpy_layout

_LARGEST_BLOCK, _MOST_THREADS = 1024, 16_384
_FORALL_BLOCK = 32


class _Watching:
    faults: list[KernelFault] | None = None  # a list for as long as threads are watched
    launch: InstrumentedLaunch | None = None


@contextlib.contextmanager
def watching_threads(is_wanted: bool) -> Iterator[list[KernelFault]]:
    faults: list[KernelFault] = []
    _Watching.faults = faults if is_wanted else None
    try:
        yield faults
    finally:
        _Watching.faults = _Watching.launch = None


class Kernel(StandIn):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.py_func = function
        self.__name__ = function.__name__

    def __call__(self, *args: Any) -> Any:
        if in_a_kernel():
            return self.py_func(*args)
        raise ValueError(f"A launch needs its shape: `{self.__name__}[blocks, threads](...)`")

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        if in_a_kernel():
            raise SimulatorError("A Numba kernel cannot launch another kernel, not even on a GPU.")
        if not isinstance(configuration, tuple) or len(configuration) not in (2, 3, 4):
            raise ValueError("must specify at least the griddim and blockdim")
        return functools.partial(self._launch, *(*configuration, 0, 0)[:4])

    def forall(
        self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        threads = tpb or _FORALL_BLOCK
        if ntasks == 0:
            return lambda *_: None
        return self[math.ceil(ntasks / threads), threads, stream, sharedmem]

    def _launch(self, blocks: Any, threads: Any, stream: Any, shared: int, /, *args: Any) -> None:
        grid, block = normalize_kernel_dimensions(blocks, threads)
        _check_size(grid, block)
        handle = streams.handle_of(stream)
        if not isinstance(shared, int | np.integer):
            raise TypeError("A launch takes [blocks, threads, stream, bytes of shared memory]")
        used: list[KernelArray] = []
        implicit_copies: list[tuple[Array, arrays.DeviceNDArray]] = []

        def on_the_gpu(arg: Any) -> Any:
            if isinstance(arg, tuple):
                return tuple(map(on_the_gpu, arg))
            if isinstance(arg, list | dict | set):
                raise TypeError(f"A kernel cannot take a {type(arg).__name__}. Pass an array")
            if isinstance(arg, np.ndarray) and not arrays.is_cuda_array(arg):
                implicit_copies.append((arg, arrays.to_device(arg, streams.Stream(handle))))
                arg = implicit_copies[-1][1]
            if not arrays.is_cuda_array(arg):
                return arg
            used.append(KernelArray.of(arg if isinstance(arg, np.ndarray) else arg._data))
            return used[-1]

        with driver.lock:  # the simulator runs one kernel at a time
            self._run(grid, block, shared, on_the_gpu(args))
            work = {"kind": "kernel", "symbol": self.__name__, "grid": grid, "block": block}
            addresses = [numpy_layout(array._data)[0] for array in used]
            uses = [use for array in used for use in array.uses()]
            driver.call("cuLaunchKernelEx", addresses, work, stream=handle, uses=uses)
        # Numba copies every NumPy argument back, and synchronises only in the default stream.
        for host, device in implicit_copies:
            arrays.copy(host, device._data, stream)
            if not stream:
                streams.default_stream().synchronize()

    def _run(self, grid: Any, block: Any, shared: int, args: tuple[Any, ...]) -> None:
        errors: list[Exception] = []
        if _Watching.faults is not None:
            _Watching.launch = InstrumentedLaunch(self.__name__)
            args = _Watching.launch.arguments(self.py_func, args)

        # The simulator swaps `cuda` in the globals of the function that it is given, which would
        # break the host's other threads. This function's globals have no `cuda`.
        def one_thread() -> None:
            try:
                if _Watching.launch:
                    _Watching.launch.checker.start_thread()
                with driver.unwatched(), np.errstate(all="ignore"):  # a GPU never warns
                    self.py_func(*args)
            except Exception as error:
                thread: Any = threading.current_thread()
                error.add_note(f"In thread {thread.threadIdx} of block {thread.blockIdx}.")
                errors.append(error)
                raise RuntimeError from None  # only to make the simulator stop

        try:
            with driver.unwatched():
                FakeCUDAKernel(one_thread, device=False)[grid, block, 0, shared]()
        except RuntimeError:
            if not errors:
                raise
        if errors:
            raise errors[0]
        if _Watching.launch and _Watching.faults is not None:
            _Watching.faults += _Watching.launch.checker.faults()


def _check_size(grid: Any, block: Any) -> None:
    if min(*grid, *block) < 1 or math.prod(block) > _LARGEST_BLOCK:
        raise ValueError(
            f"No GPU can launch {grid} blocks of {block} threads: each size must be at least 1, "
            f"and a block can have {_LARGEST_BLOCK} threads at most"
        )
    if (total := math.prod((*grid, *block))) > _MOST_THREADS:
        raise SimulatorError(
            f"This launch has {total:,} threads, and the simulator runs up to {_MOST_THREADS:,}. "
            "Work out the number of blocks from the size of the array, which is tiny here."
        )


def jit(func_or_sig: Any = None, **_options: Any) -> Any:
    is_function = callable(func_or_sig) and hasattr(func_or_sig, "__code__")
    return Kernel(func_or_sig) if is_function else Kernel


def in_a_kernel() -> bool:
    return isinstance(threading.current_thread(), BlockThread)


def kernel_member(name: str) -> Any:
    """`cuda.name`, as one thread of a kernel sees it."""
    if name == "cg":
        raise needs_a_gpu("A grid sync")  # the simulator would silently give wrong values
    if name == "nanosleep":
        return lambda _ns: None
    try:
        member = getattr(_get_kernel_context(), name)
    except AttributeError:
        raise not_simulated(f"cuda.{name}") from None
    if name != "atomic":
        return _Watching.launch.member(name, member) if _Watching.launch else member
    operations = (each for each in dir(member) if not each.startswith("_"))
    return SimpleNamespace(**{each: as_atomic(getattr(member, each)) for each in operations})
