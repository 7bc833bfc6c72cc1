"""The timeline as a picture, for wherever the widget cannot run."""

import collections
from collections.abc import Iterator

from matplotlib.collections import LineCollection
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from sync_widgets.readable import TIME_UNITS, printable
from sync_widgets.widgets.palette import LIGHT, Style
from sync_widgets.widgets.sheet import Sheet
from sync_widgets.widgets.view_model import View

_WIDTH, _SIDE, _GUTTER, _RIGHT = 920, 22, 160, 904
_HEADER, _NOTE, _AXIS, _LEGEND_LINE = 52, 20, 32, 22
_HINT = "A still picture: run the cell to zoom and click."
# As in js/draw_bars.js.
_CROWDED, _BUCKET, _LEAST_WIDTH, _LEAST_SHADE, _LINK_SPACING = 3, 4, 2, 0.3, 7
_HATCHES = {"hatch": "///", "dots": ".."}


def draw_timeline(view: View) -> Sheet:
    heights = [_HEADER + _NOTE * len(p["notes"]) + p["height"] + _AXIS for p in view["panels"]]
    places = list(_legend_places(view["legend"]))
    sheet = Sheet(_WIDTH, sum(heights) + places[-1][1] + _LEGEND_LINE + 8)
    top = 0
    for panel, height in zip(view["panels"], heights, strict=True):
        _header(sheet, panel, top)
        _Lanes(sheet, panel, top + height - _AXIS - panel["height"], view["end"]).draw()
        top += height
    for name, (x, y) in zip(view["legend"], places[:-1], strict=True):
        _legend_entry(sheet, LIGHT.styles[name], x, top + 12 + y)
    sheet.text(_RIGHT, top + 12 + places[-1][1], _HINT, 11, ha="right", color=LIGHT.muted)
    return sheet


def _header(sheet: Sheet, panel: View, top: float) -> None:
    badge = {"boxstyle": "round,pad=0.35", "fc": LIGHT.paper, "ec": LIGHT.muted, "lw": 0.8}
    sheet.text(_RIGHT - 4, top + 15, panel["badge"], 11, ha="right", color=LIGHT.muted, bbox=badge)
    room = _RIGHT - sheet.text_width(panel["badge"], 11) - 30
    sheet.text(4, top + 15, sheet.shortened(panel["title"], room, 15, "bold"), 15, weight="bold")
    x = 4.0
    for label, value, _ in panel["summary"]:
        sheet.text(x, top + 38, label, color=LIGHT.muted)
        x += sheet.text_width(label) + 6
        sheet.text(x, top + 38, value, weight="bold")
        x += sheet.text_width(value, weight="bold") + 22
    for index, note in enumerate(panel["notes"]):
        sheet.text(4, top + _HEADER + _NOTE * index + 6, sheet.shortened(f"⚠ {note}", _RIGHT))


def _legend_places(names: list[str]) -> Iterator[tuple[float, float]]:
    """One for each entry, and a last one for the hint."""
    ruler = Sheet(1, 1)
    x, y = 4.0, 0.0
    for text in (*(LIGHT.styles[name].legend for name in names), _HINT):
        width = ruler.text_width(text, 11) + 44
        if x + width > _WIDTH:
            x, y = 4, y + _LEGEND_LINE
        yield x, y
        x += width


def _legend_entry(sheet: Sheet, style: Style, x: float, y: float) -> None:
    if style.pattern == "diamond":
        _diamond(sheet, x + 11, y)
    elif style.pattern == "line":
        sheet.box(x, y - 1, 22, 2, facecolor=style.edge)
    elif style.pattern == "link":
        sheet.axes.plot((x + 4, x + 18), (y - 7, y + 7), color=style.edge, linewidth=0.7)
    else:
        _bar(sheet, style, x, y - 7, 22, 14)
        sheet.text(x + 11, y, style.glyph, 11, ha="center", color=style.text)
    sheet.text(x + 28, y, style.legend, 11, color=LIGHT.muted)


def _bar(sheet: Sheet, style: Style, x: float, y: float, width: float, height: float) -> None:
    is_thin = width < _CROWDED
    sheet.box(
        x,
        y,
        max(width, _LEAST_WIDTH),
        height,
        facecolor=style.edge if is_thin else style.fill,
        edgecolor=style.edge,
        linewidth=0 if is_thin else 0.9,
        linestyle=(0, (4, 3)) if style.pattern == "dashes" else "solid",
        hatch=_HATCHES.get(style.pattern),
        zorder=4 if is_thin else 3,
    )


