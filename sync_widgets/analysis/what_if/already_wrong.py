"""Says when the run that a race was found in already had its two sides in the wrong order."""

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.wording import named
from sync_widgets.analysis.happens_before.steps import is_queued
from sync_widgets.common.formatting import duration_text
from sync_widgets.trace.records import Op

_MOST_ROUNDS = 200
_RUNS = {"simulated": "The simulated run", "predicted": "The prediction"}


def already_wrong(evidence: Evidence, race: Finding) -> str:
    """A sentence, or none if the times show nothing out of order."""
    run, lines = evidence.run, {op.source for op in race.ops[:2]}
    pairs = (
        (conflict.first, second)
        for second in race.ops[1:_MOST_ROUNDS]
        for conflict in evidence.conflicts.of(second)
        if {conflict.first.source, second.source} == lines
        and not evidence.order.before(conflict.first, second)
    )
    pair = next((pair for pair in pairs if _lead(*pair) > 0), None) if run.is_timed else None
    if pair is None:
        return ""
    first, second = pair
    which = _RUNS.get(run.provenance.origin, "The measured run")
    when = "" if pair == race.ops[:2] else ", in another round"
    verb = "came" if second.device_start is None else "began"
    return (
        f"{which} already went wrong{when}: {named(second)} {verb} "
        f"{duration_text(_lead(first, second))} before {named(first, second)} had finished."
    )


def _lead(first: Op, second: Op) -> int:
    """How long before the first ended the second acted. It is 0 where the times cannot tell."""
    if any(op.early or (is_queued(op) and op.device_start is None) for op in (first, second)):
        return 0
    # A call such as a free may wait before it acts, so only its return is sure to come after.
    return first.end - (second.end if second.device_start is None else second.start)
