"""The shapes of widgets/js/shapes.js, drawn on a matplotlib Sheet."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from sync_widgets.view.columns import Column
from sync_widgets.view.palette import LIGHT, Style
from sync_widgets.view.stills.sheet import Sheet

CROWDED = 3  # as in widgets/js/draw_bars.js
HATCHES = {"hatch": "///", "dots": ".."}
MARKS = ("diamond", "circle", "clock")
MARKER_RADIUS = 9
RACE_DASHES = (0, (2.2, 1.4))


def draw_bar(sheet: Sheet, style: Style, x: float, y: float, width: float, height: float) -> None:
    sheet.box(
        x,
        y,
        width,
        height,
        facecolor=style.fill,
        edgecolor=style.edge,
        linewidth=0.9,
        linestyle=(0, (4, 3)) if style.pattern == "dashes" else "solid",
        hatch=HATCHES.get(style.pattern),
        zorder=3,
    )


def draw_stripes(sheet: Sheet, colours: Column, boxes: Sequence[ArrayLike], zorder: float) -> None:
    """Many plain boxes as one artist. `boxes` holds their lefts, tops, widths and heights."""
    if len(colours):
        x, y, width, height = np.broadcast_arrays(*boxes)
        corners = np.stack([x, y, x + width, y, x + width, y + height, x, y + height], axis=1)
        stripes = PolyCollection(list(corners.reshape(-1, 4, 2)), facecolors=colours, linewidths=0)
        stripes.set(zorder=zorder, snap=True)
        sheet.axes.add_collection(stripes, autolim=False)


def tick_colour(style: Style) -> str:
    return style.fill if style.edge == LIGHT.paper else style.edge


def draw_mark(sheet: Sheet, style: Style, x: float, y: float) -> None:
    shape, size = {"diamond": ("D", 8), "circle": ("o", 8), "clock": ("o", 11)}[style.pattern]
    width = 1 if style.pattern == "diamond" else 1.6
    sheet.axes.plot(x, y, shape, ms=size, color=style.fill, mec=style.edge, mew=width, zorder=7)
    if style.pattern == "clock":
        sheet.axes.plot((x, x, x + 2.5), (y - 3, y, y), color=style.edge, linewidth=1.1, zorder=7)


def draw_bracket(sheet: Sheet, style: Style, left: float, right: float, y: float) -> None:
    xs, ys = (left, left, right, right), (y + 6, y, y, y + 6)
    sheet.axes.plot(xs, ys, color=style.edge, linewidth=1.5, zorder=5)


def draw_marker(sheet: Sheet, style: Style, number: int, x: float, y: float) -> None:
    sheet.axes.add_artist(Circle((x, y), MARKER_RADIUS + 1.5, color=LIGHT.paper, lw=0, zorder=8))
    sheet.axes.add_artist(Circle((x, y), MARKER_RADIUS, fc=style.fill, ec=style.edge, zorder=8))
    sheet.text(x, y, str(number), 11, ha="center", color=style.text, weight="bold", zorder=9)
