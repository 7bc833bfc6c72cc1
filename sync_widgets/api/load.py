"""`sw.load`: opens a saved trace, or another profiler's file."""

import os
from pathlib import Path

from sync_widgets.api.trace import Trace
from sync_widgets.trace import file_format, storage


def load(path: str | os.PathLike[str]) -> Trace:
    """Opens a file written by `Trace.save`, or by torch.profiler's `export_chrome_trace`."""
    from sync_widgets.sources.files.torch_profiler.reader import is_chrome_trace, run_from_profile

    document = storage.read_json(Path(path))
    read = run_from_profile if is_chrome_trace(document) else file_format.decode
    return Trace(read(document, os.fspath(path)))
