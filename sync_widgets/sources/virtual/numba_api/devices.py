"""Numba's device and context objects, for the one modelled card."""

import contextlib
from contextlib import AbstractContextManager
from types import SimpleNamespace
from typing import NamedTuple

from sync_widgets.sources.virtual.gpu import card, memory
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.gpu.errors import CudaError
from sync_widgets.sources.virtual.numba_api import streams
from sync_widgets.sources.virtual.numba_api.calls import costing
from sync_widgets.sources.virtual.unsupported import StandIn


class MemoryInfo(NamedTuple):
    free: int
    total: int


class Device(StandIn):
    id = 0
    name = f"Virtual GPU, modelled on an {card.NAME}"
    compute_capability = card.COMPUTE_CAPABILITY
    COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = card.COMPUTE_CAPABILITY
    MULTIPROCESSOR_COUNT = card.MULTIPROCESSORS
    MAX_THREADS_PER_MULTIPROCESSOR = card.THREADS_PER_MULTIPROCESSOR
    MAX_THREADS_PER_MULTI_PROCESSOR = card.THREADS_PER_MULTIPROCESSOR
    MAX_BLOCKS_PER_MULTIPROCESSOR = card.BLOCKS_PER_MULTIPROCESSOR
    MAX_THREADS_PER_BLOCK = card.LARGEST_BLOCK
    MAX_BLOCK_DIM_X, MAX_BLOCK_DIM_Y, MAX_BLOCK_DIM_Z = card.LARGEST_BLOCK_DIMENSIONS
    MAX_GRID_DIM_X, MAX_GRID_DIM_Y, MAX_GRID_DIM_Z = card.LARGEST_GRID_DIMENSIONS
    MAX_SHARED_MEMORY_PER_BLOCK = card.SHARED_BYTES_PER_BLOCK
    WARP_SIZE = card.WARP_SIZE
    CONCURRENT_KERNELS = CONCURRENT_MANAGED_ACCESS = MANAGED_MEMORY = COOPERATIVE_LAUNCH = 1
    CAN_MAP_HOST_MEMORY = UNIFIED_ADDRESSING = 1
    ASYNC_ENGINE_COUNT = 2

    def __enter__(self) -> None:
        """`with cuda.gpus[0]:`"""

    def __exit__(self, *_: object) -> None:
        pass

    def __repr__(self) -> str:
        return f"<CUDA device 0 '{self.name}'>"

    def reset(self) -> None:
        driver.abandon_work()


class Context(StandIn):
    device = Device()
    deallocations = SimpleNamespace(clear=lambda: None)  # no free is ever put off
    synchronize = staticmethod(streams.synchronize)
    reset = device.reset

    def get_memory_info(self) -> MemoryInfo:
        with driver.entered():
            return MemoryInfo(memory.limit() - driver.memory.used("device"), memory.limit())


class _Gpus(list[Device]):
    current = Context.device


gpus = _Gpus([Context.device])


@costing(0)
def select_device(device_id: int) -> Device:
    if device_id != 0:
        raise CudaError("CUDA_ERROR_INVALID_DEVICE", "there is one virtual GPU, number 0.")
    return Context.device


def get_current_device() -> Device:
    return Context.device


def current_context(devnum: int | None = None) -> Context:
    select_device(devnum or 0)
    return Context()


def list_devices() -> list[Device]:
    return gpus


def is_available() -> bool:
    return True


def detect() -> bool:
    print(f"Found 1 CUDA device\nid 0    {Device.name}")
    return True


def close() -> None:
    Context.device.reset()


def defer_cleanup() -> AbstractContextManager[None]:
    return contextlib.nullcontext()
