"""`sw.Trace`: the public, read-only wrapper of a Run and its findings.

The functions below the class give the rest of the package what a Trace hides from users.
"""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.api import display
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.trace import file_format, storage
from sync_widgets.trace.device_spans import with_device_spans
from sync_widgets.trace.records import Op, Provenance, Run, Stream, Thread
from sync_widgets.trace.two_passes import with_times
from sync_widgets.view.summary_text import text_form

if TYPE_CHECKING:
    from sync_widgets.analysis.findings.review import Review
    from sync_widgets.analysis.observed.breakdown.analyser import Analyser
    from sync_widgets.api.breakdown import Breakdown


class Trace:
    """What the host and the GPU did during one capture. Made by `capture` and `load`."""

    def __init__(
        self, _run: Run | None = None, _reviewer: "Callable[[Run], Review] | None" = None
    ) -> None:
        self._finished_run = _run
        self._reviewer = _reviewer  # an exercise has rules of its own

    @property
    def _run(self) -> Run:
        if self._finished_run is None:
            raise SyncWidgetsError("This trace is still being captured. Use it after the `with`.")
        return self._finished_run

    @property
    def ops(self) -> tuple[Op, ...]:
        """Every operation, in the order the host issued them."""
        return self._run.ops

    @property
    def threads(self) -> tuple[Thread, ...]:
        return self._run.threads

    @property
    def streams(self) -> tuple[Stream, ...]:
        return self._run.streams

    @property
    def title(self) -> str:
        return self._run.title

    @property
    def provenance(self) -> Provenance:
        return self._run.provenance

    @property
    def notes(self) -> tuple[str, ...]:
        """What the capture missed, if anything."""
        return self._run.notes

    @functools.cached_property
    def _review(self) -> "Review":
        from sync_widgets.analysis.findings.review import review  # imports NumPy

        with without_full_collections():
            return (self._reviewer or review)(self._run)

    def findings(self) -> list[Finding]:
        """Races, wasted waits and other faults, with those that can change a result first."""
        return list(self._review.findings)

    @functools.cached_property
    def _analyser(self) -> "Analyser":
        from sync_widgets.analysis.observed.breakdown.analyser import Analyser  # slow to import

        return Analyser(self._run)

    def breakdown(
        self,
        label: str | None = None,
        *,
        occurrence: int | None = None,
        start: float | None = None,
        end: float | None = None,
        gpu: int | None = None,
    ) -> "Breakdown":
        """Where the time went: the critical path, why the GPU idled, and what took longest.

        `label` limits it to a label and the GPU work launched inside it: to every occurrence, or to
        the one with the index `occurrence`. `start` and `end` limit it to a range, in nanoseconds
        as an operation's are. `gpu` limits it to one GPU.
        """
        from sync_widgets.analysis.observed.breakdown.scope import Scope
        from sync_widgets.api.breakdown import Breakdown

        return Breakdown(self._analyser.time_spent(Scope(label, occurrence, start, end, gpu)))

    def with_device_times(self, kernel: Op, times: Mapping[str, Sequence[int]]) -> "Trace":
        """A copy that also draws what `kernel` timed for itself, such as the kernels it launched.

        `times` has a name for each start and end, in nanoseconds of the GPU's own clock.
        """
        return with_run(self, with_device_spans(self._run, kernel, times))

    def with_times_of(self, timed: "Trace") -> "Trace":
        """A copy with the times of `timed`, which is the same code captured with `check=False`.

        If the two runs differ, the copy keeps its own times, and a note says why.
        """
        if not isinstance(timed, Trace):
            raise TypeError(f"`with_times_of` takes a trace, not {type(timed).__name__}.")
        return with_run(self, with_times(self._run, timed._run))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes gzipped JSON. If that fails, a file already at `path` stays whole."""
        storage.write_json(Path(path), file_format.encode(self._run))

    def __repr__(self) -> str:
        if not (run := self._finished_run):
            return "<Trace: still being captured>"
        text = text_form(self._review)
        if run.is_imported or run.is_times_only:  # few findings can be looked for
            text += f"\n  {self.breakdown()._headline}"
        return f"<Trace: {text}>"

    def _ipython_display_(self) -> None:
        display.show(self)


def run_of(trace: Trace) -> Run:
    return trace._run


def review_of(trace: Trace) -> "Review":
    """Its findings, wait verdicts and their evidence, computed on first use."""
    return trace._review


def with_run(trace: Trace, run: Run) -> Trace:
    """A trace of another run, to be reviewed by the same rules."""
    return Trace(run, trace._reviewer)


def finish(trace: Trace, run: Run) -> None:
    """Fills in the empty trace that `capture` yielded."""
    trace._finished_run = run


def is_finished(trace: Trace) -> bool:
    return trace._finished_run is not None
