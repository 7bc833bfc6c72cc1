"""Where a kernel's branches meet again, and which instructions decide its addresses."""

import collections
import functools

from sync_widgets.sources.ptx.dataflow import Dataflow, results_of, sources_of
from sync_widgets.sources.ptx.parsing import Instruction

ENDS = ("exit", "trap")


class ControlFlow:
    def __init__(self, flow: Dataflow) -> None:
        code = self._code = flow.kernel.code
        self._next = [_successors(index, step, len(code)) for index, step in enumerate(code)]
        self.meeting_point = self._post_dominators()
        self.between = functools.cache(self._between)
        self.needed = self._slice(flow)

    def _between(self, branch: int) -> frozenset[int]:
        """The instructions that run or not, depending on this branch."""
        seen, pending = {self.meeting_point[branch], len(self._code)}, list(self._next[branch])
        found = set()
        while pending:
            if (index := pending.pop()) not in seen:
                seen.add(index)
                found.add(index)
                pending += self._next[index]
        return frozenset(found)

    def _post_dominators(self) -> list[int]:
        end = len(self._code)
        before = collections.defaultdict(list)
        for index, successors in enumerate(self._next):
            for successor in successors:
                before[successor].append(index)
        rank: dict[int, int] = {}  # post-order of a search backwards from the end
        stack, seen = [(end, iter(before[end]))], {end}
        while stack:
            unseen = next((i for i in stack[-1][1] if i not in seen), None)
            if unseen is None:
                rank[stack.pop()[0]] = len(rank)
            else:
                seen.add(unseen)
                stack.append((unseen, iter(before[unseen])))
        parent = {end: end}

        def common(a: int, b: int) -> int:
            while a != b:
                a, b = (parent[a], b) if rank[a] < rank[b] else (a, parent[b])
            return a

        changed = True
        while changed:
            changed = False
            for index in list(rank)[-2::-1]:
                found = functools.reduce(common, (s for s in self._next[index] if s in parent))
                changed |= parent.get(index) != found
                parent[index] = found
        return [parent.get(index, end) for index in range(end)]

    def _slice(self, flow: Dataflow) -> set[int]:
        """The accesses, and all that their addresses and their guards depend on."""
        code = self._code
        setters = collections.defaultdict(list)
        for index, step in enumerate(code):
            for register in results_of(step):
                setters[register].append(index)
        branches = {index for index, successors in enumerate(self._next) if len(successors) > 1}
        needed: set[int] = set()
        pending = list(flow.uses)
        while pending:
            index = pending.pop()
            if index not in needed:
                needed.add(index)
                step, use = code[index], flow.uses.get(index)
                inputs = [use.base] if use else sources_of(step)
                for register in [*inputs, step.guard or ""]:
                    pending += setters.pop(register, [])
            if not pending:
                pending = [b for b in branches - needed if not needed.isdisjoint(self.between(b))]
        return needed


def _successors(index: int, step: Instruction, end: int) -> tuple[int, ...]:
    if step.opcode != "bra" and step.opcode not in ENDS:
        return (index + 1,)
    target = int(step.operands[0]) if step.opcode == "bra" else end
    return (target, index + 1) if step.guard else (target,)
