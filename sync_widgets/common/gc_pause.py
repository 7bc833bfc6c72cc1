"""Suspends Python's full garbage collections, which would stall a capture or a large analysis."""

import contextlib
import gc
import threading
from collections.abc import Iterator

_NEVER = 2**30
_lock = threading.Lock()
_holders = 0
_usual = gc.get_threshold()


@contextlib.contextmanager
def without_full_collections() -> Iterator[None]:
    """Each one visits every object of every imported library, which can take 300 ms."""
    global _holders, _usual
    with _lock:
        if not _holders:
            _usual = gc.get_threshold()
            gc.set_threshold(*_usual[:2], _NEVER)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders and gc.get_threshold()[2] == _NEVER:  # else the block set its own
                gc.set_threshold(*gc.get_threshold()[:2], _usual[2])
