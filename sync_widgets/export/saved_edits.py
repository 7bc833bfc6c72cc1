"""The what-if edits that a static page holds: those whose buttons a lesson's text names."""

import collections
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from sync_widgets.api.trace import Trace
from sync_widgets.api.what_if import WhatIf
from sync_widgets.api.what_if_offers import Offers
from sync_widgets.common.errors import EditError
from sync_widgets.trace.records import Op
from sync_widgets.view.columns import View

# For one trace. Each edit adds a scene of 5 kB or more to the page.
_MOST_EDITS, _MOST_OPS = 60, 300


class EditsOfOp(NamedTuple):
    op: int
    offered: View  # as a live timeline gets it, less the offers that are not saved
    edits: dict[tuple[int, bool], WhatIf]  # by the offer, and whether it is for the whole line


def named_edits(trace: Trace, text: str) -> Iterator[EditsOfOp]:
    """The calls of one line share the `WhatIf` that edits the whole line."""
    made: dict[Hashable, WhatIf] = {}
    unedited = WhatIf(trace)
    for op in _each_line_in_turn(trace) if len(trace.ops) <= _MOST_OPS else ():
        offered = Offers(unedited, op).view()
        scopes = (False, True) if offered["line"] else (False,)
        offers, edits = list[tuple[str, str]](), dict[tuple[int, bool], WhatIf]()
        for index, (row, label) in enumerate(offered["offers"]):
            if (row or label) not in text or len(made) >= _MOST_EDITS:
                continue
            keys = {whole: (op.source if whole else op.id, row, label) for whole in scopes}
            try:
                made |= {k: _edited(trace, op, index, w) for w, k in keys.items() if k not in made}
            except EditError:  # a live timeline would say why, after the click
                continue
            edits |= {(len(offers), whole): made[key] for whole, key in keys.items()}
            offers.append((row, label))
        if offers:
            yield EditsOfOp(op.id, offered | {"offers": offers}, edits)


def _each_line_in_turn(trace: Trace) -> list[Op]:
    """Every line's first call comes first, so that a long loop cannot use up the limit."""
    calls, turn = collections.Counter[object](), {}
    for op in trace.ops:
        calls[op.source] += 1
        turn[op.id] = calls[op.source]
    return sorted(trace.ops, key=lambda op: turn[op.id])


def _edited(trace: Trace, op: Op, offer: int, whole_line: bool) -> WhatIf:
    what_if = WhatIf(trace)
    Offers(what_if, op).apply(offer, whole_line)
    return what_if
