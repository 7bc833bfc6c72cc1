"""Build the course, or your own lessons, as static web pages. Needs no GPU."""

import argparse
import functools
import sys
from pathlib import Path

from sync_widgets.cli.output import write
from sync_widgets.common.atomic_write import expanded
from sync_widgets.common.formatting import printable
from sync_widgets.course import locations


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="DIR",
        nargs="?",
        type=Path,
        default=Path("site"),
        help="where the pages go; your own files there are kept (default: site)",
    )
    parser.add_argument(
        "--lessons",
        metavar="FOLDER",
        type=Path,
        default=locations.LESSONS,
        help="run and build the notebooks in this folder (default: the course that is installed)",
    )
    parser.add_argument("--title", default="", help="the heading of the index page")


def run(options: argparse.Namespace) -> int:
    from sync_widgets.course.site.build import build_site
    from sync_widgets.course.site.contents import INDEX

    @functools.cache  # so that each is said once
    def warn(text: str) -> None:
        write(printable(text), sys.stderr)

    folder = expanded(options.folder)
    count = build_site(expanded(options.lessons), folder, options.title, warn)
    write(printable(f"Wrote {count} pages. Open {folder / INDEX}"), sys.stdout)
    return 0
