"""Runs a job on the simulator in a subprocess, which can be killed and can patch Numba freely."""

import pickle
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from sync_widgets.analysis.what_if.costs import nominal_program
from sync_widgets.analysis.what_if.schedule import predict
from sync_widgets.api.processes.child import JOB_FILE, REPLY_FILE, run_worker, with_cell_names
from sync_widgets.common.errors import SimulatorError
from sync_widgets.course.exercises import simulator_messages
from sync_widgets.sources.host.call_sites import describe_line
from sync_widgets.sources.rawlog.convert import run_from_log
from sync_widgets.sources.rawlog.log import RawLog
from sync_widgets.trace.records import Run, Source

_SECONDS_TO_START = 30
_WORKER = "sync_widgets.course.exercises.simulator_worker"


def simulate(job: simulator_messages.Job) -> list[simulator_messages.Attempt]:
    """Prints what the job printed, and raises what it raised."""
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        reply = _reply_to(job, Path(name))
    if isinstance(reply.error, SimulatorError):
        line = Source(**describe_line(*reply.place)) if reply.place else None
        raise SimulatorError(f"{reply.error}" + (f"\n{line}: {line.text}" if line else ""))
    if reply.error:
        _show_in_notebooks_as(with_cell_names(reply.traceback), reply.error)
        raise reply.error
    return reply.attempts


def simulated_run(log: RawLog, title: str) -> Run:
    # Only the notebook's process knows what its cells are called.
    sources = [describe_line(source["file"], source["line"]) for source in log["sources"]]
    run = run_from_log(log | {"sources": sources}, title)
    run = replace(run, provenance=replace(run.provenance, origin="simulated"))
    return predict(nominal_program(run)).run


def _reply_to(job: simulator_messages.Job, folder: Path) -> simulator_messages.Reply:
    seconds = simulator_messages.SECONDS_ALLOWED
    (folder / JOB_FILE).write_bytes(simulator_messages.packed(job))
    limit, env = seconds + _SECONDS_TO_START, {"NUMBA_ENABLE_CUDASIM": "1"}
    try:
        status = run_worker(_WORKER, folder, limit, arguments=[str(seconds)], env=env)
    except KeyboardInterrupt as interrupt:
        _show_in_notebooks_as("The check was stopped.", interrupt)
        raise
    if status is None:
        raise SimulatorError("The simulator did not answer, and was stopped.")
    if not (folder / REPLY_FILE).exists():
        raise SimulatorError(f"The simulator's process ended early, with status {status}.")
    reply: simulator_messages.Reply = pickle.loads((folder / REPLY_FILE).read_bytes())
    return reply


def _show_in_notebooks_as(text: str, error: Any) -> None:
    """IPython would show our frames, and misnumber the lines of another process's."""
    error._render_traceback_ = text.splitlines
