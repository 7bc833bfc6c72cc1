"""Run notebooks on this machine's GPU, and keep their experiments' results for replay."""

import argparse
import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from sync_widgets.cli.output import write
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable
from sync_widgets.course import locations
from sync_widgets.sources.cupti.control import check_capture_works

if TYPE_CHECKING:
    from tqdm import tqdm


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
    from tqdm import tqdm

    from sync_widgets.course import notebooks

    paths = options.notebooks or locations.lessons()
    # A mistyped name should not wait for the notebooks before it.
    cells = [notebooks.cells_to_run(notebooks.read(path)) for path in paths]
    if not options.outputs_only:
        check_capture_works()
    passes = 1 if options.outputs_only else 2
    failures = []
    # disable=None draws the bar only on a terminal.
    with tqdm(total=passes * sum(cells), unit="cell", disable=None, leave=False) as bar:
        for path, done in zip(paths, itertools.accumulate(cells), strict=True):
            try:
                _record_notebook(path, options.outputs_only, bar)
            except SyncWidgetsError as error:  # such as a lesson that needs the CUDA toolkit
                failures.append(str(error))
                _say(f"{path.name}: failed", bar)
            bar.update(passes * done - bar.n)
    if failures:
        raise SyncWidgetsError("\n".join(failures))
    return 0


def _record_notebook(path: Path, outputs_only: bool, bar: "tqdm[NoReturn]") -> None:
    from sync_widgets.course import notebooks

    if not outputs_only:
        bar.set_description(printable(f"Recording {path.name}"))
        files = notebooks.record(path, bar.update)
        _say(f"{path.name}: {len(files)} recordings in {files[0].parent}", bar)
    # Replaying proves that the recordings fit, and marks each picture as recorded.
    bar.set_description(printable(f"Replaying {path.name}"))
    notebooks.write(path, notebooks.execute(path, "replay", on_cell=bar.update))
    _say(f"{path.name}: outputs saved", bar)


def _say(line: str, bar: "tqdm[NoReturn]") -> None:
    with bar.external_write_mode():
        write(printable(line), sys.stdout)
