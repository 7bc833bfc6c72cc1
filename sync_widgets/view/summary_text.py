"""A run's summary, findings and provenance as plain text."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from sync_widgets.analysis.observed.summary import Summary, summarise
from sync_widgets.common.formatting import counted, duration_text, printable, share_text
from sync_widgets.trace.records import Provenance, Run

if TYPE_CHECKING:
    from sync_widgets.analysis.findings.review import Review

NONE_IN_THE_REST = "No findings in the rest."
_MOST_FINDINGS = 10


def summary_items(run: Run, summary: Summary) -> list[tuple[str, str, str]]:
    """Label, value and meaning."""
    if not run.is_timed:
        return []

    def share(ns: int) -> str:
        return f"{duration_text(ns)} ({share_text(ns, summary.wall)})" if ns else "none"

    is_lost = not summary.gpu_busy and any(op.kind == "kernel" and not op.error for op in run.ops)
    busy, overlap = ["unknown"] * 2 if is_lost else map(share, (summary.gpu_busy, summary.overlap))
    return [
        ("Wall time", duration_text(summary.wall), "Until the host and the GPU had both finished"),
        ("GPU busy", busy, "At least one kernel, copy or memset was running"),
        ("GPU overlap", overlap, "At least two of them were running at once"),
        ("Host blocked", share(summary.host_blocked), "At least one thread waited for the GPU"),
    ]


def leading_figures(summaries: Iterable[list[tuple[str, str, str]]]) -> list[str]:
    """The labels of those that show at first sight: overlap only if some panel has 1% of it."""
    overlaps = (value for items in summaries for label, value, _ in items if label == "GPU overlap")
    is_notable = any(value.endswith("%)") and not value.endswith("(<1%)") for value in overlaps)
    return ["Wall time", "GPU busy", *["GPU overlap"] * is_notable]


def summary_text(run: Run, items: list[tuple[str, str, str]], overhead: str) -> str:
    figures = ", ".join(f"{label} {value}" for label, value, _ in items)
    count = f"{counted(len(run.ops), 'operation')}, {run.provenance}"
    parts = [run.title, count, figures, overhead, *run.notes]
    # A title must not inject terminal escape sequences.
    return printable(". ".join(part.removesuffix(".") for part in parts if part))


def coverage_text(review: "Review", brief: bool = False) -> str:
    coverage = review.brief_coverage if brief else review.coverage
    if review.findings:
        return coverage
    if review.leads_with_coverage:
        return f"{coverage} {NONE_IN_THE_REST}"
    return f"No findings. {coverage}"


def more_findings_text(count: int) -> str:
    return f"And {count} more: `trace.findings()` lists them all."


def overhead_text(review: "Review", wall: int) -> str:
    """Empty unless the capture's own time matters."""
    from sync_widgets.view.op_table import OpTable  # imports NumPy
    from sync_widgets.view.overhead import Overhead

    return Overhead(OpTable(review), wall).sentence


def text_form(review: "Review") -> str:
    """All that the timeline says in words, for where no picture can be shown."""
    run = review.evidence.run
    summary = summarise(run)
    overhead = overhead_text(review, summary.wall)
    return with_findings(summary_text(run, summary_items(run, summary), overhead), review)


def with_findings(summary: str, review: "Review", gives_fixes: bool = True) -> str:
    findings = [each if gives_fixes else replace(each, fix="") for each in review.findings]
    lines = [f"{n}. {finding!r}" for n, finding in enumerate(findings[:_MOST_FINDINGS], 1)]
    if len(findings) > _MOST_FINDINGS:
        lines.append(more_findings_text(len(findings) - _MOST_FINDINGS))
    lines.insert(0 if review.leads_with_coverage else len(lines), printable(coverage_text(review)))
    return "\n  ".join([summary, *lines])


def provenance_text(provenance: Provenance) -> str:
    libraries = ", ".join(f"{name} {version}" for name, version in provenance.libraries.items())
    driver = f"driver {provenance.driver}" * (provenance.origin != "simulated")
    return ", ".join(filter(None, (provenance.date, driver, libraries)))
