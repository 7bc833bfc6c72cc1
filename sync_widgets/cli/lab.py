"""Open JupyterLab on a working copy of the lessons. Options after -- go to JupyterLab."""

import argparse
import os
import sys
from pathlib import Path

from sync_widgets.cli.output import write
from sync_widgets.common.atomic_write import expanded
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable
from sync_widgets.course import locations


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="DIR",
        nargs="?",
        type=Path,
        help="where your copy lives; files that you have changed are kept "
        "(default: the copy that you are in, and otherwise my-lessons)",
    )
    parser.add_argument(
        "--restore",
        metavar="LESSON",
        action="append",
        default=[],
        help="get a fresh copy of this lesson (a number or a file name), and keep yours beside it",
    )
    parser.add_argument(
        "--no-start", action="store_true", help="copy the lessons, and do not start JupyterLab"
    )
    parser.add_argument(
        "--solutions",
        action=argparse.BooleanOptionalAction,
        help="whether the copy has the solutions; it remembers (default: at first, yes)",
    )
    parser.add_argument(
        "--jupyter-config",
        action="store_true",
        help="only print the folder of the lessons' Jupyter settings, for JUPYTER_CONFIG_PATH",
    )


def run(options: argparse.Namespace) -> int:
    if options.jupyter_config:
        write(str(locations.JUPYTER_CONFIG), sys.stdout)
        return 0
    from sync_widgets.course import lesson_files, working_copy

    if options.no_start and options.passed_on:
        raise SyncWidgetsError(
            "Options after -- are for JupyterLab, which --no-start does not start."
        )
    folder = working_copy.meant_by(options.folder and expanded(options.folder))
    other = working_copy.DEFAULT_NAME.absolute()
    if not options.folder and other != folder and working_copy.is_copy(other):
        _say(f"There is another copy in {other}. To use that one, name it.")
    # Later visits get JupyterLab's own memory of what was open.
    opening = None if working_copy.is_copy(folder) else locations.lessons()[0]
    restored = list(dict.fromkeys(map(lesson_files.lesson_called, options.restore)))
    for lesson in restored:
        _make_way_for(lesson, folder)
    kept = working_copy.copy_lessons(folder, options.solutions)
    for path in kept.outdated:
        _say(_how_to_update(path.relative_to(folder)))
    for path in kept.foreign:
        _say(
            f"Warning: {path.relative_to(folder)} is not the lessons' file of that name, and they "
            "may fail without theirs. It stays. Rename it and start again, or name another folder."
        )
    for path in kept.solutions:
        _say(f"{path.relative_to(folder)} has your changes, so it stays among the solutions.")
    for path in kept.offering:
        _say(f"{path.name} has your changes, so its links to solutions are as they were.")
    for lesson in restored:
        _say(f"{lesson.name} is a fresh copy.")
    _say(f"Your lessons are in {folder}")
    if not options.no_start:
        _open_lessons(folder, restored[0] if restored else opening, options.passed_on)
    return 0


def _make_way_for(lesson: Path, folder: Path) -> None:
    from sync_widgets.course import working_copy

    if not working_copy.is_copy(folder):  # else a mistyped folder would pass for a restored one
        raise SyncWidgetsError(
            printable(f"There are no lessons in {folder}. Name the folder of your copy, ")
            + f"as in `sync-widgets lab . --restore {lesson.stem}`."
        )
    for kept in working_copy.set_aside(lesson, folder):
        _say(f"Your version is kept as {kept.relative_to(folder)}")


def _how_to_update(path: Path) -> str:
    remedy = f"add `--restore {path.stem}`" if path.suffix == ".ipynb" else "rename yours"
    return (
        f"{path} is from another release and may no longer work. It has your changes, so it "
        f"stays. To get this release's, {remedy} and start again."
    )


def _open_lessons(folder: Path, opening: Path | None, passed_on: list[str]) -> None:
    from sync_widgets.cli.lab_server import start_jupyterlab

    os.chdir(folder)
    first_page = [f"--LabApp.default_url=/lab/tree/{opening.name}"] if opening else []
    start_jupyterlab([*first_page, *passed_on])


def _say(line: str) -> None:
    write(printable(line), sys.stdout)
