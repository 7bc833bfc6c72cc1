"""`sw.Sliders`: sliders that choose among the traces of a parameter sweep."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import traitlets

from sync_widgets.api.trace import Trace, run_of
from sync_widgets.api.what_if import WhatIf
from sync_widgets.common.formatting import listed, printable
from sync_widgets.view.columns import View
from sync_widgets.widgets.timeline import Timeline


class Sliders:
    """Calls `function` with every combination of the choices, and draws the chosen one's trace.

    All calls are made at once, so that a recording holds them all and they share one time scale.
    """

    def __init__(self, function: Callable[..., Trace], /, **choices: Iterable[Any]) -> None:
        options = {name: _listed(name, values) for name, values in choices.items()}
        if not options:
            raise TypeError("Name an argument and its choices: Sliders(run, chunks=[1, 2, 4]).")
        self._traces: dict[tuple[Any, ...], Trace] = {}
        for values in itertools.product(*options.values()):
            trace = self._traces[values] = function(**dict(zip(options, values, strict=True)))
            if not isinstance(trace, Trace):
                raise TypeError(f"The function returned {type(trace).__name__}, and not a trace.")
        labels = {name: list(map(str, values)) for name, values in options.items()}
        self._timeline = TimelineWithSliders(labels, list(self._traces.values()))

    @property
    def traces(self) -> dict[tuple[Any, ...], Trace]:
        """By the arguments' values, in the order they were named."""
        return dict(self._traces)

    def __repr__(self) -> str:
        names = ", ".join(name for name, _ in self._timeline._sliders)
        return printable(f"<Sliders for {names}: {len(self._traces)} traces>")

    def _ipython_display_(self) -> None:
        self._timeline._ipython_display_()


class TimelineWithSliders(Timeline):
    """Shows one trace at a time, on a time scale that stays put. Each keeps its own edits."""

    _sliders = traitlets.List(traitlets.Tuple()).tag(sync=True)  # each one's name and labels
    _choice = traitlets.Int(0).tag(sync=True)  # in the order of itertools.product
    _kept_edits = traitlets.Unicode().tag(sync=True)

    def __init__(self, labels: dict[str, list[str]], traces: list[Trace]) -> None:
        settings = ([f"{name}={label}" for label in each] for name, each in labels.items())
        self._calls = list(map(", ".join, itertools.product(*settings)))
        self._titled = [
            (WhatIf(trace), trace.title or call)
            for trace, call in zip(traces, self._calls, strict=True)
        ]
        self._end = max(run_of(trace).end for trace in traces)
        what_if, title = self._titled[0]
        super().__init__(what_if, titles=[title])
        self._sliders = list(labels.items())
        for what_if, _ in self._titled[1:]:
            what_if._listeners.append(self._redraw)

    @traitlets.observe("_choice")
    def _show_choice(self, _change: Any) -> None:
        what_if, title = self._titled[self._choice]
        self._what_ifs, self._titles = (what_if,), [title]
        self._redraw()
        pairs = zip(self._titled, self._calls, strict=True)
        edited = [f"({call})" for (each, _), call in pairs if each.edits and each is not what_if]
        note = "Your what-if edits are kept with {}: slide back to see them."
        self._kept_edits = printable(note.format(listed(edited))) if edited else ""

    def _fresh_view(self) -> View:
        view = super()._fresh_view()
        return view | {"end": max(view["end"], self._end)}


def _listed(name: str, values: Any) -> list[Any]:
    is_collection = isinstance(values, Iterable) and not isinstance(values, str)
    if not (choices := list(dict.fromkeys(values)) if is_collection else []):
        raise ValueError(f"`{name}` needs a list of choices, such as [1, 2, 4].")
    return choices
