"""Reads and writes gzipped files, with size limits against decompression bombs."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

from sync_widgets.common.atomic_write import cannot_write, expanded, write_atomically
from sync_widgets.common.errors import TraceFileError
from sync_widgets.common.formatting import printable
from sync_widgets.common.gc_pause import without_full_collections

MOST_UNPACKED_BYTES = 256 * 2**20
# Bytes alone bound too little: the three of "{}," become 72 in memory.
MOST_VALUES = 20_000_000
CUT_SHORT = "it is cut short or damaged. Copy it again"
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 2**20


class TooLargeError(TraceFileError):
    """A file is over a limit."""


def write_json(path: Path, document: Any) -> None:
    try:
        text = json.dumps(document, separators=(",", ":"), check_circular=False).encode()
    except ValueError as error:
        raise cannot_write(path, "it holds a number with too many digits") from error
    if excess := _excess(len(text), _values_in(text)):
        raise cannot_write(path, f"{excess}. Capture a shorter run")
    write_atomically(path, gzip.compress(text, compresslevel=6, mtime=0))


def read_json(path: Path) -> Any:
    return parsed(json_text(unpacked_chunks(path), path), path)


def unpacked_chunks(path: Path) -> Generator[bytes, None, None]:
    size = 0
    try:
        with expanded(path).open("rb") as file:
            # Browsers and editors unzip files without renaming them.
            is_packed = file.peek(2).startswith(_GZIP_MAGIC)
            reader: io.BufferedIOBase = gzip.GzipFile(fileobj=file) if is_packed else file
            while chunk := reader.read(_CHUNK_BYTES):
                size += len(chunk)
                if excess := _excess(size, 0):
                    raise cannot_read(path, excess, TooLargeError)
                yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise cannot_read(path, CUT_SHORT) from error
    except OSError as error:
        if os.path.isdir(expanded(path)):  # noqa: PTH112 (Path's own raises if the name is too long)
            raise cannot_read(path, "it is a folder. Name one trace in it") from error
        raise cannot_read(path, str(error.strerror)) from error
    except ValueError as error:  # such as a zero in the name
        raise cannot_read(path, str(error)) from None


def json_text(chunks: Iterable[bytes], path: Path) -> bytearray:
    text, values = bytearray(), 0
    for chunk in chunks:
        values += _values_in(chunk)
        if excess := _excess(0, values):
            raise cannot_read(path, excess, TooLargeError)
        text += chunk
    if not text:
        raise cannot_read(path, "it is empty")
    return text


def parsed(text: bytearray | str, path: Path) -> Any:
    try:
        with without_full_collections():
            return json.loads(text)
    except RecursionError:
        raise cannot_read(path, "it is nested too deeply to be a trace") from None
    except (json.JSONDecodeError, UnicodeError) as error:
        reason = f"it is not valid JSON, so it is cut short or is no trace ({error})"
        raise cannot_read(path, reason) from None
    except ValueError as error:
        raise cannot_read(path, str(error).partition(":")[0].lower()) from None


def cannot_read(
    path: Path, reason: str, error: type[TraceFileError] = TraceFileError
) -> TraceFileError:
    return error(printable(f"Cannot read {path}: {reason}."))


def _values_in(text: bytes) -> int:
    """An upper bound: each nested JSON value follows one of these characters."""
    return len(text) - len(text.translate(None, b",[{"))


def _excess(size: int, values: int) -> str | None:
    if size > MOST_UNPACKED_BYTES:
        return f"it unpacks to more than {MOST_UNPACKED_BYTES // 2**20} MiB"
    if values > MOST_VALUES:
        return f"it holds more than {MOST_VALUES:,} values"
    return None
