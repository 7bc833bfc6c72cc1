"""The driver API calls that the capture makes for itself."""

import contextlib
import datetime
import functools
import importlib.metadata
import itertools
import platform
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cuda.bindings import driver as cuda

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import cuda_version_text
from sync_widgets.libraries import ADAPTERS
from sync_widgets.sources.rawlog.log import OWN_KERNEL, PER_THREAD_HANDLE, RawMachine

_SUCCESS = cuda.CUresult.CUDA_SUCCESS
_EMPTY_KERNEL = (
    f".version 7.0\n.target sm_75\n.address_size 64\n.entry {OWN_KERNEL}() {{ ret; }}\0".encode()
)
_TRACING = ("cupti-python", "nvidia-cuda-cupti", "numpy")


@functools.cache
def result_name(code: int) -> str:
    status, name = cuda.cuGetErrorName(cuda.CUresult(code))
    return str(name.decode()) if status == _SUCCESS else f"CUDA error {code}"


def checked(returned: tuple[Any, ...]) -> Any:
    """The value that a call returned beside its status."""
    if returned[0] != _SUCCESS:
        raise SyncWidgetsError(f"The GPU reported {returned[0].name}.")
    return returned[-1]


def active_devices() -> list[cuda.CUdevice]:
    devices = [cuda.cuDeviceGet(index)[1] for index in range(cuda.cuDeviceGetCount()[1] or 0)]
    return [device for device in devices if cuda.cuDevicePrimaryCtxGetState(device)[2]]


@contextlib.contextmanager
def primary_context(device: cuda.CUdevice) -> Iterator[cuda.CUresult]:
    """Makes it current for the block. Yields whether that worked, which a fault may prevent."""
    status, context = cuda.cuDevicePrimaryCtxRetain(device)
    with contextlib.ExitStack() as stack:
        if status == _SUCCESS:
            stack.callback(cuda.cuDevicePrimaryCtxRelease, device)
            cuda.cuCtxPushCurrent(context)
            stack.callback(cuda.cuCtxPopCurrent)
        yield status


def wait_for_gpus() -> str | None:
    """Waits on every GPU in use, without starting an idle one. Returns the error, if any."""
    results = []
    for device in active_devices():
        with primary_context(device) as status:
            results.append(cuda.cuCtxSynchronize()[0] if status == _SUCCESS else status)
    return next((str(status.name) for status in results if status != _SUCCESS), None)


def launch_empty_kernel() -> None:
    """CUPTI sets itself up during the first launch it times, which should not be the user's."""
    _, context = cuda.cuCtxGetCurrent()
    if context and int(context) and (kernel := _empty_kernel()):
        cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, PER_THREAD_HANDLE, 0, 0)
        cuda.cuStreamSynchronize(PER_THREAD_HANDLE)


@functools.cache
def _empty_kernel() -> int | None:
    """Never unloaded: CUPTI can give an unloaded kernel's name to one that is loaded later."""
    status, library = cuda.cuLibraryLoadData(_EMPTY_KERNEL, None, None, 0, None, None, 0)
    if status != _SUCCESS:
        return None  # the GPU has already failed
    return int(cuda.cuLibraryGetKernel(library, OWN_KERNEL.encode())[1] or 0)


def describe_stream(handle: int, context: int) -> tuple[int | None, int | None]:
    """Its flags, and its id in CUPTI's records."""
    from cupti import cupti

    status, flags = cuda.cuStreamGetFlags(handle) if handle > PER_THREAD_HANDLE else (None, 0)
    try:
        cupti_id = cupti.get_stream_id_ex(context, handle, handle == PER_THREAD_HANDLE)
    except cupti.cuptiError:
        cupti_id = None  # the user's call is about to fail on this stream too
    return int(flags) if status == _SUCCESS else None, cupti_id


def parameter_sizes(function: int) -> list[int]:
    """A launch may name a CUfunction (CuPy) or a CUkernel (Numba); each has its own query."""
    sizes = []
    for query in (cuda.cuFuncGetParamInfo, cuda.cuKernelGetParamInfo):
        for index in itertools.count():
            status, _, size = query(function, index)
            if status != _SUCCESS:
                break
            sizes.append(size)
        if status != cuda.CUresult.CUDA_ERROR_INVALID_HANDLE:
            break
    return sizes


def module_of(function: int) -> int | None:
    status, module = cuda.cuFuncGetModule(function)
    return int(module) if status == _SUCCESS else None


def symbol_of(function: int) -> str:
    status, name = cuda.cuFuncGetName(function)
    if status != _SUCCESS:
        status, name = cuda.cuKernelGetName(function)
    return name.decode() if status == _SUCCESS else ""


def describe_machine() -> RawMachine:
    status, device = cuda.cuCtxGetDevice()
    name = cuda.cuDeviceGetName(256, device if status == _SUCCESS else 0)[1] or b"NVIDIA GPU"
    return RawMachine(
        card=name.partition(b"\0")[0].decode().strip(),
        driver=_driver_version(),
        date=datetime.datetime.now(datetime.UTC).date().isoformat(),
        libraries=library_versions(),
    )


@functools.cache
def _driver_version() -> str:
    supported = f"CUDA {cuda_version_text(cuda.cuDriverGetVersion()[1])}"
    # The driver's own release number is in the name of the library that was loaded.
    release = re.search(rb"libcuda\.so\.(\d+\.[\d.]+)", Path("/proc/self/maps").read_bytes())
    return f"{release[1].decode()} ({supported})" if release else supported


def library_versions() -> dict[str, str]:
    used = (one for one in ADAPTERS if not one.waits_for_import or one.packages[0] in sys.modules)
    return dict(_versions_of(*(name for one in used for name in one.distributions), *_TRACING))


@functools.cache
def _versions_of(*names: str) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in names:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions
