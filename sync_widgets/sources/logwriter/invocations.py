"""Groups driver calls by the library call that made them, and notes the arrays given to it."""

import collections
import itertools
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from sync_widgets.libraries.hooks import ArrayReaders
from sync_widgets.sources.host.operands import operands, visible_values
from sync_widgets.sources.host.sites import site_of
from sync_widgets.sources.rawlog.log import RawArray, RawInvocation, RawLog
from sync_widgets.trace.array_layout import indexed, numpy_layout, region_of, span_of
from sync_widgets.trace.regions import Layout, Region

_MOST_SEARCHES = 3  # for one line: going through all variables is slow


class Invocations:
    def __init__(
        self, log: RawLog, readers: ArrayReaders, calling_library: Callable[[FrameType], str | None]
    ) -> None:
        self._log = log
        self._readers = readers  # it grows if the user imports a library
        self._calling_library = calling_library
        self._indexes: dict[Hashable, int] = {}  # by place, thread and step
        self._libraries: dict[Hashable, str | None] = {}
        self._arrays: dict[RawArray, int] = {}
        self._searches: collections.Counter[Hashable] = collections.Counter()
        self._lock = threading.RLock()

    def current(self, frame: FrameType, thread: int, step: int) -> int:
        place = (id(frame.f_code), frame.f_lasti)
        index = self._indexes.get((place, thread, step))
        if index is None:
            if place not in self._libraries:
                self._libraries[place] = self._calling_library(frame)
            entry = RawInvocation(
                callee=site_of(frame).callee, library=self._libraries[place], step=step
            )
            with self._lock:
                index = self._indexes[place, thread, step] = len(self._log["invocations"])
                self._log["invocations"].append(entry)
        return index

    def repeat(
        self, earlier: int, place: tuple[int, int], thread: int, step: int, moved: dict[int, int]
    ) -> int:
        """Like `current`, after the capture, for a call with the arrays of an earlier one.

        If addresses have `moved`, the exact arrays there go with them, and the rest are left out.
        """
        entries = self._log["invocations"]
        index = self._indexes.setdefault((place, thread, step), len(entries))
        first = entries[earlier]
        if index == len(entries):
            entries.append(
                RawInvocation(callee=first["callee"], library=first["library"], step=step)
            )
        if "arrays" in first and "arrays" not in entries[index]:
            entries[index]["arrays"] = (
                self._moved(first["arrays"], moved) if moved else first["arrays"]
            )
        return index

    def name_arrays(
        self,
        index: int,
        frame: FrameType,
        callers: Iterable[FrameType],
        addresses: list[int],
        is_graph: bool,
    ) -> None:
        """Notes the statement's arrays, and looks further for the addresses outside them."""
        entry = self._log["invocations"][index]
        if "arrays" not in entry:
            entry["arrays"] = [self._interned(array) for array in self._operands(frame)]
        place = (id(frame.f_code), frame.f_lasti)
        # Graphs and the runtime's memcpy and memset take no arrays, only addresses.
        by_address = is_graph or "mem" in (entry["callee"] or "").lower()
        if by_address and self._searches[place] < _MOST_SEARCHES:
            self._searches[place] += 1
            spans = [span_of(self._log["arrays"][i][1:5]) for i in entry["arrays"]]
            if missing := {at for at in addresses if not any(at in span for span in spans)}:
                found = self._search([frame, *callers], missing)
                entry["arrays"] = [*entry["arrays"], *map(self._interned, found)]

    def name_in_statement(self, frame: FrameType, region: Region) -> str | None:
        arrays = self._operands(frame)
        return next((a[0] for a in arrays if region_of(a[1:5]).overlaps(region)), None)

    def _operands(self, frame: FrameType) -> Iterator[RawArray]:
        for operand in operands(frame, site_of(frame)):
            if layout := self._layout(operand.value):
                index = () if operand.itself else operand.index
                view = None if index is None else indexed(layout, index)
                yield (operand.text, *(view or layout), view is not None, operand.role == "output")

    def _search(self, frames: list[FrameType], missing: set[int]) -> Iterator[RawArray]:
        variables = (visible_values(frame, (np.ndarray, *self._readers)) for frame in frames)
        for name, value in itertools.chain.from_iterable(variables):
            if layout := self._layout(value):
                span = span_of(layout)
                if found := {address for address in missing if address in span}:
                    missing -= found
                    yield (name, *layout, False, False)

    def _layout(self, value: Any) -> Layout | None:
        if issubclass(type(value), np.ndarray):
            return numpy_layout(value)
        for cls, read in self._readers.items():
            if issubclass(type(value), cls):
                return read(value)
        return None

    def _moved(self, indexes: list[int], moved: dict[int, int]) -> list[int]:
        arrays = (self._log["arrays"][index] for index in indexes)
        return [
            self._interned((a[0], moved[a[1]], *a[2:])) for a in arrays if a[5] and a[1] in moved
        ]

    def _interned(self, array: RawArray) -> int:
        with self._lock:
            if array not in self._arrays:
                self._arrays[array] = len(self._log["arrays"])
                self._log["arrays"].append(array)
            return self._arrays[array]
