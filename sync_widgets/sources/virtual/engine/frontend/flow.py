"""Control flow and liveness in a function's Numba IR."""

import collections
from collections.abc import Iterator
from typing import Any, NamedTuple

from numba.core import analysis, ir


class Loop(NamedTuple):
    header: int
    body: frozenset[int]
    exits: frozenset[int]
    used: frozenset[str]
    assigned: frozenset[str]


def used_by(statement: Any) -> set[str]:
    if isinstance(statement, ir.Assign):
        value = statement.value
        if isinstance(value, ir.Expr):
            return {each.name for each in value.list_vars()}
        return {value.name} if isinstance(value, ir.Var) else set()
    return {each.name for each in statement.list_vars()}


def assigned_by(statement: Any) -> set[str]:
    if not isinstance(statement, ir.Assign):
        return set()
    value = statement.value
    if isinstance(value, ir.Expr) and value.op == "iternext":
        return {statement.target.name, value.value.name}
    return {statement.target.name}


class Flow:
    def __init__(self, blocks: dict[int, Any]) -> None:
        graph = analysis.compute_cfg_from_blocks(blocks)
        self.order: list[int] = graph.topo_order()
        self.statements = {
            label: [each for each in blocks[label].body if not isinstance(each, ir.Del)]
            for label in self.order
        }
        self.successors = {label: blocks[label].terminator.get_targets() for label in self.order}
        self.definitions = collections.Counter(
            name for statement in self.within(self.order) for name in assigned_by(statement)
        )
        self.live_in: dict[int, set[str]] = {label: set() for label in self.order}
        self._find_live_variables()
        self.crossing = set[str]().union(*self.live_in.values())  # live from block to block
        self.loops = {header: self._loop(loop) for header, loop in graph.loops().items()}

    def within(self, labels: Any) -> Iterator[Any]:
        for label in labels:
            yield from self.statements[label]

    def live_across(self, label: int, position: int) -> set[str]:
        """The variables whose values from before this statement are needed after it."""
        live = self._live_before(label, position + 1)
        statement = self.statements[label][position]
        return live - {statement.target.name} if isinstance(statement, ir.Assign) else live

    def _live_before(self, label: int, position: int) -> set[str]:
        live = set[str]().union(*(self.live_in[each] for each in self.successors[label]))
        for statement in reversed(self.statements[label][position:]):
            live -= assigned_by(statement)
            live |= used_by(statement)
        return live

    def _find_live_variables(self) -> None:
        exposed = {label: self._live_before(label, 0) for label in self.order}
        assigned = {
            label: set[str]().union(*map(assigned_by, self.statements[label]))
            for label in self.order
        }
        has_grown = True
        while has_grown:
            has_grown = False
            for label in reversed(self.order):
                after = set[str]().union(*(self.live_in[each] for each in self.successors[label]))
                live = exposed[label] | (after - assigned[label])
                has_grown |= live != self.live_in[label]
                self.live_in[label] = live

    def _loop(self, loop: Any) -> Loop:
        statements = list(self.within(loop.body))
        used = frozenset[str]().union(*map(used_by, statements))
        assigned = frozenset[str]().union(*map(assigned_by, statements))
        return Loop(loop.header, frozenset(loop.body), frozenset(loop.exits), used, assigned)
