"""A callback for sys.monitoring's line events, which only counts the lines of no interest."""

import functools
from collections.abc import Callable

from sync_widgets.sources.cupti.native import layouts
from sync_widgets.sources.cupti.native.intrinsics import (
    WORD,
    c_callable,
    c_function,
    store_word,
    word_at,
)
from sync_widgets.sources.cupti.native.keys import dict_size, list_size, shared_at
from sync_widgets.sources.cupti.native.threads import innermost_frame, step_counter

_item, _as_address = c_function("PyTuple_GetItem", 2), c_function("PyLong_AsVoidPtr", 1)
_call, _hold = c_function("PyObject_Vectorcall", 4), c_function("Py_IncRef", 1)


def _on_line(checksum: int) -> Callable[..., int]:
    def on_line(bound: int, arguments: int, count: int) -> int:
        shared = shared_at(_as_address(_item(bound, 0)))
        instruction = word_at(innermost_frame(shared) + shared.instruction_offset)
        slot = shared.plain_lines + (instruction >> 1) % layouts.LINE_SLOTS * WORD
        is_needed = list_size(shared.watched) or dict_size(shared.busy) or checksum < 0
        if is_needed or word_at(slot) != instruction:
            return int(_call(_item(bound, 1), arguments, count, 0))
        counter, none = step_counter(shared), _item(bound, 2)
        store_word(counter, word_at(counter) + 1)
        _hold(none)
        return int(none)

    return on_line


@functools.cache
def address() -> int:
    """Of a METH_FASTCALL function, bound to a `SHARED`'s address, the Python callback and None."""
    return c_callable("int64(int64, int64, int64)", _on_line)
