"""What `Trace.breakdown` returns: the public, read-only face of the analysis."""

from sync_widgets.analysis.observed.breakdown.analyser import TimeSpent
from sync_widgets.analysis.observed.breakdown.gpu_time import KernelTime
from sync_widgets.analysis.observed.breakdown.segments import Busy, Idle, Segment
from sync_widgets.common.formatting import printable
from sync_widgets.view.breakdown import plain, wording

_TEXT_WIDTH = 100


class Breakdown:
    """Where the time went, in nanoseconds.

    `busy` and `idle` together add up to `duration`, and so do the segments of `critical_path`.
    """

    def __init__(self, _spent: TimeSpent) -> None:
        self._spent = _spent

    @property
    def duration(self) -> int:
        return self._spent.duration

    @property
    def busy(self) -> dict[Busy, int]:
        """Compute, communication with no compute beside it, and copies with neither."""
        return dict(self._spent.busy)

    @property
    def idle(self) -> dict[Idle, int]:
        """The rest of the time, by the reason why the GPU had nothing to run."""
        return dict(self._spent.idle)

    @property
    def critical_path(self) -> tuple[Segment, ...]:
        """The chain of host code, calls and GPU work that set the pace, in order of time."""
        return tuple(self._spent.path)

    @property
    def stalls(self) -> tuple[Segment, ...]:
        """Every gap in the GPU's work with its main reason, the longest first."""
        return tuple(self._spent.stalls)

    @property
    def kernels(self) -> tuple[KernelTime, ...]:
        """The time of each kernel's launches together, the longest first."""
        return tuple(self._spent.kernels)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was inferred or is missing, if anything."""
        return tuple(wording.notes(self._spent))

    @property
    def _headline(self) -> str:
        return printable(wording.headline(self._spent))

    def __repr__(self) -> str:
        return "\n\n".join(map("\n".join, plain.text_paragraphs(self._spent, _TEXT_WIDTH)))

    def _repr_html_(self) -> str:
        return plain.as_html(self._spent)


def spent_in(breakdown: Breakdown) -> TimeSpent:
    return breakdown._spent
