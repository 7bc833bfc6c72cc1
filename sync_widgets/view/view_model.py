"""Builds the timeline's view model from runs. widgets/js/types.js describes its shape.

Heights are CSS pixels and times are ns. The canvas and the still image both draw from this alone.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sync_widgets.analysis.findings.review import Review
from sync_widgets.analysis.observed.summary import summarise
from sync_widgets.view import legend, links, op_text, palette, summary_text
from sync_widgets.view.columns import Table, View, table
from sync_widgets.view.findings import findings_view
from sync_widgets.view.layout import Layout


class Subject(NamedTuple):
    """What one panel shows."""

    review: Review
    title: str
    role: Literal["given", "edited", "going-wrong"] = "given"
    edits: tuple[str, ...] = ()


def timeline_view(subjects: Sequence[Subject], gives_fixes: bool = True) -> View:
    panels = [_panel(subject, gives_fixes) for subject in subjects]
    end = max(1, *(panel["end"] for panel in panels))
    styles = legend.legend_of(panels)
    return {
        "end": end,
        "panels": panels,
        "legend": styles,
        "leadingStyles": legend.leading_styles(styles, end),
        "leadingFigures": summary_text.leading_figures(panel["summary"] for panel in panels),
        "themes": palette.themes_as_json(),
    }


def _panel(subject: Subject, gives_fixes: bool) -> View:
    review = subject.review
    run = review.evidence.run
    summary = summarise(run)
    layout = Layout(review, summary.wall)
    made_calls = any(op.kind not in op_text.PLAIN_PYTHON for op in run.ops)
    return {
        "title": subject.title,
        "role": subject.role,
        "edits": subject.edits,
        "timed": run.is_timed,
        "origin": run.provenance.origin,
        "badge": str(run.provenance),
        "provenance": summary_text.provenance_text(run.provenance),
        "summary": summary_text.summary_items(run, summary),
        "overhead": layout.overhead.sentence,
        "notes": [*run.notes, *([] if made_calls else ["This code made no CUDA call."])],
        "end": summary.wall,
        **layout.view(),
        "launches": links.launches(layout),
        "arrows": links.arrows(layout),
        "ops": _op_times(layout),
        **findings_view(review, layout, gives_fixes, is_story=subject.role == "going-wrong"),
    }


def _op_times(layout: Layout) -> Table:
    ops, times = layout.ops, layout.times
    return table(
        call_start=ops.call_start,
        call_time=ops.call_end - ops.call_start,
        on_gpu=times.on_gpu,
        start=times.start,
        time=times.end - times.start,
        overhead=layout.overhead.by_op,
        step=layout.main_offsets,
    )
