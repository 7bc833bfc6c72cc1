"""A breakdown as text, and as HTML that needs no widget."""

from sync_widgets.analysis.observed.breakdown.analyser import TimeSpent
from sync_widgets.common.formatting import duration_text, share_text, wrapped
from sync_widgets.view.breakdown import wording
from sync_widgets.view.breakdown.wording import TITLE, Row, Section
from sync_widgets.view.markup import BOX, prose

_CELL = "padding: 1px 8px 1px 0; vertical-align: baseline; background: none; border: none"
_NUMBER = f"{_CELL}; text-align: right; white-space: nowrap"
_BAR = "height: 0.7em; background: #888"  # legible on a light page and on a dark one


def text_paragraphs(spent: TimeSpent, width: int) -> list[list[str]]:
    paragraphs = [[TITLE, *wrapped(wording.headline(spent), width, "  ")]]
    for title, rows in wording.sections(spent):
        paragraphs.append([f"  {title}"])
        for row in rows:
            share = share_text(row.duration, spent.duration)
            paragraphs[-1] += wrapped(
                row.text, width, f"{duration_text(row.duration):>11}{share:>6}  "
            )
    notes = [line for n in wording.notes(spent) for line in wrapped(f"Note: {n}", width, "  ")]
    return [*paragraphs, notes] if notes else paragraphs


def as_html(spent: TimeSpent) -> str:
    rows = "".join(_html_rows(section, spent.duration) for section in wording.sections(spent))
    notes = "".join(f"<div>{prose(note)}</div>" for note in wording.notes(spent))
    return (
        f'<div class="sw-breakdown-value" style="{BOX}; overflow-wrap: anywhere">'
        f"<b>{TITLE}</b><div>{prose(wording.headline(spent))}</div>"
        f'<table style="margin: 0 0 6px; font-size: inherit; table-layout: auto">{rows}</table>'
        f'<div style="opacity: 0.8">{notes}</div></div>'
    )


def _html_rows(section: Section, whole: int) -> str:
    heading = f'<th colspan="4" style="{_CELL}; padding-top: 8px; text-align: left">'
    rows = [f"{heading}{section.title}</th>", *(_html_cells(row, whole) for row in section.rows)]
    return "".join(f'<tr style="background: none">{row}</tr>' for row in rows)


def _html_cells(row: Row, whole: int) -> str:
    bar = f'<div style="{_BAR}; width: {min(1, row.duration / whole):.1%}"></div>'
    return (
        f'<td style="{_NUMBER}">{duration_text(row.duration)}</td>'
        f'<td style="{_NUMBER}">{prose(share_text(row.duration, whole))}</td>'
        f'<td style="{_CELL}"><div style="width: 48px">{bar}</div></td>'
        f'<td style="{_CELL}; text-align: left">{prose(row.text)}</td>'
    )
