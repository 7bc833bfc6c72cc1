"""An exercise's own requirements: the result's origin, overlap, timing, and its text's demands."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.kernel_fault_text import finding_for
from sync_widgets.analysis.findings.review import Review, review_of_order
from sync_widgets.common.cells import is_cell_of_this_notebook
from sync_widgets.course.exercises import overlap, returned_time, timing
from sync_widgets.course.exercises.attempts import Attempt, KernelFaults
from sync_widgets.course.exercises.overlap import Overlap
from sync_widgets.course.exercises.work import COPIES, Kernels, Work
from sync_widgets.sources.virtual.engine.faults import BadIndex
from sync_widgets.trace.records import DEVICE_WORK, Op, Run

UNDEFINED_RESULT = ("out-of-bounds", "split-barrier", "race-in-kernel", "race")
_STAND_ALONE = (
    *UNDEFINED_RESULT,
    "wrong-timing",
    "needless-sync",
    "device-wide-sync",
    "no-overlap",
)
_TRIES = 3  # a busy machine may stall between a clock's read and its record

Demand = Callable[[Work], str | None]
# By name, places among a run's GPU work. Unlike ids, they survive a what-if edit.
Roles = Mapping[str, set[int]]


class Requirements(NamedTuple):
    overlap: Sequence[Overlap]
    timed: str | None
    inside_kernels: bool
    kernels: Kernels
    demands: Sequence[Demand]
    # Then the result's origin always counts, and a wasted wait does not excuse a demand.
    is_for_marks: bool = False

    @property
    def follows_data(self) -> bool:
        return bool(self.kernels or self.demands or self.is_for_marks)

    def reviewer(
        self, attempt: Attempt, expected: Any, is_right: bool, held_up: Callable[[], Attempt]
    ) -> Callable[[Run], Review]:
        """Judges what needs the attempt's arrays now, so that a trace need not keep them."""
        run, evidence = attempt.run, Evidence(attempt.run, order_only=True)
        roles, own = self._roles_by_name(run), list[Finding]()
        reviewed = functools.partial(self._review, attempt.kernel_faults, attempt.file)
        review = reviewed(roles, run)
        if self.follows_data:
            work = Work(attempt, expected, evidence)
            is_sound = is_right and not _has(review, UNDEFINED_RESULT)
            if self.kernels or self.is_for_marks:
                own += work.origin_faults[:1] * is_sound
            if self.kernels:
                roles = self._roles(work, evidence, is_sound and not own)
                review = reviewed(roles, run)
            if is_sound and not own and not _has(review, ["wrong-timing"]):
                own += self._returned_time(expected, held_up, review.evidence)
            if is_sound and not own and (self.is_for_marks or not _has(review, _STAND_ALONE)):
                unmet = filter(None, (demand(work) for demand in self.demands))
                own += [Finding("unmet-demand", message, "", ()) for message in unmet]
        review = replace(review, findings=(*own, *review.findings))
        return lambda other: review if other is run else reviewed(roles, other)

    def in_words(self) -> Iterator[tuple[str, str, str]]:
        """Each fault, with the checklist's line for when it is absent and when it is present."""
        if self.inside_kernels:
            yield "out-of-bounds", "Every index is inside its array.", "An index is out of bounds."
            yield "split-barrier", "No thread skips a barrier.", "Some threads skip a barrier."
            yield (
                "race-in-kernel",
                "No race between a kernel's threads was found.",
                "A kernel's threads have a race condition.",
            )
        if self.timed:
            right = f"The timer covers `{self.timed}`, and nothing else."
            yield "wrong-timing", right, "The timing cannot be trusted."
        if self.overlap:
            yield "no-overlap", "Everything that should overlap can.", "The overlap cannot happen."

    @property
    def _names(self) -> set[str]:
        return {name for pair in self.overlap for name in pair[:2]} | {*filter(None, [self.timed])}

    def _review(self, faults: KernelFaults, file: str, roles: Roles, run: Run) -> Review:
        review = review_of_order(run)
        evidence = review.evidence
        called = functools.partial(_called, roles, evidence)
        warm_up_end = min((op.id for op in called(self.timed)), default=0) if self.timed else 0
        findings = [*_as_findings(faults, run), *_seen_from(file, review.findings, warm_up_end)]
        if self.timed:
            timers = timing.timers(evidence)
            if not self.kernels:  # then no returned time shows which pair of readings is meant
                timers = evidence.timers or timers
            flaws = list(timing.find(evidence, self.timed, called(self.timed), timers))
            findings = [each for each in findings if not _may_serve_a_timer(each, flaws)] + flaws
        findings += overlap.find(run, self.overlap, called)
        return replace(review, findings=tuple(findings), looked_inside_kernels=self.inside_kernels)

    def _roles_by_name(self, run: Run) -> Roles:
        """Kernels that the exercise does not name stand in for one that the answer lacks."""
        work = [op for op in run.ops if op.kind in DEVICE_WORK and not op.error]
        named, present = self._names, {op.name for op in run.ops}
        spare = {n for n, op in enumerate(work) if op.kind == "kernel" and op.name not in named}
        return {
            name: spare
            if name not in present and name not in COPIES and name.isidentifier()
            else {n for n, op in enumerate(work) if op.name == name}
            for name in named
        }

    def _roles(self, work: Work, evidence: Evidence, is_sound: bool) -> Roles:
        places = {op.id: place for place, op in enumerate(evidence.work)}
        return {
            name: {places[op.id] for op in work.called(name, self.kernels, is_sound)}
            for name in self._names
        }

    def _returned_time(
        self, expected: Any, held_up: Callable[[], Attempt], shown: Evidence
    ) -> list[Finding]:
        parts = expected if isinstance(expected, tuple) else ()
        place = next((place for place, part in enumerate(parts) if part is ...), None)
        if not (self.timed and self.kernels) or place is None:
            return []
        for _ in range(_TRIES):
            attempt = held_up()
            evidence = Evidence(attempt.run, order_only=True)
            wanted = Work(attempt, expected, evidence).called(self.timed, self.kernels, True)
            objection = returned_time.objection(attempt.result[place], evidence, self.timed, wanted)
            if objection is None:
                return []
        ends = tuple(op for timer in timing.timers(shown)[:1] for op in timer[:2])
        return [Finding("wrong-timing", *objection, ends)] if objection else []


