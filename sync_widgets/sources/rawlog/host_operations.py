"""Turns the logged host events (array accesses, clock reads, thread sync) into operations."""

from collections import defaultdict
from collections.abc import Iterable, Set
from typing import Any

from sync_widgets.trace.records import HANDOFFS, Access
from sync_widgets.trace.regions import Region

Event = dict[str, Any]
_OF_LOCKS = {"acquire": "thread-resume", "release": "thread-signal"}
_BETWEEN_THREADS = {*HANDOFFS, *_OF_LOCKS}


def host_operations(
    events: Iterable[Event], active_threads: Set[int] = frozenset()
) -> list[dict[str, Any]]:
    """In time order. `after` holds indexes into the list; `active_threads` made CUDA calls."""
    ordered = sorted(events, key=lambda event: event["time"])
    intervals = [event for event in ordered if event["kind"] == "interval"]
    ordered = [event for event in ordered if event["kind"] not in ("interval", "stack")]
    active = {*active_threads, *(e["thread"] for e in ordered if e["kind"] not in _BETWEEN_THREADS)}
    ordered = _without_private_locks(ordered, active)
    after = _useful_handoffs(ordered, active)
    signals = {signal for earlier in after.values() for signal in earlier}
    after |= _clock_pairs(ordered, intervals)

    operations: list[dict[str, Any]] = []
    index_of: dict[int, int] = {}
    for position, event in enumerate(ordered):
        if event["kind"] in HANDOFFS and position not in after and position not in signals:
            continue
        operation = {key: event[key] for key in ("name", "thread", "source")}
        operation["kind"] = _OF_LOCKS.get(event["kind"], event["kind"])
        operation["start"] = operation["end"] = event["time"]
        if "accesses" in event:
            operation["accesses"] = _joined(map(_access, event["accesses"]))
        if "unchecked" in event:
            operation["unchecked"] = event["unchecked"]
        if position in after:
            operation["after"] = tuple(index_of[earlier] for earlier in after[position])
        index_of[position] = len(operations)
        operations.append(operation)
    return operations


def _without_private_locks(events: list[Event], active: set[int]) -> list[Event]:
    """Only a lock that two active threads take can keep anything apart."""
    takers: dict[str, set[int]] = defaultdict(set)
    for event in events:
        if event["kind"] == "acquire" and event["thread"] in active:
            takers[event["name"]].add(event["thread"])
    return [
        event
        for event in events
        if event["kind"] not in _OF_LOCKS
        or (event["thread"] in active and len(takers[event["name"]]) > 1)
    ]


def _access(plain: dict[str, Any]) -> Access:
    address, width, steps = plain["region"]
    region = Region(address, width, tuple((count, stride) for count, stride in steps))
    fields: dict[str, Any] = {**plain, "region": region}
    return Access(**fields)


def _joined(accesses: Iterable[Access]) -> tuple[Access, ...]:
    """A loop's neighbouring elements become one access."""
    joined: list[Access] = []
    for access in accesses:
        if joined and joined[-1]._replace(region=access.region) == access:
            last, region = joined[-1].region, access.region
            if not last.steps and not region.steps and last.end == region.address:
                joined[-1] = access._replace(region=Region(last.address, last.width + region.width))
                continue
        joined.append(access)
    return tuple(joined)


def _clock_pairs(events: list[Event], intervals: list[Event]) -> dict[int, list[int]]:
    """Of the intervals that end at one read, the shortest that the user really computed."""
    reads = {e["token"]: position for position, e in enumerate(events) if e["kind"] == "clock-read"}
    best: dict[int, tuple[bool, int]] = {}
    for interval in intervals:
        if interval["begin"] in reads and interval["end"] in reads:
            begin, end = sorted((reads[interval["begin"]], reads[interval["end"]]))
            if begin < end:
                candidate = (not interval["guessed"], begin)
                best[end] = max(candidate, best.get(end, candidate))
    return {end: [begin] for end, (_, begin) in best.items()}


def _useful_handoffs(events: list[Event], active: set[int]) -> dict[int, list[int]]:
    """Each resume's signals, if they lie on a path from one active thread to another."""
    # By token and thread, as a thread's latest signal implies its earlier ones.
    signals: dict[int, dict[int, int]] = defaultdict(dict)
    follows: dict[int, list[int]] = {}
    origins: dict[int, set[int]] = {}
    heard: dict[int, set[int]] = defaultdict(set)
    for position, event in enumerate(events):
        thread = event["thread"]
        if event["kind"] == "thread-signal":
            signals[event["token"]][thread] = position
            origins[position] = {thread} if thread in active else set(heard[thread])
        elif event["kind"] == "thread-resume":
            follows[position] = [s for t, s in signals[event["token"]].items() if t != thread]
            heard[thread].update(*(origins[signal] for signal in follows[position]))

    useful: dict[int, list[int]] = {}
    told_by: dict[int, set[int]] = defaultdict(set)
    tells: dict[int, set[int]] = defaultdict(set)
    for position in reversed(range(len(events))):
        thread = events[position]["thread"]
        tells[thread] |= told_by.get(position, set())
        targets = {thread} if thread in active else tells[thread]
        for signal in follows.get(position, ()):
            if origins[signal] and targets and len(origins[signal] | targets) > 1:
                useful.setdefault(position, []).append(signal)
                told_by[signal] |= targets
    return useful
