"""The simulator's subprocess. Its arguments are the folder for job and reply, and a time limit."""

import datetime
import os
import sys
import threading
import traceback
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any, BinaryIO, NoReturn

import cloudpickle
import numba
from numba.cuda.simulator.kernel import BlockThread
from tblib import pickling_support

from sync_widgets.api.processes.child import JOB_FILE, REPLY_FILE
from sync_widgets.api.processes.pickling import unpacked
from sync_widgets.common.errors import SimulatorError
from sync_widgets.course.exercises.results import arguments_from, copied_to_host
from sync_widgets.course.exercises.simulator_messages import Attempt, Job, Reply
from sync_widgets.course.exercises.threads import all_threads_joined
from sync_widgets.sources.host.call_sites import CallSites
from sync_widgets.sources.rawlog.log import RawMachine, empty_log
from sync_widgets.sources.virtual import kernels, numba_module
from sync_widgets.sources.virtual.driver import driver

_ending = threading.Lock()


def main(folder: Path, seconds: float) -> NoReturn:
    numba_module.install()
    threading.excepthook = lambda failure: _fail(folder, failure.exc_value or SystemExit())
    try:
        with (folder / JOB_FILE).open("rb") as file:
            threading.Timer(seconds, _time_out, [folder, seconds]).start()
            job = _loaded(file)
        _reply_and_exit(folder, Reply([_attempt(job, case) for case in job.cases]))
    except BaseException as error:
        _fail(folder, error)


def _loaded(file: BinaryIO) -> Job:
    try:
        job: Job = unpacked(file)
    except (AttributeError, ImportError) as error:
        raise SimulatorError(
            f"The function uses something from outside it that the simulator lacks: {error}"
        ) from None
    return job


def _attempt(job: Job, case: Any) -> Attempt:
    arguments = arguments_from(job.inputs, case)
    today, libraries = datetime.date.today().isoformat(), {"numba": numba.__version__}
    log = empty_log(RawMachine(card="no GPU", driver="none", date=today, libraries=libraries))
    watching = kernels.watching_threads(job.watches_threads)
    with all_threads_joined(), watching as kernel_faults, driver.recording(log):
        result = job.function(*arguments)
    return Attempt(log, *copied_to_host(result), kernel_faults)


def _users_frames(frame: FrameType | None) -> list[FrameType]:
    return list(CallSites(sys._getframe()).user_frames(frame))


def _fail(folder: Path, error: BaseException) -> NoReturn:
    """Leaves only the user's frames in the traceback."""
    kept = None
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if _users_frames(frame)[:1] == [frame]:
            kept = TracebackType(kept, frame, frame.f_lasti, line)
    if not isinstance(error, Exception):
        error = SimulatorError(f"The code ended with {error!r}. Let the function return instead.")
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(kept)]
    pickling_support.install(error.with_traceback(kept))
    text = "".join(traceback.format_exception(error))
    _reply_and_exit(folder, Reply([], error, places[-1] if places else None, text))


def _time_out(folder: Path, seconds: float) -> NoReturn:
    frames = sys._current_frames()
    # A kernel's thread says more than the host's, which only waits for it.
    threads = sorted(threading.enumerate(), key=lambda t: not isinstance(t, BlockThread))
    stuck = [frame for thread in threads for frame in _users_frames(frames.get(thread.ident or 0))]
    error = SimulatorError(
        f"The check was stopped after {seconds:g} s. Look for a loop that never ends. The "
        "simulator runs each kernel to its end at the launch, so none can wait for later work."
    )
    place = (stuck[0].f_code.co_filename, stuck[0].f_lineno) if stuck else None
    _reply_and_exit(folder, Reply([], error, place))


def _reply_and_exit(folder: Path, reply: Reply) -> NoReturn:
    with _ending:
        try:
            content = cloudpickle.dumps(reply)
        except Exception as error:  # each class fails to be pickled in its own way
            what = repr(reply.error) if reply.error else "The function's result"
            failure = SimulatorError(f"{what} cannot be sent back from the simulator ({error}).")
            content = cloudpickle.dumps(Reply([], failure, reply.place))
        (folder / REPLY_FILE).write_bytes(content)
        sys.stdout.flush()
        os._exit(0)  # the learner's threads may still be running


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
