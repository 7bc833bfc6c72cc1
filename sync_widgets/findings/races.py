"""`race` and `possible-race`: conflicting accesses that nothing orders."""

import collections
from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.findings import race_text
from sync_widgets.findings.evidence import Evidence, grouped
from sync_widgets.findings.finding import Finding
from sync_widgets.order.conflicts import Conflict
from sync_widgets.order.steps import main_step
from sync_widgets.trace.records import Access, Op
from sync_widgets.trace.regions import Region

_WRITES = ("write", "atomic")
_MOST_OF_AN_ARRAY = 0.75
_LARGEST_RECORD = 128


class _Suspect(NamedTuple):
    conflict: Conflict
    doubt: race_text.Doubt | None


def find(evidence: Evidence) -> Iterator[Finding]:
    suspects = [
        _Suspect(conflict, _doubt(conflict, evidence))
        for conflict in evidence.conflicts
        if _can_race(conflict)
        and not evidence.order.before(conflict.first, conflict.second)
        and not _is_signalled(conflict, evidence)
        and not _is_ordered_by_the_pool(conflict, evidence)
    ]
    # Ordering an operation after the last one in a lane orders it after the others there.
    lanes = evidence.order.lanes
    rivals = grouped(suspects, lambda s: (s.conflict.second.id, lanes[main_step(s.conflict.first)]))
    worst = [max(group, key=_weight) for group in rivals]
    told: dict[int, list[_Suspect]] = collections.defaultdict(list)
    for group in grouped(worst, lambda s: frozenset(op.source for op in _ops(s.conflict))):
        group = [suspect for suspect in group if suspect.doubt is None] or group
        if all(_repeats(suspect, told, evidence) for suspect in group):
            continue
        for suspect in group:
            told[suspect.conflict.first.id].append(suspect)
        conflict, doubt = group[0]
        seconds = (suspect.conflict.second for suspect in group)
        yield Finding(
            "possible-race" if doubt else "race",
            race_text.message(conflict, doubt, evidence.run),
            race_text.fix(conflict, doubt),
            tuple(dict.fromkeys(op for suspect in group for op in _ops(suspect.conflict))),
            len({(op.invocation, op.id if op.invocation is None else 0) for op in seconds}),
        )


def _repeats(suspect: _Suspect, told: dict[int, list[_Suspect]], evidence: Evidence) -> bool:
    """Whether the fix for a race that is already reported, on the same array, mends this too."""
    first, access, second, _, _ = suspect.conflict
    return any(
        evidence.order.before(other.second, second)
        and other.first_access.region.overlaps(access.region)
        and (doubt is None or suspect.doubt is not None)
        for other, doubt in told[first.id]
    )


def _ops(conflict: Conflict) -> tuple[Op, Op]:
    return conflict.first, conflict.second


def _weight(suspect: _Suspect) -> tuple[bool, int, bool]:
    conflict = suspect.conflict
    is_read_after_write = conflict.second_access.mode == "read"
    return suspect.doubt is None, conflict.first.id, is_read_after_write


def _can_race(conflict: Conflict) -> bool:
    accesses = conflict.first_access, conflict.second_access
    # The driver copies pageable memory during the call, which is reported as `pageable-copy`.
    if any(access.mode == "keep" or access.memory == "pageable" for access in accesses):
        return False
    return any(access.mode in _WRITES for access in accesses)


def _is_ordered_by_the_pool(conflict: Conflict, evidence: Evidence) -> bool:
    """One thread gives a block back before another can get it, which puts their calls in order."""
    is_reuse = conflict.first_access.block != conflict.second_access.block
    return is_reuse and evidence.seen_order.before(conflict.first, conflict.second)


def _is_signalled(conflict: Conflict, evidence: Evidence) -> bool:
    """A host function that follows the first may be the second, or may have let it go on."""
    first, second = _ops(conflict)
    return any(
        second.thread != function.thread
        or any(
            op.kind == "thread-resume" and op.thread == second.thread
            for op in evidence.run.ops[function.id : second.id]
        )
        for function in _host_functions_between(first, second, evidence)
    )


def _host_functions_between(first: Op, second: Op, evidence: Evidence) -> list[Op]:
    earlier = (op for op in evidence.host_functions if op.id < second.id)
    return [op for op in earlier if evidence.order.before(first, op)]


def _doubt(conflict: Conflict, evidence: Evidence) -> race_text.Doubt | None:
    first, first_access, second, second_access, overlap_is_sure = conflict
    if evidence.seen_order.before(first, second):
        return "threads"
    if _host_functions_between(first, second, evidence):
        return "host-function"
    if any(op.unchecked and not access.certain for op, access in (conflict[:2], conflict[2:4])):
        return "code"
    if "unknown" in (first_access.mode, second_access.mode):
        return "function"
    if not (overlap_is_sure and first_access.certain and second_access.certain):
        return "extent"
    if first.kind == second.kind == "kernel" and (whole := _picks_part_of(first, first_access)):
        return "extent" if whole == _picks_part_of(second, second_access) else None
    return None


def _picks_part_of(op: Op, part: Access) -> Region | None:
    """The array that a kernel got whole, if it is known to use only the lesser part of it."""
    same = [a for a in op.accesses or () if a.mode == part.mode]
    for whole in (access.region for access in same if not access.certain):
        inside = [a.region for a in same if a.certain and whole.covers(a.region)]
        share = max((region.size for region in inside), default=0) / whole.size
        steps = part.region.steps
        is_a_field = len(steps) == 1 and steps[0][1] <= _LARGEST_RECORD  # of every record
        if is_a_field:
            share = (part.region.end - part.region.address) / whole.size
        if part.region in inside and share < _MOST_OF_AN_ARRAY:
            return whole
    return None
