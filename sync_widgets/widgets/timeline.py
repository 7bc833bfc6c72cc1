"""`sw.Timeline`: the Python side of the timeline widget, with its selection and what-if edits."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import traitlets

from sync_widgets.analysis.findings.review import Review
from sync_widgets.api.trace import Trace, review_of
from sync_widgets.api.what_if import WhatIf
from sync_widgets.api.what_if_offers import Offers
from sync_widgets.common.cells import running_cell, seen_from
from sync_widgets.common.errors import EditError
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.trace.records import Op
from sync_widgets.view.breakdown.panel import PanelBreakdowns
from sync_widgets.view.columns import View
from sync_widgets.view.details import details_view
from sync_widgets.view.summary_text import summary_text, with_findings
from sync_widgets.view.view_model import Subject, timeline_view
from sync_widgets.widgets.base import WidgetWithStill, bundle
from sync_widgets.widgets.packing import packed

if TYPE_CHECKING:
    from sync_widgets.view.stills.sheet import Sheet

_MANY_OPS = 5_000  # from here on, working out the details would hold the picture up


class _Panel(NamedTuple):
    what_if: WhatIf
    subject: Subject


class Timeline(WidgetWithStill):
    """Draws traces one under another, on one time scale.

    `selection` is the clicked operation, or None. Observe it, or set it to one of a trace's ops.
    `what_ifs` holds the edits made to each trace, by a click or from Python.
    """

    _esm = bundle("timeline_widget.js")
    _view = traitlets.Dict().tag(sync=True, to_json=packed)
    _details = traitlets.Dict().tag(sync=True, to_json=packed)
    _breakdown = traitlets.Dict().tag(sync=True, to_json=packed)  # the last that was asked for
    _selected = traitlets.List(traitlets.Int()).tag(sync=True)  # [panel, op], or empty
    _offered = traitlets.Dict().tag(sync=True)  # the edits for the selection
    selection = traitlets.Instance(Op, allow_none=True)
    _panels: tuple[_Panel, ...] = ()
    _revision = 0
    _gives_fixes = True

    def __init__(self, *traces: Trace | WhatIf, titles: Sequence[str] | None = None) -> None:
        wrong_types = [
            type(each).__name__ for each in traces if not isinstance(each, Trace | WhatIf)
        ]
        if wrong_types or not traces:
            raise TypeError(
                f"Timeline got {wrong_types[0] if wrong_types else 'nothing'}, and takes traces: "
                "Timeline(before, after), or Timeline(*traces) for a list."
            )
        self._what_ifs = tuple(WhatIf(t) if isinstance(t, Trace) else t for t in traces)
        if titles is None:
            own = (what_if._trace.title for what_if in self._what_ifs)
            titles = [title or _untitled(i, len(traces)) for i, title in enumerate(own)]
        if isinstance(titles, str) or len(titles) != len(traces):
            raise ValueError(f"`titles` must be a list of {len(traces)}, one for each trace.")
        self._titles = list(map(str, titles))
        self._cell = running_cell()
        super().__init__(_view=self._fresh_view())
        if sum(len(panel["ops"]) for panel in self._view["panels"]) < _MANY_OPS:
            self._send_deferred()
        self.on_msg(self._handle_message)
        for what_if in self._what_ifs:
            what_if._listeners.append(self._redraw)

    @property
    def what_ifs(self) -> tuple[WhatIf, ...]:
        return self._what_ifs

    @without_full_collections()
    def _fresh_view(self) -> View:
        pairs = zip(self._what_ifs, self._titles, strict=True)
        self._panels = tuple(
            _Panel(w, each) for w, title in pairs for each in subjects_of(w, title)
        )
        self._revision += 1
        self._breakdowns: dict[int, PanelBreakdowns] = {}
        view = timeline_view([panel.subject for panel in self._panels], self._gives_fixes)
        return seen_from(self._cell, view) | {"revision": self._revision}

    def _redraw(self) -> None:
        self.selection = None  # the panels are about to be numbered anew
        self._view = self._fresh_view()
        self._send_deferred()

    @without_full_collections()
    def _send_deferred(self) -> None:
        if self._details.get("revision") != self._revision:
            panels = [details_view(review, view) for review, view in self._drawn()]
            self._details = {"revision": self._revision, "panels": seen_from(self._cell, panels)}

    @without_full_collections()
    def _send_breakdown(self, panel: int, scope: Sequence[Any]) -> None:
        if panel not in self._breakdowns:
            run = self._panels[panel].subject.review.evidence.run
            self._breakdowns[panel] = PanelBreakdowns(run, self._view["panels"][panel])
        # The same answer again has to be a change too.
        place = {"revision": self._revision, "panel": panel, "n": self._breakdown.get("n", 0) + 1}
        breakdown = self._breakdowns[panel].view(scope)
        self._breakdown = place | {"breakdown": seen_from(self._cell, breakdown)}

    def _drawn(self) -> Iterator[tuple[Review, View]]:
        reviews = (panel.subject.review for panel in self._panels)
        return zip(reviews, self._view["panels"], strict=True)

    def _handle_message(self, _widget: Any, message: Any, _buffers: Any) -> None:
        """Every request gets an answer, which is how the front end knows that Python is there."""
        problem = "Python raised an error. JupyterLab's log console has the error."
        try:
            # Of two quick clicks, the second may be on a picture that the first has replaced.
            if message.get("revision") == self._revision:
                self._carry_out(message)
            problem = ""
        except EditError as error:
            problem = str(error)
        finally:
            self.send({"ticket": message.get("ticket"), "problem": problem})

    def _carry_out(self, message: Any) -> None:
        what_if, subject = self._panels[message["panel"]]
        match message["action"]:
            case "details":  # in a container, the widget is never told that it is displayed
                self._send_deferred()
            case "breakdown":
                self._send_breakdown(message["panel"], message["scope"])
            case "edit":
                offers = Offers(what_if, subject.review.evidence.run.ops[message["op"]])
                offers.apply(message["offer"], message["wholeLine"])
            case "go-wrong":
                what_if.show_going_wrong(subject.review.findings[message["finding"]])
            case "undo":
                what_if.undo()
            case "reset":
                what_if.reset()
            case "close":
                what_if._hide_going_wrong()

    def _locate(self, op: Op | None) -> list[int]:
        if op is None:
            return []
        runs = (panel.subject.review.evidence.run for panel in self._panels)
        places = [[i, op.id] for i, run in enumerate(runs) if op in run.ops[op.id : op.id + 1]]
        if not places:
            raise traitlets.TraitError(f"{op!r} is not in any of this timeline's traces.")
        return self._selected if self._selected in places else places[0]

    @traitlets.validate("selection")
    def _check_selection(self, proposal: Any) -> Any:
        self._locate(proposal["value"])
        return proposal["value"]

    @traitlets.observe("selection")
    def _show_selection(self, _change: Any) -> None:
        self._selected = self._locate(self.selection)

    @traitlets.observe("_selected")
    def _follow_click(self, _change: Any) -> None:
        place = self._selected
        if not place:
            self.selection, self._offered = None, {}
            return
        what_if, subject = self._panels[place[0]]
        op = self.selection = subject.review.evidence.run.ops[place[1]]
        if subject.role != "going-wrong" and self._selected == place:  # an observer may edit
            self._offered = seen_from(self._cell, Offers(what_if, op).view()) | {"place": place}

    def _ipython_display_(self) -> None:
        if self._cell and self._cell != running_cell():  # all its views share one text
            self._cell = None
            self._redraw()
        super()._ipython_display_()

    def _still(self) -> "Sheet":
        # Importing matplotlib can wait until the widget is on the page.
        from sync_widgets.view.stills.timeline import draw_timeline

        return draw_timeline(self._view)

    def __repr__(self) -> str:
        forms = []
        for review, view in self._drawn():
            summary = summary_text(review.evidence.run, view["summary"], view["overhead"])
            forms.append(f"<Timeline: {with_findings(summary, review, self._gives_fixes)}>")
        return "\n".join(forms)


class TimelineWithoutFixes(Timeline):
    """Hides the findings' fixes, which an exercise gives out as hints."""

    _gives_fixes = False


def subjects_of(what_if: WhatIf, title: str) -> Iterator[Subject]:
    yield Subject(review_of(what_if._trace), title)
    if what_if.edits:
        yield Subject(review_of(what_if.predicted), f"What if: {title}", "edited", what_if.edits)
    if what_if._going_wrong:
        yield Subject(
            what_if._going_wrong, "Going wrong: one order that CUDA allows", "going-wrong"
        )


def _untitled(index: int, count: int) -> str:
    return "Timeline" if count == 1 else f"Trace {index + 1}"
