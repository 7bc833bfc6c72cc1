"""What the user's line asked for, which can be less than what the library then did."""

import collections
import re
from collections.abc import Iterable

from sync_widgets.capturing.apis import role_of
from sync_widgets.capturing.raw_log import RawCall, RawInvocation, RawLog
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
            groups[call["invocation"]].append(call)
    return {index: _intent(log["invocations"][index], group) for index, group in groups.items()}


def _intent(invocation: RawInvocation, calls: list[RawCall]) -> Intent:
    callee, is_numba = invocation["callee"] or "", invocation["library"] == "numba"
    roles = {role_of(call["api"]) for call in calls}
    if _WAITS.fullmatch(callee) or roles <= QUERIES:
        return "wait"
    if is_numba and callee != "[]=" and "kernel" in roles:
        return "launch"
    # A wait under another name, as in `sync = cuda.synchronize`, makes no other call.
    if roles <= SYNCS and not _CONVERSIONS.fullmatch(callee):
        return "wait"
    is_plain_copy = roles == {"copy"} or (is_numba and callee == "[]")
    if _COPIES.fullmatch(callee) or is_plain_copy or (not callee and "kernel" not in roles):
        queued = any(role_of(call["api"]) == "copy" and "Async" in call["api"] for call in calls)
        return "async-copy" if queued and roles.isdisjoint(SYNCS) else "copy"
    return "implicit"
