"""The native CUPTI callback, compiled from LLVM IR. It runs before and after each driver call.

It keeps the times and the result itself, so that most calls need Python once and not twice. For a
launch it also builds the key of the launch cache.
"""

import functools
import struct
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from sync_widgets.sources.cupti.llvm_jit import compiled, variable
from sync_widgets.sources.rawlog.log import MOST_CALLS

NO_TICKET = -1
KEY_HEAD_BYTES = 48  # the kernel's parameters follow
_CODE = "callback"

# Takes a launch's key, the callback id, and the addresses of the arguments, the kernel's name and
# the context. Returns a ticket, or NO_TICKET.
OnEntry = Callable[[bytes | None, int, int, int, int], int]
OnExit = Callable[[int, int], int]  # takes the ticket and the result


def ticket_of(row: int) -> int:
    """Adding one to it asks to see the call's exit too."""
    return 2 * row


def _ignore(*_: object) -> int:
    return NO_TICKET


# Never freed, like the rows: a thread can still be inside the callback when a capture ends.
_handlers: list[Callable[..., int]] = [_ignore, _ignore]
_parameter_sizes: dict[int, bytes] = {}
_launch_forms = np.zeros(1 << 16, np.uint8)  # by callback id


@functools.cache
def _rows() -> NDArray[np.int64]:
    rows = np.zeros((MOST_CALLS, 5), np.int64)
    variable(_CODE, "rows").value = rows.ctypes.data
    variable(_CODE, "tickets").value = ticket_of(len(rows))
    variable(_CODE, "handlers").value = id(_handlers)
    variable(_CODE, "parameter_sizes").value = id(_parameter_sizes)
    variable(_CODE, "launch_forms").value = _launch_forms.ctypes.data
    return rows


def connect(on_entry: OnEntry, on_exit: OnExit, clock: int, launches: Mapping[int, str]) -> int:
    """Returns the address that cuptiSubscribe takes.

    `clock` is that of cuptiGetTimestamp. `launches` names the entry points for kernels, by id.
    """
    _rows()
    forget_kernels()
    for callback_id, api in launches.items():
        _launch_forms[callback_id] = 2 if "KernelEx" in api else 1
    variable(_CODE, "clock").value = clock
    _handlers[:] = on_entry, on_exit
    return int(compiled(_CODE).get_function_address("callback"))


def disconnect() -> None:
    _handlers[:] = _ignore, _ignore


def take_rows(count: int) -> list[list[int]]:
    """For each call: its correlation id, the callback's start, its own start, end and result."""
    rows = _rows()[:count]
    taken: list[list[int]] = rows.tolist()
    rows[:] = 0
    return taken


def describe_kernel(function: int, sizes: Sequence[int]) -> None:
    """A kernel's launches get a key once the sizes of its parameters are known."""
    if function not in _parameter_sizes:
        _parameter_sizes[function] = struct.pack(f"{len(sizes) + 2}q", sum(sizes), *sizes, 0)


def forget_kernels() -> None:
    _parameter_sizes.clear()
