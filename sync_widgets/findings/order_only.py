"""Findings that look at no time, so that a GPU and the simulator give the same ones."""

from collections.abc import Iterator

from sync_widgets.findings import device_wide_sync, pageable_copy
from sync_widgets.findings.evidence import Evidence, grouped, stream_id
from sync_widgets.findings.finding import Finding
from sync_widgets.findings.needed_waits import NeededWaits
from sync_widgets.findings.wording import line, named, sentence, sync_code
from sync_widgets.order.steps import call_step
from sync_widgets.trace.records import Op


def too_wide_waits(evidence: Evidence, needed: NeededWaits) -> Iterator[Finding]:
    for waits in device_wide_sync.narrowable_lines(evidence, needed):
        excesses = [(wait, work) for wait in waits if (work := _unrelated(wait, evidence, needed))]
        if excesses:
            yield device_wide_sync.finding(waits, excesses, evidence, needed, excesses[0])


def _unrelated(wait: Op, evidence: Evidence, needed: NeededWaits) -> Op | None:
    """Work that the wait covers, and that one for only the streams that it needs would not."""
    order, call = evidence.order, call_step(wait)
    covered, ops = device_wide_sync.covered_anyway(wait, evidence, needed), evidence.run.ops
    anyway = [s for s, _ in order.edges[call] if s % 2 or stream_id(ops[s // 2]) in covered]
    latest = evidence.latest_work[order.clocks[call]]
    beyond = latest[latest > order.clocks[anyway].max(axis=0, initial=-1)]
    return ops[beyond.max() // 2] if len(beyond) else None


def early_reads_of_pageable_memory(evidence: Evidence) -> Iterator[Finding]:
    """Today's drivers finish such a download during the call, but CUDA does not promise it."""
    for pairs in grouped(pageable_copy.early_reads(evidence), lambda pair: pair[0].source):
        copy, read = pairs[0]
        message = (
            f"{sentence(named(read))} reads the result of {named(copy, read)}, which was given a "
            "stream and so only has to be queued. Nothing has waited for it. With pageable memory "
            "the driver happens to wait, but CUDA does not promise that."
        )
        fix = f"Call {sync_code(copy)} before {line(read)}."
        yield Finding("race", message, fix, (copy, read), len({copy.id for copy, _ in pairs}))
