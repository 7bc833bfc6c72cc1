"""Build the course as static web pages, for readers who install nothing. Needs no GPU."""

import argparse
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


def run(options: argparse.Namespace) -> int:
    from sync_widgets.course.site.build import INDEX, build_site

    folder = expanded(options.folder)
    count = build_site(locations.LESSONS, folder)
    write(printable(f"Wrote {count} pages. Open {folder / INDEX}"), sys.stdout)
    return 0
