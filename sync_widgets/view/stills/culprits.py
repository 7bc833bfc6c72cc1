"""Makes a finding's operations stand out in the still, as widgets/js/draw_culprits.js does."""

from collections.abc import Callable

from matplotlib.patches import FancyBboxPatch

from sync_widgets.view.columns import View
from sync_widgets.view.palette import LIGHT
from sync_widgets.view.stills.sheet import Sheet

_PAD, _LINE, _GLOW, _GLOW_ALPHA = 3, 3, 9, 0.25
_GAP, _PAST_CURVE, _ABOVE, _SIZE = 12, 26, 22, 11.5
_NAME_LOOK = {"weight": "bold", "bbox": {"fc": LIGHT.gpu, "lw": 0, "pad": 1}, "zorder": 7.8}


class Culprits:
    def __init__(
        self, sheet: Sheet, x_of: Callable[[float], float], top: float, edges: tuple[float, float]
    ) -> None:
        self._sheet, self._x, self._top, self._edges = sheet, x_of, top, edges

    def draw(self, findings: list[View]) -> None:
        for culprit in (each for finding in findings for each in finding["culprits"]):
            self._ring(*culprit)
        self._names(findings)

    def _ring(self, start: float, end: float, y: float, height: float) -> None:
        mark = height / 2 * (start == end)
        corner = self._x(start) - mark, self._top + y - height / 2
        size = self._x(end) - self._x(start) + 2 * mark, height
        for width, alpha in ((_LINE, 1), (_GLOW, _GLOW_ALPHA)):
            ring = FancyBboxPatch(corner, *size, f"round,pad={_PAD}", fill=False, zorder=6.5)
            ring.set(edgecolor=LIGHT.styles["race"].edge, linewidth=width, alpha=alpha)
            self._sheet.axes.add_artist(ring)

    def _names(self, findings: list[View]) -> None:
        first, last = self._edges
        placed: list[tuple[float, float, float]] = []
        for finding, name in ((each, name) for each in findings for name in each["names"]):
            left, right = self._x(name["start"]), self._x(name["end"])
            width = self._sheet.text_width(name["text"], _SIZE, weight="bold") + 4
            if right - left >= width:
                continue
            least, most = map(self._x, name["free"])
            sides = (left - _GAP - width, right + (_PAST_CURVE if finding["link"] else _GAP))
            places = ((x, name["y"]) for x in sides if least <= x <= min(most, last) - width)
            above = left + _GAP if left + _GAP + width <= last else left - _GAP - width
            x, y = next(places, (max(above, first), name["y"] - _ABOVE))
            if not any(y == row and x < end and start < x + width for start, end, row in placed):
                placed.append((x, x + width, y))
                self._sheet.text(x + 2, self._top + y, name["text"], _SIZE, **_NAME_LOOK)
