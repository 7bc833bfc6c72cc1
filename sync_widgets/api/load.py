"""`sw.load`: opens a saved trace, or another profiler's file."""

import os
from pathlib import Path

from sync_widgets.api.trace import Trace


def load(path: str | os.PathLike[str]) -> Trace:
    """Opens a file from `Trace.save` or torch.profiler, or Nsight Systems' SQLite export."""
    from sync_widgets.sources.files.reader import read_run

    return Trace(read_run(Path(path)))
