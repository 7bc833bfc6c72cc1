"""Decides how far a launch may differ from one that was read, without being read itself.

Its own parameters are always kept. What a repeat takes over are its statement's arrays, whose
layouts matter only where the kernel gets a bare pointer.
"""

import math
from collections.abc import Sequence
from typing import Any

from sync_widgets.libraries.adapter import Adapter
from sync_widgets.libraries.kernels import KernelEntry
from sync_widgets.sources.cupti.templates import ONLY_COPIED, Likeness, codes_on_the_stack
from sync_widgets.sources.rawlog.log import RawArray

_WORD = 8


def likeness_of(
    args: dict[str, Any], kernel: KernelEntry, arrays: Sequence[RawArray], adapter: Adapter
) -> Likeness:
    sizes, pointers = [len(text) // 2 for text in args["parameters"]], args["pointers"]
    if "operands" in args:  # they were looked up for this launch alone
        return Likeness(sizes, len(pointers))
    may_move = _can_follow(arrays, {address for _, _, address, _ in pointers})
    is_in_operator = any(code.co_name == adapter.operator_function for code in codes_on_the_stack())
    if is_in_operator and all("[" not in name for name, *_ in arrays):
        # Such parameters hold garbage too, and its arrays only give names.
        return Likeness([-size for size in sizes], ONLY_COPIED, True, grid_may_differ=True)
    shapes_are_known = adapter.should_describe(kernel) and all(
        sizes[position] > _WORD for position, *_ in pointers
    )
    if adapter.passes_shapes or shapes_are_known:
        return Likeness([-size for size in sizes], len(pointers), may_move, grid_may_differ=True)
    lengths = {n for array in arrays for n in (*array[3], math.prod(array[3]), *_bytes_of(array))}
    values = [int.from_bytes(bytes.fromhex(text), "little") for text in args["parameters"]]
    signed = [
        size if size > _WORD or value in lengths or not arrays else -size
        for size, value in zip(sizes, values, strict=True)
    ]
    return Likeness(signed, len(pointers), may_move)


def _bytes_of(array: RawArray) -> tuple[int, ...]:
    """Its size in bytes, and its strides in bytes and in elements."""
    _, _, item_size, shape, strides, *_ = array
    return item_size * math.prod(shape), *strides, *(step // (item_size or 1) for step in strides)


def _can_follow(arrays: Sequence[RawArray], pointers: set[int]) -> bool:
    """Whether each array goes wherever one of the pointers does, and keeps its name."""
    names: dict[int, str] = {}
    return all(
        is_exact
        and address in pointers
        and "[" not in name
        and names.setdefault(address, name) == name
        for name, address, _, _, _, is_exact, _ in arrays
    )
