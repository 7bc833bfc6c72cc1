"""The memory accesses of a run that could conflict, as NumPy columns.

A row of the table, one access of one operation, is called a *use*.
"""

import collections
import functools
import itertools
import operator
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, get_args

import numpy as np

from sync_widgets.analysis.happens_before.may_alias import Users, overlapping
from sync_widgets.analysis.happens_before.steps import (
    main_step,
    op_id_of,
)
from sync_widgets.analysis.happens_before.vector_clocks import Flags, HappensBefore, Integers
from sync_widgets.trace.records import Mode, Op, Run

_MODES = get_args(Mode)


class AccessTable:
    """Each column has an entry for each use: one access of one operation."""

    def __init__(self, run: Run, order: HappensBefore) -> None:
        ops = [op for op in run.ops if op.accesses]
        counts = [len(op.accesses or ()) for op in ops]
        accesses = [access for op in ops for access in op.accesses or ()]
        steps = np.repeat(np.array([main_step(op) for op in ops], np.intp), counts)
        allocations = numbered([access.allocation for access in accesses])
        components = order.component_array[steps]
        is_shared = _only_value(allocations, components)[allocations] < 0

        self._ops = run.ops
        self.accesses = list(itertools.compress(accesses, is_shared.tolist()))
        self.step: Integers = steps[is_shared]
        self.component: Integers = components[is_shared]
        self.allocation: Integers = allocations[is_shared]
        self.op_id: Integers = op_id_of(self.step)
        self.region = numbered(self.field("allocation", "region"))
        self.regions = [self.accesses[use].region for use in first_places(self.region).tolist()]
        self.certain = np.fromiter(self.field("certain"), bool)
        self.mode = np.fromiter(map(_MODES.index, self.field("mode")), np.intp)
        self.kind = combined(self.component, self.mode, self.certain)
        self.slot = combined(self.region, self.kind)  # a later use takes an earlier one's place

    def op(self, use: int) -> Op:
        return self._ops[int(self.op_id[use])]

    def of(self, op_id: int) -> range:
        return range(*np.searchsorted(self.op_id, [op_id, op_id + 1]))

    def field(self, *names: str) -> Iterator[Any]:
        return map(operator.attrgetter(*names), self.accesses)

    @functools.cached_property
    def pageable(self) -> Flags:
        return np.array([access.memory == "pageable" for access in self.accesses], bool)

    def in_mode(self, *modes: Mode) -> Flags:
        return np.array([mode in modes for mode in _MODES], bool)[self.mode]

    def overlapping_regions(self) -> Iterable[tuple[int, int, bool]]:
        """Pairs of different regions that may be in conflict, and whether they surely overlap."""
        only_component = _only_value(self.region, self.component).tolist()
        only_read = (_only_value(self.region, self.in_mode("read").astype(np.intp)) > 0).tolist()
        allocations = self.allocation[first_places(self.region)]
        divided = np.flatnonzero(np.bincount(allocations)[allocations] > 1)
        by_allocation: dict[int, list[int]] = {}
        for number, allocation in zip(divided.tolist(), allocations[divided].tolist(), strict=True):
            by_allocation.setdefault(allocation, []).append(number)
        for numbers in by_allocation.values():
            regions = [self.regions[number] for number in numbers]
            users = [Users(only_component[number], only_read[number]) for number in numbers]
            for one, other, is_sure in overlapping(regions, users):
                yield numbers[one], numbers[other], is_sure


def numbered(keys: Iterable[Hashable]) -> Integers:
    """Equal keys get equal numbers, from 0 up in the order that they first appear."""
    numbers: dict[Hashable, int] = collections.defaultdict(itertools.count().__next__)
    return np.fromiter(map(numbers.__getitem__, keys), np.intp)


def combined(*columns: Integers | Flags) -> Integers:
    """For each row, the first row that is equal to it in all these columns."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        keys = keys * (int(column.max(initial=0)) + 1) + column
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    rows: Integers = firsts[groups]
    return rows


def first_places(numbers: Integers) -> Integers:
    """By number, where it first appears. For one that never does, the length of the array."""
    places = np.full(int(numbers.max(initial=-1)) + 1, len(numbers))
    np.minimum.at(places, numbers, np.arange(len(numbers)))
    return places


def _only_value(groups: Integers, values: Integers) -> Integers:
    """By group, the value that all its members have, or -1."""
    common = values[first_places(groups)]
    common[groups[values != common[groups]]] = -1
    return common
