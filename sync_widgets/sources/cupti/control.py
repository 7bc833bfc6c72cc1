"""Starts and ends a capture. Imports no CUDA package until one starts."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from types import FrameType

from sync_widgets.common.errors import CaptureUnavailableError
from sync_widgets.libraries.guarded_hooks import GuardedHooks
from sync_widgets.sources.cupti import availability
from sync_widgets.sources.logwriter.one_capture import is_capturing, only_capture
from sync_widgets.sources.rawlog.gaps import gpu_side_is_missing
from sync_widgets.sources.rawlog.log import RawLog, empty_log


@contextlib.contextmanager
def capturing(
    owner: FrameType, on_finish: Callable[[RawLog], None], checks: bool = True
) -> Iterator[None]:
    """Gives the log away to `on_finish`, however the block ends."""
    with only_capture():
        availability.require_capture()
        from sync_widgets.sources.cupti import driver, session

        log = empty_log(driver.describe_machine(), checks)
        try:
            with session.recording(log, owner):
                yield
        finally:
            log["machine"]["libraries"] = driver.library_versions()  # the block may import some
            nothing_was_timed = gpu_side_is_missing(log)
            if log["end"]:
                on_finish(log)
        if nothing_was_timed:
            raise CaptureUnavailableError(
                "kernels were launched, but CUPTI timed none of them",
                "Another profiler may be taking the records: restart Python without it.",
            )


def check_capture_works() -> None:
    """Raises CaptureUnavailableError unless a capture could start, or is running."""
    if not is_capturing():
        availability.require_capture()
        from sync_widgets.sources.cupti import session

        session.check_attachable()


def free_dropped_arrays() -> None:
    """A library may keep some, which a small card has no room for. In a capture it would show."""
    if not is_capturing():
        failures: list[str] = []
        GuardedHooks(failures, only_imported=True).free_dropped_arrays()
        for failure in failures:
            warnings.warn(failure, stacklevel=1)
