"""Formats a trace's report as text or as JSON."""

import shutil
from collections.abc import Iterator
from typing import Any

from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.observed.summary import summarise
from sync_widgets.api.breakdown import Breakdown, spent_in
from sync_widgets.api.trace import Trace, review_of, run_of
from sync_widgets.cli.report_breakdown import breakdown_document
from sync_widgets.common.formatting import capped, printable, wrapped
from sync_widgets.trace.records import Source
from sync_widgets.view.breakdown.plain import text_paragraphs
from sync_widgets.view.summary_text import (
    NONE_IN_THE_REST,
    overhead_text,
    provenance_text,
    summary_items,
)

_MOST_LINES = 4
_AFTER_NOTES = 4
_NARROWEST, _WIDEST = 40, 100


def as_text(trace: Trace, breakdown: Breakdown | None = None) -> str:
    """The breakdown is that of the whole trace, unless another is given."""
    heading = [trace.title] if trace.title else []
    heading += _wrapped(f"{trace.provenance} ({provenance_text(trace.provenance)})")
    summary = summarise(run_of(trace))
    figures = [("Operations", str(len(trace.ops)))]
    figures += (item[:2] for item in summary_items(run_of(trace), summary))
    paragraphs = [
        heading,
        [f"{label:<14}{value}" for label, value in figures],
        _wrapped(overhead_text(review_of(trace), summary.wall)),
        [line for note in trace.notes for line in _wrapped(f"Note: {note}")],
    ]
    review = review_of(trace)
    none = NONE_IN_THE_REST if review.leads_with_coverage else "No findings."
    paragraphs += [list(_finding_lines(finding)) for finding in review.findings] or [[none]]
    place = 1 if review.leads_with_coverage else len(paragraphs)
    paragraphs.insert(place, _wrapped(review.coverage))
    if run_of(trace).is_timed:
        # An imported trace was profiled for its times, and few findings can be looked for in it.
        is_for_times = run_of(trace).is_imported or run_of(trace).is_times_only
        place = _AFTER_NOTES if is_for_times else len(paragraphs)
        paragraphs[place:place] = text_paragraphs(
            spent_in(breakdown or trace.breakdown()), _width()
        )
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def as_document(trace: Trace, breakdown: Breakdown | None = None) -> dict[str, Any]:
    """docs/command-line.md promises this shape, so each key is spelled out here."""
    summary, provenance = summarise(run_of(trace)), trace.provenance
    return {
        "format": "sync-widgets-report",
        "version": 1,
        "title": trace.title,
        "provenance": {
            "origin": provenance.origin,
            "card": provenance.card,
            "driver": provenance.driver,
            "date": provenance.date,
            "libraries": provenance.libraries,
        },
        "summary": {
            "operations": len(trace.ops),
            "wall_ns": summary.wall,
            "gpu_busy_ns": summary.gpu_busy,
            "gpu_overlap_ns": summary.overlap,
            "host_blocked_ns": summary.host_blocked,
        },
        "notes": list(trace.notes),
        "coverage": review_of(trace).coverage,
        "unchecked": len(review_of(trace).unchecked),
        "findings": [
            {
                "kind": finding.kind,
                "count": finding.count,
                "message": finding.message,
                "fix": finding.fix,
                "lines": [
                    {"file": s.file, "line": s.line, "text": s.text} for s in _sources(finding)
                ],
            }
            for finding in trace.findings()
        ],
        "breakdown": breakdown_document(breakdown or trace.breakdown()),
    }


def _quoted(source: Source) -> str:
    place = f"{source.file}:{source.line}" if source.line else source.file
    return f"{place}  {source.text}"


def _finding_lines(finding: Finding) -> Iterator[str]:
    yield finding.kind + (f" ({finding.count} times)" if finding.count > 1 else "")
    yield from _wrapped(finding.message, "  ")
    for line in capped(map(_quoted, _sources(finding)), _MOST_LINES):
        yield f"    {line}".rstrip()
    yield from _wrapped(f"Fix: {finding.fix}", "  ")


def _sources(finding: Finding) -> list[Source]:
    launches = (op.source for op in finding.ops if op.source)
    return list(dict.fromkeys([*launches, *finding.kernel_lines]))


def _wrapped(text: str, indent: str = "") -> list[str]:
    return wrapped(text, _width(), indent)


def _width() -> int:
    return max(_NARROWEST, min(shutil.get_terminal_size().columns, _WIDEST))
