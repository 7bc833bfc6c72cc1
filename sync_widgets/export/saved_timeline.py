"""A timeline for a static page: every state that its buttons can reach, precomputed as a scene."""

import base64
from collections.abc import Iterator, Sequence

from sync_widgets.analysis.findings.finding import is_between_operations
from sync_widgets.api.trace import Trace
from sync_widgets.api.what_if import WhatIf
from sync_widgets.view.breakdown.panel import PanelBreakdowns
from sync_widgets.view.columns import View
from sync_widgets.view.details import details_view
from sync_widgets.view.view_model import Subject, timeline_view
from sync_widgets.widgets.packing import packed
from sync_widgets.widgets.timeline import subjects_of

# Each race that can be shown reversed adds a whole scene to the file.
_MOST_RACES, _MOST_OPS = 5, 2_000

Shown = tuple[Trace, Subject]


def timeline_scenes(
    shown: Sequence[Shown], gives_fixes: bool = True, end: int = 0, first: int = 0
) -> list[View]:
    """For widgets/js/saved_model.js. Scenes are numbered from `first`, the initial one."""
    subjects = [subject for _, subject in shown]
    races = list(_races_going_wrong(shown))

    def scene(panels: list[Subject], added: int | None) -> View:
        leads_to = {} if added is None else {f"close {added}": first}
        for number, (panel, finding, _) in enumerate(races, first + 1):
            place = panel + (added is not None and panel >= added)
            leads_to[f"go-wrong {place} {finding}"] = number
        view = timeline_view(panels, gives_fixes)
        breakdowns = dict(_breakdowns(panels, view))
        return {"state": _state(panels, view, end), "leads_to": leads_to, "breakdowns": breakdowns}

    return [
        scene(subjects, None),
        *(scene([*subjects[: i + 1], wrong, *subjects[i + 1 :]], i + 1) for i, _, wrong in races),
    ]


def _races_going_wrong(shown: Sequence[Shown]) -> Iterator[tuple[int, int, Subject]]:
    if sum(len(trace.ops) for trace, _ in shown) > _MOST_OPS:
        return
    for panel, (trace, subject) in enumerate(shown):
        findings = subject.review.findings if subject.role == "given" else ()
        races = [(at, each) for at, each in enumerate(findings) if is_between_operations(each)]
        for number, race in races[:_MOST_RACES]:
            what_if = WhatIf(trace)
            what_if.show_going_wrong(race)
            *_, going_wrong = subjects_of(what_if, subject.title)
            yield panel, number, going_wrong


def _breakdowns(subjects: list[Subject], view: View) -> Iterator[tuple[str, View]]:
    """By the key that the page makes of a request."""
    for index, (subject, panel) in enumerate(zip(subjects, view["panels"], strict=True)):
        if subject.role != "going-wrong":
            breakdowns = PanelBreakdowns(subject.review.evidence.run, panel)
            for scope in breakdowns.saved_scopes():
                limits = ",".join("" if limit is None else str(limit) for limit in scope)
                answer = {"revision": 0, "panel": index, "breakdown": breakdowns.view(scope)}
                yield f"{index} {limits}", _as_text(answer)


def _state(subjects: list[Subject], view: View, end: int) -> View:
    drawn = zip(subjects, view["panels"], strict=True)
    details = [details_view(subject.review, panel) for subject, panel in drawn]
    return {
        "_view": _as_text(view | {"end": max(view["end"], end), "revision": 0}),
        "_details": _as_text({"revision": 0, "panels": details}),
        "_selected": [],
        "_offered": {},
    }


def _as_text(view: View) -> View:
    parts = packed(view).items()
    return {name: {"base64": base64.b64encode(part).decode()} for name, part in parts}
