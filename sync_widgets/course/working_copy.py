"""A learner's own copy of the lessons. Nothing here destroys a file that they have changed."""

import contextlib
import hashlib
import itertools
import os
from pathlib import Path
from typing import NamedTuple

from sync_widgets.common.atomic_write import remove_drafts, write_together
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course import lesson_files, locations

DEFAULT_NAME = Path("my-lessons")
# What each file held when it was copied. That tells a learner's edit from an older release.
_CHECKSUMS = ".sync-widgets-checksums"
_NO_SOLUTIONS = "# without solutions"  # a line of that file


class KeptFiles(NamedTuple):
    """The files that stay as they are, though the lessons have something else for their place."""

    outdated: list[Path]  # edited, and this release has another version
    foreign: list[Path]  # never copied by us
    solutions: list[Path]  # edited, and solutions are to be left out
    offering: list[Path]  # edited, and their links to solutions would now come or go


def copy_lessons(folder: Path, solutions: bool | None = None) -> KeptFiles:
    """Adds the files that `folder` lacks, and brings the untouched ones up to this release.

    With `solutions` of None, the copy has them or not as it did before.
    """
    kept = KeptFiles([], [], [], [])
    if _holds_the_originals(folder):
        if solutions is False:
            raise _not_the_originals()
        return kept
    folder.mkdir(parents=True, exist_ok=True)
    solutions = _has_solutions(folder) if solutions is None else solutions
    copied = _read_checksums(folder)
    checksums, to_write = dict(copied), {}
    to_delete: list[Path] = []
    for original in lesson_files.everything():
        copy, fresh = _copy_of(original, folder), lesson_files.fresh(original, solutions)
        name = copy.relative_to(folder).as_posix()
        found, wanted = _checksum_of_file(copy), _checksum(fresh)
        is_untouched = found in (wanted, copied.get(name, wanted))
        if lesson_files.is_solution(original) and not solutions:
            if os.path.lexists(copy):
                (to_delete if is_untouched else kept.solutions).append(copy)
            continue
        if not os.path.lexists(copy) or (is_untouched and found != wanted):
            to_write[copy] = fresh
        elif not is_untouched and name not in copied and _is_foreign(copy, fresh):
            kept.foreign.append(copy)
            continue
        elif not is_untouched and not _is_this_releases(copied.get(name, wanted), original, wanted):
            kept.outdated.append(copy)
            continue
        elif not is_untouched and copied.get(name, wanted) != wanted:
            kept.offering.append(copy)
        checksums[name] = wanted
    if checksums != copied or solutions != _has_solutions(folder):
        lines = [f"{checksum}  {name}\n" for name, checksum in checksums.items()]
        to_write[folder / _CHECKSUMS] = "".join(
            lines + [f"{_NO_SOLUTIONS}\n"] * (not solutions)
        ).encode()
    _change_files(folder, to_write, to_delete)
    return kept


def _change_files(folder: Path, to_write: dict[Path, bytes], to_delete: list[Path]) -> None:
    for each in _folders_of(folder):
        remove_drafts(each)
    for path in to_write:
        path.parent.mkdir(exist_ok=True)
    write_together(to_write)
    for path in to_delete:
        path.unlink()
        with contextlib.suppress(OSError):  # until it is empty
            path.parent.rmdir()


def set_aside(lesson: Path, folder: Path) -> list[Path]:
    """Renames the lesson's changed files, to make way for fresh ones. Returns their new names."""
    if _holds_the_originals(folder):
        raise _not_the_originals()
    kept = []
    # A shared module that we never copied may be part of someone's own project.
    ours = {folder / name for name in _read_checksums(folder)}
    shared = (each for each in lesson_files.shared_modules() if _copy_of(each, folder) in ours)
    for original in (*lesson_files.belonging_to(lesson), *shared):
        copy = _copy_of(original, folder)
        wanted = _checksum(lesson_files.fresh(original, _has_solutions(folder)))
        if os.path.lexists(copy) and _checksum_of_file(copy) != wanted:
            names = (copy.with_stem(f"{copy.stem}.mine-{count}") for count in itertools.count(1))
            kept.append(copy.rename(next(itertools.filterfalse(os.path.lexists, names))))
    return kept


def meant_by(named: Path | None) -> Path:
    """Someone who starts from inside their copy wants their work, and not a blank one in it."""
    start = Path(os.path.realpath(named or "."))
    around = next((each for each in (start, *start.parents) if (each / _CHECKSUMS).exists()), None)
    if around and (not named or start in _folders_of(around) - {around}):
        return around
    return (named or DEFAULT_NAME).absolute()


def is_copy(folder: Path) -> bool:
    names = (_CHECKSUMS, *(lesson.name for lesson in locations.lessons()))
    return any((folder / name).exists() for name in names)


def _holds_the_originals(folder: Path) -> bool:
    return os.path.realpath(folder) == os.path.realpath(locations.LESSONS)


def _not_the_originals() -> SyncWidgetsError:
    return SyncWidgetsError("That folder holds the original lessons. Name your copy of them.")


def _copy_of(original: Path, folder: Path) -> Path:
    return folder / original.relative_to(locations.LESSONS)


def _folders_of(folder: Path) -> set[Path]:
    return {_copy_of(original, folder).parent for original in lesson_files.everything()}


def _is_foreign(copy: Path, fresh: bytes) -> bool:
    """A notebook with a lesson's name is that lesson, but anyone may have a `common.py`."""
    if copy.suffix == ".ipynb":
        return False
    return not copy.is_file() or copy.read_bytes().splitlines() != fresh.splitlines()


def _is_this_releases(checksum: str, original: Path, wanted: str) -> bool:
    either = (_checksum(lesson_files.fresh(original, solutions)) for solutions in (True, False))
    return checksum == wanted or checksum in either


def _has_solutions(folder: Path) -> bool:
    return _NO_SOLUTIONS not in _lines_of_checksums(folder)


def _read_checksums(folder: Path) -> dict[str, str]:
    """A lost or damaged line only makes its file count as edited."""
    return {line[66:]: line[:64] for line in _lines_of_checksums(folder) if line[64:66] == "  "}


def _lines_of_checksums(folder: Path) -> list[str]:
    path = folder / _CHECKSUMS
    return path.read_text("utf-8", "replace").splitlines() if path.exists() else []


def _checksum_of_file(path: Path) -> str | None:
    """None for a link, since what it points to is not ours to replace."""
    return _checksum(path.read_bytes()) if path.is_file() and not path.is_symlink() else None


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
