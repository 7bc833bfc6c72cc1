"""`sw.capture`: traces a block of code on the GPU, real or virtual."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import FrameType

from sync_widgets.api.trace import Trace, finish
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.sources.rawlog.log import RawLog
from sync_widgets.sources.virtual import switch

# Called with each finished trace. The worker of `sw.isolated` saves its traces this way.
on_captured: list[Callable[[Trace], None]] = []


def capture(title: str = "", check: bool = True) -> AbstractContextManager[Trace]:
    """Traces the CUDA work of all threads during a `with` block.

    It waits for the GPU before and after the block; those waits are not part of the trace.
    With `check=False` it takes only times and lines, at the least cost, and looks for no races.
    """
    if not isinstance(title, str):
        raise TypeError("Write `with sw.capture() as trace:`; its first argument is a title.")
    if check not in (True, False):
        raise TypeError(f"`check` is True or False, not {check!r}.")
    return _capture(title, bool(check), sys._getframe(1))


@contextlib.contextmanager
def _capture(title: str, check: bool, owner: FrameType) -> Iterator[Trace]:
    trace, is_virtual = Trace(), switch.is_on()
    if is_virtual:
        from sync_widgets.sources.virtual.session import capturing
    else:
        from sync_widgets.sources.cupti.control import capturing

    def convert(log: RawLog) -> None:
        from sync_widgets.sources.rawlog.convert import run_from_log  # imports NumPy

        finish(trace, run_from_log(log, title, "simulated" if is_virtual else "live"))
        # The recorder's reference cycles would keep the log until a full collection.
        for entries in log.values():
            if isinstance(entries, list):
                entries.clear()
        for listener in on_captured:
            listener(trace)

    with without_full_collections(), capturing(owner, convert, check):
        yield trace
