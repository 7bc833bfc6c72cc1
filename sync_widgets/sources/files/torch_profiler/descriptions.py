"""The kind, name and details of an operation, from the names that torch.profiler gives it."""

import functools
import re

from sync_widgets.sources.files.torch_profiler.events import Span
from sync_widgets.sources.rawlog.descriptions import COPY_NAMES, Fields, describe_api, memory_among
from sync_widgets.sources.rawlog.driver_calls import base_name, role_of
from sync_widgets.sources.rawlog.kernel_names import readable_name

# The runtime's names that differ from the driver's by more than their prefix.
_DRIVER_NAMES = {
    "cudaDeviceSynchronize": "cuCtxSynchronize",
    "cudaLaunchKernelExC": "cuLaunchKernelEx",
    "cudaHostAlloc": "cuMemHostAlloc",
    "cudaHostRegister": "cuMemHostRegister",
    "cudaHostUnregister": "cuMemHostUnregister",
}
_PREFIXES = (("^cudaMalloc", "cuMemAlloc"), ("^cudaFree", "cuMemFree"), ("^cuda", "cu"))
_BOOKKEEPING = (None, "event-create", "event-destroy", "context-create")
_DIRECTION = re.compile(r"\b([HDAP])to([HDAP])\b")
_ANONYMOUS = "(anonymous namespace)"


@functools.lru_cache(maxsize=1024)
def describe_call(name: str) -> Fields | None:
    """None for a call that only asks or sets something. The caller must not change the result."""
    api = base_name(name)
    in_driver = _DRIVER_NAMES.get(api, api)
    for pattern, replacement in _PREFIXES:
        in_driver = re.sub(pattern, replacement, in_driver)
    if role_of(in_driver) in _BOOKKEEPING:
        return None
    fields = describe_api(in_driver, None, None, None)
    # The file holds no call's result, so a query has no known answer.
    return (
        fields
        | {"api": api, "ready": None}
        | ({"name": api} if fields["name"] == in_driver else {})
    )


def describe_work(span: Span) -> Fields:
    fields: Fields = {"kind": span.category, "device_start": span.start, "device_end": span.end}
    if span.category == "kernel":
        shapes = {key: tuple(span.args[key]) for key in ("grid", "block") if key in span.args}
        return fields | shapes | {"name": kernel_name(span.name), "symbol": span.name}
    fields |= {
        "name": span.category,
        "bytes": span.args.get("bytes"),
        "memory": memory_among(span.name),
    }
    if ends := _DIRECTION.search(span.name):
        direction = "-to-".join("host" if end == "H" else "device" for end in ends.groups())
        fields |= {"direction": direction, "name": COPY_NAMES[direction]}
    return fields


@functools.lru_cache(maxsize=4096)
def kernel_name(signature: str) -> str:
    """`void at::native::reduce_kernel<512, 1>(Config)` -> `reduce_kernel`."""
    head = re.split(r"[<(\[]", signature.replace(_ANONYMOUS, ""), maxsplit=1)[0]
    return readable_name(head.removeprefix("void ").rpartition("::")[2].strip()) or signature
