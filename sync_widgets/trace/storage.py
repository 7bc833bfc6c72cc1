"""Reads and writes gzipped JSON, with size limits against decompression bombs."""

import gzip
import io
import json
import zlib
from pathlib import Path
from typing import Any

from sync_widgets.common.atomic_write import cannot_write, expanded, write_atomically
from sync_widgets.common.errors import TraceFileError
from sync_widgets.common.formatting import printable
from sync_widgets.common.gc_pause import without_full_collections

MOST_UNPACKED_BYTES = 256 * 2**20
# Bytes alone bound too little: the three of "{}," become 72 in memory.
MOST_VALUES = 20_000_000
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 2**20


def write_json(path: Path, document: Any) -> None:
    try:
        text = json.dumps(document, separators=(",", ":"), check_circular=False).encode()
    except ValueError as error:
        raise cannot_write(path, "it holds a number with too many digits") from error
    if excess := _excess(len(text), _values_in(text)):
        raise cannot_write(path, f"{excess}. Capture a shorter run")
    write_atomically(path, gzip.compress(text, compresslevel=6, mtime=0))


def read_json(path: Path) -> Any:
    try:
        with without_full_collections():
            return json.loads(_unpacked(path))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise _cannot_read(path, "it is cut short or damaged. Copy it again") from error
    except OSError as error:
        raise _cannot_read(path, str(error.strerror)) from error
    except RecursionError:
        raise _cannot_read(path, "it is nested too deeply to be a trace") from None
    except (json.JSONDecodeError, UnicodeError) as error:
        reason = f"it is not valid JSON, so it is cut short or is no trace ({error})"
        raise _cannot_read(path, reason) from None
    except ValueError as error:
        raise _cannot_read(path, str(error).partition(":")[0].lower()) from None


def _unpacked(path: Path) -> bytearray:
    text, values = bytearray(), 0
    with expanded(path).open("rb") as file:
        # Browsers and editors unzip files without renaming them.
        is_packed = file.peek(2).startswith(_GZIP_MAGIC)
        reader: io.BufferedIOBase = gzip.GzipFile(fileobj=file) if is_packed else file
        while chunk := reader.read(_CHUNK_BYTES):
            values += _values_in(chunk)
            if excess := _excess(len(text) + len(chunk), values):
                raise _cannot_read(path, excess)
            text += chunk
    if not text:
        raise _cannot_read(path, "it is empty")
    return text


def _values_in(text: bytes) -> int:
    """An upper bound: each nested JSON value follows one of these characters."""
    return len(text) - len(text.translate(None, b",[{"))


def _excess(size: int, values: int) -> str | None:
    if size > MOST_UNPACKED_BYTES:
        return f"it unpacks to more than {MOST_UNPACKED_BYTES // 2**20} MiB"
    if values > MOST_VALUES:
        return f"it holds more than {MOST_VALUES:,} values"
    return None


def _cannot_read(path: Path, reason: str) -> TraceFileError:
    return TraceFileError(printable(f"Cannot read {path}: {reason}."))
