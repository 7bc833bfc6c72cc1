"""The records that every importer extracts from its file, before they are joined into a Run."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from sync_widgets.trace.records import DEVICE_WORK

# A "sync" names the stream and the event of a wait or a query, and a "record" those of an event's
# record. Neither has a time of its own.
Category = Literal["call", "kernel", "copy", "memset", "sync", "record", "operator", "label"]

LINKS = ("sync", "record")
MIGRATIONS = "managed memory"  # the lane of its migrations, which are in no stream

_ESSENTIAL = {*DEVICE_WORK, "call"}
_NO_ID = (-1, 2**32 - 1)  # CUPTI's mark for "none", as a signed and as an unsigned number
_NUMBER = re.compile(r"-?[0-9]{1,20}|0x[0-9a-fA-F]{1,16}")
_LONGEST_NS = 2**52
_DAY_NS = 86_400 * 10**9


class Span(NamedTuple):
    """Times are in ns. Ids are the file's own, and unique only within a process."""

    category: Category
    name: str
    start: int
    end: int
    thread: str = ""
    process: int = 0
    correlation: int | None = None
    device: int = 0
    context: int = 0
    stream: int | str | None = None  # text names a lane of work that is in no stream
    event: int | None = None
    details: Mapping[str, Any] = MappingProxyType({})  # further fields of its Op


class Spans(NamedTuple):
    by_start: list[Span]  # outer ones first
    origin: int  # the file's own time of the earliest
    untimed: int  # those left out for want of a time


def from_zero(spans: list[Span], untimed: int) -> Spans:
    """Counts time from the earliest span. Raises ValueError."""
    first = min((span.start for span in spans if span.category in _ESSENTIAL), default=0)
    last = max((span.end for span in spans if span.category in _ESSENTIAL), default=0)
    if last - first > _LONGEST_NS:
        raise ValueError("its events lie months apart")
    links = [span for span in spans if span.category in LINKS]
    timed = [
        span
        for span in spans
        if span.category not in LINKS and first - _DAY_NS < span.start and span.end < last + _DAY_NS
    ]
    origin = min((span.start for span in timed), default=0)
    timed = [span._replace(start=span.start - origin, end=span.end - origin) for span in timed]
    timed.sort(key=lambda span: (span.start, -span.end))
    return Spans(links + timed, origin, untimed + len(spans) - len(links) - len(timed))


def extent(spans: list[Span]) -> tuple[int, int]:
    """From the first start to the last end, of those that have times."""
    timed = [span for span in spans if span.category not in LINKS]
    return min(span.start for span in timed), max(span.end for span in timed)


def whole_number(value: Any) -> int | None:
    """Also from `7.0`, `"7"` and `"0x7"`. None for all else, so that an odd field costs itself."""
    if type(value) is int:
        return value if -(2**64) < value < 2**64 else None
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return whole_number(int(value, 16 if "x" in value else 10))
    return whole_number(int(value)) if isinstance(value, float) and value.is_integer() else None


def count(value: Any) -> int | None:
    number = whole_number(value)
    return None if number is None or number < 0 else number


def identifier(value: Any) -> int | None:
    number = whole_number(value)
    return None if number in _NO_ID else number


def ordinal(value: Any) -> int | None:
    """A GPU's number."""
    number = count(value)
    return number if number is not None and number < 2**31 else None


def shape(value: Any) -> tuple[int | None, ...] | None:
    """A grid's or a block's."""
    is_triple = isinstance(value, list | tuple) and len(value) == 3
    return sizes if is_triple and None not in (sizes := tuple(map(count, value))) else None
