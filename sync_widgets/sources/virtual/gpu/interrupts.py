"""Holds the stop button back until a safe point. A second press acts at once.

Anywhere else, NumPy may swallow a KeyboardInterrupt, and Numba's compiler may break for good.
"""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType


class _Pending(threading.local):
    press: Callable[[], object] | None = None


_pending = _Pending()


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def note(number: int, frame: FrameType | None) -> None:
        deliver()
        _pending.press = lambda: handler(number, None)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()


def deliver() -> None:
    press, _pending.press = _pending.press, None
    if press:
        press()
