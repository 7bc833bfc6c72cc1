"""Lists, for each access, the earlier ones that it has to be checked against.

A vector-clock component is totally ordered: whatever follows its latest read of a region also
follows its earlier reads, and likewise for writes. So only the latest of each is checked.
"""

import collections
from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from sync_widgets.analysis.happens_before.access_table import AccessTable
from sync_widgets.analysis.happens_before.vector_clocks import Integers

_BATCH = 1 << 16  # pairs; few enough to stay in the processor's cache
_MOST_NEIGHBOURS = 64


class _Parts:
    """The uses of the many regions that overlap one, as the rows of a matrix overlap the whole.

    Pairing all of them with every use of the whole would be quadratic. So each component meets a
    part once, and from then on the latest part that it has used stands for its others.
    """

    def __init__(self) -> None:
        self._all = array("i")
        self._latest = array("i")
        self._places: dict[int, int] = {}
        self._met: dict[int, int] = {}

    def add(self, use: int, kind: int) -> None:
        self._all.append(use)
        if kind in self._places:
            self._latest[self._places[kind]] = use
        else:
            self._places[kind] = len(self._latest)
            self._latest.append(use)

    def rivals(self, kind: int) -> "array[int]":
        met, self._met[kind] = self._met.get(kind, 0), len(self._all)
        return self._all[met:] + self._latest


def candidate_pairs(
    uses: AccessTable, overlaps: Iterable[tuple[int, int]]
) -> Iterator[tuple[Integers, Integers]]:
    """Batches of earlier and later uses, with repeats. No operation is split between batches."""
    near, parts, part_of = _neighbourhoods(overlaps)
    reads, changes = ([array("i") for _ in uses.regions] for _ in range(2))
    replaced_by = _next_equal(uses.slot)
    places = [-1] * len(uses.slot)  # of each slot, in its region's reads or changes
    is_ops_last = np.diff(uses.op_id, append=-1) != 0
    found, ends = array("i"), [0]
    columns = (uses.region, uses.slot, uses.kind, uses.in_mode("read"), is_ops_last)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    for use, (region, slot, kind, is_read, is_last) in enumerate(rows):
        for other in near.get(region) or (region,):
            found += changes[other]
            if not is_read:
                found += reads[other]
        if parts:
            if region in parts:
                found += parts[region].rivals(kind)
            for whole in part_of.get(region, ()):
                whole.add(use, kind)
        ends.append(len(found))
        latest = reads[region] if is_read else changes[region]
        if slot == use:
            places[slot] = len(latest)
            latest.append(use)
        else:
            latest[places[slot]] = use
        if is_last and (len(found) >= _BATCH or use + 1 == len(places)):
            earlier = np.frombuffer(found, np.intc).astype(np.intp)
            later = np.repeat(np.arange(use + 2 - len(ends), use + 1), np.diff(ends))
            is_latest = replaced_by[earlier] >= later if parts else slice(None)
            yield earlier[is_latest], later[is_latest]
            found, ends = array("i"), [0]


def _neighbourhoods(
    overlaps: Iterable[tuple[int, int]],
) -> tuple[dict[int, list[int]], dict[int, _Parts], dict[int, list[_Parts]]]:
    """By region: those to look into one by one, its parts, and the wholes that it is part of."""
    near: dict[int, list[int]] = {}
    for one, other in overlaps:
        near.setdefault(one, [one]).append(other)
        near.setdefault(other, [other]).append(one)
    parts = {region: _Parts() for region, others in near.items() if len(others) > _MOST_NEIGHBOURS}
    part_of = collections.defaultdict(list)
    for region, whole in parts.items():
        for other in near.pop(region)[1:]:
            part_of[other].append(whole)
    return near, parts, part_of


def _next_equal(keys: Integers) -> Integers:
    """For each place, the next with the same key, or the length of the array."""
    places = np.argsort(keys, kind="stable")
    is_equal = np.diff(keys[places]) == 0
    following = np.full(len(keys), len(keys))
    following[places[:-1][is_equal]] = places[1:][is_equal]
    return following
