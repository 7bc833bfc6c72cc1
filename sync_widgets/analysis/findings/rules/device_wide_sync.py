"""`device-wide-sync`: a needed wait that also waited for unrelated work."""

import statistics
from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.analysis.findings.evidence import (
    Evidence,
    call_time,
    distinct,
    grouped,
    stream_id,
)
from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.fixes.places import Places
from sync_widgets.analysis.findings.fixes.races import MOST_EXAMPLES
from sync_widgets.analysis.findings.fixes.spelling import Need, stream_code, wait_code
from sync_widgets.analysis.findings.rule import Rule
from sync_widgets.analysis.findings.waits.needed_waits import NeededWaits, needed_waits
from sync_widgets.analysis.findings.waits.verdicts import Verdict
from sync_widgets.analysis.findings.wording import (
    in_all,
    line,
    named,
    sentence,
    stream_name,
)
from sync_widgets.analysis.happens_before.steps import (
    call_step,
    is_call_step,
    op_id_of,
)
from sync_widgets.common.formatting import duration_text, listed
from sync_widgets.trace.records import BLOCKING_STREAMS, Op, Stream

_LEAST_NS = 200_000
_LEAST_SHARE = 0.2  # of the time in the wait
_LOOK_BACK = 64  # operations, for a good example of the unrelated work


class _Excess(NamedTuple):
    wait: Op
    unrelated: Op
    ns: int


def find(evidence: Evidence) -> Iterator[Finding]:
    if not (needed := needed_waits(evidence)):
        return
    for waits in _narrowable_lines(evidence, needed):
        excesses = [excess for wait in waits if (excess := _excess(wait, evidence, needed))]
        lost = sum(excess.ns for excess in excesses)
        if lost < max(_LEAST_NS, _LEAST_SHARE * sum(map(call_time, waits))):
            continue
        cost = f" That blocked the host {duration_text(lost)} longer{in_all(len(excesses))}."
        worst = max(excesses, key=lambda excess: excess.ns)
        pairs = [excess[:2] for excess in excesses]
        yield _finding(waits, pairs, evidence, needed, worst[:2], cost)


def find_from_order(evidence: Evidence) -> Iterator[Finding]:
    if not (needed := needed_waits(evidence)):
        return
    for waits in _narrowable_lines(evidence, needed):
        excesses = [(wait, work) for wait in waits if (work := _unrelated(wait, evidence, needed))]
        if excesses:
            yield _finding(waits, excesses, evidence, needed, excesses[0])


def _unrelated(wait: Op, evidence: Evidence, needed: NeededWaits) -> Op | None:
    """Work that the wait covers, and that one for only the streams that it needs would not."""
    order, call = evidence.order, call_step(wait)
    covered, ops = _covered_anyway(wait, evidence, needed), evidence.run.ops
    anyway = [
        s for s, _ in order.edges[call] if is_call_step(s) or stream_id(ops[op_id_of(s)]) in covered
    ]
    latest = evidence.latest_work[order.clocks[call]]
    beyond = latest[latest > order.clocks[anyway].max(axis=0, initial=-1)]
    return ops[op_id_of(int(beyond.max()))] if len(beyond) else None


def _narrowable_lines(evidence: Evidence, needed: NeededWaits) -> list[list[Op]]:
    """The needed waits of each line."""
    kept = [wait for wait in needed.waits if needed.needed_steps.get(wait.id)]
    lines = grouped(kept, lambda wait: wait.source)
    return [waits for waits in lines if _can_be_narrowed(waits, evidence, needed)]


def _covered_anyway(wait: Op, evidence: Evidence, needed: NeededWaits) -> set[int | None]:
    """The ids of the streams that the narrowest wait in its place would cover too."""
    work = [evidence.run.ops[op_id_of(step)] for step in needed.needed_steps[wait.id]]
    ids = set(map(stream_id, work))
    if contexts := {op.stream.context for op in work if op.stream and op.stream.kind == "legacy"}:
        blocking = (stream for stream in evidence.run.streams if stream.kind in BLOCKING_STREAMS)
        ids |= {stream.id for stream in blocking if stream.context in contexts}
    return ids


