"""A loop repeats its launches, and then all is as it was in an earlier round."""

import sys
from dataclasses import dataclass
from types import CodeType, FrameType

from sync_widgets.capturing.host_code.journal import ThreadState
from sync_widgets.capturing.host_code.watch import HostWatch
from sync_widgets.capturing.raw_log import RawCall

_MOST_LAUNCHES = 4096


@dataclass(slots=True)
class KnownLaunch:
    call: RawCall
    place: tuple[int, int]
    code: CodeType  # keeps its id, in `place`, from being used again
    state: ThreadState
    is_plain: bool
    step: int


class KnownLaunches:
    """Keys are the callback's: they stand for a thread, kernel, stream and arguments.

    `find` and `add` count frames, so both must be called by the function that the callback calls.
    """

    def __init__(self, host: HostWatch) -> None:
        self._host = host
        self._watched = host.watched_ranges
        self._depths: dict[bytes, int] = {}
        self._launches: dict[tuple[bytes, int, int], KnownLaunch] = {}

    def find(self, key: bytes) -> tuple[KnownLaunch, int] | None:
        """With the thread's step. Nearly every launch runs this, so it spares each call it can."""
        try:
            frame = sys._getframe(self._depths[key])
            known = self._launches[key, id(frame.f_code), frame.f_lasti]
        except (KeyError, ValueError):
            return None
        state = known.state
        if not known.is_plain or self._watched or state.runs_in_stretch or state.step == known.step:
            self._host.note_call(frame)
        known.step = state.step
        return known, state.step

    def add(self, key: bytes, call: RawCall, frame: FrameType) -> None:
        if len(self._launches) >= _MOST_LAUNCHES:
            self.clear()
        inner, depth = sys._getframe(), 0
        while inner is not frame and inner.f_back:
            inner, depth = inner.f_back, depth + 1
        place, state = (id(frame.f_code), frame.f_lasti), self._host.state()
        self._depths[key] = depth
        self._launches[key, *place] = KnownLaunch(
            call, place, frame.f_code, state, self._host.is_plain(frame), state.step
        )

    def clear(self) -> None:
        self._depths.clear()
        self._launches.clear()
