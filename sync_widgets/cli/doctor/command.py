"""Check this machine, say whether the lessons will run live or replay, and how to mend faults."""

import argparse
import json
import sys

from sync_widgets.cli.doctor.check import Check
from sync_widgets.cli.output import write
from sync_widgets.common.formatting import counted, printable

_OUTCOMES = {"live": "run live", "replay": "replay recorded runs", "failing": "fail"}
_STATUS_WIDTH, _NAME_WIDTH = 8, 19


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for other programs")


def run(options: argparse.Namespace) -> int:
    from sync_widgets.cli.doctor.examination import examine

    checks: list[Check] = []

    def report(check: Check) -> None:
        checks.append(check)
        if not options.json:
            write(_lines(check), sys.stdout)

    verdict = examine(report)
    failures = sum(check.status == "failed" for check in checks)
    if options.json:
        heading = {"format": "sync-widgets-doctor", "version": 1}
        document = heading | verdict._asdict() | {"checks": [one._asdict() for one in checks]}
        write(json.dumps(document, indent=2), sys.stdout)
    else:
        outcome = f"The lessons will {_OUTCOMES[verdict.lessons]}, because {verdict.reason}."
        tally = f"{counted(failures, 'check')} failed." if failures else "No check failed."
        write(f"\n{tally} {printable(outcome)}", sys.stdout)
    return int(failures > 0 or verdict.lessons == "failing")


def _lines(check: Check) -> str:
    """Not wrapped, so that a remedy's command can be copied whole."""
    status = check.status.upper() if check.status == "failed" else check.status
    line = f"{status:{_STATUS_WIDTH}}{check.name:{_NAME_WIDTH}}{printable(check.detail)}"
    return f"{line}\n{'':{_STATUS_WIDTH}}-> {printable(check.remedy)}" if check.remedy else line
