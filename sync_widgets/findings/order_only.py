"""Findings that look at no time, so that a GPU and the simulator give the same ones."""

from collections.abc import Iterator

from sync_widgets.findings import device_wide_sync
from sync_widgets.findings.evidence import Evidence, grouped
from sync_widgets.findings.finding import Finding
from sync_widgets.findings.needed_waits import NeededWaits
from sync_widgets.findings.wording import line, named, sentence, sync_code
from sync_widgets.order.steps import call_step, work_step
from sync_widgets.trace.records import BLOCKING_STREAMS, Op


def ends_with_all_work_done(evidence: Evidence) -> bool:
    """If not, the caller has to wait anyway, and no wait is there for the caller's sake."""
    ends = {op.thread: call_step(op) for op in evidence.run.ops if op.parent is None}.values()
    return all(any(evidence.order.reaches(work_step(op), e) for e in ends) for op in evidence.work)


def too_wide_waits(evidence: Evidence, needed: NeededWaits) -> Iterator[Finding]:
    kept = [wait for wait in needed.waits if needed.needed_steps.get(wait.id)]
    for waits in grouped(kept, lambda wait: wait.source):
        excesses = [(wait, work) for wait in waits if (work := _unrelated(wait, evidence, needed))]
        if excesses and device_wide_sync.can_be_narrowed(waits, evidence, needed):
            yield device_wide_sync.finding(waits, excesses, evidence, needed, excesses[0])


def _unrelated(wait: Op, evidence: Evidence, needed: NeededWaits) -> Op | None:
    """Work that the wait covers, and that one for only the streams that it needs would not."""
    order, call = evidence.order, call_step(wait)
    streams = device_wide_sync.needed_streams(wait, evidence, needed)
    covered = BLOCKING_STREAMS if any(s and s.kind == "legacy" for s in streams) else ()
    anyway = [
        step
        for step, _ in order.edges[call]
        if step % 2
        or (s := evidence.run.ops[step // 2].stream) in streams
        or (s and s.kind in covered)
    ]
    for op in reversed(evidence.work):
        step = work_step(op)
        if order.reaches(step, call) and not any(order.reaches(step, other) for other in anyway):
            return op
    return None


def early_reads_of_pageable_memory(evidence: Evidence) -> Iterator[Finding]:
    """Today's drivers finish such a download during the call, but CUDA does not promise it."""
    early = [
        (copy, read)
        for copy, access, read, _, _ in evidence.conflicts
        if (copy.kind, access.memory, access.mode) == ("copy", "pageable", "write")
        and read.kind == "host-access"
        and any(each.mode == "read" for each in read.accesses or ())
        and not evidence.order.before(copy, read)
    ]
    for pairs in grouped(early, lambda pair: pair[0].source):
        copy, read = pairs[0]
        message = (
            f"{sentence(named(read))} reads the result of {named(copy, read)}, which was given a "
            "stream and so only has to be queued. Nothing has waited for it. With pageable memory "
            "the driver happens to wait, but CUDA does not promise that."
        )
        fix = f"Call {sync_code(copy)} before {line(read)}."
        yield Finding("race", message, fix, (copy, read), len({copy for copy, _ in pairs}))
