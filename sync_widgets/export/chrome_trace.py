"""A trace as JSON in Chrome's Trace Event Format, which Perfetto opens."""

import json

from sync_widgets.analysis.findings.review import Review
from sync_widgets.common.formatting import printable
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.export.chrome_slices import FINDINGS, GPU, HOST, Slices
from sync_widgets.export.chrome_tracks import events
from sync_widgets.view.summary_text import coverage_text, provenance_text

# It comes first, so that an earlier export can be told from a trace without reading all of it.
OPENING = b'{"otherData":{"generator":"sync-widgets",'


@without_full_collections()
def chrome_trace(review: Review) -> bytes:
    run = review.evidence.run
    about = {
        "generator": "sync-widgets",
        "title": run.title,
        "origin": str(run.provenance),
        "provenance": provenance_text(run.provenance),
        "notes": " ".join(run.notes),
        "coverage": coverage_text(review),
    }
    # Viewers tuck `otherData` away, so the headings say where the times came from.
    processes = {FINDINGS: run.title, HOST: "CPU", GPU: f"GPU ({run.provenance})"}
    drawn = Slices(review)
    document = {
        "otherData": {key: printable(text) for key, text in about.items()},
        "displayTimeUnit": "ns",
        "traceEvents": list(events(processes, drawn.slices, drawn.arrows)),
    }
    return json.dumps(document, separators=(",", ":")).encode()
