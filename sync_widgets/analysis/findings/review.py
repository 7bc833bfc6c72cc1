"""Runs the rules on a Run, and says how much of it they could check."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

from sync_widgets.analysis.findings import rules
from sync_widgets.analysis.findings.coverage import Coverage, coverage_of
from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.rule import Finder, Rule
from sync_widgets.analysis.findings.waits.verdicts import Verdict, verdicts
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
        return self._coverage.full

    @property
    def brief_coverage(self) -> str:
        return self._coverage.brief

    @functools.cached_property
    def _coverage(self) -> Coverage:
        return coverage_of(self.evidence, self.looked_inside_kernels)


def review(run: Run) -> Review:
    if not run.is_timed:
        return review_of_order(run)
    return _review(Evidence(run), [rule.find for rule in rules.RULES if _applies(rule, run)])


def review_of_order(run: Run) -> Review:
    """No time decides any of its findings, so a GPU and the virtual GPU give the same ones."""
    finders = [rule.find_from_order for rule in rules.RULES if rule.find_from_order]
    return _review(Evidence(run, order_only=True), finders)


def _applies(rule: Rule, run: Run) -> bool:
    if run.is_imported or not rule.can_find_in(run):
        return rule.can_find_in(run)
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
