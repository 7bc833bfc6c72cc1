"""Write a saved trace as an interactive page, a picture, or JSON for Perfetto."""

import argparse
import os
import sys
from pathlib import Path

from sync_widgets.api.load import load
from sync_widgets.cli.output import write
from sync_widgets.common.atomic_write import cannot_write, expanded, write_atomically
from sync_widgets.common.formatting import printable, size_text

_ENDINGS = (".html", ".png", ".svg", ".json")
_LISTED = f"{', '.join(_ENDINGS[:-1])} or {_ENDINGS[-1]}"
_TRACE_OPENINGS = (b"\x1f\x8b", b"{", b"[", b"SQLite")  # the first is gzip's


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", type=Path, help="a file such as run.json.gz")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        required=True,
        help=f"its ending chooses the form: {_LISTED} (a Chrome trace)",
    )


def run(options: argparse.Namespace) -> int:
    output, ending = options.output, options.output.suffix.lower()
    if ending not in _ENDINGS:
        raise cannot_write(output, f"its name must end in {_LISTED}")
    _check_nothing_is_lost(output, options.trace)
    trace = load(options.trace)

    from sync_widgets.export.exports import exported  # imports matplotlib

    content = exported(trace, ending, untitled=options.trace.name)
    write_atomically(output, content)
    write(printable(f"Saved {output} ({size_text(len(content))})"), sys.stdout)
    return 0


def _check_nothing_is_lost(output: Path, trace: Path) -> None:
    """Refuses to overwrite a saved trace, which unlike an export cannot be regenerated."""
    from sync_widgets.export.chrome_trace import OPENING

    target, source = (Path(os.path.realpath(expanded(path))) for path in (output, trace))
    if not target.parent.is_dir():
        raise cannot_write(output, f"there is no folder {target.parent}")
    if not target.is_file():
        return
    if source.exists() and target.samefile(source):
        raise cannot_write(output, "it is the trace itself. Give -o another name")
    with target.open("rb") as file:
        opening = file.read(len(OPENING))
    could_be_a_trace = output.suffix.lower() == ".json" or opening.startswith(_TRACE_OPENINGS)
    if could_be_a_trace and opening not in (b"", OPENING):
        reason = "it is not an earlier export, and may be a saved trace"
        raise cannot_write(output, f"{reason}. Give -o another name, or delete the file")
