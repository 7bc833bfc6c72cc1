"""Runs -> everything needed to draw them. js/types.js describes the result.

Heights are CSS pixels and times are ns. The canvas and the still both draw from this alone.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sync_widgets.findings.review import Review
from sync_widgets.order.guarantees import Order
from sync_widgets.widgets import op_text, palette, phrases
from sync_widgets.widgets.columns import Shared, View
from sync_widgets.widgets.findings_view import findings_view
from sync_widgets.widgets.layout import Layout
from sync_widgets.widgets.overhead import is_measured
from sync_widgets.widgets.wait_chains import wait_chains


class Subject(NamedTuple):
    """What one panel shows."""

    review: Review
    title: str
    role: Literal["given", "edited", "going-wrong"] = "given"
    edits: tuple[str, ...] = ()


def timeline_view(subjects: Sequence[Subject], gives_fixes: bool = True) -> View:
    panels = [_panel(subject, gives_fixes) for subject in subjects]
    used = {style for panel in panels for row in panel["rows"] for style in row["style"]}
    used |= {"running", "link"} if any(panel["launches"] for panel in panels) else {"running"}
    used |= {"race" for panel in panels for finding in panel["findings"] if finding["link"]}
    return {
        "end": max(1, *(panel["end"] for panel in panels)),
        "panels": panels,
        "legend": [style for style in palette.LIGHT.styles if style in used],
        "themes": palette.themes_as_json(),
    }


def _panel(subject: Subject, gives_fixes: bool) -> View:
    review = subject.review
    run, layout = review.evidence.run, Layout(review)
    made_calls = any(op.kind not in op_text.PLAIN_PYTHON for op in run.ops)
    return {
        "title": subject.title,
        "role": subject.role,
        "edits": subject.edits,
        "timed": run.is_timed,
        "origin": run.provenance.origin,
        "badge": str(run.provenance),
        "provenance": phrases.provenance_text(run.provenance),
        "summary": phrases.summary_items(run),
        "overhead": phrases.overhead_text(run, layout.overhead),
        "notes": [*run.notes, *([] if made_calls else ["This code made no CUDA call."])],
        "end": run.end,
        **layout.view(),
        **_details(review, layout),
        "edges": _edges(review.evidence.order),
        "chains": wait_chains(review.evidence),
        "findings": findings_view(review, layout, gives_fixes),
        "coverage": "" if subject.role == "going-wrong" else phrases.coverage_text(review),
    }


def _details(review: Review, layout: Layout) -> View:
    descriptions: Shared[op_text.Description] = Shared()
    ops, has_overhead = [], is_measured(review.evidence.run)
    for op in review.evidence.run.ops:
        description = op_text.describe(op, review.verdicts.get(op.id), layout.step_of(op))
        index = descriptions.index(description)
        overhead = op.overhead if has_overhead else None
        ops.append((index, op.call_start, op.call_end, op.device_start, op.device_end, overhead))
    return {"ops": ops, "descriptions": [each._asdict() for each in descriptions.values()]}


def _edges(order: Order) -> View:
    """Most edges come from a step close by, so the distance is shorter to write than the step."""
    return {
        "count": [len(incoming) for incoming in order.edges],
        "back": [step - e.earlier for step, incoming in enumerate(order.edges) for e in incoming],
    }
