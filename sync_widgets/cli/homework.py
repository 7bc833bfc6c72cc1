"""Start an nbgrader course folder, with one ready homework in it."""

import argparse
import shutil
import sys
from pathlib import Path

from sync_widgets.cli.output import write
from sync_widgets.common.atomic_write import expanded
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable
from sync_widgets.course import locations


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")


def run(options: argparse.Namespace) -> int:
    folder = expanded(options.folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SyncWidgetsError(f"{folder} is already in use. Name a new or empty folder.")
    if folder.resolve().is_relative_to(locations.HOMEWORK.resolve()):
        raise SyncWidgetsError(f"{folder} is inside the original homework. Name another folder.")
    litter = shutil.ignore_patterns("__pycache__", ".*")
    shutil.copytree(locations.HOMEWORK, folder, ignore=litter, dirs_exist_ok=True)
    next_step = "nbgrader generate_assignment ordering"
    write(printable(f"Wrote {folder}. To make the handout, run there: {next_step}"), sys.stdout)
    return 0
