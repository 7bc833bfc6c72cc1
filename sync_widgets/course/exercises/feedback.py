"""Shows an answer's marks, with their reasons and a timeline, in an nbgrader test cell."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from sync_widgets.api.trace import review_of
from sync_widgets.common.formatting import counted, printable
from sync_widgets.course.exercises.check import hints_for
from sync_widgets.course.exercises.marks import Marks, Points, tried_with
from sync_widgets.view.check_report import Item, Report
from sync_widgets.view.summary_text import text_form
from sync_widgets.view.view_model import Subject, timeline_view

# In an output's metadata. It tells the grading that the cell's value has to be a mark.
IS_A_MARK = "sync_widgets_mark"


class _MarksReport(Report):
    @property
    def heading(self) -> str:
        return self.title


def show(title: str, marks: Marks, hints: Mapping[str, Sequence[str]]) -> None:
    items = [
        Item(e.is_met, f"{e.name}, {_out_of(e.earned, e.points)}. {e.reason}")
        for e in marks.headings
    ]
    trace, case = marks.shown.trace, marks.shown.case
    where = f"Marked on the virtual GPU, with {counted(len(marks.results), 'case')}."
    where += f" The timeline is of `{case}`." * bool(case)
    heading = f"{title}: {_out_of(marks.total, sum(marks.points))} points"
    is_full = all(each.earned == each.points for each in marks.headings)
    _display(_MarksReport(heading, is_full, items, hints_for(marks.faults, trace, hints), where))
    if os.environ.get("NBGRADER_EXECUTION"):  # its feedback page has no kernel to serve a widget
        _display_still(Subject(review_of(trace), trace.title))
    else:
        from sync_widgets.widgets.timeline import TimelineWithoutFixes

        TimelineWithoutFixes(trace)._ipython_display_()


def show_failure(title: str, points: Points, case: str) -> None:
    item = Item(False, f"The answer ended with the error below.{tried_with(case)}")
    heading = f"{title}: {_out_of(0, sum(points))} points"
    _display(_MarksReport(heading, False, [item], [], "Marked on the virtual GPU."))


def _out_of(earned: float, points: float) -> str:
    return f"{round(earned, 2):g} of {points:g}"


def _display(report: Report) -> None:
    text = "\n".join(map(printable, report.lines()))
    _publish({"text/html": report.html(), "text/plain": text}, {IS_A_MARK: True})


def _display_still(subject: Subject) -> None:
    from sync_widgets.view.stills.timeline import draw_timeline

    still = draw_timeline(timeline_view([subject]), hint="")
    data = {"image/png": still.png(), "text/plain": text_form(subject.review)}
    _publish(data, {"image/png": {"width": still.width}})


def _publish(data: dict[str, Any], metadata: dict[str, Any]) -> None:
    from IPython.display import display

    display(data, metadata=metadata, raw=True)
