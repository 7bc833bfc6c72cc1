"""CUPTI's activity buffer callbacks, compiled from LLVM IR.

CUPTI asks for a buffer while the driver holds a lock. A Python callback would then wait for the
GIL, which another thread may hold while it waits for that lock, and the process would deadlock.
"""

import ctypes
from collections.abc import Iterator

from sync_widgets.sources.cupti.llvm_jit import compiled, variable

BUFFER_BYTES = 1 << 18  # a launch that needs a new buffer stalls while it is cleared
MOST_BYTES = 1 << 26  # of records in one capture: one graph launch can make thousands
_CODE = "activity_buffers"


def callbacks() -> tuple[int, int]:
    """The addresses that cuptiActivityRegisterCallbacks takes, ready for a new capture."""
    variable(_CODE, "buffer_bytes").value = BUFFER_BYTES
    variable(_CODE, "room").value = MOST_BYTES
    address_of = compiled(_CODE).get_function_address
    return address_of("request"), address_of("complete")


def full_buffers() -> Iterator[tuple[int, int]]:
    """The address and used size of each, oldest first. One is freed when the next is asked for."""
    buffer = ctypes.CFUNCTYPE(ctypes.c_uint64)(compiled(_CODE).get_function_address("take"))()
    found = []
    while buffer:
        used, earlier = (ctypes.c_uint64 * 2).from_address(buffer + BUFFER_BYTES)
        found.append((buffer, used))
        buffer = earlier
    for buffer, used in reversed(found):
        yield buffer, used
        ctypes.CDLL(None).free(ctypes.c_void_p(buffer))
