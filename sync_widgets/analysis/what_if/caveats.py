"""Says when the model accounts badly for a run, and so for any edit of it."""

from collections.abc import Iterator

from sync_widgets.analysis.what_if.program import Program
from sync_widgets.common.formatting import duration_text
from sync_widgets.trace.records import Run

FAR = 0.15  # of the measured wall time


def caveats(measured: Run, program: Program, unedited: Run) -> Iterator[str]:
    """`program` is that of the measured run, and `unedited` its prediction."""
    if not measured.is_timed:
        return
    wall = duration_text(measured.end)
    if abs(unedited.end - measured.end) > FAR * measured.end:
        why = "It leaves out the delays of sw.stress. " * bool(measured.delays)
        yield (
            f"With no edit, the model gives {duration_text(unedited.end)} for this run of {wall}. "
            f"{why}Rely on the predicted order, and not on the times."
        )
    elif program.unexplained > FAR * measured.end:
        yield (
            f"These times are rough: for {duration_text(program.unexplained)} of {wall}, the run "
            "waited for something unseen, such as another process or child kernels."
        )
