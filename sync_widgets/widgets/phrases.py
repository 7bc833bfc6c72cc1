"""Summaries as people read them."""

from sync_widgets.order.summary import summarise
from sync_widgets.readable import duration_text, printable
from sync_widgets.trace.records import Provenance, Run


def summary_items(run: Run) -> list[tuple[str, str, str]]:
    """Label, value and meaning."""
    summary = summarise(run)

    def share(ns: int) -> str:
        return f"{duration_text(ns)} ({ns / summary.wall:.0%})" if ns else "none"

    return [
        ("Wall time", duration_text(summary.wall), "Until the host and the GPU had both finished"),
        ("GPU busy", share(summary.gpu_busy), "At least one kernel, copy or memset was running"),
        ("GPU overlap", share(summary.overlap), "At least two of them were running at once"),
        ("Host blocked", share(summary.host_blocked), "At least one thread waited for the GPU"),
    ]


def summary_text(run: Run) -> str:
    figures = ", ".join(f"{label} {value}" for label, value, _ in summary_items(run))
    parts = [run.title, f"{len(run.ops)} operations, {run.provenance}", figures, *run.notes]
    # A title must not be able to steer the terminal that prints it.
    return printable(". ".join(part for part in parts if part))


def provenance_text(provenance: Provenance) -> str:
    libraries = ", ".join(f"{name} {version}" for name, version in provenance.libraries.items())
    return f"{provenance.date}, driver {provenance.driver}, {libraries}"
