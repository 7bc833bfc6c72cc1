"""The list of findings under a panel of the still picture."""

import re
from collections.abc import Iterator
from typing import Any

from sync_widgets.common.formatting import printable
from sync_widgets.view.columns import View
from sync_widgets.view.palette import LIGHT
from sync_widgets.view.stills.shapes import draw_marker
from sync_widgets.view.stills.sheet import CODE_FONT, Sheet
from sync_widgets.view.summary_text import more_findings_text

_Appearance = dict[str, Any]
_Run = tuple[str, _Appearance]

_SIZE, _LINE, _INDENT, _GAP = 12, 18, 30, 7
_MOST_FINDINGS, _LONGEST_WORD, _LONGEST_CODE, _LONGEST_TEXT = 5, 90, 100, 1200
_BOLD: _Appearance = {"weight": "bold"}
_MUTED: _Appearance = {"color": LIGHT.muted}
_CODE: _Appearance = {"family": CODE_FONT}


class FindingList:
    """Is typeset before it is drawn, because the sheet's height depends on it."""

    def __init__(self, panel: View, right: float) -> None:
        self.height = 0.0
        self._right = right
        self._ruler = Sheet(1, 1)
        self._words: list[tuple[float, float, str, _Appearance]] = []
        self._markers: list[tuple[str, float]] = []
        findings = panel["findings"]
        if panel["coverageLeads"]:
            self._add_paragraph(4, *_runs(panel["coverage"], {}))
        for finding in findings[:_MOST_FINDINGS]:
            self._add_finding(finding)
        if len(findings) > _MOST_FINDINGS:
            self._add_paragraph(4, *_runs(more_findings_text(len(findings) - _MOST_FINDINGS), {}))
        if not panel["coverageLeads"]:
            self._add_paragraph(4, *_runs(panel["coverage"], _MUTED))
        self.height += _GAP

    def draw(self, sheet: Sheet, top: float) -> None:
        for number, (tone, y) in enumerate(self._markers, 1):
            draw_marker(sheet, LIGHT.styles[tone], number, 13, top + y)
        for x, y, text, look in self._words:
            sheet.text(x, top + y + 4, text, _SIZE, va="baseline", **look)

    def _add_finding(self, finding: View) -> None:
        self._markers.append((finding["tone"], self.height + _LINE / 2))
        times = f" ({finding['times']}) " if finding["times"] else "  "
        heading = (finding["kind"], _BOLD), (times, _MUTED)
        self._add_paragraph(_INDENT, *heading, *_runs(finding["opening"], {}))
        if finding["fix"]:
            self._add_paragraph(_INDENT, ("Fix: ", _BOLD), *_runs(finding["fix"], {}))
        for place, code in finding["lines"]:
            shown = code if len(code) <= _LONGEST_CODE else f"{code[:_LONGEST_CODE]}…"
            self._add_paragraph(_INDENT, (f"{place}  ", _MUTED), (shown, _MUTED | _CODE))
        self.height += _GAP

    def _add_paragraph(self, left: float, *runs: _Run) -> None:
        x = left
        for text, look in runs:
            line = ""
            for word in re.findall(rf"\S{{1,{_LONGEST_WORD}}} *| +", printable(text)):
                # A full stop after code must not be left alone on a new line.
                if (
                    x + self._width(line + word.rstrip(), look) > self._right
                    and word[0] not in ".,"
                ):
                    self._words.append((x, self.height + _LINE / 2, line, look))
                    x, line = left, ""
                    self.height += _LINE
                line += word
            self._words.append((x, self.height + _LINE / 2, line, look))
            x += self._width(line, look)
        self.height += _LINE

    def _width(self, text: str, look: _Appearance) -> float:
        font = {key: value for key, value in look.items() if key != "color"}
        # Only ink is measured, so spaces at either end count only between two bars.
        framed, frame = (self._ruler.text_width(t, _SIZE, **font) for t in (f"|{text}|", "||"))
        return framed - frame


def _runs(text: str, look: _Appearance) -> Iterator[_Run]:
    for index, part in enumerate(re.split(r"`([^`]+)`", text[:_LONGEST_TEXT])):
        yield part, (look | _CODE if index % 2 else look)
