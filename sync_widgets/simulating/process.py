"""Runs a job in a fresh process, which can be stopped and leaves this one's Numba alone."""

import os
import pickle
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from sync_widgets.capturing.call_sites import describe_line
from sync_widgets.capturing.convert import run_from_log
from sync_widgets.capturing.raw_log import RawLog
from sync_widgets.errors import SimulatorError
from sync_widgets.predicting.costs import nominal_program
from sync_widgets.predicting.schedule import predict
from sync_widgets.simulating import messages
from sync_widgets.trace.records import Run, Source

_SECONDS_TO_START = 30
_MOST_PRINTED = 20_000
_FILE = re.compile(r'File "([^"]+)"(?=, line )')


def simulate(job: messages.Job) -> list[messages.Attempt]:
    """Prints what the job printed, and raises what it raised."""
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        reply = _reply_to(job, Path(name))
    if isinstance(reply.error, SimulatorError):
        line = Source(**describe_line(*reply.place)) if reply.place else None
        raise SimulatorError(f"{reply.error}" + (f"\n{line}: {line.text}" if line else ""))
    if reply.error:
        _show_in_notebooks_as(_FILE.sub(_as_cell, reply.traceback), reply.error)
        raise reply.error
    return reply.attempts


def simulated_run(log: RawLog, title: str) -> Run:
    sources = [describe_line(source["file"], source["line"]) for source in log["sources"]]
    run = run_from_log(log | {"sources": sources}, title)
    run = replace(run, provenance=replace(run.provenance, origin="simulated"))
    return predict(nominal_program(run)).run


def _reply_to(job: messages.Job, folder: Path) -> messages.Reply:
    seconds = messages.SECONDS_ALLOWED
    (folder / messages.JOB_FILE).write_bytes(messages.packed(job, seconds))
    # -P: a learner's own random.py in the current folder must not be taken for Python's.
    command = [sys.executable, "-P", "-m", "sync_widgets.simulating.worker", str(folder)]
    env = os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONIOENCODING": "utf-8"}
    with (folder / "printed").open("w+", encoding="utf-8", errors="replace") as printed:
        # In a session of its own, the process does not get the notebook's interrupt itself.
        streams: Any = {"stdin": subprocess.DEVNULL, "stdout": printed, "stderr": printed}
        process = subprocess.Popen(command, env=env, start_new_session=True, **streams)
        try:
            status = process.wait(seconds + _SECONDS_TO_START)
        except subprocess.TimeoutExpired:
            raise SimulatorError("The simulator did not answer, and was stopped.") from None
        except KeyboardInterrupt as interrupt:
            _show_in_notebooks_as("The check was stopped.", interrupt)
            raise
        finally:
            process.kill()
            process.wait()
            printed.seek(0)
            print(printed.read(_MOST_PRINTED), end="\n[and more]\n" * bool(printed.read(1)))
    if not (folder / messages.REPLY_FILE).exists():
        raise SimulatorError(f"The simulator's process ended early, with status {status}.")
    reply: messages.Reply = pickle.loads((folder / messages.REPLY_FILE).read_bytes())
    return reply


def _show_in_notebooks_as(text: str, error: Any) -> None:
    """IPython would show our frames, and misnumber the lines of another process's."""
    error._render_traceback_ = text.splitlines


def _as_cell(match: re.Match[str]) -> str:
    return describe_line(match[1], 0)["file"]
