"""Checks that a learner's function joins every thread that it starts."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any
from unittest import mock

from sync_widgets.common.errors import SyncWidgetsError


@contextlib.contextmanager
def all_threads_joined() -> Iterator[None]:
    """Tracks start and join calls, because checking which threads are alive would be racy."""
    owner, start, join = threading.current_thread(), threading.Thread.start, threading.Thread.join
    unjoined: set[threading.Thread] = set()

    def noting_start(thread: threading.Thread) -> None:
        # The simulator runs kernels in threads of its own.
        if threading.current_thread() is owner and not type(thread).__module__.startswith("numba"):
            unjoined.add(thread)
        start(thread)

    def noting_join(thread: threading.Thread, *args: Any, **kwargs: Any) -> None:
        join(thread, *args, **kwargs)
        if not thread.is_alive():
            unjoined.discard(thread)

    with mock.patch.multiple(threading.Thread, start=noting_start, join=noting_join):
        yield
    if unjoined:
        raise SyncWidgetsError(
            f"The function returned without waiting for {len(unjoined)} of its threads, which may "
            "still be at work. Call `join()` on each, or put a pool in a `with` block."
        )
