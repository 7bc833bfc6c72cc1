"""Drops the conflicts that a lock keeps apart."""

from collections.abc import Hashable

import numpy as np

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.happens_before.conflicts import Pairs

_NONE = -1


class LockedPairs:
    """A pair stands for the earlier, like uses of its first as well. One may lack the lock."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._uses, self._sections = evidence.conflicts.uses, evidence.critical_sections
        latest: dict[int, int] = {}
        self._previous = []
        for use, slot in enumerate(self._uses.slot.tolist()):
            self._previous.append(latest.get(slot, _NONE))
            latest[slot] = use
        self._exposed: dict[Hashable, dict[int, int]] = {}

    def unprotected(self, pairs: Pairs) -> Pairs:
        rows = zip(pairs.first.tolist(), pairs.second.tolist(), strict=True)
        firsts = np.array([self._latest_exposed(*row) for row in rows], np.intp)
        left = Pairs(firsts, pairs.second).only(firsts != _NONE)
        return left.only(~self._evidence.conflicts.are_ordered(left, self._evidence.order))

    def _latest_exposed(self, first: int, second: int) -> int:
        op, sections = self._uses.op(second), self._sections
        locks = tuple(
            (lock, sections.ends_under(op, lock)) for lock in sections.releases.get(op.id, ())
        )
        known, passed = self._exposed.setdefault((op.thread, op.stream, locks), {}), []
        while (
            first != _NONE and first not in known and sections.keep_apart(self._uses.op(first), op)
        ):
            passed.append(first)
            first = self._previous[first]
        first = known.get(first, first)
        known.update(dict.fromkeys(passed, first))
        return first
