"""Parses the command line, and reports an expected error as one message with no traceback."""

import argparse
import sys
from typing import NoReturn

from sync_widgets.cli import export, homework, lab, links, record, report, run, site
from sync_widgets.cli.doctor import command as doctor
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable

_COMMANDS = {
    "lab": lab,
    "doctor": doctor,
    "run": run,
    "report": report,
    "export": export,
    "site": site,
    "record": record,
    "homework": homework,
    "links": links,
}
_FOR_MORE_MEMORY = "Close other programs, raise any `ulimit -v`, or use a smaller input."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # it may quote file names that the shell filled in


def main(argv: list[str] | None = None) -> int:
    ours, passed_on = _split(sys.argv[1:] if argv is None else argv)
    parser = _Parser(prog="sync-widgets", allow_abbrev=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        subparser = commands.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    options = parser.parse_args(ours)
    options.passed_on = passed_on
    stderr = sys.stderr  # a script may replace it
    try:
        return int(options.run(options))
    except (SyncWidgetsError, OSError) as error:
        message = str(error)  # it may quote a file that someone else wrote
    except MemoryError:
        message = f"Out of memory. {_FOR_MORE_MEMORY}"
    except ImportError as error:
        if "failed to map segment" not in str(error):  # the words of Linux's loader
            raise
        message = f"A library did not load, most likely for lack of memory. {_FOR_MORE_MEMORY}"
    except KeyboardInterrupt:
        return 130
    # Only here has the traceback let go of the command's memory.
    print(*map(printable, f"sync-widgets: {message}".split("\n")), sep="\n", file=stderr)
    return 1


def _split(argv: list[str]) -> tuple[list[str], list[str]]:
    """Our arguments, and those for the script or JupyterLab."""
    if argv[:1] == ["run"]:
        ours, passed_on = run.split_arguments(argv[1:])
        return ["run", *ours], passed_on
    if argv[:1] == ["lab"] and "--" in argv:
        return argv[: argv.index("--")], argv[argv.index("--") + 1 :]
    return argv, []
