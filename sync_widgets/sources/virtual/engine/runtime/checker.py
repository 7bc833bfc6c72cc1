"""Checks a launch for data races, divergent barriers and out-of-bounds accesses."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sync_widgets.sources.virtual.engine.abi import Event, Site
from sync_widgets.sources.virtual.engine.faults import KernelFault
from sync_widgets.sources.virtual.engine.runtime import events
from sync_widgets.sources.virtual.engine.runtime.collectives import Flags
from sync_widgets.sources.virtual.engine.runtime.geometry import Geometry, Words, position
from sync_widgets.sources.virtual.engine.runtime.ordering import Access, Ordering
from sync_widgets.trace.array_layout import span_of
from sync_widgets.trace.regions import Layout


class _Split(NamedTuple):
    block: int
    passes: int
    line: int
    skips: str
    is_grid_wide: bool = False


class Checker:
    def __init__(
        self, kernel: str, sites: Sequence[Site], geometry: Geometry, layouts: Sequence[Layout]
    ) -> None:
        self._kernel, self._geometry, self._layouts = kernel, geometry, layouts
        self._lines = np.array([site.place.line for site in sites], np.int64)
        self._spans = [span_of(layout) for layout in layouts]
        self._ordering = Ordering()
        self._accesses: dict[tuple[int, int], list[Access]] = collections.defaultdict(list)
        self._bad_indexes: list[Event] = []
        self._splits: dict[int, _Split] = {}

    def note(self, event: Event, slot_memory: range) -> None:
        site, block, thread, values = event
        if site.kind == "bad-index":
            self._bad_indexes.append(event)
        elif site.kind == "fence":
            self._ordering.fence(block, thread)
        # Blocks take turns in a slot, so an address there means something else to each. One that
        # is in no array at all stands in for a bad index.
        elif (is_own := values[0] in slot_memory) or any(values[0] in s for s in self._spans):
            place = (block if is_own else -1, values[0])
            self._accesses[place].append(self._ordering.access(site, block, thread, place))

    def pass_warp_syncs(self, blocks: Words, released: Flags) -> None:
        for row in np.flatnonzero(released.any(axis=1)):
            self._ordering.warp_sync(int(blocks[row]), np.flatnonzero(released[row]).tolist())

    def pass_block_syncs(self, blocks: Words, released: Flags, sites: Words) -> None:
        for row in np.flatnonzero(released.any(axis=1)):
            block, passed = int(blocks[row]), released[row, : self._geometry.threads]
            self._ordering.block_sync(block)
            lines = self._lines[sites[row, : len(passed)] * passed] * passed
            if other := int((lines != lines[0]).argmax()):
                passes, skips = (0, other) if lines[0] else (other, 0)
                name = f"thread {position(skips, self._geometry.block)}"
                self._splits.setdefault(block, _Split(block, passes, int(lines[passes]), name))

    def pass_grid_sync(self, blocks: Words, released: Flags, sites: Words) -> None:
        self._ordering.grid_sync()
        passed = np.zeros((self._geometry.blocks, self._geometry.threads), bool)
        passed[blocks] = released[:, : self._geometry.threads]
        if not passed.all():
            block, thread = np.argwhere(passed)[0].tolist()
            line = int(self._lines[sites[blocks == block][0, thread]])
            skips = self._geometry.who(*np.argwhere(~passed)[0])
            self._splits.setdefault(block, _Split(block, thread, line, skips, True))

    def faults(self) -> list[KernelFault]:
        # Once threads disagree on their barriers, a count of them orders nothing.
        return [*self._first_bad_index(), *(list(self._first_split()) or self._first_race())]

    def _first_bad_index(self) -> Iterator[KernelFault]:
        if self._bad_indexes:
            event = min(self._bad_indexes, key=lambda each: (each.block, each.thread))
            message = (
                f"In `{self._kernel}`, {self._geometry.who(event.block, event.thread)} "
                f"{events.bad_index(event, self._layouts)} (line {event.site.place.line}). "
                f"Accesses outside an array in this launch: {len(self._bad_indexes)}. "
                "A GPU may not report them."
            )
            fix = "Use the element only if its index is inside the array."
            yield KernelFault("out-of-bounds", self._kernel, message, fix)

    def _first_split(self) -> Iterator[KernelFault]:
        if split := min(self._splits.values(), default=None):
            message = (
                f"In `{self._kernel}`, {self._geometry.who(split.block, split.passes)} waits at "
                f"the barrier on line {split.line}, and {split.skips} does not. A GPU may hang "
                "there, or order nothing."
            )
            fix = "Put `cuda.syncthreads()` where every thread of the block reaches it."
            if split.is_grid_wide:
                fix = "Put the grid's `sync()` where every thread of the grid reaches it."
            yield KernelFault("split-barrier", self._kernel, message, fix)

    def _first_race(self) -> Iterator[KernelFault]:
        races = (
            (pair, address)
            for (_, address), accesses in self._accesses.items()
            if (pair := self._ordering.first_race(accesses))
        )
        if race := min(races, key=lambda race: [each.rank for each in race[0]], default=None):
            (first, second), address = race
            why = "No `cuda.syncthreads()` stands between them"
            why += ", which in a loop may mean between two rounds." if first.barriers else "."
            fix = "Put `cuda.syncthreads()` between the two, where the whole block reaches it."
            if first.block != second.block:
                why = "They are in different blocks, which `cuda.syncthreads()` cannot order."
                fix = "Make the two accesses in separate launches, one after the other."
            name = events.root_at(address, first.site, self._layouts).name
            message = (
                f"In `{self._kernel}`, {self._does(first)} an element of {name} (line "
                f"{first.site.place.line}) that {self._does(second)} (line "
                f"{second.site.place.line}). {why}"
            )
            yield KernelFault("race-in-kernel", self._kernel, message, fix)

    def _does(self, access: Access) -> str:
        return f"{self._geometry.who(access.block, access.thread)} {events.VERBS[access.site.mode]}"
