"""Writes files atomically, so that a failure leaves the old ones whole."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

from sync_widgets.common.errors import TraceFileError
from sync_widgets.common.formatting import printable


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replaces none of the files until the disk has taken all of them."""
    drafts: list[tuple[Path, Path, Path]] = []
    try:
        for path, content in contents.items():
            target = Path(os.path.realpath(expanded(path)))
            if target.exists() and not target.is_file():  # a rename would replace even a device
                raise cannot_write(path, "it is not a plain file")
            draft = target.parent / f".{uuid.uuid4().hex}.tmp"
            drafts.append((path, draft, target))
            _write_draft(draft, content, like=target)
        for path, draft, target in drafts:  # noqa: B007 (the handler below names `path`)
            draft.replace(target)
    except OSError as error:
        kept = ". The file that was there is unchanged" if os.path.lexists(target) else ""
        raise cannot_write(path, f"{error.strerror}{kept}") from error
    finally:
        for _, draft, _ in drafts:
            with contextlib.suppress(OSError):
                draft.unlink()


def cannot_write(path: Path, reason: str) -> TraceFileError:
    return TraceFileError(printable(f"Cannot write {path}: {reason}."))


def expanded(path: Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on a name like ~run)


def _write_draft(draft: Path, content: bytes, like: Path) -> None:
    with draft.open("xb") as file:
        with contextlib.suppress(OSError):  # there may be no old file, or no modes on this disk
            shutil.copymode(like, draft)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