def _finding(
    waits: list[Op],
    excesses: list[tuple[Op, Op]],
    evidence: Evidence,
    needed: NeededWaits,
    example: tuple[Op, Op],
    cost: str = "",
) -> Finding:
    """`waits` are those of one line, and each excess is one of them with its unrelated work."""
    wait, unrelated = example
    streams = [stream for one, _ in excesses for stream in _needed_streams(one, evidence, needed)]
    whose = f", from thread {unrelated.thread}" * (unrelated.thread != wait.thread)
    message = (
        f"{sentence(named(wait))} also waited for unrelated work in "
        f"{stream_name(unrelated.stream)}{whose}, such as {named(unrelated, wait)}. It has to "
        f"cover only {listed(map(stream_name, streams))}.{cost}"
    )
    ops = distinct(op for excess in excesses for op in excess)
    fix = _fix(waits, evidence, needed)
    return Finding("device-wide-sync", message, fix, ops, len(excesses))


def _needed_streams(wait: Op, evidence: Evidence, needed: NeededWaits) -> list[Stream | None]:
    steps = sorted(needed.needed_steps[wait.id])
    return list(dict.fromkeys(evidence.run.ops[op_id_of(step)].stream for step in steps))


def _can_be_narrowed(waits: list[Op], evidence: Evidence, needed: NeededWaits) -> bool:
    """No code can name the per-thread stream of another thread, or that of a context's events."""
    ops = evidence.run.ops
    work = ((wait, ops[op_id_of(step)]) for wait in waits for step in needed.needed_steps[wait.id])
    return not any(
        (op.stream and op.stream.kind == "per-thread" and op.thread != wait.thread) or op.contexts
        for wait, op in work
    )


def _excess(wait: Op, evidence: Evidence, needed: NeededWaits) -> _Excess | None:
    times, ops = evidence.finish_times, evidence.run.ops
    could_end, others = wait.call_start, []
    pending = [s for s in needed.awaited(wait, evidence.observed_order) if times[s] > could_end]
    if needed.needed_steps[wait.id].issuperset(pending):
        return None
    covered = _covered_anyway(wait, evidence, needed)
    for step in pending:
        if stream_id(ops[op_id_of(step)]) in covered:
            could_end = max(could_end, times[step])
        else:
            others.append(step)
    last = max(others, key=times.__getitem__, default=None)
    if last is None or (ns := min(times[last], wait.call_end) - could_end) <= 0:
        return None
    unrelated = ops[op_id_of(last)]
    nearby = ops[max(0, unrelated.id - _LOOK_BACK) : unrelated.id + 1]
    stream = stream_id(unrelated)
    recent = [op for op in nearby if op.stream and op.stream.id == stream and op.end > could_end]
    longest = max(recent, key=lambda op: op.end - op.start, default=unrelated)
    return _Excess(wait, longest, ns)


def _fix(waits: list[Op], evidence: Evidence, needed: NeededWaits) -> str:
    places, where = evidence.shared(Places), line(waits[0])
    by_call = [
        [Need(places.of(wait)[-1], work) for work in _work_to_wait_for(wait, evidence, needed)]
        for wait in waits[:MOST_EXAMPLES]
    ]
    codes = [wait_code(needs, places, exactly=True) for needs in by_call]
    in_turn = [need for needs in by_call for need in needs]
    if len(in_turn) == len(by_call) and stream_code(in_turn):  # one variable follows them
        codes = [wait_code(in_turn, places)]
    if not all(codes):
        needs = by_call[codes.index(None)]
        if needs[0].place.is_guessed:  # the line may well have a variable for it
            streams = listed(dict.fromkeys(stream_name(need.work.stream) for need in needs))
            return f"On {where}, wait only for {streams}."
        work = listed(named(need.work, waits[0]) for need in needs)
        return (
            f"Keep the stream of {work} in a variable that {where} can see, and there wait for "
            "that alone."
        )
    if len(set(codes)) == 1:
        return f"On {where}, write `{codes[0]}` instead."
    usual = statistics.mode(codes)  # the first iteration may have less to wait for
    return f"On {where}, wait only for the streams of each iteration, as in `{usual}`."


def _work_to_wait_for(wait: Op, evidence: Evidence, needed: NeededWaits) -> list[Op]:
    work = [evidence.run.ops[op_id_of(step)] for step in sorted(needed.needed_steps[wait.id])]
    if evidence.order_only and needed.reasons[wait.id].purpose == "end":
        # An exercise may leave work running, so a worker need not see another thread's through.
        return [op for op in work if op.thread == wait.thread] or work
    return work


RULE = Rule(
    kinds=("device-wide-sync",),
    find=find,
    find_from_order=find_from_order,
    verdict=Verdict("too wide", "It also waited for unrelated work."),
)
