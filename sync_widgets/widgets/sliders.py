"""`sw.Sliders`: sliders that choose among the traces of a parameter sweep."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets
from IPython.display import display

from sync_widgets.api.trace import Trace, run_of
from sync_widgets.common.formatting import printable
from sync_widgets.widgets import base
from sync_widgets.widgets.timeline import TimelineOfOne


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
        self._sliders = [
            ipywidgets.SelectionSlider(options=[(str(v), v) for v in values], description=name)
            for name, values in options.items()
        ]
        longest = max(run_of(trace).end for trace in self._traces.values())
        self._timeline = TimelineOfOne(*self._chosen(), longest)
        for slider in self._sliders:
            slider.observe(lambda _change: self._timeline.show(*self._chosen()), "value")

    @property
    def traces(self) -> dict[tuple[Any, ...], Trace]:
        """By the arguments' values, in the order they were named."""
        return dict(self._traces)

    def _chosen(self) -> tuple[Trace, str]:
        return self._titled(tuple(slider.value for slider in self._sliders))

    def _titled(self, values: tuple[Any, ...]) -> tuple[Trace, str]:
        pairs = zip(self._sliders, values, strict=True)
        call = ", ".join(f"{slider.description}={value!s}" for slider, value in pairs)
        return self._traces[values], self._traces[values].title or call

    def __repr__(self) -> str:
        names = ", ".join(slider.description for slider in self._sliders)
        return printable(f"<Sliders for {names}: {len(self._traces)} traces>")

    def _ipython_display_(self) -> None:
        if base.display_instead:
            return base.display_instead(self)
        display(ipywidgets.HBox(self._sliders, layout={"flex_flow": "row wrap"}))
        self._timeline._ipython_display_()


def _listed(name: str, values: Any) -> list[Any]:
    is_collection = isinstance(values, Iterable) and not isinstance(values, str)
    if not (listed := list(dict.fromkeys(values)) if is_collection else []):
        raise ValueError(f"`{name}` needs a list of choices, such as [1, 2, 4].")
    return listed
