"""Run notebooks on this machine's GPU, and keep their experiments' results for replay."""

import argparse
import sys
from pathlib import Path

from sync_widgets.capturing.control import check_capture_works
from sync_widgets.cli.output import write
from sync_widgets.course import locations
from sync_widgets.readable import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "notebooks",
        metavar="NOTEBOOK",
        nargs="*",
        type=Path,
        help="their outputs are replaced too (default: the project's lessons)",
    )
    parser.add_argument(
        "--outputs-only",
        action="store_true",
        help="keep the recordings and only redraw the outputs from them; needs no GPU",
    )


def run(options: argparse.Namespace) -> int:
    from sync_widgets.course import notebooks

    paths = options.notebooks or locations.lessons()
    for path in paths:
        notebooks.read(path)  # a mistyped name should not wait for the notebooks before it
    if not options.outputs_only:
        check_capture_works()
    for path in paths:
        if not options.outputs_only:
            files = notebooks.record(path)
            _say(f"{path.name}: {len(files)} recordings in {files[0].parent}")
        # Replaying proves that the recordings fit, and marks each picture as recorded.
        notebooks.write(path, notebooks.execute(path, "replay"))
        _say(f"{path.name}: outputs saved")
    return 0


def _say(line: str) -> None:
    write(printable(line), sys.stdout)
