"""A run's operations as NumPy columns, so that layout is vectorised."""

import functools
from collections.abc import Callable, Hashable, Mapping
from operator import attrgetter
from typing import Any

import numpy as np

from sync_widgets.analysis.findings.review import Review
from sync_widgets.analysis.observed.event_positions import event_positions
from sync_widgets.trace.records import Op
from sync_widgets.view import op_text
from sync_widgets.view.columns import Column, groups


class OpTable:
    """Every column is by operation id. Times are floats, and NaN where there is none."""

    def __init__(self, review: Review) -> None:
        self.run, self.verdicts = review.evidence.run, review.verdicts
        self.call_start, self.call_end = self.numbers("call_start"), self.numbers("call_end")

    def numbers(self, field: str) -> Column:
        return np.array(list(map(attrgetter(field), self.run.ops)), float)

    def each(self, function: Callable[[Op], Any], kind: type = int) -> Column:
        """Maps `function` over all operations, with one call for each `op_text.look`."""
        firsts, numbers = self._looks
        column: Column = np.array([function(self.run.ops[i]) for i in firsts], kind)[numbers]
        return column

    def ids_by(self, owner: Callable[[Op], Hashable]) -> dict[Any, Column]:
        firsts, numbers = self._looks
        owners = [owner(self.run.ops[i]) for i in firsts]
        distinct, owner_numbers = groups(owners)
        by_op = owner_numbers[numbers]
        parts = np.split(np.argsort(by_op, kind="stable"), np.cumsum(np.bincount(by_op)))
        return {owners[first]: ids for first, ids in zip(distinct, parts[:-1], strict=True)}

    @functools.cached_property
    def _looks(self) -> tuple[list[int], Column]:
        labels: list[str | None] = [None] * len(self.run.ops)
        for index, verdict in self.verdicts.items():
            labels[index] = verdict.label
        return groups(map(op_text.look, self.run.ops, labels))


class StreamTimes:
    """When each operation ran in its stream, and the event record that each wait binds to."""

    def __init__(self, ops: OpTable) -> None:
        self.on_gpu = ops.each(lambda op: op.device_start is not None, bool)
        self.start = np.where(self.on_gpu, ops.numbers("device_start"), ops.call_start)
        self.end = np.where(self.on_gpu, ops.numbers("device_end"), ops.call_end)
        self.reached, self.released, self.record = np.full((3, len(self.start)), np.nan)
        if ops.each(lambda op: op.event is not None, bool).any():
            positions = event_positions(ops.run)
            _fill(self.reached, positions.reached)
            _fill(self.released, positions.released)
            _fill(self.record, {wait: op.id for wait, op in positions.record_of.items()})


def _fill(column: Column, by_id: Mapping[int, int]) -> None:
    column[np.fromiter(by_id, int)] = np.fromiter(by_id.values(), float)
