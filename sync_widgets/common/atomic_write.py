"""Writes files atomically, so that a failure leaves the old ones whole."""

import contextlib
import os
import shutil
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

from sync_widgets.common.errors import TraceFileError
from sync_widgets.common.formatting import printable

_DRAFTS = f".{'[0-9a-f]' * 32}.tmp"
_ABANDONED_AFTER_S = 3600


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replaces none of the files until the disk has taken all of them."""
    for folder in {expanded(path).parent for path in contents}:
        remove_drafts(folder, _ABANDONED_AFTER_S)
    drafts: list[tuple[Path, Path, Path]] = []
    try:
        for path, content in contents.items():
            target = Path(os.path.realpath(expanded(path)))
            if target.exists() and not target.is_file():  # a rename would replace even a device
                raise cannot_write(path, "it is not a plain file")
            draft = target.parent / f".{uuid.uuid4().hex}.tmp"
            drafts.append((path, draft, target))
            _write_draft(draft, content, like=target)
        for path, draft, target in drafts:
            _put_in_place(draft, contents[path], target)
    except OSError as error:
        kept = ". The file that was there is unchanged" if os.path.lexists(target) else ""
        raise cannot_write(path, f"{error.strerror}{kept}") from error
    finally:
        for _, draft, _ in drafts:
            with contextlib.suppress(OSError):
                draft.unlink()


def remove_drafts(folder: Path, older_than_s: float = float("-inf")) -> None:
    """Clears up after a killed writer. One that is still at work writes its draft again."""
    with contextlib.suppress(OSError):
        for draft in folder.glob(_DRAFTS):
            with contextlib.suppress(OSError):
                if time.time() - draft.lstat().st_mtime > older_than_s:
                    draft.unlink()


def cannot_write(path: Path, reason: str) -> TraceFileError:
    return TraceFileError(printable(f"Cannot write {path}: {reason}."))


def expanded(path: Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on a name like ~run)


def _put_in_place(draft: Path, content: bytes, target: Path) -> None:
    while True:
        try:
            draft.replace(target)
        except FileNotFoundError:  # another process took it for abandoned
            _write_draft(draft, content, like=target)
        else:
            return


def _write_draft(draft: Path, content: bytes, like: Path) -> None:
    with draft.open("xb") as file:
        with contextlib.suppress(OSError):  # there may be no old file, or no modes on this disk
            shutil.copymode(like, draft)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
