"""An exercise's extra requirements: overlap, correct timing and the checks inside kernels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.review import Review, review_of_order
from sync_widgets.course.exercises import overlap, timing
from sync_widgets.course.exercises.overlap import Overlap
from sync_widgets.sources.virtual.kernel_checker import KernelFault
from sync_widgets.trace.records import Run


class Requirements(NamedTuple):
    overlap: Sequence[Overlap]
    timed: str | None
    inside_kernels: bool

    def review(self, kernel_faults: Sequence[KernelFault], run: Run) -> Review:
        review = review_of_order(run)
        findings = (
            *_as_findings(kernel_faults, run),
            *review.findings,
            *(timing.find(review.evidence, self.timed) if self.timed else ()),
            *overlap.find(run, self.overlap),
        )
        return replace(review, findings=findings, looked_inside_kernels=self.inside_kernels)

    def in_words(self) -> Iterator[tuple[str, str, str]]:
        """Each fault, with the checklist's line for when it is absent and when it is present."""
        if self.inside_kernels:
            yield "out-of-bounds", "Every index is inside its array.", "An index is out of bounds."
            yield "split-barrier", "No thread skips a barrier.", "Some threads skip a barrier."
            yield "race-in-kernel", "No kernel's threads race.", "A kernel's threads race."
        if self.timed:
            right = f"The timer covers `{self.timed}`, and nothing else."
            yield "wrong-timing", right, "The timing cannot be trusted."
        if self.overlap:
            yield "no-overlap", "Everything that should overlap can.", "The overlap cannot happen."


def _as_findings(faults: Sequence[KernelFault], run: Run) -> Iterator[Finding]:
    """A fault that every launch of a kernel repeats is reported once."""
    first_of_each = {(fault.kind, fault.kernel): fault for fault in reversed(faults)}
    for (kind, kernel), fault in sorted(first_of_each.items()):
        launches = tuple(op for op in run.ops if op.kind == "kernel" and op.name == kernel)
        yield Finding(kind, fault.message, fault.fix, launches)
