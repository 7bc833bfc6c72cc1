"""Classifies what the user's line asked for, to tell an explicit sync from an implicit one."""

import collections
import functools
import re
from collections.abc import Iterable

from sync_widgets.libraries import adapter_for
from sync_widgets.sources.rawlog.driver_calls import role_of
from sync_widgets.sources.rawlog.log import RawCall, RawLog
from sync_widgets.trace.records import QUERIES, SYNCS, Intent

_WAITS = re.compile(r"(?i).*synchroni[sz]e")
# Asking for a value on the host is asking for its download.
_COPIES = re.compile(
    r"get|set|asnumpy|as(any|contiguous)?array|array|to_device|copy_(to|from)\w*|memcpy\w*|cuMemcpy\w*"
    r"|item|tolist|tobytes|tofile|save\w*|dumps?|float|int|complex|bool|str|repr|print|format"
    r"|display|assert\w*|benchmark"
)
_CONVERSIONS = re.compile(r"as\w*array|array|from_\w+")


def intents_of(log: RawLog, calls: Iterable[RawCall]) -> dict[int, Intent]:
    """By invocation."""
    groups = collections.defaultdict(list)
    for call in calls:
        if "invocation" in call:
            groups[call["invocation"]].append(call["api"])
    entries = log["invocations"]
    return {
        index: _intent(entries[index]["callee"] or "", entries[index]["library"], frozenset(apis))
        for index, apis in groups.items()
    }


@functools.lru_cache(maxsize=1024)
def _intent(callee: str, library: str | None, apis: frozenset[str]) -> Intent:
    roles = set(map(role_of, apis))
    if _WAITS.fullmatch(callee) or roles <= QUERIES:
        return "wait"
    # A wait under another name, as in `sync = cuda.synchronize`, makes no other call.
    if roles <= SYNCS and not _CONVERSIONS.fullmatch(callee):
        return "wait"
    asked = adapter_for(library).intent(callee, roles)
    if asked not in (None, "copy"):
        return asked
    if asked or _COPIES.fullmatch(callee) or roles == {"copy"} or not (callee or "kernel" in roles):
        queued = any(role_of(api) == "copy" and "Async" in api for api in apis)
        return "async-copy" if queued and roles.isdisjoint(SYNCS) else "copy"
    return "implicit"
