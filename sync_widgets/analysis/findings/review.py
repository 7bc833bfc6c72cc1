"""Runs the rules on a Run, and says how much of it they could check."""

from collections.abc import Iterable
from dataclasses import dataclass

from sync_widgets.analysis.findings import rules
from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.rule import Finder, Rule
from sync_widgets.analysis.findings.waits.verdicts import Verdict, verdicts
from sync_widgets.analysis.findings.wording import kernel_name, named
from sync_widgets.common.formatting import listed
from sync_widgets.trace.records import Op, Run


@dataclass(frozen=True)
class Review:
    evidence: Evidence
    findings: tuple[Finding, ...]
    verdicts: dict[int, Verdict]
    looked_inside_kernels: bool = False

    @property
    def unchecked(self) -> list[Op]:
        """The GPU work whose memory is not fully known."""
        return [op for op in self.evidence.work if op.unchecked]

    @property
    def leads_with_coverage(self) -> bool:
        return bool(self.unchecked) and "accesses" in self.evidence.run.watched

    @property
    def coverage(self) -> str:
        """What the search for races could not look at. It never calls a program free of them."""
        if not (gap := self.evidence.signals.first_gap):
            return self._coverage_of_work
        return f"{self._coverage_of_work} Waits were not judged, for {named(gap[0])}: {gap[1]}."

    @property
    def _coverage_of_work(self) -> str:
        work = self.evidence.work
        if self.evidence.run.is_imported:
            given = rules.imported_kinds(self.evidence.run)
            missing = (kind for kind in rules.KINDS if kind not in given)
            errors = ", errors" * ("results" not in self.evidence.run.watched)
            return (
                f"This profiler's file holds no addresses, kernel code{errors} or clock reads, "
                f"so these were not looked for: {', '.join(missing)}."
            )
        if "gpu-work" not in self.evidence.run.watched:
            return "Records are missing from this trace, so races and waits were not judged."
        if "accesses" not in self.evidence.run.watched:
            return "This trace does not say which bytes were used, so races were not looked for."
        if not self.evidence.run.is_complete:
            return "The trace ends early: its waits were not judged, and later races are not seen."
        if unchecked := self.unchecked:
            names = listed(map(kernel_name, unchecked))
            lead = f"{len(unchecked)} of {len(work)} GPU operations could not be checked: {names}."
            return " ".join([lead, *rules.inside_kernel.gaps(self.evidence)])
        if not work:
            return "There was no GPU work to check."
        count = f"All {len(work)} GPU operations were" if work[1:] else "The GPU operation was"
        if self.looked_inside_kernels:
            return f"{count} checked, thread by thread."
        return f"{count} checked. {rules.inside_kernel.coverage(self.evidence)}"


def review(run: Run) -> Review:
    if not run.is_timed:
        return review_of_order(run)
    return _review(Evidence(run), [rule.find for rule in rules.RULES if _applies(rule, run)])


def review_of_order(run: Run) -> Review:
    """No time decides any of its findings, so a GPU and the virtual GPU give the same ones."""
    finders = [rule.find_from_order for rule in rules.RULES if rule.find_from_order]
    return _review(Evidence(run, order_only=True), finders)


def _applies(rule: Rule, run: Run) -> bool:
    if run.is_imported:
        return rule.applies_to_import(run)
    if run.delays and not rule.changes_results:
        return False  # the time that it would find lost is the delays'
    return "gpu-work" in run.watched or not rule.needs_gpu_records


def _review(evidence: Evidence, finders: Iterable[Finder]) -> Review:
    findings = [finding for find in finders for finding in find(evidence)]
    findings.sort(key=lambda f: (rules.KINDS.index(f.kind), f.ops[0].id if f.ops else 0))
    blamed = [(f, verdict) for f in findings if (verdict := rules.RULE_OF[f.kind].verdict)]
    result = Review(evidence, tuple(findings), verdicts(evidence, blamed))
    evidence.drop_shared()
    return result
