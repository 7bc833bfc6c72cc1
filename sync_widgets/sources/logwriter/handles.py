"""Maps stream and event handles to log entries, and names them after the user's variables."""

import collections
import threading
from collections.abc import Callable, Hashable, Iterator
from types import FrameType
from typing import Any

from sync_widgets.libraries.hooks import HandleReaders
from sync_widgets.sources.host.variable_names import handles_within, named_handles
from sync_widgets.sources.rawlog import driver_calls
from sync_widgets.sources.rawlog.log import LEGACY_HANDLE, PER_THREAD_HANDLE, RawHandle, RawLog
from sync_widgets.sources.rawlog.stacks import RawStreamVariable

# Libraries make nameless events all the time; a line stops searching when it never finds a name.
_MOST_FAILED_SEARCHES = 8
_DESTROYS = {"stream-destroy": "stream", "event-destroy": "event"}


class Handles:
    def __init__(
        self,
        log: RawLog,
        readers: HandleReaders,
        describe_stream: Callable[[int, int], tuple[int | None, int | None]],
    ) -> None:
        self._describe_stream = describe_stream
        self._entries = {"stream": log["streams"], "event": log["events"]}
        self._readers = readers
        self._live: dict[tuple[str, Hashable], int] = {}
        self._reuses: collections.Counter[int] = collections.Counter()  # of streams' handles
        self._failed_searches: collections.Counter[Hashable] = collections.Counter()
        self._lock = threading.RLock()

    def identify(self, args: dict[str, Any], api: str, context: int, thread: int) -> None:
        """Replaces the handles in `args` with indexes into the log."""
        if (kind := _DESTROYS.get(driver_calls.role_of(api) or "")) and kind in args:
            self.forget(kind, args.pop(kind))
        if "stream" in args:
            args["stream"] = self._stream(args["stream"], api, context, thread)
        for field in ("event", "start_event"):
            if field in args:
                handle = args[field]
                index = self._live.get(("event", handle))
                if index is None:
                    index = self._add("event", handle, RawHandle(handle=handle, names=[]))
                args[field] = index

    def forget(self, kind: str, handle: int) -> None:
        """The driver reuses the handle values of destroyed streams and events."""
        if self._live.pop((kind, handle), None) is not None and kind == "stream":
            self._reuses[handle] += 1

    def streams_in(self, variable: str, held: Any) -> Iterator[RawStreamVariable]:
        """Those that a variable holds, whether or not a call has used them yet."""
        for kind, handle, code, package in handles_within(variable, held, self._readers):
            if kind == "stream" and handle > PER_THREAD_HANDLE:
                yield code, handle, self._reuses[handle], package

    def nameless(self, args: dict[str, Any], site: Hashable) -> list[RawHandle]:
        """The entries that a call uses and that are still worth a search from this line."""
        if self._failed_searches[site] >= _MOST_FAILED_SEARCHES:
            return []
        used = (entries[args[kind]] for kind, entries in self._entries.items() if kind in args)
        return [e for e in used if not e["names"] and e["handle"] > PER_THREAD_HANDLE]

    def search(self, frames: list[FrameType], wanted: list[RawHandle], site: Hashable) -> None:
        for kind, handle, name, package in named_handles(frames, self._readers):
            index = self._live.get((kind, handle))
            if index is not None and name not in self._entries[kind][index]["names"]:
                entry = self._entries[kind][index]
                entry["names"].append(name)
                entry.setdefault("packages", {})[name] = package
        if not all(entry["names"] for entry in wanted):
            self._failed_searches[site] += 1

    def _stream(self, handle: int, api: str, context: int, thread: int) -> int:
        if handle == 0:
            handle = (
                PER_THREAD_HANDLE if driver_calls.uses_per_thread_default(api) else LEGACY_HANDLE
            )
        key: Hashable = handle
        if handle == LEGACY_HANDLE:
            key = (handle, context)
        elif handle == PER_THREAD_HANDLE:
            key = (handle, context, thread)
        index = self._live.get(("stream", key))
        if index is not None:
            return index
        flags, cupti_id = self._describe_stream(handle, context)
        entry = RawHandle(handle=handle, names=[], thread=thread, flags=flags, cupti_id=cupti_id)
        return self._add("stream", key, entry)

    def _add(self, kind: str, key: Hashable, entry: RawHandle) -> int:
        with self._lock:  # two threads may meet one new handle at once
            if (kind, key) not in self._live:
                self._entries[kind].append(entry)
                self._live[kind, key] = len(self._entries[kind]) - 1
            return self._live[kind, key]
