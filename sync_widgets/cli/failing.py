"""The --fail-on option, with which findings fail a CI job."""

import argparse
import sys
from collections.abc import Iterable

from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.cli.output import write

FINDINGS_STATUS = 3  # 1 is an error, and 2 a mistake in the command line


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        metavar="KIND[,KIND]",
        type=_kinds,
        action="extend",
        default=[],
        help=f"exit with status {FINDINGS_STATUS} on a finding of these kinds, or of `any`",
    )


def exit_status(findings: Iterable[Finding], kinds: list[str]) -> int:
    found = dict.fromkeys(finding.kind for finding in findings if finding.kind in kinds)
    if not found:
        return 0
    write(f"sync-widgets: failed on {', '.join(found)}", sys.stderr)
    return FINDINGS_STATUS


def _kinds(text: str) -> list[str]:
    from sync_widgets.analysis.findings.rules import KINDS  # imports NumPy

    kinds = [kind.strip() for kind in text.split(",")]
    for kind in kinds:
        if kind not in (*KINDS, "any"):
            raise argparse.ArgumentTypeError(
                f"{kind!r} is not a kind of finding. Choose from: any, {', '.join(KINDS)}"
            )
    return list(KINDS) if "any" in kinds else kinds
