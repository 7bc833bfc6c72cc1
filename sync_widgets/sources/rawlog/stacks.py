"""Finds the user's call stack of each operation, among those that the host logged."""

import bisect
import collections
from collections.abc import Sequence
from typing import Any

from sync_widgets.libraries import LIBRARY_OF_PACKAGE
from sync_widgets.sources.rawlog.log import RawLog
from sync_widgets.trace.records import Frame, Source, StreamVariable

# Code, handle, how many of the log's streams had that handle before, and the wrapper's package.
RawStreamVariable = tuple[str, int, int, str]
RawFrame = tuple[Any, ...]  # a Frame's fields, in their order
Stack = tuple[Frame, ...]


class Stacks:
    """A stack is logged when it changes, and holds for its thread and line until the next one."""

    def __init__(self, log: RawLog, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._streams: dict[int, list[int]] = collections.defaultdict(list)  # by handle
        for index, stream in enumerate(log["streams"]):
            self._streams[stream["handle"]].append(index)
        self._logged: dict[tuple[int, int | None], tuple[list[int], list[Stack]]] = {}
        for event in log["host"]:
            if event["kind"] == "stack":
                key = (event["thread"], event["source"])
                times, stacks = self._logged.setdefault(key, ([], []))
                times.append(event["time"])
                stacks.append(self._stack(event))

    def at(self, thread: int, source: int | None, time: int) -> Stack | None:
        if logged := self._logged.get((thread, source)):
            times, stacks = logged
            return stacks[max(0, bisect.bisect(times, time) - 1)] or None
        return None

    def _stack(self, event: dict[str, Any]) -> Stack:
        """It ends at the line that the operation is attributed to."""
        frames = list(map(self._frame, event["frames"]))
        source = self._sources[event["source"]]
        ends = [depth for depth, frame in enumerate(frames, 1) if frame.source == source]
        return tuple(frames[: max(ends, default=len(frames))])

    def _frame(self, raw: RawFrame) -> Frame:
        source, first, last, form, function, loops, variables, modules, held = raw
        streams = (
            StreamVariable(code, self._streams[handle][reuses], LIBRARY_OF_PACKAGE.get(package, ""))
            for code, handle, reuses, package in held
            if reuses < len(self._streams[handle])
        )
        return Frame(
            Source(**source),
            first,
            last,
            form,
            function,
            tuple(loops),
            tuple(variables),
            tuple(map(tuple, modules)),
            tuple(streams),
        )
