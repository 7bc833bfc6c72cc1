"""What the tables of an Nsight Systems export have in common: strings, threads and times."""

from typing import Any

from sync_widgets.common.formatting import shortened
from sync_widgets.sources.files.nsight.database import Database
from sync_widgets.sources.files.spans import whole_number

_ID_BITS = 24
_ID_MASK = (1 << _ID_BITS) - 1
_LONGEST_STRING = 10_000

Strings = dict[Any, str]


def strings_of(database: Database) -> Strings:
    """Most names are stored once, and given by their ids."""
    rows = database.rows("StringIds", "id value")
    return {key: shortened(text, _LONGEST_STRING) for key, text in rows if isinstance(text, str)}


def process_of(global_id: Any) -> int:
    """A globalPid or globalTid packs the machine, the process and the thread. 0 for none."""
    return (whole_number(global_id) or 0) >> _ID_BITS & _ID_MASK


def thread_of(global_id: Any) -> str:
    return str((whole_number(global_id) or 0) & _ID_MASK)


def times(table: str, start: Any, end: Any) -> tuple[int, int]:
    first, last = whole_number(start), whole_number(end)
    if first is None or last is None:
        raise ValueError(f"{table} has {start if first is None else end!r} for a time")
    return first, max(first, last)
