"""Renders a trace as HTML, PNG, SVG or Chrome JSON, for `sync-widgets export`."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Literal

import matplotlib.style

from sync_widgets.api.trace import Trace, review_of, run_of, with_run
from sync_widgets.export.chrome_trace import chrome_trace
from sync_widgets.export.pages import page
from sync_widgets.export.saved_timeline import Scenes
from sync_widgets.view.stills.timeline import draw_timeline
from sync_widgets.view.summary_text import provenance_text, text_form
from sync_widgets.view.view_model import Subject, timeline_view

_PICTURE_STYLE = {
    "text.hinting": "none",  # hinted words are as wide as measured only at one size
    "svg.fonttype": "path",  # the reader may lack the font
    "svg.hashsalt": "sync-widgets",  # the same trace gives the same file
}


def exported(trace: Trace, ending: str, untitled: str) -> bytes:
    run = run_of(trace)
    provenance = run.provenance.afterwards()
    shared = dataclasses.replace(run, title=run.title or untitled, provenance=provenance)
    return _FORMATS[ending](with_run(trace, shared))


def _html(trace: Trace) -> bytes:
    scenes = Scenes()
    scenes.add_timeline([(trace, Subject(review_of(trace), trace.title))])
    return page(
        "trace.html",
        title=trace.title,
        has_widgets=True,
        widget=scenes.saved(),
        words=text_form(review_of(trace)),
        provenance=provenance_text(trace.provenance),
    )


def _picture(kind: Literal["png", "svg"], trace: Trace) -> bytes:
    view = timeline_view([Subject(review_of(trace), trace.title)])
    with matplotlib.style.context(["default", _PICTURE_STYLE]):
        return draw_timeline(view, "Drawn by sync-widgets").file(kind, text_form(review_of(trace)))


_FORMATS: dict[str, Callable[[Trace], bytes]] = {
    ".html": _html,
    ".png": functools.partial(_picture, "png"),
    ".svg": functools.partial(_picture, "svg"),
    ".json": lambda trace: chrome_trace(review_of(trace)),
}
