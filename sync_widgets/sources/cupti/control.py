"""Starts and ends a capture, one at a time. Imports no CUDA package until one starts."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from types import FrameType

from sync_widgets.common.errors import CaptureUnavailableError, SyncWidgetsError
from sync_widgets.libraries.guarded_hooks import GuardedHooks
from sync_widgets.sources.cupti import availability
from sync_widgets.sources.rawlog.gaps import gpu_side_is_missing
from sync_widgets.sources.rawlog.log import RawLog, empty_log

_only_capture = threading.Lock()


@contextlib.contextmanager
def capturing(owner: FrameType, on_finish: Callable[[RawLog], None]) -> Iterator[None]:
    """Gives the log away to `on_finish`, however the block ends."""
    if not _only_capture.acquire(blocking=False):
        raise SyncWidgetsError(
            "A capture is already running, and it sees every thread. Remove the inner "
            "sw.capture() or %%timeline, or mark that part with `with sw.label('name'):`."
        )
    try:
        availability.require_capture()
        from sync_widgets.sources.cupti import driver, session

        log = empty_log(driver.describe_machine())
        try:
            with session.recording(log, owner):
                yield
        finally:
            nothing_was_timed = gpu_side_is_missing(log)
            if log["end"]:
                on_finish(log)
        if nothing_was_timed:
            raise CaptureUnavailableError(
                "kernels were launched, but CUPTI timed none of them",
                "Another profiler may be taking the records: restart Python without it.",
            )
    finally:
        _only_capture.release()


def check_capture_works() -> None:
    """Raises CaptureUnavailableError unless a capture could start, or is running."""
    if not _only_capture.locked():
        availability.require_capture()
        from sync_widgets.sources.cupti import session

        session.check_attachable()


def free_dropped_arrays() -> None:
    """A library may keep some, which a small card has no room for. In a capture it would show."""
    if not _only_capture.locked():
        failures: list[str] = []
        GuardedHooks(failures, only_imported=True).free_dropped_arrays()
        for failure in failures:
            warnings.warn(failure, stacklevel=1)
