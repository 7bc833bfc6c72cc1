"""What the user's line asked for, which can be less than what the library then did."""

import collections
import functools
import re
from collections.abc import Iterable

from sync_widgets.capturing.apis import role_of
from sync_widgets.capturing.raw_log import RawCall, RawLog
from sync_widgets.trace.records import QUERIES, SYNCS, Intent, Library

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
def _intent(callee: str, library: Library, apis: frozenset[str]) -> Intent:
    is_numba, roles = library == "numba", set(map(role_of, apis))
    if _WAITS.fullmatch(callee) or roles <= QUERIES:
        return "wait"
    if is_numba and callee != "[]=" and "kernel" in roles:
        return "launch"
    # A wait under another name, as in `sync = cuda.synchronize`, makes no other call.
    if roles <= SYNCS and not _CONVERSIONS.fullmatch(callee):
        return "wait"
    is_plain_copy = roles == {"copy"} or (is_numba and callee == "[]")
    if _COPIES.fullmatch(callee) or is_plain_copy or (not callee and "kernel" not in roles):
        queued = any(role_of(api) == "copy" and "Async" in api for api in apis)
        return "async-copy" if queued and roles.isdisjoint(SYNCS) else "copy"
    return "implicit"
