"""Builds the Run of another profiler's file, with notes on what the file lacks."""

import contextlib
import datetime
from collections.abc import Iterable, Iterator
from pathlib import Path

from sync_widgets.common.errors import TraceFileError
from sync_widgets.common.formatting import counted, printable
from sync_widgets.sources.files.conversion import Conversion
from sync_widgets.sources.files.spans import MIGRATIONS
from sync_widgets.trace.records import SYNCS, Op, Provenance, Run

UNKNOWN = "unknown"
_FIRST_YEAR = 2018  # of either profiler. An earlier date is a clock that counts from elsewhere


def imported_run(
    found: Conversion, filename: str, provenance: Provenance, untimed: int, notes: Iterable[str]
) -> Run:
    ops = found.operations()
    return Run(
        title=Path(filename).name,
        provenance=provenance,
        host_end=max(op.call_end for op in ops),
        ops=ops,
        threads=found.lanes.threads,
        streams=found.lanes.streams,
        watched=("gpu-work",),
        notes=(*_gaps(found, ops, untimed), *notes),
    )


def refusal(filename: str, reason: str) -> TraceFileError:
    return TraceFileError(printable(f"{filename} {reason}."))


def card_text(names: Iterable[object]) -> str:
    return " and ".join(dict.fromkeys(n for n in names if isinstance(n, str))) or "an unnamed GPU"


def date_text(ns_since_1970: int) -> str:
    with contextlib.suppress(ValueError, OverflowError, OSError):
        date = datetime.datetime.fromtimestamp(ns_since_1970 / 1e9, datetime.UTC).date()
        if date.year >= _FIRST_YEAR:
            return date.isoformat()
    return f"date {UNKNOWN}"


def _gaps(found: Conversion, ops: tuple[Op, ...], untimed: int) -> Iterator[str]:
    streams = {stream for stream in found.lanes.streams if MIGRATIONS not in stream.name}
    if (unknown := sum(stream.kind == "unknown" for stream in streams)) and len(streams) > 1:
        kinds = f"the kind of {counted(unknown, 'stream')}"
        kinds = "the streams' kinds" if unknown == len(streams) else kinds
        yield (
            f"The file does not give {kinds} (default, blocking or non-blocking), so work that is "
            "shown as unordered may have been ordered by the default stream."
        )
    if not any(op.kind in SYNCS for op in ops):
        yield "It holds no sync call, so it may have been filtered."
    if blind := sum(map(_lacks_its_target, ops)):
        yield f"For {counted(blind, 'wait')}, it does not say what was waited for."
    if unlaunched := sum(op.thread is None and op.stream in streams for op in ops):
        yield f"It lacks the launch of {counted(unlaunched, 'GPU operation')}."
    with_nodes = {op.parent for op in ops if op.parent is not None}
    if adrift := sum(ops[launch].stream is None for launch in with_nodes):
        yield f"For {counted(adrift, 'graph')}, it does not say which stream it was launched in."
    if found.calls_without_work:
        yield f"It lacks the GPU's side of {counted(found.calls_without_work, 'call')}."
    if untimed:
        yield f"It gives no time for {counted(untimed, 'event')}, which the picture lacks."
    if len(found.lanes.devices) > 1:
        is_vague = any(op.kind == "device-sync" and len(op.contexts or ()) != 1 for op in ops)
        syncs = ", and a device sync is drawn as if it covered them all" * is_vague
        yield f"It covers several GPUs, whose times are taken together{syncs}."


def _lacks_its_target(op: Op) -> bool:
    if op.kind == "stream-sync":
        return op.stream is None
    return op.kind in ("event-wait", "event-sync") and op.event is None
