"""Reads CUPTI's activity records, which hold the GPU's timestamps, into plain values."""

import ctypes
import functools
from collections.abc import Iterator
from typing import Any

from cupti import cupti

from sync_widgets.sources.cupti import activity_buffers
from sync_widgets.sources.rawlog.log import RawActivity

_Kind = cupti.ActivityKind
# CONCURRENT_KERNEL, because plain KERNEL tracing runs all kernels one after another.
KINDS = {
    _Kind.CONCURRENT_KERNEL: cupti.ActivityKernel13,
    _Kind.MEMCPY: cupti.ActivityMemcpy7,
    _Kind.MEMCPY2: cupti.ActivityMemcpyPtoP4,
    _Kind.MEMSET: cupti.ActivityMemset5,
    _Kind.OVERHEAD: cupti.ActivityOverhead3,
}


@functools.cache
def library() -> ctypes.CDLL:
    """The one that cupti-python has loaded, which takes only Python callbacks itself."""
    return ctypes.CDLL("libcupti.so.13")


def provide_buffers() -> None:
    addresses = map(ctypes.c_void_p, activity_buffers.callbacks())
    if status := library().cuptiActivityRegisterCallbacks(*addresses):
        raise cupti.cuptiError(status)


def delivered_records() -> Iterator[Any]:
    """Each is valid only until the next."""
    for buffer, used in activity_buffers.full_buffers():
        cursor = ctypes.c_void_p()
        arguments = (ctypes.c_void_p(buffer), ctypes.c_size_t(used), ctypes.byref(cursor))
        while not library().cuptiActivityGetNextRecord(*arguments) and cursor.value:
            if layout := KINDS.get(ctypes.c_uint32.from_address(cursor.value).value):
                yield layout.from_ptr(cursor.value, True, cursor)


def read_activity(record: Any) -> RawActivity:
    activity = {"correlation": record.correlation_id, "start": record.start, "end": record.end}
    if record.kind == _Kind.OVERHEAD:
        reason = cupti.ActivityOverheadKind(record.overhead_kind).name
        return activity | {"kind": "overhead", "reason": reason}
    activity |= {"device": record.device_id, "stream": record.stream_id}
    if record.graph_id:
        activity |= {"graph": record.graph_id, "node": record.graph_node_id}
    if record.kind == _Kind.CONCURRENT_KERNEL:
        return activity | {
            "kind": "kernel",
            "symbol": record.name,
            "grid": [record.grid_x, record.grid_y, record.grid_z],
            "block": [record.block_x, record.block_y, record.block_z],
        }
    if record.kind == _Kind.MEMSET:
        dst = cupti.ActivityMemoryKind(record.memory_kind).name
        return activity | {"kind": "memset", "bytes": record.bytes, "dst": dst}
    return activity | {
        "kind": "copy",
        "bytes": record.bytes,
        "direction": cupti.ActivityMemcpyKind(record.copy_kind).name,
        "src": cupti.ActivityMemoryKind(record.src_kind).name,
        "dst": cupti.ActivityMemoryKind(record.dst_kind).name,
    }
