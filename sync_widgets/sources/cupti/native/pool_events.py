"""A callback for a library's memory pool. It notes each block that is handed out or given back."""

import functools
from collections.abc import Callable

from sync_widgets.sources.cupti.native import layouts
from sync_widgets.sources.cupti.native.intrinsics import (
    WORD,
    c_callable,
    c_function,
    compiled,
    structure,
    word_at,
)
from sync_widgets.sources.cupti.native.keys import shared_at
from sync_widgets.sources.cupti.native.threads import now_on, step_counter

_BLOCK_BYTES = layouts.BLOCK.itemsize
_block_at = structure(layouts.BLOCK)
_item, _length = c_function("PyTuple_GetItem", 2), c_function("PyTuple_Size", 1)
_as_word, _hold = c_function("PyLong_AsVoidPtr", 1), c_function("Py_IncRef", 1)
_compare, _characters = c_function("PyUnicode_Compare", 2), c_function("PyUnicode_GetLength", 1)


@compiled
def _keyword(values: int, names: int, name: int) -> int:
    """-1 if it was not given, and 0 for an empty name."""
    if not _characters(name):
        return 0
    left = _length(names) if names else 0
    while left:
        left -= 1
        if not _compare(_item(names, left), name) & 0xFF:
            return int(_as_word(word_at(values + left * WORD)))
    return -1


def _on_block(checksum: int) -> Callable[..., int]:
    def on_block(bound: int, arguments: int, count: int, names: int) -> int:
        shared, values = shared_at(_as_word(_item(bound, 0))), arguments + count * WORD
        address = _keyword(values, names, _item(bound, 1))
        if address and checksum >= 0:
            block = _block_at(
                shared.blocks + min(shared.block_count, layouts.MOST_BLOCKS) * _BLOCK_BYTES
            )
            shared.block_count += 1  # the caller holds the GIL
            block.time, block.thread = now_on(shared), step_counter(shared)
            block.step, block.address = word_at(block.thread), address
            block.bytes = _keyword(values, names, _item(bound, 2))
        _hold(_item(bound, 3))
        return int(_item(bound, 3))

    return on_block


@functools.cache
def address() -> int:
    """Of a METH_FASTCALL | METH_KEYWORDS function.

    It is bound to a `SHARED`'s address, the keywords for a block's address and size, and None.
    """
    return c_callable("int64(int64, int64, int64, int64)", _on_block)
