"""A timeline for a static page: every state that its buttons can reach, precomputed as a scene."""

import base64
import json
import zlib
from collections.abc import Iterator, Sequence

from sync_widgets.analysis.findings.finding import Finding, is_between_operations
from sync_widgets.api.trace import Trace
from sync_widgets.api.what_if import WhatIf
from sync_widgets.common.cells import seen_from
from sync_widgets.export.saved_edits import named_edits
from sync_widgets.view.breakdown.panel import PanelBreakdowns
from sync_widgets.view.columns import View
from sync_widgets.view.details import details_view
from sync_widgets.view.view_model import Subject, timeline_view
from sync_widgets.widgets.packing import packed
from sync_widgets.widgets.timeline import subjects_of

# Each race that can be shown reversed adds a whole scene to the file.
_MOST_RACES, _MOST_OPS = 5, 2_000
_NOT_SAVED = "This page has only the edits that its lesson asks for. Others need a notebook."
_ONE_AT_A_TIME = "This page shows one edit at a time. Undo it to try another."

Shown = tuple[Trace, Subject]


class Scenes:
    """For widgets/js/saved_model.js. A scene's `leads_to` has the scene after each request."""

    def __init__(
        self, gives_fixes: bool = True, end: int = 0, lesson_text: str = "", cell: str | None = None
    ) -> None:
        self._cell = cell  # that the timeline stands below
        self._gives_fixes, self._end, self._lesson_text = gives_fixes, end, lesson_text
        self._scenes: list[View] = []

    def saved(self) -> View:
        """The first scene can be drawn at once. Most readers open few of the others."""
        first, *others = self._scenes
        return {"kind": "timeline", "scenes": [first, *map(_compressed, others)]}

    def add_timeline(self, shown: Sequence[Shown]) -> int:
        """Returns the number of its opening scene."""
        subjects = [subject for _, subject in shown]
        opening = self._add(subjects)
        if sum(len(trace.ops) for trace, _ in shown) <= _MOST_OPS:
            given = ((at, WhatIf(t)) for at, (t, s) in enumerate(shown) if s.role == "given")
            self._add_races(opening, subjects, dict(given))
        if self._lesson_text and all(subject.role == "given" for subject in subjects):
            for panel, (trace, _) in enumerate(shown):
                self._add_edits(opening, subjects, panel, trace)
        return opening

    def _add(self, subjects: list[Subject]) -> int:
        view = timeline_view(subjects, self._gives_fixes)
        state = _state(subjects, view, self._end, self._cell)
        breakdowns = dict(_breakdowns(subjects, view, self._cell))
        self._scenes.append({"state": state, "leads_to": {}, "breakdowns": breakdowns})
        return len(self._scenes) - 1

    def _add_races(self, start: int, subjects: list[Subject], what_ifs: dict[int, WhatIf]) -> None:
        """Each race of these panels going wrong, in a panel under its own."""
        races = []
        for panel, what_if in what_ifs.items():
            for finding, race in _races_of(subjects[panel]):
                what_if.show_going_wrong(race)
                *_, going_wrong = subjects_of(what_if, subjects[panel].title)
                scene = self._add([*subjects[: panel + 1], going_wrong, *subjects[panel + 1 :]])
                races.append((panel, finding, scene))
        leads_to = self._scenes[start]["leads_to"]
        for above, _, scene in races:
            self._scenes[scene]["leads_to"] = leads_to | {f"close {above + 1}": start}
            for panel, finding, other in races:
                moved = panel + (panel > above)
                self._scenes[scene]["leads_to"][f"go-wrong {moved} {finding}"] = other
        leads_to |= {f"go-wrong {panel} {finding}": scene for panel, finding, scene in races}

    def _add_edits(self, opening: int, subjects: list[Subject], panel: int, trace: Trace) -> None:
        scene, after = self._scenes[opening], dict[WhatIf, int]()
        for op, offered, edits in named_edits(trace, self._lesson_text):
            scene.setdefault("offered", {})[f"{panel} {op}"] = seen_from(self._cell, offered)
            scene["offer_note"] = _NOT_SAVED
            for (offer, whole_line), what_if in edits.items():
                if what_if not in after:
                    after[what_if] = self._add_edited(opening, subjects, panel, what_if)
                request = f"edit {panel} {op} {offer} {json.dumps(whole_line)}"
                scene["leads_to"][request] = after[what_if]

    def _add_edited(self, opening: int, given: list[Subject], panel: int, what_if: WhatIf) -> int:
        subjects = [*given[:panel], *subjects_of(what_if, given[panel].title), *given[panel + 1 :]]
        edited = self._add(subjects)
        undoing = {f"{action} {panel + 1}": opening for action in ("undo", "reset")}
        self._scenes[edited] |= {"leads_to": undoing, "offer_note": _ONE_AT_A_TIME}
        self._add_races(edited, subjects, {panel + 1: what_if})
        return edited


def _races_of(subject: Subject) -> list[tuple[int, Finding]]:
    findings = enumerate(subject.review.findings)
    return [(at, each) for at, each in findings if is_between_operations(each)][:_MOST_RACES]


def _breakdowns(
    subjects: list[Subject], view: View, cell: str | None
) -> Iterator[tuple[str, View]]:
    """By the key that the page makes of a request."""
    for index, (subject, panel) in enumerate(zip(subjects, view["panels"], strict=True)):
        if subject.role != "going-wrong":
            breakdowns = PanelBreakdowns(subject.review.evidence.run, panel)
            for scope in breakdowns.saved_scopes():
                limits = ",".join("" if limit is None else str(limit) for limit in scope)
                answer = {"revision": 0, "panel": index, "breakdown": breakdowns.view(scope)}
                yield f"{index} {limits}", _as_text(answer, cell)


def _state(subjects: list[Subject], view: View, end: int, cell: str | None) -> View:
    drawn = zip(subjects, view["panels"], strict=True)
    details = [details_view(subject.review, panel) for subject, panel in drawn]
    return {
        "_view": _as_text(view | {"end": max(view["end"], end), "revision": 0}, cell),
        "_details": _as_text({"revision": 0, "panels": details}, cell),
        "_selected": [],
        "_offered": {},
    }


def _as_text(view: View, cell: str | None) -> View:
    parts = packed(seen_from(cell, view))
    return {"text": {"utf8": parts["text"].decode()}, "numbers": _base64(parts["numbers"])}


def _compressed(scene: View) -> View:
    return {"deflated": _base64(zlib.compress(json.dumps(scene).encode()))}


def _base64(content: bytes) -> View:
    return {"base64": base64.b64encode(content).decode()}
