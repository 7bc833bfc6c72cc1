"""The CUDA driver entry points that are traced, and the role of each."""

import functools
import re
from typing import Literal

from sync_widgets.trace.records import OpKind

# Roles beyond OpKind steer the capture and the conversion, and are not operations themselves.
Role = (
    OpKind
    | Literal[
        "stream-create",
        "stream-destroy",
        "event-create",
        "event-destroy",
        "capture-begin",
        "capture-end",
        "graph-update",
        "code-load",
        "context-create",
    ]
)

_PATTERNS: dict[Role, str] = {
    "kernel": "Launch(Kernel|KernelEx|CooperativeKernel)",
    "copy": "Memcpy.*",
    "memset": "Memset.*",
    "graph-launch": "GraphLaunch",
    "graph-build": "GraphInstantiate.*",
    "event-record": "EventRecord(WithFlags)?",
    "event-wait": "StreamWaitEvent",
    "stream-sync": "StreamSynchronize",
    "event-sync": "EventSynchronize",
    "device-sync": "CtxSynchronize",
    "stream-query": "StreamQuery",
    "event-query": "EventQuery",
    "alloc": "MemAlloc.*|MemHostAlloc|MemHostRegister",
    "free": "MemFree.*|MemHostUnregister",
    "other": "LaunchHostFunc|StreamAddCallback|Stream(Wait|Write)Value(32|64)|MemPrefetchAsync",
    "event-time": "EventElapsedTime",
    "graph-update": "GraphExec(Update|.*NodeSet.*)|GraphNodeSetEnabled",
    "stream-create": "StreamCreate(WithPriority)?",
    "stream-destroy": "StreamDestroy",
    "event-create": "EventCreate",
    "event-destroy": "EventDestroy",
    "capture-begin": "StreamBeginCapture(ToGraph)?",
    "capture-end": "StreamEndCapture",
    "code-load": "(Module|Library)Load.*",
    "context-create": "DevicePrimaryCtxRetain",
}


def base_name(api: str) -> str:
    """`cuMemcpyHtoDAsync_v2_ptsz` -> `cuMemcpyHtoDAsync`."""
    return api.partition("_")[0]


def uses_per_thread_default(api: str) -> bool:
    return api.endswith(("_ptsz", "_ptds"))


@functools.cache
def role_of(api: str) -> Role | None:
    for role, pattern in _PATTERNS.items():
        if re.fullmatch(f"cu(?:{pattern})", base_name(api)):
            return role
    return None
