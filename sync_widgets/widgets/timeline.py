"""The timeline widget."""

from collections.abc import Sequence
from typing import Any

import traitlets

from sync_widgets.facade import Trace
from sync_widgets.findings.review import Review
from sync_widgets.trace.records import Op
from sync_widgets.widgets.base import WidgetWithStill, bundle
from sync_widgets.widgets.phrases import text_form
from sync_widgets.widgets.sheet import Sheet
from sync_widgets.widgets.timeline_still import draw_timeline
from sync_widgets.widgets.view_model import timeline_view


class Timeline(WidgetWithStill):
    """Draws traces one under another, on one time scale.

    `selection` is the clicked operation, or None. Observe it, or set it to one of a trace's ops.
    """

    _esm = bundle("timeline.js")
    _view = traitlets.Dict().tag(sync=True)
    _selected = traitlets.List(traitlets.Int()).tag(sync=True)  # [panel, op], or empty
    selection = traitlets.Instance(Op, allow_none=True)
    _reviews: tuple[Review, ...] = ()

    def __init__(self, *traces: Trace, titles: Sequence[str] | None = None) -> None:
        strangers = [type(trace).__name__ for trace in traces if not isinstance(trace, Trace)]
        if strangers or not traces:
            raise TypeError(
                f"Timeline got {strangers[0] if strangers else 'nothing'}, and takes traces: "
                "Timeline(before, after), or Timeline(*traces) for a list."
            )
        if titles is None:
            titles = [trace.title or _untitled(i, len(traces)) for i, trace in enumerate(traces)]
        if isinstance(titles, str) or len(titles) != len(traces):
            raise ValueError(f"`titles` must be a list of {len(traces)}, one for each trace.")
        self._reviews = tuple(trace._review for trace in traces)
        super().__init__(_view=timeline_view(self._reviews, list(map(str, titles))))

    def _place_of(self, op: Op | None) -> list[int]:
        if op is None:
            return []
        runs = (review.evidence.run for review in self._reviews)
        places = [[i, op.id] for i, run in enumerate(runs) if op in run.ops[op.id : op.id + 1]]
        if not places:
            raise traitlets.TraitError(f"{op!r} is not in any of this timeline's traces.")
        return self._selected if self._selected in places else places[0]

    @traitlets.validate("selection")
    def _check_selection(self, proposal: Any) -> Any:
        self._place_of(proposal["value"])
        return proposal["value"]

    @traitlets.observe("selection")
    def _show_selection(self, _change: Any) -> None:
        self._selected = self._place_of(self.selection)

    @traitlets.observe("_selected")
    def _follow_click(self, _change: Any) -> None:
        place = self._selected
        self.selection = self._reviews[place[0]].evidence.run.ops[place[1]] if place else None

    def _still(self) -> Sheet:
        return draw_timeline(self._view)

    def __repr__(self) -> str:
        return "\n".join(f"<Timeline: {text_form(review)}>" for review in self._reviews)


def _untitled(index: int, count: int) -> str:
    return "Timeline" if count == 1 else f"Trace {index + 1}"
