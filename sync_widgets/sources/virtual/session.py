"""A capture on the virtual GPU."""

import contextlib
import datetime
from collections.abc import Callable, Iterator
from types import FrameType

import numba

from sync_widgets.sources.logwriter.one_capture import only_capture
from sync_widgets.sources.rawlog.log import RawLog, RawMachine, empty_log
from sync_widgets.sources.virtual.gpu import card
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.gpu.recording import Recording


@contextlib.contextmanager
def capturing(
    owner: FrameType, on_finish: Callable[[RawLog], None], checks: bool = True
) -> Iterator[None]:
    """Gives the log away to `on_finish`, however the block ends."""
    today, libraries = datetime.date.today().isoformat(), {"numba": numba.__version__}
    machine = RawMachine(card=card.NAME, driver="none", date=today, libraries=libraries)
    log = empty_log(machine, checks)
    with only_capture():
        try:
            with _recording(log, owner):
                yield
        finally:
            if log["end"]:
                on_finish(log)


@contextlib.contextmanager
def _recording(log: RawLog, owner: FrameType) -> Iterator[None]:
    """Fills `log`. It waits for the GPU before and after, as a real capture does."""
    driver.drain()
    recorder = Recording(log, owner, driver.clock.now, driver.memory, driver.caller)
    try:
        with recorder.writer.watching_host():
            driver.recording, log["start"] = recorder, driver.clock.now()
            try:
                yield
            finally:
                driver.recording, log["end"] = None, log["end"] or driver.clock.now()
    except KeyboardInterrupt:
        driver.abandon_work()
        raise
    except Exception:
        with contextlib.suppress(Exception):  # the block's own error comes first
            driver.drain()
        raise
    else:
        driver.drain()
    finally:
        driver.rehearsals.clear()
        recorder.writer.finish()
