"""A panel's breakdowns, as widgets/js/breakdown.js asks for them."""

from collections.abc import Iterator, Sequence
from typing import Any

from sync_widgets.analysis.observed.breakdown.analyser import Analyser, TimeSpent
from sync_widgets.analysis.observed.breakdown.labels import labels_by_name
from sync_widgets.analysis.observed.breakdown.scope import Scope
from sync_widgets.common.formatting import duration_text, share_text, shortened
from sync_widgets.trace.records import Run
from sync_widgets.view.breakdown import wording
from sync_widgets.view.breakdown.path_line import PathLine
from sync_widgets.view.columns import View

WHOLE = (None,) * 5
_MOST_LABELS = 200
_MOST_SAVED_LABELS, _MOST_SAVED_OPS = 30, 200_000  # each label takes a pass over the operations
_LONGEST_LABEL = 80


class PanelBreakdowns:
    """A request's scope lists `Scope`'s fields, with a label as its place among those offered."""

    def __init__(self, run: Run, panel: View) -> None:
        self._run, self._analyser, self._line = run, Analyser(run), PathLine(run, panel)
        by_name = labels_by_name(run)
        took = {name: sum(op.end - op.start for op in ops) for name, ops in by_name.items()}
        longest = sorted(by_name, key=lambda name: -took[name])[:_MOST_LABELS]
        self._labels = [(name, len(by_name[name])) for name in longest]

    def view(self, scope: Sequence[Any]) -> View:
        label, *limits = scope
        name = None if label is None else self._labels[label][0]
        try:
            spent = self._analyser.time_spent(Scope(name, *limits))
        except ValueError as error:  # panels share a time scale, which is longer than some are
            return self._view(TimeSpent(self._run, Scope()), scope) | {"headline": str(error)}
        return self._view(spent, scope)

    def saved_scopes(self) -> Iterator[Sequence[Any]]:
        """Those that a page with no kernel can show."""
        yield WHOLE
        most = min(_MOST_SAVED_LABELS, _MOST_SAVED_OPS // max(1, len(self._run.ops)) - 1)
        for label in range(min(most, len(self._labels))):
            yield (label, *WHOLE[1:])

    def _view(self, spent: TimeSpent, scope: Sequence[Any]) -> View:
        is_whole = tuple(scope) == WHOLE
        labels = [(shortened(name, _LONGEST_LABEL), count) for name, count in self._labels]
        return {
            "scope": scope,
            "choices": {"labels": labels, "gpus": spent.gpus} if is_whole else None,
            "headline": wording.headline(spent),
            "sections": [
                {"title": title, "rows": [_row(row, spent.duration) for row in rows]}
                for title, rows in wording.sections(spent)
            ],
            "notes": list(wording.notes(spent)),
            "path": self._line.stretches(spent.path),
            "extent": (spent.ranges[0][0], spent.ranges[-1][1]) if spent.ranges else None,
        }


def _row(row: wording.Row, whole: int) -> View:
    return {
        "duration": duration_text(row.duration),
        "share": share_text(row.duration, whole),
        "fraction": round(min(1, row.duration / whole), 3),
        "text": row.text,
        "op": row.op.id if row.op else None,
        "focus": row.focus,
    }
