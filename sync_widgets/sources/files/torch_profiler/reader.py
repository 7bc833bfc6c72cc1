"""Recognises a torch.profiler file, and builds its Run."""

from typing import Any

from sync_widgets.common.formatting import cuda_version_text, shortened
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.sources.files import operators
from sync_widgets.sources.files.conversion import Conversion
from sync_widgets.sources.files.imported_run import (
    UNKNOWN,
    card_text,
    date_text,
    imported_run,
    refusal,
)
from sync_widgets.sources.files.lanes import Lanes
from sync_widgets.sources.files.spans import count
from sync_widgets.sources.files.torch_profiler.events import spans_in
from sync_widgets.trace.records import Provenance, Run

_NO_CUDA = "is a torch.profiler trace with no CUDA call or GPU work in it. Run on a GPU, and"
_NOT_ITS_OWN = (
    "is a Chrome trace with no CUDA call or GPU work from torch.profiler in it. If that wrote it,"
)
_ACTIVITIES = "profile with `activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]`"


def is_chrome_trace(document: Any) -> bool:
    if isinstance(document, list):
        return any(isinstance(event, dict) and "ph" in event for event in document)
    return isinstance(document, dict) and isinstance(document.get("traceEvents"), list)


@without_full_collections()
def run_from_profile(document: Any, filename: str) -> Run:
    header = document if isinstance(document, dict) else {"traceEvents": document}
    if _member(header, "otherData", "generator") == "sync-widgets":
        raise refusal(filename, "is an export for other viewers. Open the trace it was made from")
    try:
        spans, origin, untimed = spans_in(header["traceEvents"])
    except ValueError as error:
        reason = f"is a damaged torch.profiler trace: {shortened(str(error))}"
        raise refusal(filename, reason) from None
    lanes = Lanes(spans, _thread_names(header["traceEvents"]), {})
    found = Conversion(spans, lanes)
    if found.reused_ids:
        raise refusal(
            filename,
            f"has two calls with the correlation id {found.reused_ids[0]}. If it was merged from "
            "several processes, open each one's own file",
        )
    if not found.calls and not lanes.devices:
        is_its_own = "schemaVersion" in header or any(s.category == "operator" for s in spans)
        raise refusal(filename, f"{_NO_CUDA if is_its_own else _NOT_ITS_OWN} {_ACTIVITIES}")
    operators.attribute(found.calls, spans)
    date = date_text((count(header.get("baseTimeNanoseconds")) or 0) + origin)
    provenance = Provenance("imported", _card(header, lanes.devices), _driver(header), date)
    return imported_run(found, filename, provenance, untimed, ())


def _member(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _thread_names(events: list[Any]) -> dict[tuple[int, str], str]:
    names = [
        (str(event.get("tid")), _member(event, "args", "name"))
        for event in events
        if isinstance(event, dict) and event.get("name") == "thread_name"
    ]
    # A stream's row has a name too, and its number may be that of a thread.
    return {(0, tid): n for tid, n in names if isinstance(n, str) and n.startswith("thread")}


def _card(header: dict[str, Any], devices: list[int]) -> str:
    listed = header.get("deviceProperties") or header.get("computeProperties")
    cards = listed if isinstance(listed, list) else []
    # ROCm's records count the CPUs among the devices, and this list does not.
    used = [card for card in cards if _member(card, "id") in (devices or [0])] or cards
    return card_text(_member(card, "name") for card in used)


def _driver(header: dict[str, Any]) -> str:
    if version := count(header.get("hip_driver_version")):
        return f"for HIP {version // 10**7}.{version // 10**5 % 100}"
    version = count(header.get("cuda_driver_version"))
    return f"for CUDA {cuda_version_text(version)}" if version else UNKNOWN
