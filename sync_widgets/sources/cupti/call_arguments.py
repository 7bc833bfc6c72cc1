"""Decodes a driver call's arguments. They are valid only while its callback runs."""

import ctypes
import functools
import re
import sys
from typing import Any

from cuda.bindings import driver as cuda
from cupti import cupti

from sync_widgets.sources.cupti import driver, structures
from sync_widgets.sources.rawlog import driver_calls

# The driver's names for one thing differ from call to call.
_FIELDS = {
    "stream": ("h_stream", "stream"),
    "event": ("h_event", "h_end"),
    "start_event": ("h_start",),
    "graph": ("h_graph", "h_graph_exec"),
    "dst": ("dst", "dst_device", "dst_host"),
    "src": ("src", "src_device", "src_host"),
    "bytes": ("byte_count", "bytesize", "size_"),
    "count": ("n", "count"),
    "pitch": ("dst_pitch",),
    "width": ("width", "width_in_bytes"),
    "height": ("height",),
    "address": ("dptr", "p", "pp", "addr", "dev_ptr"),
    "flags": ("flags_",),
    "created": ("ph_stream", "ph_event", "ph_graph", "ph_graph_exec"),
}
_CONTEXT_FIELDS = ("ctx", "h_ctx", "src_context", "dst_context")
_POINTS_TO_MORE = ("dsts", "op_list", "op", "attr", "p_copy")
_EXTRA_BUFFER, _EXTRA_BUFFER_SIZE = 1, 2
_HOST_MEMORY = cuda.CUmemorytype.CU_MEMORYTYPE_HOST
# Slicing this is several times as quick as ctypes.string_at, and a Numba array is nine parameters.
_MEMORY = memoryview((ctypes.c_char * sys.maxsize).from_address(0)).cast("B")


