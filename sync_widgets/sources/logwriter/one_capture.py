"""A process has one capture at a time, on a real GPU or the virtual one."""

import contextlib
import threading
from collections.abc import Iterator

from sync_widgets.common.errors import SyncWidgetsError

_lock = threading.Lock()


def is_capturing() -> bool:
    return _lock.locked()


@contextlib.contextmanager
def only_capture() -> Iterator[None]:
    if not _lock.acquire(blocking=False):
        raise SyncWidgetsError(
            "A capture is already running, and it sees every thread. Remove the inner "
            "sw.capture() or %%timeline, or mark that part with `with sw.label('name'):`."
        )
    try:
        yield
    finally:
        _lock.release()
