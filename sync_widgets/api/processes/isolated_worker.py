"""The subprocess of `sw.isolated`. Its arguments: the folder for job and reply, and `virtual`."""

import os
import sys
import traceback
import warnings
from pathlib import Path
from typing import NoReturn

import cloudpickle

from sync_widgets.api.capture import on_captured
from sync_widgets.api.processes.child import JOB_FILE, REPLY_FILE
from sync_widgets.api.processes.isolated import TRACE_FILE
from sync_widgets.api.processes.pickling import PICKLING_ERRORS, unpacked
from sync_widgets.common.atomic_write import write_atomically
from sync_widgets.libraries.user_code import is_library
from sync_widgets.sources.virtual import switch


def main(folder: Path) -> NoReturn:
    # Saved at once, so that it outlives a crash.
    on_captured.append(lambda trace: trace.save(folder / TRACE_FILE))
    try:
        with (folder / JOB_FILE).open("rb") as file:
            function, args, ignored = unpacked(file)
        warnings.filters = [*ignored, *warnings.filters]
        result = function(*args)
    except BaseException as error:
        _reply_and_exit(folder, _pickled_reply((None, _format_error(error))))
    try:
        reply = _pickled_reply((result, None))
    except PICKLING_ERRORS as error:
        reply = _pickled_reply((None, f"The result cannot be sent back ({error})."))
    _reply_and_exit(folder, reply)


def _pickled_reply(outcome: tuple[object, str | None]) -> bytes:
    reply: bytes = cloudpickle.dumps((*outcome, switch.departures))
    return reply


def _format_error(error: BaseException) -> str:
    """With the user's lines, outermost first."""
    lines = (
        f"  {frame.filename}, line {frame.lineno}: {frame.line}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.line and not is_library(frame.filename, None)
    )
    return "\n".join([f"{type(error).__name__}: {error}", *lines])


def _reply_and_exit(folder: Path, reply: bytes) -> NoReturn:
    write_atomically(folder / REPLY_FILE, reply)
    os._exit(0)  # after a fault, every free at exit would report the error again


if __name__ == "__main__":
    if sys.argv[2:]:
        from sync_widgets.sources.virtual.install import switch_on

        switch_on()
    main(Path(sys.argv[1]))
