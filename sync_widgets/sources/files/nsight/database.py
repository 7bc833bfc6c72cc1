"""Reads the tables of an untrusted SQLite file, from a private copy and within limits."""

import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sync_widgets.common.atomic_write import expanded
from sync_widgets.trace import storage

MOST_ROWS = 2_000_000  # each may become an operation, which takes far more memory than the row


class Database:
    """Runs only plain scans of plain tables, so the file cannot choose what a query costs."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._path = path
        self._connection = connection
        self._rows = self._text_bytes = 0
        self._scans: list[sqlite3.Cursor] = []
        connection.text_factory = self._text
        self._definitions = dict(
            connection.execute(
                "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view')"
            )
        )

    def __contains__(self, table: object) -> bool:
        return table in self._definitions

    def rows(self, table: str, needed: str, optional: str = "") -> Iterator[tuple[Any, ...]]:
        """Takes columns parted by spaces. An absent table is empty, and an absent column None."""
        if table not in self:
            return
        if not str(self._definitions[table]).upper().startswith("CREATE TABLE"):
            raise ValueError(f"{table} is not a plain table")
        # This list leaves out generated columns, whose values the file would compute.
        present = {row[1] for row in self._connection.execute(f"PRAGMA table_info({table})")}
        if missing := [column for column in needed.split() if column not in present]:
            raise ValueError(f"{table} lacks the column {missing[0]}")
        wanted = f"{needed} {optional}".split()
        columns = ", ".join(f"[{column}]" if column in present else "NULL" for column in wanted)
        scan = self._connection.execute(f"SELECT {columns} FROM {table} NOT INDEXED")
        self._scans.append(scan)
        for row in scan:
            self._rows += 1
            if self._rows > MOST_ROWS:
                raise self._over(f"{MOST_ROWS:,} rows")
            yield row

    def close(self) -> None:
        """An unfinished scan holds the file open, and Windows then cannot delete it."""
        for scan in self._scans:
            scan.close()

    def _over(self, limit: str) -> Exception:
        return storage.cannot_read(self._path, f"it holds more than {limit}", storage.TooLargeError)

    def _text(self, stored: bytes) -> str:
        """Rows can share a column's default text, so the file's size does not bound this."""
        self._text_bytes += len(stored)
        if self._text_bytes > storage.MOST_UNPACKED_BYTES:
            raise self._over(f"{storage.MOST_UNPACKED_BYTES >> 20} MiB of text")
        return stored.decode(errors="replace")


@contextlib.contextmanager
def opened(chunks: Iterable[bytes], path: Path) -> Iterator[Database]:
    """SQLite may lock a file, or write beside it, even to read it. So it never sees the user's."""
    log = Path(f"{expanded(path).resolve()}-wal")  # it holds the latest changes, if any
    try:
        with tempfile.TemporaryDirectory(prefix="sync-widgets-") as folder:
            copy = Path(folder, "copy")
            _write(copy, chunks)
            if not _is_whole(copy):
                raise storage.cannot_read(path, storage.CUT_SHORT)
            if os.path.isfile(log):  # noqa: PTH113 (Path's own raises if the name is too long)
                _write(Path(folder, "copy-wal"), storage.unpacked_chunks(log))
            with contextlib.closing(sqlite3.connect(copy)) as connection:
                try:
                    connection.execute("PRAGMA cell_size_check = ON")
                    database = Database(connection, path)
                except MemoryError as error:  # from a bad header. Later, memory has really run out
                    raise storage.cannot_read(path, storage.CUT_SHORT) from error
                with contextlib.closing(database):
                    yield database
    except (sqlite3.Error, UnicodeError) as error:  # the second from a bad header
        raise storage.cannot_read(path, storage.CUT_SHORT) from error
    except OSError as error:
        reason = f"a temporary copy failed ({error.strerror}). Set TMPDIR to a folder with room"
        raise storage.cannot_read(path, reason) from error


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(chunks)


def _is_whole(path: Path) -> bool:
    """SQLite would take the missing end of the last page for zeros."""
    with path.open("rb") as file:
        header = file.read(32)
    page_size, pages = int.from_bytes(header[16:18]), int.from_bytes(header[28:])
    return path.stat().st_size >= max(pages, 1) * (65536 if page_size == 1 else page_size)
