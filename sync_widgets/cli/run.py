"""Run a Python script under capture, save its trace, and print the report."""

import argparse
import contextlib
import itertools
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sync_widgets.api.capture import capture
from sync_widgets.api.trace import Trace, is_finished
from sync_widgets.cli import failing
from sync_widgets.cli.output import write
from sync_widgets.cli.report_formats import as_text
from sync_widgets.cli.script import Script
from sync_widgets.common.atomic_write import expanded
from sync_widgets.common.errors import TraceFileError
from sync_widgets.common.formatting import printable
from sync_widgets.course.mode import MODE
from sync_widgets.course.simulating import simulate

_OUR_OPTIONS = ("-o", "--fail-on")
_DEFAULT_OUTPUT = "run.json.gz"
_SCRIPTS_OWN = "To give the script its own -o, put that after `--`."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [--simulate] SCRIPT [ARG ...] [-o TRACE] [--fail-on KIND[,KIND]] [-- ARG ...]"
    )
    parser.epilog = f"Any other argument after SCRIPT goes to the script. {_SCRIPTS_OWN}"
    parser.add_argument("script", metavar="SCRIPT", help="a Python file")
    parser.add_argument(
        "-o",
        dest="output",
        metavar="TRACE",
        action=_OnlyOnce,
        help=f"where to save the trace (default: {_DEFAULT_OUTPUT})",
    )
    parser.add_argument(
        "--simulate", action="store_true", help="use the virtual GPU (put this before SCRIPT)"
    )
    failing.add_option(parser)


def split_arguments(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Ours, and the script's."""
    ours: list[str] = []
    theirs: list[str] = []
    has_script = False
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            ours += [] if has_script else ["--", *_next_if_any(rest)]
            theirs += rest
        elif argument in _OUR_OPTIONS:
            ours += [argument, *_next_if_any(rest)]
        elif has_script and argument.partition("=")[0] not in _OUR_OPTIONS:
            theirs.append(argument)
        else:
            ours.append(argument)
            has_script |= not argument.startswith("-")
    return ours, theirs


def run(options: argparse.Namespace) -> int:
    script = Script(options.script)
    name = _DEFAULT_OUTPUT if options.output is None else options.output
    output = _writable_path(name, script.path)
    if options.simulate:
        os.environ[MODE] = "simulate"  # for the script's experiments and subprocesses too
        simulate()
    stdout, stderr = sys.stdout, sys.stderr  # the script may replace them
    trace = Trace()
    try:
        with capture(" ".join([options.script, *options.passed_on])) as trace:
            status = script.run(options.passed_on)
    except BaseException:
        # Ctrl-C during the last wait for threads or the GPU still leaves a trace.
        if is_finished(trace):
            trace.save(output)
        raise
    with contextlib.suppress(OSError, ValueError):  # the script may have closed it
        stdout.flush()
    try:
        trace.save(output)
    except TraceFileError:
        write(f"\n{as_text(trace)}\n", stderr)  # on a full disk, it is all that is left of the run
        raise
    with contextlib.redirect_stderr(stderr):
        write(f"\n{as_text(trace)}\n\nSaved {printable(name)}", stderr)
        return status or failing.exit_status(trace, options.fail_on)


def _writable_path(name: str, script: Path) -> Path:
    """Checked first, because the script may take hours."""
    path = Path(os.path.realpath(expanded(Path(name))))
    problem = None
    if name.endswith(("/", os.sep)) or (path.exists() and not path.is_file()):
        problem = f"it is not a plain file. Name one, such as {_DEFAULT_OUTPUT}."
    elif path.exists() and path.samefile(script):
        problem = "it is the script. Give -o another name."
    elif path.exists() and path.stat().st_size and path.suffix not in (".gz", ".json"):
        problem = f"it exists, and is not named like a trace. {_SCRIPTS_OWN}"
    else:
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            problem = f"{error.strerror}."
    if problem:
        raise TraceFileError(printable(f"Cannot write {name}: {problem}"))
    return path


def _next_if_any(arguments: Iterator[str]) -> list[str]:
    return list(itertools.islice(arguments, 1))


class _OnlyOnce(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"-o is given twice. {_SCRIPTS_OWN}")
        setattr(namespace, self.dest, values)
