"""Recognises an Nsight Systems export among SQLite files, and builds its Run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from sync_widgets.common.formatting import counted, duration_text, shortened
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.sources.files import operators
from sync_widgets.sources.files.conversion import Conversion
from sync_widgets.sources.files.imported_run import imported_run, refusal
from sync_widgets.sources.files.lanes import Lanes
from sync_widgets.sources.files.nsight import intents, target
from sync_widgets.sources.files.nsight.activities import WHOLE_GRAPH, activities
from sync_widgets.sources.files.nsight.database import Database, opened
from sync_widgets.sources.files.nsight.nvtx import Nvtx, operators_among
from sync_widgets.sources.files.nsight.tables import strings_of
from sync_widgets.sources.files.other_formats import SHORTER_EXPORT, other_database
from sync_widgets.sources.files.spans import LINKS, Span, extent, from_zero
from sync_widgets.trace import storage
from sync_widgets.trace.records import Run

_NO_CUDA = (
    "is an Nsight Systems export with no CUDA call or GPU work in it. Profile with "
    "`nsys profile --trace=cuda,nvtx`, and export all tables"
)
_A_SLICE = (
    "It was exported with `--times`, so NVTX ranges are cut to its CUDA calls and work. What the "
    "export left out, at a range's edge or between two ranges, counts as idle time."
)


@without_full_collections()
def run_from_export(chunks: Iterable[bytes], path: Path) -> Run:
    try:
        with opened(chunks, path) as database:
            if "StringIds" not in database:
                raise refusal(str(path), other_database(database))
            return _run_from(database, str(path))
    except storage.TooLargeError as error:
        raise storage.TooLargeError(f"{error} {SHORTER_EXPORT}.") from None
    except ValueError as error:
        reason = f"is a damaged Nsight Systems export: {shortened(str(error))}"
        raise refusal(str(path), reason) from None


def _run_from(database: Database, filename: str) -> Run:
    strings = strings_of(database)
    cuda, untimed = _timed(_with_owners(list(activities(database, strings))))
    if all(span.category in LINKS for span in cuda):
        raise refusal(filename, _NO_CUDA)
    nvtx = Nvtx(database, strings)
    is_a_slice = target.is_a_slice(database)
    labels = list(nvtx.labels(cuda, is_a_slice))
    spans, origin, untimed = from_zero(cuda + labels + operators_among(labels), untimed)
    names = target.thread_names(database, strings, nvtx.thread_names)
    found = Conversion(spans, Lanes(spans, names, target.stream_kinds(database)))
    if not found.calls and not found.lanes.devices:
        raise refusal(filename, _NO_CUDA)
    operators.attribute(found.calls, spans)
    intents.attribute(found.calls)
    notes = [
        *([_A_SLICE] if is_a_slice else _time_without_cuda(cuda, labels)),
        *_notes(found, cuda, len(nvtx) - len(labels)),
        *target.lost_records(database),
    ]
    run = imported_run(found, filename, target.provenance(database, cuda, origin), untimed, notes)
    return replace(run, watched=(*run.watched, "results"))


def _with_owners(spans: list[Span]) -> list[Span]:
    """A row that names no process is the only one's."""
    processes = {span.process for span in spans}
    if len(processes) != 2 or 0 not in processes:
        return spans
    return [span._replace(process=max(processes)) for span in spans]


def _timed(spans: list[Span]) -> tuple[list[Span], int]:
    """Work that a fault or the recording's end cut off has no time."""
    timed = [span for span in spans if span.start or span.end or span.category in LINKS]
    return timed, len(spans) - len(timed)


def _time_without_cuda(cuda: list[Span], labels: list[Span]) -> Iterator[str]:
    """A file can have been cut by other means, and not say so."""
    (first, last), (start, end) = extent(cuda), extent(cuda + labels)
    if (outside := first - start + end - last) > last - first:
        yield (
            f"Its CUDA calls and work span only {duration_text(last - first)}, from "
            f"{duration_text(first - start)} on. The other {duration_text(outside)} hold only NVTX "
            "ranges and count as idle, but if the file is a slice of a recording, the GPU may have "
            "been busy then."
        )


def _notes(found: Conversion, cuda: list[Span], ranges_left_out: int) -> Iterator[str]:
    if len(found.lanes.processes) > 1:
        yield (
            f"It covers {len(found.lanes.processes)} processes, whose times are taken together. "
            "No order between them is shown."
        )
    if graphs := sum(span.name == WHOLE_GRAPH for span in cuda):
        yield (
            f"Each graph's run is one bar ({graphs} in all), with any idle time inside it. "
            "`nsys profile --cuda-graph-trace=node` records the nodes."
        )
    waits = (call for _, call in found.calls if call["kind"] in ("event-wait", "event-sync"))
    if any(waits) and not any(span.category == "record" for span in cuda):
        yield "`nsys profile --cuda-event-trace=true` records which event each wait was for."
    if found.reused_ids:
        calls = counted(len(found.reused_ids), "call")
        yield f"It repeats the correlation id of {calls}, so some work may have the wrong launch."
    if ranges_left_out:
        ranges = counted(ranges_left_out, "NVTX range")
        yield f"The picture lacks {ranges} from outside the recording or the CUDA processes."
