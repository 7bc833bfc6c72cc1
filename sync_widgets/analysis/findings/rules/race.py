"""`race` and `possible-race`: conflicting accesses with no happens-before edge between them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sync_widgets.analysis.findings import race_text
from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.findings.finding import RACES, Finding
from sync_widgets.analysis.findings.fixes.races import MOST_EXAMPLES, RaceFixes
from sync_widgets.analysis.findings.race_candidates import RaceCandidates
from sync_widgets.analysis.findings.rule import Rule
from sync_widgets.analysis.happens_before.access_table import numbered
from sync_widgets.analysis.happens_before.conflicts import Pairs
from sync_widgets.analysis.happens_before.vector_clocks import Flags, Integers


class _Fault(NamedTuple):
    """The races between two lines, in batches."""

    sure: list[Pairs]
    doubted: list[Pairs]


def find(evidence: Evidence) -> Iterator[Finding]:
    conflicts, ops = evidence.conflicts, evidence.run.ops
    candidates = RaceCandidates(evidence)
    faults = _by_lines(evidence, candidates)
    reported = _Reported(evidence) if len(faults) > 1 else None
    for sure, doubted in faults:
        batches = sure or doubted
        if reported:
            if all(reported.fixes_all(pairs, not sure) for pairs in batches):
                continue
            for pairs in batches:
                reported.add(pairs, not sure)
        examples = conflicts.listed(batches[0].only(slice(MOST_EXAMPLES)))
        doubt = candidates.doubt_of_first(batches[0])
        ids = dict.fromkeys(index for pairs in batches for index in conflicts.op_ids(pairs))
        seconds = (ops[index] for pairs in batches for index in _second_ids(pairs, evidence))
        yield Finding(
            "possible-race" if doubt else "race",
            race_text.message(examples, doubt, evidence),
            evidence.shared(RaceFixes).of(examples, doubt),
            tuple(ops[index] for index in ids),
            len({(op.invocation, op.id if op.invocation is None else 0) for op in seconds}),
        )


def _by_lines(evidence: Evidence, candidates: RaceCandidates) -> list[_Fault]:
    faults: dict[int, _Fault] = {}
    lines = None
    for pairs, is_doubted in _worst(evidence, candidates):
        if lines is None:
            lines = _lines(evidence)[evidence.conflicts.uses.op_id]
        first, second = lines[pairs.first], lines[pairs.second]
        keys = np.minimum(first, second) << 32 | np.maximum(first, second)
        stored = pairs.stored_as(np.int32)
        for places in _places_of_equals(keys << 1 | is_doubted):
            fault = faults.setdefault(int(keys[places[0]]), _Fault([], []))
            (fault.doubted if is_doubted[places[0]] else fault.sure).append(stored.only(places))
    return list(faults.values())


def _lines(evidence: Evidence) -> Integers:
    """By operation."""
    sources = (op.source for op in evidence.run.ops)
    return numbered(each and (each.file, each.line, each.text) for each in sources)


def _worst(evidence: Evidence, candidates: RaceCandidates) -> Iterator[tuple[Pairs, Flags]]:
    """Ordering an operation after the last one in a component orders it after the others there."""
    conflicts, uses = evidence.conflicts, evidence.conflicts.uses
    # By weight: sure before doubted, then the latest first operation, then a read before a write.
    lateness, is_read = 2 * uses.op_id, uses.in_mode("read")
    for pairs in map(candidates.among, conflicts.batches()):
        if len(pairs.first):
            is_doubted = candidates.are_doubted(pairs)
            weights = lateness[pairs.first] + is_read[pairs.second]
            np.add(weights, 2 * len(evidence.run.ops), out=weights, where=~is_doubted)
            places = conflicts.heaviest(pairs, weights)
            yield pairs.only(places), is_doubted[places]


def _places_of_equals(keys: Integers) -> list[Integers]:
    """For each key, in the order that they first appear."""
    places = np.argsort(keys, kind="stable")
    groups = np.split(places, np.flatnonzero(np.diff(keys[places])) + 1)
    return sorted(groups, key=lambda group: int(group[0]))


def _second_ids(pairs: Pairs, evidence: Evidence) -> list[int]:
    ids = evidence.conflicts.uses.op_id[pairs.second]
    found: list[int] = ids[np.diff(ids, prepend=-1) != 0].tolist()
    return found


class _Reported:
    """The races reported so far: for each first use, its earliest second step in each component."""

    def __init__(self, evidence: Evidence) -> None:
        self._uses, self._clocks = evidence.conflicts.uses, evidence.order.clocks
        steps, components = self._clocks.shape
        self._sure, self._any = np.full((2, len(self._uses.step), components), steps, np.int32)

    def add(self, pairs: Pairs, are_doubted: bool) -> None:
        cells = (
            pairs.first.astype(np.intp) * self._clocks.shape[1] + self._uses.component[pairs.second]
        )
        steps = self._uses.step[pairs.second].astype(np.int32)
        for table in [self._any] if are_doubted else [self._any, self._sure]:
            np.minimum.at(table.reshape(-1), cells, steps)

    def fixes_all(self, pairs: Pairs, are_doubted: bool) -> bool:
        """Whether the fixes for races that are reported, on the same arrays, fix these too."""
        table = self._any if are_doubted else self._sure
        steps = self._uses.step[pairs.second].astype(np.int32)
        known = np.minimum(self._clocks[steps], steps[:, None] - 1)
        left = np.flatnonzero((table[pairs.first] > known).all(axis=1))
        return all((table[self._aliases(pairs.first[i])] <= known[i]).any() for i in left)

    def _aliases(self, use: int) -> list[int]:
        """The uses by the same operation that share bytes with this one."""
        uses = self._uses
        region = uses.accesses[use].region
        return [
            own for own in uses.of(uses.op_id[use]) if uses.accesses[own].region.overlaps(region)
        ]


RULE = Rule(kinds=RACES, find=find, find_from_order=find, changes_results=True)