def _word(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


class ArgumentReader:
    """Knows the argument layout of one driver entry point."""

    def __init__(self, api: str) -> None:
        self.api = api
        self.role = driver_calls.role_of(api)
        words = "".join(word[0].upper() + word[1:] for word in api.split("_"))
        self._layout: Any = getattr(cupti, f"{words}Params", None)
        self._fields = [
            (name, field)
            for name, fields in _FIELDS.items()
            for field in fields
            if hasattr(self._layout, field)
        ]
        contexts = [("contexts", name) for name in _CONTEXT_FIELDS if hasattr(self._layout, name)]
        self.fields = self._fields + contexts  # what each means, and its name
        self.is_context_wide = driver_calls.is_context_wide(api)
        self.is_flat = not any(hasattr(self._layout, field) for field in _POINTS_TO_MORE)
        allocates = self.role == "alloc" and "Register" not in api
        self._output = "address" if allocates else "created"
        self.needs_exit = self.role in ("alloc", "free", "code-load") or any(
            name == "created" for name, _ in self._fields
        )

    def at_entry(
        self, address: int, parameter_sizes: dict[int, list[int]] | None = None
    ) -> dict[str, Any]:
        """A kernel's parameters are read only if there is a cache for their sizes."""
        if self._layout is None or not address:
            return {}
        params = self._layout.from_ptr(address)
        args = {name: getattr(params, field) for name, field in self._fields}
        if self.role == "kernel":
            if "stream" not in args:
                args |= structures.launch_configuration(params.config)
            args["function"] = params.f
            if parameter_sizes is not None:
                args["parameters"] = kernel_parameters(
                    params.f, params.kernel_params, getattr(params, "extra", 0), parameter_sizes
                )
        elif self.role == "copy":
            args.update(self._copy_shape(params))
        elif self.role == "memset":
            item_size = int(re.findall(r"D(8|16|32)", self.api)[0]) // 8
            args["width"] = item_size * args.pop("count" if "count" in args else "width")
        elif self.role == "stream-value":
            args["values"] = self._values(params, args.pop("address", 0))
        elif self.role == "discard":
            args["parts"] = structures.discards(params)
        elif self.role == "decompress":
            args["parts"] = structures.decompressions(params.params_array, params.count)
        elif self.role == "context-destroy":
            args["destroyed"] = params.ctx
        if self.is_context_wide:
            args["contexts"] = self._contexts(params)
        if self.role in ("copy", "memset"):
            args.setdefault("stream", 0)  # the forms without a stream use the default one
        return args

    def at_exit(self, args: dict[str, Any], succeeded: bool) -> None:
        """Replaces the pointer to the call's output with the output."""
        pointer = args.pop(self._output, None)
        if pointer and succeeded:
            args[self._output] = _word(pointer)

    def _copy_shape(self, params: Any) -> dict[str, Any]:
        if hasattr(params, "dsts"):
            return {"parts": structures.batched_copies(params)}
        if hasattr(params, "op_list"):
            return {"parts": structures.batched_3d_copies(params.op_list, params.num_ops)}
        if hasattr(params, "op"):
            return {"parts": structures.batched_3d_copies(params.op, 1)}
        if hasattr(params, "attr"):
            return {"order": next(iter(structures.source_orders(params.attr, 1)), None)}
        if not hasattr(params, "p_copy"):
            return {}
        layout = cuda.CUDA_MEMCPY3D if "3D" in self.api else cuda.CUDA_MEMCPY2D
        return copy_shape(
            (cuda.CUDA_MEMCPY3D_PEER if "Peer" in self.api else layout)(params.p_copy)
        )

    def _values(self, params: Any, address: int) -> list[structures.Part]:
        if "Batch" in self.api:
            return structures.value_operations(params.param_array, params.count)
        waits, width = "Wait" in self.api, 8 if "64" in self.api else 4
        return [structures.value_operation(waits, width, address, params.value, params.flags_)]

    def _contexts(self, params: Any) -> list[int]:
        """0 stands for the current one, which a peer copy involves beside its two ends."""
        named = [getattr(params, field) for field in _CONTEXT_FIELDS if hasattr(params, field)]
        if hasattr(params, "p_copy"):
            copy = cuda.CUDA_MEMCPY3D_PEER(params.p_copy)
            named = [int(copy.srcContext), int(copy.dstContext)]
        return [0, *named] if self.role == "copy" else named or [0]


@functools.cache
def watched_calls() -> dict[int, ArgumentReader]:
    """By CUPTI's callback id."""
    return {
        int(call): ArgumentReader(call.name)
        for call in cupti.DriverApiTraceCbid
        if driver_calls.role_of(call.name)
    }


def copy_shape(copy: Any) -> dict[str, Any]:
    """From the structure that describes a 2-D or 3-D copy."""
    is_3d = not isinstance(copy, cuda.CUDA_MEMCPY2D)
    shape = {"width": copy.WidthInBytes, "height": copy.Height}
    for side in ("src", "dst"):
        on_host = getattr(copy, f"{side}MemoryType") == _HOST_MEMORY
        shape[side] = int(getattr(copy, f"{side}Host" if on_host else f"{side}Device"))
        for field in ("XInBytes", "Y", "Pitch", *(("Z", "Height") if is_3d else ())):
            shape[side + field] = getattr(copy, side + field)
    return shape | ({"depth": copy.Depth} if is_3d else {})


def kernel_parameters(
    function: int, pointers: int, cursor: int, known_sizes: dict[int, list[int]]
) -> list[str]:
    if pointers:
        sizes = known_sizes.get(function)
        if sizes is None:
            sizes = known_sizes[function] = driver.parameter_sizes(function)
        places = zip(structures.words(pointers, len(sizes)), sizes, strict=True)
        return [_MEMORY[address : address + size].hex() for address, size in places]
    # The other convention packs them all into one buffer, named in a zero-ended key-value list.
    extra = {}
    while cursor and (key := _word(cursor)):
        extra[key] = _word(cursor + 8)
        cursor += 16
    if _EXTRA_BUFFER in extra and _EXTRA_BUFFER_SIZE in extra:
        return [ctypes.string_at(extra[_EXTRA_BUFFER], _word(extra[_EXTRA_BUFFER_SIZE])).hex()]
    return []
