"""A launch's memory footprint: the bytes read and written through each pointer argument."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sync_widgets.sources.ptx.control_flow import ControlFlow
from sync_widgets.sources.ptx.dataflow import Dataflow, Slot, bits_of
from sync_widgets.sources.ptx.interpreter import Interpreter
from sync_widgets.sources.ptx.parsing import Kernel
from sync_widgets.sources.ptx.sampling import ThreadSample, merged
from sync_widgets.trace.records import Mode
from sync_widgets.trace.regions import Region

_MOST_STEPS = 100_000  # for all launches of one kernel; later ones get access modes only
_MOST_INSTRUCTIONS = 20_000
_MOST_REGIONS = 8
_SPACING = 1 << 48  # between the symbolic base addresses of the pointers

MustAccess = dict[tuple[Slot, Mode], list[Region]]


class Footprint(NamedTuple):
    # For each pointer and access mode in the code, the bytes that this launch is known to touch,
    # counted from the pointer.
    uses: MustAccess
    blind_spot: str | None


class KernelAnalysis:
    def __init__(self, kernel: Kernel) -> None:
        flow = self._flow = Dataflow(kernel)
        self._control = ControlFlow(flow) if len(kernel.code) <= _MOST_INSTRUCTIONS else None
        types = {
            slot: kernel.code[index].modifiers[-1]
            for index, slots in flow.parameter_loads.items()
            if self._control and index in self._control.address_slice
            for slot in slots.values()
        }
        self._integers = {  # where each ends in its parameter, and whether it has a sign
            slot: (slot[1] + bits_of(kind) // 8, kind[0] == "s")
            for slot, kind in types.items()
            if kind[0] in "sub"
        }
        self._cache: dict[object, Footprint] = {}
        self._steps = 0

    def deciding_parameters(self) -> set[int]:
        """The positions of the integer parameters on which addresses depend."""
        return {position for position, _ in self._integers}

    def footprint(
        self,
        parameters: list[bytes],
        pointers: set[Slot],
        grid: Sequence[int],
        block: Sequence[int],
    ) -> Footprint:
        slots, numbers = sorted(pointers), {}
        for slot, (end, is_signed) in self._integers.items():
            if slot not in pointers:
                data = parameters[slot[0]][slot[1] : end]
                numbers[slot] = int.from_bytes(data, "little", signed=is_signed)
        key = (*numbers.values(), *slots, *grid, *block)
        if (known := self._cache.get(key)) is None:
            known = self._footprint(self._must_access(numbers, slots, grid, block), slots)
            if self._steps < _MOST_STEPS or any(known.uses.values()):
                self._cache[key] = known
        return known

    def _footprint(self, must_access: MustAccess, pointers: list[Slot]) -> Footprint:
        blind_spot = self._flow.blind_spot
        uses: MustAccess = {}
        for use in self._flow.uses.values():
            through = [slot for slot in pointers if slot in use.origins]
            uses |= {(slot, use.mode): must_access.get((slot, use.mode), []) for slot in through}
            if "global" in use.origins and not through:
                if use.mode != "read" and "__errcode__" not in str(self._flow.kernel.spaces):
                    blind_spot = "it writes a variable of its module"
            elif not through and not any(isinstance(origin, str) for origin in use.origins):
                blind_spot = "it follows a pointer that is not one of its arguments"
        return Footprint(uses, blind_spot)

    def _must_access(
        self,
        numbers: dict[Slot, int],
        pointers: list[Slot],
        grid: Sequence[int],
        block: Sequence[int],
    ) -> MustAccess:
        if not self._control or self._steps >= _MOST_STEPS:
            return {}
        bases = {slot: (i + 1) * _SPACING for i, slot in enumerate(pointers)}
        sample = ThreadSample(grid, block, numbers.values())
        interpreter = Interpreter(
            self._flow, self._control, numbers | bases, sample.special_registers
        )
        must_access = _collect(interpreter, sample, bases)
        self._steps += interpreter.steps + 200  # even a short run has its set-up
        return must_access


def _collect(interpreter: Interpreter, sample: ThreadSample, bases: dict[Slot, int]) -> MustAccess:
    found: MustAccess = collections.defaultdict(list)
    with np.errstate(all="ignore"):  # masked-off threads divide by zero
        for use, addresses, active in interpreter.accesses():
            for slot in bases.keys() & use.origins:
                offsets = addresses - bases[slot]
                if (mine := active & (np.abs(offsets) < _SPACING // 2)).any():
                    found[slot, use.mode] += sample.regions(offsets, mine, use.width)
    return {
        key: sorted(merged(regions), key=lambda r: r.address - r.end)[:_MOST_REGIONS]
        for key, regions in found.items()
    }
