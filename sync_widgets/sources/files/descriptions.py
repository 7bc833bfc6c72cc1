"""The kind, name and details of an operation, from the names that profilers give it."""

import functools
import re

from sync_widgets.sources.rawlog.descriptions import COPY_NAMES, Fields, describe_api
from sync_widgets.sources.rawlog.driver_calls import base_name, role_of
from sync_widgets.sources.rawlog.kernel_names import readable_name

# Applied in turn, these respell a call of HIP or of the CUDA runtime as the driver's.
_TO_DRIVER = (
    (r"^hip(Ext|Hcc)?(Module)?Launch(Cooperative)?Kernel$", "cudaLaunchKernel"),
    (r"^hipHostMalloc$", "cudaHostAlloc"),
    (r"^hipHostFree$", "cudaFreeHost"),
    (r"^hip(Ext|Drv)?", "cuda"),
    (r"^cuda(Device|Thread)Synchronize$", "cuCtxSynchronize"),
    (r"^cudaLaunchKernelExC$", "cuLaunchKernelEx"),
    (r"^cudaHost(?=Alloc|Register|Unregister)", "cuMemHost"),
    (r"^cudaMalloc", "cuMemAlloc"),
    (r"^cudaFree", "cuMemFree"),
    (r"^cuda", "cu"),
)
_BOOKKEEPING = (None, "event-create", "event-destroy", "context-create")
_ANONYMOUS = ("(anonymous namespace)", "<unnamed>")
_BRACKET = re.compile(r"([<(\[])")
_GENERIC = re.compile(r"(device_)?[Kk]ernel\d*")
# A class as the first template argument, inside any wrapper that only picks the architecture.
_WRAPPED = re.compile(r"<(?:[\w:]*enable_\w+<)*(?:\w+::)*(\w+)")
_A_CLASS = re.compile(r"[A-Z]\w|cutlass")


@functools.lru_cache(maxsize=1024)
def api_name(name: str) -> str:
    """`cudaMemcpyAsync_v3020` -> `cudaMemcpyAsync`."""
    return base_name(name.lstrip("_")) or name


@functools.lru_cache(maxsize=1024)
def describe_call(name: str) -> Fields | None:
    """None for a call that only asks or sets something. The caller must not change the result."""
    in_driver = api = api_name(name)
    for pattern, replacement in _TO_DRIVER:
        in_driver = re.sub(pattern, replacement, in_driver)
    if role_of(in_driver) in _BOOKKEEPING:
        return None
    fields = describe_api(in_driver, None, None, None)
    # A query's answer is known only from the call's result.
    return (
        fields
        | {"api": api, "ready": None}
        | ({"name": api} if fields["name"] == in_driver else {})
    )


def describe_copy(direction: str | None, memory: str | None) -> Fields:
    if direction and "host" in direction and memory == "device":
        memory = None  # that is the other end, and the host's is what matters
    return {
        "name": COPY_NAMES.get(direction or "", "copy"),
        "direction": direction,
        "memory": memory,
    }


@functools.lru_cache(maxsize=4096)
def kernel_name(signature: str) -> str:
    """`void at::native::reduce_kernel<512, 1>(Config)` -> `reduce_kernel`.

    A name such as `Kernel` says nothing, so it gives way to what it wraps, or gets its namespace.
    """
    text = signature
    for anonymous in _ANONYMOUS:
        text = text.replace(f"{anonymous}::", "")
    head, rest = _around_the_name(text)
    *spaces, name = head.strip().split("::")
    if spaces and is_generic(name):
        wrapped = _WRAPPED.match(rest)
        return wrapped[1] if wrapped and _A_CLASS.match(wrapped[1]) else f"{spaces[-1]}::{name}"
    return readable_name(name) or signature


def is_generic(name: str) -> bool:
    return bool(_GENERIC.fullmatch(name))


def _around_the_name(signature: str) -> tuple[str, str]:
    """The qualified name, and what follows it."""
    if signature.startswith("std::enable_if"):  # a return type, which stands for void
        signature = signature.partition(">::type ")[2] or signature
    head, *rest = _BRACKET.split(signature.removeprefix("void "), maxsplit=1)
    return head, "".join(rest)
