"""Runs a worker module in a subprocess with a timeout. Job and reply are files in a folder."""

import contextlib
import linecache
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sync_widgets.common.cells import cell_name

JOB_FILE, REPLY_FILE = "job", "reply"
_MOST_PRINTED = 20_000
_CELL_FILE = re.compile(r'(?:File )?"?([^\s"]*\b\d+\.py)"?(?:, line |:)(\d+)')


def run_worker(
    module: str,
    folder: Path,
    seconds: float,
    *,
    arguments: Sequence[str] = (),
    under: Sequence[str] = (),
) -> int | None:
    """Relays the worker's output. Returns its exit status, or None on a timeout."""
    # -P: a learner's own random.py in the current folder must not be taken for Python's.
    command = [*under, sys.executable, "-P", "-u", "-m", module, str(folder), *arguments]
    env = {**os.environ, "PYTHONIOENCODING": "utf-8"}
    with (folder / "printed").open("w+", encoding="utf-8", errors="replace") as printed:
        # In a session of its own, the process does not get the notebook's interrupt itself.
        streams: Any = {"stdin": subprocess.DEVNULL, "stdout": printed, "stderr": printed}
        process = subprocess.Popen(command, env=env, start_new_session=True, **streams)
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if under and os.name == "posix":  # the worker is then that program's child
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
            printed.seek(0)
            text = with_cell_names(printed.read(_MOST_PRINTED))
            print(text, end="\n[and more]\n" * bool(printed.read(1)))


def with_cell_names(text: str) -> str:
    """Replaces IPython's temporary file names, which only this process can map to cells."""

    def named(match: re.Match[str]) -> str:
        # A tool such as compute-sanitizer leaves out the folder.
        files = (name for name in list(linecache.cache) if match[1] in (name, Path(name).name))
        cell = next(filter(None, map(cell_name, files)), None)
        return f"{cell}, line {match[2]}" if cell else match[0]

    return _CELL_FILE.sub(named, text)
