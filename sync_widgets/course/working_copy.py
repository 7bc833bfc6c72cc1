"""A learner's own copy of the lessons. Nothing here destroys a file that they have changed."""

import hashlib
import itertools
import os
from pathlib import Path

from sync_widgets.common.atomic_write import write_together
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course import lesson_files, locations

# What each file held when it was copied. That tells a learner's edit from an older release.
_CHECKSUMS = ".sync-widgets-checksums"


def copy_lessons(folder: Path) -> list[Path]:
    """Adds the files that `folder` lacks, and brings the untouched ones up to this release.

    Returns the edited files that this release has another version of.
    """
    if _holds_the_originals(folder):
        return []
    folder.mkdir(parents=True, exist_ok=True)
    copied = _read_checksums(folder)
    checksums, to_write, outdated = dict(copied), {}, []
    for original in lesson_files.everything():
        copy, fresh = _copy_of(original, folder), lesson_files.fresh(original)
        name = copy.relative_to(folder).as_posix()
        found, wanted = _checksum_of_file(copy), _checksum(fresh)
        if not os.path.lexists(copy) or (found != wanted and found == copied.get(name, "")):
            to_write[copy] = fresh
        elif found != wanted and copied.get(name, wanted) != wanted:
            outdated.append(copy)
            continue
        checksums[name] = wanted
    if checksums != copied:
        lines = (f"{checksum}  {name}\n" for name, checksum in checksums.items())
        to_write[folder / _CHECKSUMS] = "".join(lines).encode()
    for path in to_write:
        path.parent.mkdir(exist_ok=True)
    write_together(to_write)
    return outdated


def set_aside(lesson: Path, folder: Path) -> list[Path]:
    """Renames the lesson's changed files, to make way for fresh ones. Returns their new names."""
    if _holds_the_originals(folder):
        raise SyncWidgetsError("That folder holds the original lessons. Name your copy of them.")
    kept = []
    for original in lesson_files.belonging_to(lesson):
        copy, wanted = _copy_of(original, folder), _checksum(lesson_files.fresh(original))
        if os.path.lexists(copy) and _checksum_of_file(copy) != wanted:
            names = (copy.with_stem(f"{copy.stem}.mine-{count}") for count in itertools.count(1))
            kept.append(copy.rename(next(itertools.filterfalse(os.path.lexists, names))))
    return kept


def default_folder() -> Path:
    """Someone who starts from inside their copy wants their work, and not a blank one in it."""
    return Path() if Path(_CHECKSUMS).exists() else Path("my-lessons")


def is_copy(folder: Path) -> bool:
    names = (_CHECKSUMS, *(lesson.name for lesson in locations.lessons()))
    return any((folder / name).exists() for name in names)


def _holds_the_originals(folder: Path) -> bool:
    return os.path.realpath(folder) == os.path.realpath(locations.LESSONS)


def _copy_of(original: Path, folder: Path) -> Path:
    return folder / original.relative_to(locations.LESSONS)


def _read_checksums(folder: Path) -> dict[str, str]:
    """A lost or damaged line only makes its file count as edited."""
    path = folder / _CHECKSUMS
    lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
    return {line[66:]: line[:64] for line in lines if line[64:66] == "  "}


def _checksum_of_file(path: Path) -> str | None:
    """None for a link, since what it points to is not ours to replace."""
    return _checksum(path.read_bytes()) if path.is_file() and not path.is_symlink() else None


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
