"""Opens a file by its content: a saved trace, torch.profiler's JSON or Nsight Systems' SQLite."""

import contextlib
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sync_widgets.common.errors import TraceFileError
from sync_widgets.sources.files.imported_run import refusal
from sync_widgets.sources.files.other_formats import other_format
from sync_widgets.sources.files.torch_profiler.mending import may_need_mending, mended
from sync_widgets.sources.files.torch_profiler.reader import is_chrome_trace, run_from_profile
from sync_widgets.trace import file_format, storage
from sync_widgets.trace.records import Run

_SQLITE_MAGIC = b"SQLite format 3\0"
_TELLING_BYTES = 8192


def read_run(path: Path) -> Run:
    """Reads the file once, so that it may be a pipe."""
    with contextlib.closing(storage.unpacked_chunks(path)) as rest:
        opening = next(rest, b"")
        chunks = itertools.chain([opening], rest)
        if opening.startswith(_SQLITE_MAGIC):
            from sync_widgets.sources.files.nsight.reader import run_from_export  # imports sqlite3

            return run_from_export(chunks, path)
        try:
            document = _document(chunks, path)
            read = run_from_profile if is_chrome_trace(document) else file_format.decode
            return read(document, str(path))
        except TraceFileError:
            if reason := other_format(opening[:_TELLING_BYTES], path):
                raise refusal(str(path), reason) from None
            raise


def _document(chunks: Iterable[bytes], path: Path) -> Any:
    text = storage.json_text(chunks, path)
    try:
        return storage.parsed(text, path)
    except TraceFileError:
        if may_need_mending(text):
            with contextlib.suppress(TraceFileError):  # the first error has the file's own places
                return storage.parsed(mended(text), path)
        raise
