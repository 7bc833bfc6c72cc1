"""Conflicting accesses: pairs that may alias, where at least one writes, ordered or not.

Where many streams share their buffers there are millions, so rules take them as arrays.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sync_widgets.analysis.happens_before.access_table import AccessTable, combined, first_places
from sync_widgets.analysis.happens_before.candidate_pairs import candidate_pairs
from sync_widgets.analysis.happens_before.steps import (
    is_call_step,
)
from sync_widgets.analysis.happens_before.vector_clocks import Flags, HappensBefore, Integers
from sync_widgets.trace.records import Access, Op, Run


class Conflict(NamedTuple):
    first: Op
    first_access: Access
    second: Op
    second_access: Access
    overlap_is_sure: bool


class Pairs(NamedTuple):
    """Conflicts, each as the numbers of its two uses."""

    first: Integers
    second: Integers

    def only(self, chosen: Flags | Integers | slice) -> "Pairs":
        return Pairs(self.first[chosen], self.second[chosen])

    def stored_as(self, integer: type) -> "Pairs":
        return Pairs(self.first.astype(integer), self.second.astype(integer))


class Conflicts:
    """In the order of their second operations."""

    def __init__(self, run: Run, order: HappensBefore) -> None:
        uses = self.uses = AccessTable(run, order)
        self._component_count = order.clocks.shape[1]
        overlaps = list(uses.overlapping_regions())
        unsure = np.array([pair for *pair, is_sure in overlaps if not is_sure], np.intp)
        self._unsure = self._region_keys(*unsure.reshape(-1, 2).T)
        self._batches = list(_in_conflict(uses, [overlap[:2] for overlap in overlaps]))

    def __iter__(self) -> Iterator[Conflict]:
        return (conflict for pairs in self._batches for conflict in self.listed(pairs))

    def of(self, second: Op) -> list[Conflict]:
        """Those with earlier operations."""
        own = self.uses.of(second.id)
        places = (
            (pairs, pairs.second.searchsorted([own.start, own.stop])) for pairs in self._batches
        )
        return [each for pairs, ends in places for each in self.listed(pairs.only(slice(*ends)))]

    def batches(self) -> Iterator[Pairs]:
        """All the conflicts of one second operation are in the same batch."""
        return (pairs.stored_as(np.intp) for pairs in self._batches)

    def listed(self, pairs: Pairs) -> list[Conflict]:
        op, accesses = self.uses.op, self.uses.accesses
        rows = zip(*(column.tolist() for column in (*pairs, self.are_sure(pairs))), strict=True)
        return [Conflict(op(a), accesses[a], op(b), accesses[b], sure) for a, b, sure in rows]

    def are_sure(self, pairs: Pairs) -> Flags:
        """Whether the regions are known to overlap, and were not just too hard to tell apart."""
        if not len(self._unsure):
            return np.ones(len(pairs.first), bool)
        regions = (self.uses.region[side] for side in pairs)
        return np.isin(self._region_keys(*regions), self._unsure, invert=True)

    def are_ordered(self, pairs: Pairs, order: HappensBefore) -> Flags:
        step = self.uses.step
        return (
            order.last_known(self.uses.component[pairs.first], step[pairs.second])
            >= step[pairs.first]
        )

    def heaviest(self, pairs: Pairs, weights: Integers) -> Integers:
        """The place of the heaviest pair that each second operation has with each component.

        The earlier of two equals wins, and the winners come in the order that their components do.
        """
        if not (count := len(weights)):
            return np.zeros(0, np.intp)
        seconds, places = self.uses.op_id[pairs.second], np.arange(count)
        groups = (seconds - seconds[0]) * self._component_count + self.uses.component[pairs.first]
        starts = first_places(groups)
        best, bits = np.zeros(len(starts), np.int64), count.bit_length()
        np.maximum.at(best, groups, weights.astype(np.int64) << bits | count - places)
        winners: Integers = count - (best[groups[starts[groups] == places]] & (1 << bits) - 1)
        return winners

    def op_ids(self, pairs: Pairs) -> list[int]:
        """Each once, in the order that the pairs name them."""
        if not len(pairs.first):
            return []
        ids = self.uses.op_id[np.column_stack(pairs).ravel()]
        lowest = ids.min()
        places = first_places(ids - lowest)
        found: list[int] = ids[np.sort(places[places < len(ids)])].tolist()
        return found

    def _region_keys(self, one: Integers, other: Integers) -> Integers:
        keys: Integers = np.minimum(one, other) * len(self.uses.regions) + np.maximum(one, other)
        return keys


def _in_conflict(uses: AccessTable, overlaps: list[tuple[int, int]]) -> Iterator[Pairs]:
    by_rank = _ranked(uses)
    ranks, bits = np.argsort(by_rank), len(by_rank).bit_length()
    # Two uses that have any of these in common are harmless to each other.
    is_empty = np.array([not region.width for region in uses.regions], bool)[uses.region]
    traits = (uses.in_mode("read"), uses.in_mode("atomic"), is_call_step(uses.step), is_empty)
    harmless = np.packbits(traits, axis=0)[0]
    for first, second in candidate_pairs(uses, overlaps):
        matter = (uses.component[first] != uses.component[second]) & (
            harmless[first] & harmless[second] == 0
        )
        keys = (second << bits | ranks[first])[matter]
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) != 0]
        if len(keys):
            yield Pairs(by_rank[keys & (1 << bits) - 1], keys >> bits).stored_as(np.int32)


def _ranked(uses: AccessTable) -> Integers:
    """The order in which one use meets its rivals, which picks the example that a finding gives.

    It goes by component, by the region's scale, by its address, and by the kind of access.
    """
    regions = uses.regions
    scales = np.array([(region.end - region.address).bit_length() for region in regions], np.intp)
    addresses = np.argsort(sorted(range(len(regions)), key=regions.__getitem__))
    components = combined(uses.allocation, uses.component)
    return np.lexsort(
        (uses.slot, addresses[uses.region], combined(components, scales[uses.region]), components)
    )