def _has(review: Review, kinds: Sequence[str]) -> bool:
    return any(finding.kind in kinds for finding in review.findings)


def _seen_from(file: str, findings: Sequence[Finding], warm_up_end: int) -> Iterator[Finding]:
    """A needless wait in another cell or file is named so, and excused if it ends a warm-up."""
    for finding in findings:
        source = finding.ops[0].source if finding.kind == "needless-sync" else None
        if not source or source.file == file:
            yield finding
        elif finding.ops[-1].id >= warm_up_end:
            where = (
                "" if is_cell_of_this_notebook(source.file) else f" That line is in {source.file}."
            )
            yield replace(finding, fix=finding.fix + where)


def _may_serve_a_timer(finding: Finding, flaws: Sequence[Finding]) -> bool:
    """A wait inside a flawed timer may be just what the corrected one needs."""
    ends = (flaw.ops[:2] for flaw in flaws if flaw.ops)
    return finding.kind == "needless-sync" and any(
        start.id < finding.ops[0].id < stop.id and stop.kind == "clock-read" for stop, start in ends
    )


def _called(roles: Roles, evidence: Evidence, name: str) -> list[Op]:
    work = [op for place, op in enumerate(evidence.work) if place in roles[name]]
    return work + [op for op in evidence.run.ops if op.kind == "label" and op.name == name]


def _as_findings(faults: KernelFaults, run: Run) -> list[Finding]:
    """A fault that every launch of a kernel repeats is reported once."""
    first_of_each: dict[tuple[str, str], Finding] = {}
    for kernel, fault in faults:
        launches = tuple(op for op in run.ops if op.kind == "kernel" and op.name == kernel)
        if isinstance(fault, BadIndex):
            fix = "Use the element only if its index is inside the array."
            finding = Finding("out-of-bounds", fault.message, fix, launches)
        else:
            finding = replace(finding_for(fault, launches), count=1)
        first_of_each.setdefault((finding.kind, kernel), finding)
    return [finding for _, finding in sorted(first_of_each.items())]