def _diamond(sheet: Sheet, x: float, y: float) -> None:
    sheet.axes.plot(x, y, "D", markersize=8, color=LIGHT.ink, mec=LIGHT.paper, zorder=7)


class _Lanes:
    def __init__(self, sheet: Sheet, panel: View, top: float, end: int) -> None:
        self._sheet, self._panel, self._top, self._end = sheet, panel, top, end

    def draw(self) -> None:
        self._backdrop()
        self._axis()
        for row in self._panel["rows"]:
            (self._events if row["style"][0] == "event" else self._bars)(row)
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
        return _GUTTER + 4 + max(time, 0) / self._end * (_RIGHT - _GUTTER - 12)

    def _backdrop(self) -> None:
        sheet = self._sheet
        sides: dict[str, list[float]] = collections.defaultdict(list)
        for lane in self._panel["lanes"]:
            y, height = self._top + lane["top"], lane["height"]
            sides[lane["side"]] += [y, y + height]
            colour = LIGHT.host if lane["side"] == "CPU" else LIGHT.gpu
            sheet.box(_SIDE + 2, y, _RIGHT - _SIDE - 2, height, facecolor=colour, zorder=0)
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
        size, unit = next(pair for pair in TIME_UNITS if self._end >= pair[0])
        for time in MaxNLocator(9, steps=[1, 2, 5, 10]).tick_values(0, self._end):
            if 0 <= time <= self._end:
                x = self._x(time)
                self._sheet.box(x - 0.5, self._top, 1, height + 4, facecolor=LIGHT.grid, zorder=0.5)
                label = f"{time / size:g} {unit}"
                x = min(x, _WIDTH - self._sheet.text_width(label, 11) / 2)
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
            if right - left < _CROWDED and any(abs(left - x) < 2 * _CROWDED for x in neighbours):
                shares[int(left // _BUCKET)][name] += (right - left) / _BUCKET
            else:
                _bar(self._sheet, LIGHT.styles[name], left, top, right - left, height)
                self._caption(row["caption"][index], name, left, right, top + height / 2)
        for bucket, by_style in shares.items():
            colour = LIGHT.styles[max(by_style, key=by_style.__getitem__)].edge
            alpha = _LEAST_SHADE + (1 - _LEAST_SHADE) * min(1, sum(by_style.values()))
            self._sheet.box(
                bucket * _BUCKET, top, _BUCKET, height, fc=colour, alpha=alpha, zorder=2.5
            )

    def _caption(self, caption: str, name: str, left: float, right: float, y: float) -> None:
        style = LIGHT.styles[name]
        if right - left < 12:
            return
        room, full = right - left - 6, f"{style.glyph} {caption}".strip()
        if style.brief:
            choices = (full, f"{style.glyph} {style.brief}".strip())
            text = next((c for c in choices if self._sheet.text_width(c, 11.5) <= room), "")
        else:
            text = self._sheet.shortened(full, room, 11.5)
        text = text or style.glyph
        if text:
            backing = {"fc": style.fill, "lw": 0, "pad": 2} if style.pattern in _HATCHES else None
            self._sheet.text(
                (left + right) / 2, y, text, 11.5, ha="center", color=style.text, bbox=backing
            )

    def _events(self, row: View) -> None:
        y = self._top + row["top"] + row["height"] / 2
        xs = [self._x(time) for time in row["start"]]
        last_drawn = label_limit = float(_GUTTER - _LINK_SPACING)
        for x, following, name in zip(xs, [*xs[1:], _RIGHT], row["caption"], strict=True):
            if x - last_drawn < _LINK_SPACING:
                continue
            _diamond(self._sheet, x, y)
            width = self._sheet.text_width(printable(name), 11) + 18
            if x + width < following:
                self._sheet.text(x + 9, y, name, 11)
                label_limit = x + width
            elif x - width > max(label_limit, last_drawn):
                self._sheet.text(x - 9, y, name, 11, ha="right")
            last_drawn = x

    def _spaced(self, links: list[list[float]]) -> Iterator[list[tuple[float, float]]]:
        """Leaves out links that land beside the one before, which would paint the gap solid."""
        last_x: dict[float, float] = {}
        for _, from_time, from_y, to_time, to_y in links:
            x = self._x(to_time)
            if abs(x - last_x.get(to_y, 0)) >= _LINK_SPACING:
                last_x[to_y] = x
                yield [(self._x(from_time), self._top + from_y), (x, self._top + to_y)]
