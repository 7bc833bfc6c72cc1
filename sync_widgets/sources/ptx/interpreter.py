"""A SIMT interpreter, with a reconvergence stack, for a kernel's address slice.

It runs a sample of the threads. Loaded values and floats are unknown, and whatever depends on them
is dropped. So it under-approximates: the real kernel uses every address that is reported.
"""

import collections
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sync_widgets.sources.ptx.arithmetic import Values, operation_of
from sync_widgets.sources.ptx.control_flow import ENDS, ControlFlow
from sync_widgets.sources.ptx.dataflow import Dataflow, MemoryUse, Slot, results_of, sources_of

Mask = NDArray[np.bool_]

_MOST_STEPS = 12_000
_MOST_ITERATIONS = 512
_INTEGER = re.compile(r"-?(0x[0-9a-fA-F]+|\d+)U?")


class Interpreter:
    def __init__(
        self,
        flow: Dataflow,
        control: ControlFlow,
        parameters: dict[Slot, int],
        special_registers: dict[str, Values],
    ) -> None:
        self._flow = flow
        self._control = control
        self._parameters = parameters
        self._all_threads: Mask = np.ones(len(special_registers["%tid.x"]), bool)
        # Each register's values, and the threads for which they are known.
        self._registers = {
            name: (values, self._all_threads) for name, values in special_registers.items()
        }
        self._iterations: collections.Counter[int] = collections.Counter()
        self._operations = {i: operation_of(flow.kernel.code[i]) for i in control.address_slice}
        self.steps = 0

    def accesses(self) -> Iterator[tuple[MemoryUse, Values, Mask]]:
        """Each executed access, its addresses, and the threads that are known to make it."""
        code, control = self._flow.kernel.code, self._control
        paths = [(0, len(code), self._all_threads)]
        while paths:
            index, stop, active = paths.pop()
            while index not in (stop, len(code)) and self.steps < _MOST_STEPS:
                inst = code[index]
                is_jump = inst.opcode == "bra" or inst.opcode in ENDS
                if is_jump and index in control.address_slice and inst.guard:
                    paths += self._branch(index, stop, active)
                    break
                if is_jump:
                    self.steps += 1  # a kernel may spin for ever
                    index = control.reconvergence[index]
                    continue
                if index in control.address_slice:
                    yield from self._execute(index, active)
                index += 1

    def _branch(self, index: int, stop: int, active: Mask) -> list[tuple[int, int, Mask]]:
        code = self._flow.kernel.code
        inst, join = code[index], self._control.reconvergence[index]
        taken, known = self._guard(index)
        self._iterations[index] += 1
        self.steps += 1
        known = known & (self._iterations[index] <= _MOST_ITERATIONS)
        if (undecided := active & ~known).any():
            for skipped in self._control.control_dependents(index) & self._control.address_slice:
                for register in results_of(code[skipped]):
                    self._invalidate(register, undecided)
        target = int(inst.operands[0]) if inst.opcode == "bra" else len(code)
        sides = [(target, active & known & taken), (index + 1, active & known & ~taken)]
        return [(join, stop, active), *((at, join, mask) for at, mask in sides if mask.any())]

    def _execute(self, index: int, active: Mask) -> Iterator[tuple[MemoryUse, Values, Mask]]:
        self.steps += 1
        inst = self._flow.kernel.code[index]
        sure = active
        if inst.guard:
            enabled, known = self._guard(index)
            sure, active = active & known & enabled, active & (enabled | ~known)
        if use := self._flow.uses.get(index):
            addresses, known = self._read(use.base)
            yield use, addresses + use.offset, sure & known
        targets = results_of(inst)
        slots = self._flow.parameter_loads.get(index, {})
        operation = self._operations[index]
        for target in targets:
            if slots.get(target) in self._parameters:
                self._write(target, *self._read(str(self._parameters[slots[target]])), sure)
            elif operation and not slots and len(targets) == 1 and "{" not in inst.operands[1]:
                names = sources_of(inst) if inst.opcode == "ld" else inst.operands[1:]
                values, masks = zip(*map(self._read, names), strict=True)
                self._write(target, operation(*values), np.logical_and.reduce(masks), sure)
            else:
                self._invalidate(target, sure)
            if inst.guard:
                self._invalidate(target, active & ~sure)

    def _guard(self, index: int) -> tuple[Mask, Mask]:
        inst = self._flow.kernel.code[index]
        values, known = self._read(inst.guard or "1")
        return (values != 0) ^ inst.negated, known

    def _read(self, operand: str) -> tuple[Values, Mask]:
        if operand in self._registers:
            return self._registers[operand]
        is_number = bool(_INTEGER.fullmatch(operand))
        number = int(operand.rstrip("U"), 0) % 2**64 if is_number else 0
        values = np.full(len(self._all_threads), number, np.uint64).astype(np.int64)
        self._registers[operand] = values, self._all_threads & is_number
        return self._registers[operand]

    def _write(self, register: str, values: Values, known: Any, where: Mask) -> None:
        old_values, old_known = self._read(register)
        merged = np.where(where, values, old_values), np.where(where, known, old_known)
        self._registers[register] = merged

    def _invalidate(self, register: str, where: Mask) -> None:
        values, known = self._read(register)
        self._registers[register] = values, known & ~where
