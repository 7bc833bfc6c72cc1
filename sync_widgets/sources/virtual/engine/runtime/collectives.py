"""Releases the threads that wait at barriers and warp-level collectives, with their results."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sync_widgets.sources.virtual.engine.abi import Field, Site, State
from sync_widgets.sources.virtual.engine.runtime.geometry import Words
from sync_widgets.sources.virtual.gpu import card

Flags = NDArray[np.bool_]

_LANES = np.arange(card.WARP_SIZE)


def _bits(flags: Flags) -> Words:
    """Each warp's flags as a mask, in an axis of its own."""
    return np.packbits(flags, axis=-1, bitorder="little").view("<u4").astype(np.int64)


def _shuffle(source_of: Callable[[Words], Words]) -> Callable[..., Words]:
    def shuffled(group: Flags, values: Words, operand: Words) -> Words:
        source = source_of(operand % card.WARP_SIZE)
        source = np.where((source >= 0) & (source < card.WARP_SIZE), source, _LANES)
        # A lane that takes no part has no defined value to give.
        return np.take_along_axis(np.where(group, values, 0), source, axis=1)

    return shuffled


def _votes(group: Flags, values: Words) -> Words:
    return _bits(group & (values != 0))


def _matches(group: Flags, values: Words, _: Words) -> Words:
    return _bits(group[:, None, :] & (values[:, :, None] == values[:, None, :]))[..., 0]


def _all_match(group: Flags, values: Words, lanes: Words) -> Words:
    return np.where(_matches(group, values, lanes) == _bits(group), _bits(group), 0)


_WARP_RESULTS: dict[str, Callable[[Flags, Words, Words], Any]] = {
    "syncwarp": lambda group, values, _: values,
    "activemask": lambda group, values, _: _bits(group),
    "shfl_sync": _shuffle(lambda lane: lane),
    "shfl_up_sync": _shuffle(lambda delta: _LANES - delta),
    "shfl_down_sync": _shuffle(lambda delta: _LANES + delta),
    "shfl_xor_sync": _shuffle(lambda mask: _LANES ^ mask),
    "ballot_sync": lambda group, values, _: _votes(group, values),
    "any_sync": lambda group, values, _: _votes(group, values) != 0,
    "all_sync": lambda group, values, _: _votes(group, values) == _bits(group),
    "eq_sync": lambda group, values, _: _votes(group, values) % _bits(group) == 0,
    "match_any_sync": _matches,
    "match_all_sync": _all_match,
}
_WARP_KINDS = list(_WARP_RESULTS)
_BLOCK_RESULTS: dict[str, Callable[[Words, Words], Any]] = {
    "syncthreads_count": lambda votes, voters: votes,
    "syncthreads_and": lambda votes, voters: votes == voters,
    "syncthreads_or": lambda votes, voters: votes > 0,
}


class Collectives:
    """Works on `table`, which is [block, Field, thread]. Exited threads hold nobody up."""

    def __init__(self, sites: Sequence[Site]) -> None:
        kinds = np.array([site.kind for site in sites], str)
        self._voting = [(kinds == kind, f) for kind, f in _BLOCK_RESULTS.items() if kind in kinds]
        self._warp_kind = np.array([_code(site.kind) for site in sites], np.int64)
        self.has_warp_syncs = bool((self._warp_kind >= 0).any())
        self.has_block_syncs = any(site.kind.startswith("syncthreads") for site in sites)

    def release_blocks(self, table: Words, horizon: int) -> Flags:
        """Returns which threads it released."""
        state = table[:, Field.STATE]
        waiting: Flags = state == State.AT_BLOCK_SYNC
        waiting &= (waiting | (state == State.DONE)).all(axis=1, keepdims=True)
        if self._voting:
            values, sites = table[:, Field.VALUE], table[:, Field.SITE] * waiting
            votes = (waiting & (values != 0)).sum(axis=1, keepdims=True)
            for is_of_kind, result in self._voting:
                outcome = result(votes, waiting.sum(axis=1, keepdims=True))
                np.copyto(values, outcome, where=waiting & is_of_kind[sites])
        release(state, table[:, Field.CLOCK], waiting, horizon)
        return waiting

    def release_warps(self, table: Words, horizon: int) -> Iterator[Flags]:
        """Yields each set of threads that it releases, of which a warp holds one group at most."""
        warps = table.reshape(len(table), len(Field), -1, card.WARP_SIZE)
        pending = warps[:, Field.STATE] == State.AT_WARP_SYNC
        while (where := np.nonzero(pending.any(axis=2)))[0].size:
            rows = warps[where[0], :, where[1]]  # [warp, Field, lane]
            group, is_complete, kinds = self._first_groups(rows, pending[where])
            pending[where] &= ~group
            group &= is_complete
            for code in np.flatnonzero(np.bincount(kinds[is_complete[:, 0]])):
                chosen = np.flatnonzero(is_complete[:, 0] & (kinds == code))
                lanes, values = group[chosen], rows[chosen, Field.VALUE]
                result = _WARP_RESULTS[_WARP_KINDS[code]](lanes, values, rows[chosen, Field.LANE])
                rows[chosen, Field.VALUE] = np.where(lanes, result, values)
            np.copyto(rows[:, Field.LANE], rows[:, Field.VALUE] != 0, where=group)  # match_all's
            release(rows[:, Field.STATE], rows[:, Field.CLOCK], group, horizon)
            warps[where[0], :, where[1]] = rows
            released = np.zeros_like(pending)
            released[where] = group & (kinds != _code("activemask"))[:, None]
            yield released.reshape(len(table), -1)

    def _first_groups(self, rows: Words, pending: Flags) -> tuple[Flags, Flags, Words]:
        """In each warp, the lanes that wait as its first pending one does."""
        sites, masks = rows[:, Field.SITE] * pending, rows[:, Field.MASK]
        kinds = self._warp_kind[sites]
        leader = np.arange(len(rows)), pending.argmax(axis=1)
        kind, mask = kinds[leader][:, None], masks[leader][:, None]
        is_query = kind == _code("activemask")  # it waits for nobody
        group = pending & (kinds == kind) & (masks == mask)
        group &= ~is_query | (sites == sites[leader][:, None])
        missing = mask & _bits((rows[:, Field.STATE] != State.DONE) & ~group)
        return group, is_query | (missing == 0), kind[:, 0]


def release(state: Words, clock: Words, group: Flags, horizon: int) -> None:
    """Each row's group goes on from the time at which its last thread came."""
    last = clock.max(axis=1, where=group, initial=0, keepdims=True)
    np.copyto(clock, last, where=group)
    np.copyto(state, np.where(last < horizon, State.READY, State.SLEEPING), where=group)


def _code(kind: str) -> int:
    return _WARP_KINDS.index(kind) if kind in _WARP_KINDS else -1
