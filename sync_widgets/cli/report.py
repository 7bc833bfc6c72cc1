"""Print the summary and the findings of a saved trace, or of another profiler's file."""

import argparse
import json
import sys
from pathlib import Path

from sync_widgets.api.load import load
from sync_widgets.api.trace import run_of
from sync_widgets.cli import failing, report_breakdown
from sync_widgets.cli.output import write
from sync_widgets.cli.report_formats import as_document, as_text
from sync_widgets.common.errors import SyncWidgetsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", type=Path, help="a file such as run.json.gz")
    parser.add_argument("--json", action="store_true", help="print JSON, for other programs")
    failing.add_option(parser)
    report_breakdown.add_options(parser)


def run(options: argparse.Namespace) -> int:
    from sync_widgets.analysis.findings.rules import possible_kinds  # imports NumPy

    trace = load(options.trace)
    breakdown = report_breakdown.chosen(trace, options)
    if options.json:
        write(json.dumps(as_document(trace, breakdown), indent=2), sys.stdout)
    else:
        write(as_text(trace, breakdown), sys.stdout)
    loaded = run_of(trace)
    is_partial = loaded.is_imported or loaded.is_times_only
    if is_partial and options.fail_on and set(possible_kinds(loaded)).isdisjoint(options.fail_on):
        what = "this profiler's file" if loaded.is_imported else "a trace without checks"
        raise SyncWidgetsError(
            f"--fail-on {','.join(options.fail_on)} could never fail on {what}. "
            "Capture the program with `sync-widgets run`."
        )
    return failing.exit_status(trace, options.fail_on)
