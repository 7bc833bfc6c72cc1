"""Lets whoever opens a capture look at each driver call as it begins, as an exercise does."""

import contextlib
from collections.abc import Iterator
from types import FrameType

from sync_widgets.sources.host.watch import HostWatch
from sync_widgets.sources.rawlog.log import RawCall


class Observer:
    """This one changes nothing."""

    def entering(self, call: RawCall, frame: FrameType | None, host: HostWatch) -> None:
        """On the calling thread, and so with no CUDA calls. A repeated launch may be left out."""

    def blamed(self, frame: FrameType) -> FrameType:
        """The frame whose line stands in the log for what this one does."""
        return frame


_observers = [Observer()]


def current_observer() -> Observer:
    return _observers[-1]


@contextlib.contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    """Applies to the captures that start in the block."""
    _observers.append(observer)
    try:
        yield
    finally:
        _observers.pop()
