"""cupy.cuda.Device: the one modelled card."""

from typing import Any, Self

from sync_widgets.sources.virtual.cupy_api.calls import CUDARuntimeError, cupy_call
from sync_widgets.sources.virtual.gpu import card, memory, streams
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.unsupported import StandIn

_LIMITS = {
    "multiProcessorCount": card.MULTIPROCESSORS,
    "maxThreadsPerMultiProcessor": card.THREADS_PER_MULTIPROCESSOR,
    "maxBlocksPerMultiProcessor": card.BLOCKS_PER_MULTIPROCESSOR,
    "maxThreadsPerBlock": card.LARGEST_BLOCK,
    "warpSize": card.WARP_SIZE,
    "concurrentKernels": 1,
    "concurrentManagedAccess": 1,
}


class Device(StandIn):
    compute_capability = "".join(map(str, card.COMPUTE_CAPABILITY))

    def __init__(self, device: "int | Device | None" = None) -> None:
        self.id = int(device or 0)

    def __int__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.id == other.id

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<CUDA Device {self.id}>"

    def __enter__(self) -> Self:
        return self.use()

    def __exit__(self, *_: object) -> None:
        pass

    def use(self) -> Self:
        if self.id:
            raise CUDARuntimeError(
                "CUDA_ERROR_INVALID_DEVICE",
                f"the virtual GPU is device 0, and there is no device {self.id}.",
            )
        return self

    @cupy_call
    def synchronize(self) -> None:
        self.use()
        streams.synchronize_device()

    @property
    def mem_info(self) -> tuple[int, int]:
        return memory.limit() - driver.memory.used("device"), memory.limit()

    @property
    def attributes(self) -> dict[str, int]:
        named = {name[0].upper() + name[1:]: value for name, value in _LIMITS.items()}
        return named | {"MaxSharedMemoryPerBlock": card.SHARED_BYTES_PER_BLOCK}


def properties(device: int) -> dict[str, Any]:
    Device(device).use()
    return _LIMITS | {
        "name": f"{card.NAME} (simulated)".encode(),
        "major": card.COMPUTE_CAPABILITY[0],
        "minor": card.COMPUTE_CAPABILITY[1],
        "totalGlobalMem": memory.limit(),
        "sharedMemPerBlock": card.SHARED_BYTES_PER_BLOCK,
        "maxThreadsDim": card.LARGEST_BLOCK_DIMENSIONS,
        "maxGridSize": card.LARGEST_GRID_DIMENSIONS,
    }
