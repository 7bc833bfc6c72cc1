"""Which styles the legend names, and which of them show at first sight."""

import collections
from collections.abc import Sequence

import numpy as np

from sync_widgets.view.columns import View
from sync_widgets.view.idle_lanes import folded
from sync_widgets.view.palette import LIGHT, STYLE_NAMES

# A bar of these is told by its pattern or its caption, so only once it has some width.
_NEEDS_WIDTH = {
    *("overhead", "wait", "needed-wait", "avoidable-wait", "compile", "label", "held", "delay"),
    "calm-wait",
}
_LEADING = (
    *("race", "delay", "kernel", "device-timed", "upload", "download"),
    *("avoidable-wait", "wait", "needed-wait", "calm-wait"),
)
_MOST_LEADING = 4
_LEAST_SHARE = 0.01  # of the picture's width


def legend_of(panels: Sequence[View]) -> dict[str, float | None]:
    """By style, its bars' total time, or None if it can be told apart at any size."""
    times: dict[str, float] = collections.defaultdict(float, running=0)
    for panel in panels:
        for row in folded(panel)["rows"]:
            totals = np.bincount(row["style"], row["end"] - row["start"])
            for style in np.flatnonzero(np.bincount(row["style"])):
                times[STYLE_NAMES[style]] += float(totals[style])
        if len(panel["launches"]):
            times["link"] = 0
        if any(finding["link"] for finding in panel["findings"]):
            times["race"] = 0
    if times.get("wait"):
        times.pop("calm-wait", None)  # one entry serves both
    return {
        name: times[name] if name in _NEEDS_WIDTH else None
        for name in LIGHT.styles
        if name in times and (times[name] or name not in _NEEDS_WIDTH)
    }


def seen_at(legend: dict[str, float | None], least_time: float) -> list[str]:
    return [name for name, time in legend.items() if time is None or time >= least_time]


def leading_styles(legend: dict[str, float | None], end: int) -> list[str]:
    seen = seen_at(legend, _LEAST_SHARE * end)
    leading = [name for name in _LEADING if name in seen]
    # A wait is often the largest mark in the picture.
    waits = (name for name in leading if name.endswith("wait"))
    largest = max(waits, key=lambda name: legend[name] or 0, default=None)
    return [name for at, name in enumerate(leading) if at < _MOST_LEADING or name == largest]
