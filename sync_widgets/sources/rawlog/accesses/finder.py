"""Gives each call its accesses, with their names, allocations and pool blocks."""

import functools
from collections.abc import Hashable, Iterable
from typing import Any

from sync_widgets.sources.rawlog.accesses.copies import copied_regions
from sync_widgets.sources.rawlog.accesses.inside.launches import LaunchChecks
from sync_widgets.sources.rawlog.accesses.kernels import (
    Launch,
    Use,
    kernel_uses,
    lacks_signature,
    relevant_parameters,
)
from sync_widgets.sources.rawlog.accesses.operators import Operand, Operators, operands_in
from sync_widgets.sources.rawlog.accesses.pool_blocks import Block, PoolBlocks
from sync_widgets.sources.rawlog.accesses.statement import NamedArray, Statement
from sync_widgets.sources.rawlog.descriptions import Fields
from sync_widgets.sources.rawlog.log import RawCall, RawLog
from sync_widgets.trace.array_layout import region_of
from sync_widgets.trace.records import DEVICE_WORK, Access, Mode
from sync_widgets.trace.regions import Region

UNREAD = "its arguments were not captured"
Given = tuple[tuple[int, ...], tuple[Block, ...]]  # a statement's arrays, and its fresh blocks


class AccessFinder:
    """Takes the calls in the order of their starts."""

    def __init__(self, log: RawLog) -> None:
        self._log = log
        self.undecoded_kernels: set[int] = set()
        self._blocks = PoolBlocks(log["blocks"])
        self._operators = Operators(log)
        self._is_unreadable = functools.cache(lambda index: lacks_signature(log["kernels"][index]))
        self._arrays = [
            NamedArray(array[0], array[1], region_of(array[1:5]), array[5], array[6])
            for array in log["arrays"]
        ]
        self._allocated = [Region(one["address"], one["bytes"]) for one in log["allocations"]]
        self._known: dict[Hashable, tuple[tuple[Access, ...], str | None]] = {}
        self._relevant = functools.cache(lambda index: relevant_parameters(log["kernels"][index]))
        self._names: dict[Hashable, str] = {}
        self._inside = LaunchChecks(log, self._statement)

    def of(self, call: RawCall, args: dict[str, Any], op: Fields) -> Fields:
        """`args` are the call's own, or those of a node in the graph that it launched."""
        if self._log.get("times_only"):  # the trace says once that nothing was checked
            return {}
        if "pointers" not in args or (op["kind"] == "kernel" and "grid" not in op):
            return {"unchecked": UNREAD} if op["kind"] in DEVICE_WORK else {}
        self._blocks.advance_to(call["start"])
        given = self._given_to(call)
        launch = call if args is call["args"] else self._operators.captured_as(args)
        if launch and (found := self._of_operator(launch, given if launch is call else None)):
            return found
        if op["kind"] == "kernel" and "uses" not in args:
            try:
                accesses, unchecked = self._of_launch(args, op, given)
            except Exception:  # its library no longer lays arguments out as the adapter expects
                self.undecoded_kernels.add(args["kernel"])
                return {"unchecked": UNREAD}
        else:
            # The virtual GPU has seen a kernel's uses happen.
            uses = args["uses"] if "uses" in args else self._memory_uses(args, op)
            allocations = {pointer[2]: pointer[3] for pointer in args["pointers"]}
            located = self._located(uses, allocations, self._statement(*given))
            accesses = tuple(map(self._with_block, located))
            if op["kind"] == "copy" and self._operators.fetches_for_itself(call):
                accesses = tuple(
                    a._replace(mode="keep") if a.memory == "pinned" else a for a in accesses
                )
            unchecked = None if uses or not op.get("bytes") else UNREAD
        inside = self._inside.of(args, op, given) if op["kind"] == "kernel" else None
        return {"accesses": accesses or None, "unchecked": unchecked, "inside": inside}

    def results_of_graph(self, launch: RawCall) -> tuple[Access, ...]:
        """What its library knows of a graph that could not be read."""
        operator = self._operators.of(launch)
        return self._from_operands(operator.operands if operator else [], Statement())

    def fill_in_names(self, ops: Iterable[Fields]) -> None:
        """A result gets its name only in a later statement, and a graph's arrays in any."""
        for op in ops:
            for place, access in enumerate(op.get("accesses") or ()):
                if access.name is None and (name := self._names.get(_identity(access))):
                    named = access._replace(name=name)
                    op["accesses"] = (*op["accesses"][:place], named, *op["accesses"][place + 1 :])

    def _of_operator(self, call: RawCall, given: Given | None) -> Fields | None:
        """None where the call's own arguments tell. `given` is None for a graph's node."""
        if not (operator := self._operators.of(call)):
            return None
        args, name = call["args"], {"name": operator.name} if operator.name else {}
        if "kernel" not in args:
            return {"unchecked": None} if operator.is_beside(call) else None
        is_declared = operator.name or "operands" in args
        if not is_declared or not self._is_unreadable(args["kernel"]):
            return None
        if operator.is_beside(call):
            return name | {"unchecked": None}
        statement = self._statement(*(given or (self._given_to(call)[0], ())))
        pointers = {address: index for _, _, address, index in args["pointers"]}
        listed = [operand.region for operand in operator.operands]
        also = [] if operator.name else list(operands_in(statement, pointers, listed))
        accesses = self._from_operands(operator.used_by(call, also), statement)
        return name | {"accesses": accesses or None, "unchecked": None}

    def _from_operands(
        self, operands: Iterable[Operand], statement: Statement
    ) -> tuple[Access, ...]:
        accesses: dict[tuple[Mode, Region], Access] = {}
        for mode, region, certain, index, name in sorted(operands, key=lambda o: not o.certain):
            memory = self._log["allocations"][index]["memory"]
            access = Access(mode, region, certain, memory, statement.name_of(region) or name, index)
            if region.width:
                accesses.setdefault((mode, region), access)
        for mode, region in [key for key in accesses if key[0] == "read"]:
            if (written := accesses.get(("write", region))) and written.certain:
                del accesses[mode, region]
        return tuple(map(self._with_block, accesses.values()))

    def _given_to(self, call: RawCall) -> Given:
        """A Statement's contents, in a form that is quick to compare."""
        if "invocation" not in call:
            return (), ()
        invocation = self._log["invocations"][call["invocation"]]
        fresh = self._blocks.fresh(call["thread"], invocation["step"])
        return tuple(invocation.get("arrays", ())), fresh

    def _statement(self, arrays: tuple[int, ...], fresh: tuple[Block, ...]) -> Statement:
        return Statement(
            tuple(self._arrays[index] for index in arrays), tuple(Region(*block) for block in fresh)
        )

    def _of_launch(
        self, args: dict[str, Any], op: Fields, given: Given
    ) -> tuple[tuple[Access, ...], str | None]:
        """`_of_kernel`, worked out once for launches that differ in nothing relevant."""
        parameters, pointers = args["parameters"], map(tuple, args["pointers"])
        relevant = [parameters[at] for at in self._relevant(args["kernel"]) if at < len(parameters)]
        key = (args["kernel"], op["grid"], op["block"], given, *relevant, *pointers)
        if (known := self._known.get(key)) is None:
            known = self._known[key] = self._of_kernel(args, op, self._statement(*given))
        elif not self._log["blocks"]:
            return known
        return tuple(map(self._with_block, known[0])), known[1]

    def _of_kernel(
        self, args: dict[str, Any], op: Fields, statement: Statement
    ) -> tuple[tuple[Access, ...], str | None]:
        allocations = {address: index for _, _, address, index in args["pointers"]}
        launch = Launch(
            parameters=list(map(bytes.fromhex, args["parameters"])),
            pointers={(position, offset): at for position, offset, at, _ in args["pointers"]},
            allocated={at: self._allocated[index] for at, index in allocations.items()},
            grid=op["grid"],
            block=op["block"],
            statement=statement,
            block_end=self._blocks.end_of_block_at,
        )
        uses, unchecked = kernel_uses(self._log["kernels"][args["kernel"]], launch)
        # A guess counts only where the kernel was handed a pointer into that array.
        for use in uses:
            for at, index in list(allocations.items()):
                if use.region.address <= at < use.region.end:
                    allocations.setdefault(use.pointer, index)
        uses = [use for use in uses if use.pointer in allocations]
        return self._located(uses, allocations, statement), unchecked

    def _memory_uses(self, args: dict[str, Any], op: Fields) -> list[Use]:
        if op["kind"] in DEVICE_WORK:
            return [Use(mode, region, True, at) for mode, at, region in copied_regions(args)]
        # Every use has to lie between a stream-ordered allocation and its free.
        return [
            Use("write" if "stream" in args else "keep", self._allocated[index], True, at)
            for _, _, at, index in args["pointers"]
        ]

    def _located(
        self, uses: list[Use], allocations: dict[int, int], statement: Statement
    ) -> tuple[Access, ...]:
        accesses = []
        for mode, region, certain, pointer in uses:
            index = allocations.get(pointer)
            memory = "pageable" if index is None else self._log["allocations"][index]["memory"]
            if region.width:
                name = statement.name_of(region)
                accesses.append(Access(mode, region, certain, memory, name, index))
        return tuple(dict.fromkeys(accesses))

    def _with_block(self, access: Access) -> Access:
        if (block := self._blocks.number_at(access.region.address)) is not None:
            access = Access._make((*access[:-1], block))  # several times as quick as _replace
        if access.name and access.allocation is not None:
            self._names.setdefault(_identity(access), access.name)
        return access


def _identity(access: Access) -> Hashable:
    return (access.allocation, access.region.address) if access.block is None else access.block
