"""Records the context, and so the device, of each stream and of each context-wide call."""

import threading
from typing import Any

from cuda.bindings import driver as cuda

from sync_widgets.sources.rawlog.driver_calls import is_context_wide
from sync_widgets.sources.rawlog.log import RawContext, RawLog

_SUCCESS = cuda.CUresult.CUDA_SUCCESS


class Contexts:
    def __init__(self, log: RawLog) -> None:
        self._entries = log.setdefault("contexts", [])
        self._current: dict[int, int | None] = {}
        self._indexes: dict[int, int] = {}
        self._lock = threading.RLock()
        self._live: set[int] = set()

    def identify(self, api: str, args: dict[str, Any]) -> None:
        """Replaces the handles in a call's `contexts` with indexes into the log."""
        self._live.discard(args.pop("destroyed", 0))
        if is_context_wide(api):
            handles = args.pop("contexts", [0])
            if "Green" in api:
                handles = [int(cuda.cuCtxFromGreenCtx(green)[1] or 0) for green in handles]
            found = [self._index(each or int(cuda.cuCtxGetCurrent()[1] or 0)) for each in handles]
            if None not in found:
                args["contexts"] = found

    def of_stream(self, handle: int) -> int | None:
        return self._index(int(cuda.cuStreamGetCtx(handle)[1] or 0))

    def current(self, reported: int) -> int | None:
        """For the context that CUPTI reports, which has to be the current one the first time."""
        if reported not in self._current:
            self._current[reported] = self.of_stream(0)
        return self._current[reported]

    def wait_for_all(self) -> None:
        """The driver lists only primary contexts. Work in another has to end too, to be timed."""
        for handle in tuple(self._live):
            cuda.cuCtxSynchronize_v2(handle)

    def _index(self, handle: int) -> int | None:
        if handle and handle not in self._indexes:
            with self._lock:
                if handle not in self._indexes and (entry := self._described(handle)):
                    self._entries.append(entry)
                    self._indexes[handle] = len(self._entries) - 1
        index = self._indexes.get(handle)
        if index is not None and self._entries[index]["primary"] is None:
            self._live.add(handle)
        return index

    def _described(self, handle: int) -> RawContext | None:
        # Only the default stream of a current context tells whether that is a green one.
        if cuda.cuCtxPushCurrent(handle)[0] != _SUCCESS:
            return None
        try:
            status, device = cuda.cuCtxGetDevice()
            _, primary, green = cuda.cuStreamGetCtx_v2(0)
        finally:
            cuda.cuCtxPopCurrent()
        if status != _SUCCESS:
            return None
        is_green = bool(green and int(green)) and int(primary) != handle
        return RawContext(
            device=int(device), primary=self._index(int(primary)) if is_green else None
        )
