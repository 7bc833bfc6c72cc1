"""The timeline as a picture, for wherever the widget cannot run."""

from collections.abc import Iterator

from sync_widgets.view.columns import View
from sync_widgets.view.idle_lanes import folded
from sync_widgets.view.legend import seen_at
from sync_widgets.view.palette import LIGHT, Style
from sync_widgets.view.stills.findings import FindingList
from sync_widgets.view.stills.lanes import RIGHT, ROOM, WIDTH, Lanes
from sync_widgets.view.stills.links import worth_drawing
from sync_widgets.view.stills.shapes import (
    CROWDED,
    MARKS,
    RACE_DASHES,
    draw_bar,
    draw_bracket,
    draw_mark,
)
from sync_widgets.view.stills.sheet import Sheet

_HEADER, _NOTE, _AXIS, _LEGEND_LINE = 52, 20, 28, 22
_HINT = "A still picture: to zoom and click, run the notebook up to here."


def draw_timeline(view: View, hint: str = _HINT) -> Sheet:
    panels = [(folded(panel), FindingList(panel, RIGHT)) for panel in view["panels"]]
    height = sum(_lanes_top(p) + p["height"] + _AXIS + findings.height for p, findings in panels)
    legend = legend_in_still(view)
    places = list(_legend_places(legend, hint))
    sheet = Sheet(WIDTH, height + places[-1][1] + _LEGEND_LINE + 8)
    top = 0.0
    for panel, findings in panels:
        _header(sheet, panel, top)
        top += _lanes_top(panel)
        Lanes(sheet, panel, top, view["end"]).draw()
        top += panel["height"] + _AXIS
        findings.draw(sheet, top)
        top += findings.height
    for name, (x, y) in zip(legend, places[:-1], strict=True):
        _legend_entry(sheet, LIGHT.styles[name], x, top + 12 + y)
    sheet.text(RIGHT, top + 12 + places[-1][1], hint, 11, ha="right", color=LIGHT.muted)
    return sheet


def _lanes_top(panel: View) -> int:
    return _lines_top(panel) + _NOTE * len(_lines(panel))


def _lines_top(panel: View) -> int:
    return _HEADER if panel["summary"] else _HEADER - _NOTE


def _lines(panel: View) -> list[str]:
    edits = (f"{n}. {edit.replace('`', '')}" for n, edit in enumerate(panel["edits"], 1))
    overhead = [panel["overhead"]] if panel["overhead"] else []
    return [*overhead, *(f"⚠ {note}" for note in panel["notes"]), *edits]


def _header(sheet: Sheet, panel: View, top: float) -> None:
    badge = {"boxstyle": "round,pad=0.35", "fc": LIGHT.paper, "ec": LIGHT.muted, "lw": 0.8}
    colour = LIGHT.muted
    if panel["origin"] in ("predicted", "simulated"):
        caution = LIGHT.styles["caution"]
        badge, colour = badge | {"fc": caution.fill, "ec": caution.edge, "ls": "--"}, caution.text
    sheet.text(RIGHT - 4, top + 15, panel["badge"], 11, ha="right", color=colour, bbox=badge)
    room = RIGHT - sheet.text_width(panel["badge"], 11) - 30
    sheet.text(4, top + 15, sheet.shortened(panel["title"], room, 15, "bold"), 15, weight="bold")
    x = 4.0
    for label, value, _ in panel["summary"]:
        sheet.text(x, top + 38, label, color=LIGHT.muted)
        x += sheet.text_width(label) + 6
        sheet.text(x, top + 38, value, weight="bold")
        x += sheet.text_width(value, weight="bold") + 22
    for index, line in enumerate(_lines(panel)):
        sheet.text(4, top + _lines_top(panel) + _NOTE * index + 6, sheet.shortened(line, RIGHT))


def legend_in_still(view: View) -> list[str]:
    scale = ROOM / view["end"]
    has_links = any(len(worth_drawing(panel["launches"], scale)) for panel in view["panels"])
    return [n for n in seen_at(view["legend"], CROWDED / scale) if n != "link" or has_links]


def _legend_places(names: list[str], hint: str) -> Iterator[tuple[float, float]]:
    """One for each entry, and a last one for the hint."""
    ruler = Sheet(1, 1)
    x, y = 4.0, 0.0
    for text in (*(LIGHT.styles[name].legend for name in names), hint):
        width = ruler.text_width(text, 11) + 44
        if x + width > WIDTH:
            x, y = 4, y + _LEGEND_LINE
        yield x, y
        x += width


def _legend_entry(sheet: Sheet, style: Style, x: float, y: float) -> None:
    if style.pattern in MARKS:
        draw_mark(sheet, style, x + 11, y)
    elif style.pattern == "bracket":
        draw_bracket(sheet, style, x + 1, x + 21, y - 3)
    elif style.pattern == "race":
        sheet.axes.plot((x, x + 22), (y, y), color=style.edge, linewidth=2.2, linestyle=RACE_DASHES)
    elif style.pattern == "line":
        sheet.box(x, y - 1, 22, 2, facecolor=style.edge)
    elif style.pattern == "link":
        sheet.axes.plot((x + 4, x + 18), (y - 7, y + 7), color=style.edge, linewidth=0.7)
    else:
        draw_bar(sheet, style, x, y - 7, 22, 14)
        backing = {"fc": style.fill, "lw": 0, "pad": 0.5} if style.pattern else None
        sheet.text(x + 11, y, style.glyph, 11, ha="center", color=style.text, bbox=backing)
    sheet.text(x + 28, y, style.legend, 11, color=LIGHT.muted)
