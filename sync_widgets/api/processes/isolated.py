"""`sw.isolated`: runs a function in a subprocess, so that a GPU fault spares the notebook."""

import pickle
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sync_widgets.api.load import load
from sync_widgets.api.processes.child import JOB_FILE, REPLY_FILE, run_worker, with_cell_names
from sync_widgets.api.processes.pickling import PICKLING_ERRORS, JobPickler
from sync_widgets.api.trace import Trace, run_of
from sync_widgets.common import cuda_toolkit
from sync_widgets.common.cells import cell_name
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.sources.virtual import switch
from sync_widgets.sources.virtual.unsupported import needs_a_gpu
from sync_widgets.trace.records import Op

TRACE_FILE = "trace.json.gz"
_WORKER = "sync_widgets.api.processes.isolated_worker"


@dataclass(frozen=True)
class Outcome:
    """What the function returned, or else its `error`; and the trace of its last capture."""

    result: Any
    error: str | None
    trace: Trace | None


def isolated(
    function: Callable[..., Any], /, *args: Any, under: Sequence[str] = (), timeout: float = 120
) -> Outcome:
    """Calls `function(*args)` in a fresh Python process, and prints what that printed.

    `under` is a command to start the process with, such as ["compute-sanitizer"].
    """
    if not callable(function):
        raise TypeError("Pass the function without calling it: `sw.isolated(function, *args)`.")
    if isinstance(under, str):
        raise TypeError('`under` is a list of words, such as ["compute-sanitizer"].')
    if under and switch.is_on():
        raise needs_a_gpu(f"Running under {under[0]}")
    if under:
        cuda_toolkit.require(under[0])
    arguments = ["virtual"] * switch.is_on()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / JOB_FILE).write_bytes(_pickled_job(function, args))
        status = run_worker(_WORKER, folder, timeout, arguments=arguments, under=under)
        if (folder / REPLY_FILE).exists():
            result, error, departures = pickle.loads((folder / REPLY_FILE).read_bytes())
            switch.departures += departures
        elif status is None:
            result, error = None, f"The process was stopped after {timeout:g} s."
        else:
            result, error = None, f"The process ended early, with status {status}."
        trace = (
            _with_cell_sources(load(folder / TRACE_FILE))
            if (folder / TRACE_FILE).exists()
            else None
        )
    return Outcome(result, error and with_cell_names(error), trace)


def _pickled_job(function: Callable[..., Any], args: tuple[Any, ...]) -> bytes:
    try:
        return JobPickler().packed((function, args, _ignored_warnings()))
    except PICKLING_ERRORS as error:
        raise SyncWidgetsError(
            f"The function uses an object that cannot be sent to another process ({error}). "
            "Create that object inside the function."
        ) from None


def _ignored_warnings() -> list[Any]:
    """A filter for a library's own class of warning would make the process import the library."""
    return [f for f in warnings.filters if f[0] == "ignore" and f[2].__module__ == "builtins"]


def _with_cell_sources(trace: Trace) -> Trace:
    def named(op: Op) -> Op:
        if op.source and (cell := cell_name(op.source.file)):
            return replace(op, source=replace(op.source, file=cell))
        return op

    return Trace(replace(run_of(trace), ops=tuple(map(named, trace.ops))))
