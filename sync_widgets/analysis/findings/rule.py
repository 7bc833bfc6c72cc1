"""What a module in rules/ declares about its finding."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.waits.verdicts import Verdict
from sync_widgets.trace.records import Run

Finder = Callable[[Evidence], Iterable[Finding]]


@dataclass(frozen=True, kw_only=True)
class Rule:
    kinds: tuple[str, ...]
    find: Finder
    # For exercises and simulated runs, in which no measured time may decide a finding.
    find_from_order: Finder | None = None
    # The timeline draws a fault that can change a result as an alarm, and others as a caution.
    changes_results: bool = False
    # A copy whose GPU record is missing has no known direction, and so seems to order too little.
    needs_gpu_records: bool = True
    # Another profiler's file has no addresses or clock reads, and may lack the calls' results.
    works_on_imports: bool = False
    needs_results: bool = False
    # For a finding about a call that blocked the host: the label on that call's bar.
    verdict: Verdict | None = None

    def can_find_in(self, run: Run) -> bool:
        """A capture without checks holds as much as the best of other profilers' files."""
        if not run.is_imported:
            return self.works_on_imports or not run.is_times_only
        return self.works_on_imports and ("results" in run.watched or not self.needs_results)
