"""Recognises a torch.profiler file, and builds its Run, with provenance and notes on gaps."""

import contextlib
import datetime
from pathlib import Path
from typing import Any

from sync_widgets.common.errors import TraceFileError
from sync_widgets.common.formatting import counted, cuda_version_text, printable, shortened
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.sources.files.torch_profiler.convert import Conversion
from sync_widgets.sources.files.torch_profiler.events import spans_in
from sync_widgets.trace.records import DEVICE_WORK, SYNCS, Op, Provenance, Run

_UNKNOWN = "unknown"
_FIRST_YEAR = 2020  # of torch.profiler. An earlier date is a clock that counts from elsewhere


def is_chrome_trace(document: Any) -> bool:
    if isinstance(document, list):
        return bool(document) and isinstance(document[0], dict) and "ph" in document[0]
    return isinstance(document, dict) and isinstance(document.get("traceEvents"), list)


@without_full_collections()
def run_from_profile(document: Any, filename: str) -> Run:
    header = document if isinstance(document, dict) else {"traceEvents": document}
    if _member(header, "otherData", "generator") == "sync-widgets":
        raise _refusal(filename, "is an export for other viewers. Open the trace it was made from")
    try:
        spans, origin, untimed = spans_in(header["traceEvents"])
        found = Conversion(spans, _thread_names(header["traceEvents"]))
    except ValueError as error:
        reason = f"is a damaged torch.profiler trace: {shortened(str(error))}"
        raise _refusal(filename, reason) from None
    if all(op.kind == "label" for op in found.ops):
        raise _refusal(
            filename,
            "is a Chrome trace with no CUDA call or GPU work from torch.profiler in it. Profile "
            "with `activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]`",
        )
    card, date = _card(header, found.devices), _date(header, origin)
    return Run(
        title=Path(filename).name,
        provenance=Provenance("imported", card, _driver(header), date),
        host_end=max(op.call_end for op in found.ops),
        ops=found.ops,
        threads=found.threads,
        streams=found.streams,
        watched=("gpu-work",),
        notes=_notes(found, untimed),
    )


def _refusal(filename: str, reason: str) -> TraceFileError:
    return TraceFileError(printable(f"{filename} {reason}."))


def _member(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _thread_names(events: list[Any]) -> dict[str, str]:
    names = {
        str(event.get("tid")): _member(event, "args", "name")
        for event in events
        if _member(event, "name") == "thread_name"
    }
    # A stream's row has a name too, and its number may be that of a thread.
    return {tid: n for tid, n in names.items() if isinstance(n, str) and n.startswith("thread")}


def _card(header: dict[str, Any], devices: list[int]) -> str:
    listed = header.get("deviceProperties") or header.get("computeProperties")
    cards = listed if isinstance(listed, list) else []
    names = (_member(card, "name") for card in cards if _member(card, "id") in (devices or [0]))
    return " and ".join(dict.fromkeys(n for n in names if isinstance(n, str))) or "an unnamed GPU"


def _driver(header: dict[str, Any]) -> str:
    version = header.get("cuda_driver_version")
    return f"for CUDA {cuda_version_text(version)}" if isinstance(version, int) else _UNKNOWN


def _date(header: dict[str, Any], origin: float) -> str:
    with contextlib.suppress(TypeError, ValueError, OverflowError, OSError):
        seconds = header.get("baseTimeNanoseconds", 0) / 1e9 + origin / 1e6
        date = datetime.datetime.fromtimestamp(seconds, datetime.UTC).date()
        if date.year >= _FIRST_YEAR:
            return date.isoformat()
    return f"date {_UNKNOWN}"


def _notes(found: Conversion, untimed: int) -> tuple[str, ...]:
    ops = found.ops
    notes = [
        "The file does not give the streams' kinds, so it shows less order than CUDA promised."
    ]
    if not any(op.kind in SYNCS for op in ops):
        notes.append("It holds no sync call, so it may have been filtered.")
    if blind := sum(map(_lacks_its_target, ops)):
        notes.append(f"For {counted(blind, 'wait')}, it does not say what was waited for.")
    if unlaunched := sum(op.kind in DEVICE_WORK and op.thread is None for op in ops):
        notes.append(f"It lacks the launch of {counted(unlaunched, 'GPU operation')}.")
    if found.calls_without_work:
        notes.append(f"It lacks the GPU's side of {counted(found.calls_without_work, 'call')}.")
    if untimed:
        notes.append(f"It gives no time for {counted(untimed, 'event')}, which the picture lacks.")
    if len(found.devices) > 1:
        notes.append(
            "It covers several GPUs, and a device sync is drawn as if it covered them all."
        )
    return tuple(notes)


def _lacks_its_target(op: Op) -> bool:
    if op.kind == "stream-sync":
        return op.stream is None
    return op.kind in ("event-wait", "event-sync") and op.event is None
