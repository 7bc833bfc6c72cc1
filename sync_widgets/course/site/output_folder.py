"""Writes the site's pages without overwriting any file that it did not generate.

Each page ends with a checksum of its name and content. A file whose checksum does not fit was
written, renamed or edited by someone else, and is left alone.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from sync_widgets.common.atomic_write import cannot_write, write_together


def check_writable(folder: Path, names: Iterable[str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError as error:
        raise cannot_write(folder, "it is not a folder") from error
    except OSError as error:
        raise cannot_write(folder, str(error.strerror)) from error
    for path in (folder / name for name in names):
        if os.path.lexists(path) and not _is_ours(path):
            reason = "`sync-widgets site` did not write it, or it has been edited since"
            raise cannot_write(path, f"{reason}. Move it away, or name another folder")


def write_pages(folder: Path, pages: Mapping[str, bytes]) -> None:
    check_writable(folder, pages)
    write_together(
        {folder / name: page + _checksum_footer(name, page) for name, page in pages.items()}
    )
    for path in folder.glob("*.html"):
        if path.name not in pages and _is_ours(path):  # a lesson of an earlier release
            path.unlink()


def _checksum_footer(name: str, page: bytes) -> bytes:
    checksum = hashlib.sha256(os.fsencode(name) + page).hexdigest()
    return f"\n<!-- sync-widgets site {checksum} -->\n".encode()


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    content = path.read_bytes()
    return content.endswith(_checksum_footer(path.name, content[: -len(_checksum_footer("", b""))]))
