"""What an importer says of a thread in its name, since a trace has no other place for it."""

import re

from sync_widgets.trace.records import Thread

AUTOGRAD = "pt_autograd"  # newer releases of PyTorch name those threads so themselves
_PROCESS = re.compile(r", pid (\d{1,20})$")


def process_suffix(process: int) -> str:
    return f", pid {process}"


def process_of(thread: Thread) -> int:
    """0 in a trace of one process."""
    match = _PROCESS.search(thread.name)
    return int(match[1]) if match else 0
