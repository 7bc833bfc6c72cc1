"""One panel's lanes in the still picture, as js/draw_panel.js draws them in the widget."""

import collections
import math
from collections.abc import Iterator

from matplotlib.collections import LineCollection
from matplotlib.patches import FancyArrowPatch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from sync_widgets.readable import TIME_UNITS
from sync_widgets.widgets.columns import View
from sync_widgets.widgets.palette import LIGHT
from sync_widgets.widgets.sheet import Sheet
from sync_widgets.widgets.still_shapes import (
    CROWDED,
    HATCHES,
    MARKER_RADIUS,
    RACE_DASHES,
    draw_bar,
    draw_bracket,
    draw_mark,
    draw_marker,
)

WIDTH, RIGHT = 920, 904
_SIDE, _GUTTER = 22, 160
# As in js/draw_bars.js, draw_timers.js and draw_findings.js.
_BUCKET, _LEAST_SHADE, _LINK_SPACING, _LEAST_BAND, _MOST_BANDS, _BOW = 4, 0.3, 7, 6, 12, 30
_MARK_ROOM = 20
_UNTIMED = "One possible order, from left to right. The lengths mean nothing."


class Lanes:
    def __init__(self, sheet: Sheet, panel: View, top: float, end: int) -> None:
        self._sheet, self._panel, self._top, self._end = sheet, panel, top, end

    def draw(self) -> None:
        self._backdrop()
        self._axis()
        painters = {"events": self._marks, "marks": self._marks, "timers": self._timers}
        for row in self._panel["rows"]:
            painters.get(row["kind"], self._bars)(row)
        self._findings()
        lines = list(self._spaced(self._panel["launches"]))
        colour = LIGHT.styles["link"].edge
        for zorder in (2, 4.5):  # under the bars and over them, as in js/draw_panel.js
            self._sheet.axes.add_collection(
                LineCollection(lines, colors=colour, linewidths=0.8, alpha=0.4, zorder=zorder)
            )
        for tail, head in self._spaced(self._panel["arrows"]):
            arrow = FancyArrowPatch(tail, head, arrowstyle="-|>", mutation_scale=13, shrinkB=0)
            arrow.set(color=LIGHT.ink, linewidth=1.4, zorder=5)
            self._sheet.axes.add_artist(arrow)

    def _x(self, time: float) -> float:
        return _GUTTER + 4 + max(time, 0) / self._end * (RIGHT - _GUTTER - 12)

    def _backdrop(self) -> None:
        sheet = self._sheet
        sides: dict[str, list[float]] = collections.defaultdict(list)
        for lane in self._panel["lanes"]:
            y, height = self._top + lane["top"], lane["height"]
            sides[lane["side"]] += [y, y + height]
            colour = LIGHT.host if lane["side"] == "CPU" else LIGHT.gpu
            sheet.box(_SIDE + 2, y, RIGHT - _SIDE - 2, height, facecolor=colour, zorder=0)
            name = sheet.shortened(lane["name"], _GUTTER - _SIDE - 10, 12, "bold")
            sheet.text(_SIDE + 8, y + height / 2 - 7, name, weight="bold")
            sheet.text(_SIDE + 8, y + height / 2 + 8, lane["note"], 10.5, color=LIGHT.muted)
            if "active" in lane:
                start, end, middle = lane["active"]
                width = self._x(end) - self._x(start)
                sheet.box(self._x(start), self._top + middle - 1, width, 2, facecolor=LIGHT.muted)
        for side, edges in sides.items():
            sheet.box(2, edges[0], _SIDE - 2, edges[-1] - edges[0], facecolor=LIGHT.grid)
            middle = (edges[0] + edges[-1]) / 2
            sheet.text(12.5, middle, side, 11, rotation=90, ha="center", va="center", weight="bold")

    def _axis(self) -> None:
        height = self._panel["height"]
        if not self._panel["timed"]:
            y = self._top + height + 13
            self._sheet.text(_GUTTER + 4, y, _UNTIMED, 11, color=LIGHT.muted)
            return
        size, unit = next(pair for pair in TIME_UNITS if self._end >= pair[0])
        for time in MaxNLocator(9, steps=[1, 2, 5, 10]).tick_values(0, self._end):
            if 0 <= time <= self._end:
                x = self._x(time)
                self._sheet.box(x - 0.5, self._top, 1, height + 4, facecolor=LIGHT.grid, zorder=0.5)
                label = f"{time / size:g} {unit}"
                x = min(x, WIDTH - self._sheet.text_width(label, 11) / 2)
                self._sheet.text(
                    x, self._top + height + 13, label, 11, ha="center", color=LIGHT.muted
                )

    def _bars(self, row: View) -> None:
        top, height = self._top + row["top"], row["height"]
        lefts, rights = ([self._x(time) for time in row[edge]] for edge in ("start", "end"))
        shares: dict[int, dict[str, float]] = collections.defaultdict(
            lambda: collections.defaultdict(float)
        )
        for index, (left, right) in enumerate(zip(lefts, rights, strict=True)):
            neighbours = [*lefts[max(index - 2, 0) : index][:1], *lefts[index + 2 : index + 3]]
            name = row["style"][index]
            if right - left < CROWDED and any(abs(left - x) < 2 * CROWDED for x in neighbours):
                shares[int(left // _BUCKET)][name] += (right - left) / _BUCKET
            else:
                draw_bar(self._sheet, LIGHT.styles[name], left, top, right - left, height)
                self._caption(row["caption"][index], name, left, right, top + height / 2)
        for bucket, by_style in shares.items():
            colour = LIGHT.styles[max(by_style, key=by_style.__getitem__)].edge
            alpha = _LEAST_SHADE + (1 - _LEAST_SHADE) * min(1, sum(by_style.values()))
            self._sheet.box(
                bucket * _BUCKET, top, _BUCKET, height, fc=colour, alpha=alpha, zorder=2.5
            )

    def _caption(self, caption: int, name: str, left: float, right: float, y: float) -> None:
        style = LIGHT.styles[name]
        if right - left < 12:
            return
        room, captions = right - left - 6, self._panel["captions"][caption]
        choices = [f"{style.glyph} {text}".strip() for text in (*captions, style.brief) if text]
        if len(choices) > 1:
            choices += captions[1:][-1:]  # a verdict says more than its glyph
            text = next((c for c in choices if self._sheet.text_width(c, 11.5) <= room), "")
        else:
            text = self._sheet.shortened("".join(choices), room, 11.5)
        text = text or style.glyph
        if text:
            backing = {"fc": style.fill, "lw": 0, "pad": 2} if style.pattern in HATCHES else None
            self._sheet.text(
                (left + right) / 2, y, text, 11.5, ha="center", color=style.text, bbox=backing
            )

    def _marks(self, row: View) -> None:
        y = self._top + row["top"] + row["height"] / 2
        xs = [self._x(time) for time in row["start"]]
        if row["kind"] == "marks" and len(xs) * _MARK_ROOM > RIGHT - _GUTTER:
            ticks = {x // CROWDED * CROWDED: name for x, name in zip(xs, row["style"], strict=True)}
            colours = [LIGHT.styles[name].edge for name in ticks.values()]
            self._sheet.axes.vlines(list(ticks), y - 4, y + 4, colors=colours, lw=1, zorder=5)
            return
        last_drawn = label_limit = float(_GUTTER - _LINK_SPACING)
        for index, (x, following) in enumerate(zip(xs, [*xs[1:], RIGHT], strict=True)):
            if x - last_drawn < _LINK_SPACING:
                continue
            draw_mark(self._sheet, LIGHT.styles[row["style"][index]], x, y)
            name = self._panel["captions"][row["caption"][index]][0]
            width = self._sheet.text_width(name, 11) + 18
            if x + width < following:
                self._sheet.text(x + 9, y, name, 11)
                label_limit = x + width
            elif x - width > max(label_limit, last_drawn):
                self._sheet.text(x - 9, y, name, 11, ha="right")
            last_drawn = x

    def _timers(self, row: View) -> None:
        sheet, style, y = self._sheet, LIGHT.styles["timer"], self._top + row["top"] + 7
        lane = next(lane for lane in reversed(self._panel["lanes"]) if lane["top"] <= row["top"])
        bottom = self._panel["height"] if lane["side"] == "CPU" else lane["top"] + lane["height"]
        height = self._top + bottom - y
        lefts = [self._x(time) for time in row["start"]]
        rights = [self._x(time) for time in row["end"]]
        sheet.axes.hlines([y] * len(lefts), lefts, rights, color=style.edge, lw=1.5, zorder=5)
        last_drawn = -math.inf
        for index, (left, following) in enumerate(zip(lefts, [*lefts[1:], RIGHT], strict=True)):
            right, is_alone = rights[index], left - last_drawn > _LINK_SPACING
            if right - last_drawn < _LINK_SPACING:
                continue
            last_drawn = right
            draw_bracket(sheet, style, left, right, y)
            if right - left >= _LEAST_BAND and len(lefts) <= _MOST_BANDS:
                sheet.box(left, y, right - left, height, fc=style.edge, alpha=0.09, zorder=1)
                for x in (left, right):
                    sheet.axes.plot((x, x), (y, y + height), ":", c=style.edge, lw=1, zorder=4.6)
            text = self._panel["captions"][row["caption"][index]][0]
            width = sheet.text_width(text, 11) + 12
            if width < right - left:
                backing = {
                    "fc": LIGHT.host if lane["side"] == "CPU" else LIGHT.gpu,
                    "lw": 0,
                    "pad": 2,
                }
                sheet.text(
                    (left + right) / 2, y, text, 11, ha="center", color=style.text, bbox=backing
                )
            elif is_alone and right + width < following:
                sheet.text(right + 5, y, text, 11, color=style.text)

    def _findings(self) -> None:
        taken: list[tuple[float, float]] = []
        for number, finding in enumerate(self._panel["findings"], 1):
            if finding["link"]:
                x, y = self._race(*finding["link"])
            elif finding["spots"]:
                time, _, y, aside = finding["spots"][0]
                x, y = min(self._x(time) + aside, RIGHT), self._top + y
            else:
                continue
            while any(math.dist((x, y), other) < 2 * MARKER_RADIUS for other in taken):
                x += MARKER_RADIUS
            taken.append((x, y))
            draw_marker(self._sheet, LIGHT.styles[finding["tone"]], number, x, y)

    def _race(self, time: float, y: float, to_time: float, to_y: float) -> tuple[float, float]:
        """Returns the middle of the curve."""
        ends = [(self._x(time), self._top + y), (self._x(to_time), self._top + to_y)]
        (x0, y0), (x1, y1) = ends
        dx, dy = (0, -_BOW) if y0 == y1 else (_BOW if max(x0, x1) + _BOW < RIGHT else -_BOW, 0)
        controls = [(x + dx, y + dy) for x, y in ends]
        if y0 != y1 and abs(x1 - x0) > 2 * _BOW:
            dx, controls = 0, [(x0, y1), (x1, y0)]
        path = Path([ends[0], *controls, ends[1]], [Path.MOVETO, *[Path.CURVE4] * 3])
        colour, axes = LIGHT.styles["race"].edge, self._sheet.axes
        axes.add_artist(PathPatch(path, fill=False, ec=LIGHT.paper, lw=4.5, zorder=7))
        axes.add_artist(PathPatch(path, fill=False, ec=colour, lw=2.2, ls=RACE_DASHES, zorder=7))
        axes.plot(*zip(*ends, strict=True), "o", ms=7, color=colour, mec=LIGHT.paper, zorder=7.5)
        return (x0 + x1) / 2 + 0.75 * dx, (y0 + y1) / 2 + 0.75 * dy

    def _spaced(self, links: list[list[float]]) -> Iterator[list[tuple[float, float]]]:
        """Leaves out links that land beside the one before, which would paint the gap solid."""
        last_x: dict[float, float] = {}
        for _, from_time, from_y, to_time, to_y in links:
            x = self._x(to_time)
            if abs(x - last_x.get(to_y, 0)) >= _LINK_SPACING:
                last_x[to_y] = x
                yield [(self._x(from_time), self._top + from_y), (x, self._top + to_y)]
