"""`split-barrier` and `race-in-kernel`: faults between the threads of one launch."""

from collections.abc import Hashable, Iterator

from sync_widgets.analysis.findings.evidence import Evidence, distinct, grouped
from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.kernel_fault_text import finding_for
from sync_widgets.analysis.findings.rule import Rule
from sync_widgets.analysis.findings.wording import kernel_name
from sync_widgets.common.formatting import listed
from sync_widgets.trace.records import KernelFault, Op


def find(evidence: Evidence) -> Iterator[Finding]:
    """One that is not certain is a `possible-race`."""
    faults = [(fault, op) for op in evidence.work if op.inside for fault in op.inside.faults]
    for group in grouped(faults, _place_in_code):
        fault, example = max(group, key=lambda each: each[0].certain)
        yield finding_for(fault, distinct([example, *(op for _, op in group)]))


def coverage(evidence: Evidence) -> str:
    """How far the kernels' own threads were checked."""
    kernels = [op for op in evidence.work if op.kind == "kernel"]
    if evidence.order_only or not any(op.inside for op in kernels):
        return "Races inside one kernel are not looked for."
    sentences = ["Inside kernels, a sample of the blocks was checked.", *gaps(evidence)]
    if others := [kernel_name(op) for op in kernels if not op.inside]:
        sentences.append(f"Races inside {listed(others, 3)} were not looked for.")
    return " ".join(sentences)


def not_fully_judged(evidence: Evidence) -> list[Op]:
    """The launches in which no fault was found, though one may have been missed."""
    checks = ((op, op.inside) for op in evidence.work if op.inside and not evidence.order_only)
    return [op for op, check in checks if check.gap and not check.faults]


def gaps(evidence: Evidence) -> Iterator[str]:
    """A sentence for each reason why a kernel was not fully judged."""
    for group in grouped(not_fully_judged(evidence), _gap):
        yield f"Not fully judged inside: {listed(map(kernel_name, group))} ({_gap(group[0])})."


def _gap(kernel: Op) -> str | None:
    return kernel.inside.gap if kernel.inside else None


def _place_in_code(found: tuple[KernelFault, Op]) -> Hashable:
    fault, op = found
    actions = ((each.source, each.source and each.array) for each in (fault.first, fault.second))
    return op.symbol, fault.hazard, fault.space, *actions


RULE = Rule(
    kinds=("split-barrier", "race-in-kernel"),
    find=find,
    changes_results=True,
    needs_gpu_records=False,
)
