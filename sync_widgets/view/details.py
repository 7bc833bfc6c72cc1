"""The lazily sent part of a panel: operation descriptions, happens-before edges, wait chains."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from sync_widgets.analysis.findings.review import Review
from sync_widgets.analysis.happens_before.vector_clocks import HappensBefore
from sync_widgets.view import op_text
from sync_widgets.view.columns import Column, View, groups
from sync_widgets.view.wait_chains import wait_chains


def details_view(review: Review, panel: View) -> View:
    return {
        "words": _words(review, panel["ops"]["step"].tolist()),
        "edges": _edges(review.evidence.order),
        "chains": wait_chains(review.evidence),
    }


def _words(review: Review, steps: list[int]) -> View:
    """Fields are interned separately, so one that varies does not duplicate the others."""
    ops = review.evidence.run.ops
    verdicts = [review.verdicts.get(op.id) for op in ops]
    is_blocking = [verdict is not None for verdict in verdicts]
    firsts, numbers = groups(map(op_text.description_key, ops, is_blocking, steps))
    described = [op_text.describe(ops[i], is_blocking[i], steps[i]) for i in firsts]
    words = {
        part: _interned([each[index] for each in described], numbers)
        for index, part in enumerate(op_text.Description._fields)
    }
    firsts, numbers = groups(map(op_text.uses_key, ops))
    return words | {
        "uses": _interned([op_text.uses(ops[i]) for i in firsts], numbers),
        "verdict": _interned(verdicts, np.arange(len(ops))),
    }


def _interned(by_group: Sequence[Hashable], group_of_op: Column) -> View:
    firsts, numbers = groups(by_group)
    return {"values": [by_group[i] for i in firsts], "index": numbers[group_of_op]}


def _edges(order: HappensBefore) -> View:
    """Delta-encoded: most edges come from a nearby step, so distances are small numbers."""
    count = _column(map(len, order.edges))
    earlier = _column(edge.earlier for incoming in order.edges for edge in incoming)
    return {"count": count, "back": np.repeat(np.arange(len(count)), count) - earlier}


def _column(numbers: Iterable[int]) -> Column:
    return np.fromiter(numbers, int)
