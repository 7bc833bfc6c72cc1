"""Extracts the GPU events of a torch.profiler file, from CUDA or ROCm, in its old or new layout."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Any

from sync_widgets.sources.files.descriptions import describe_call, describe_copy, kernel_name
from sync_widgets.sources.files.spans import (
    Category,
    Span,
    Spans,
    count,
    from_zero,
    identifier,
    ordinal,
    shape,
    whole_number,
)
from sync_widgets.sources.rawlog.descriptions import Fields, memory_among
from sync_widgets.trace.records import DEVICE_WORK

# The old layout has "Runtime", "Kernel", "Memcpy", "Memset" and "Operator".
_CATEGORIES: dict[str, Category] = {
    **dict.fromkeys(("cuda_runtime", "runtime", "cuda_driver"), "call"),
    "kernel": "kernel",
    **dict.fromkeys(("gpu_memcpy", "memcpy"), "copy"),
    **dict.fromkeys(("gpu_memset", "memset"), "memset"),
    **dict.fromkeys(("cpu_op", "operator"), "operator"),
    "cuda_sync": "sync",
    "user_annotation": "label",
}
_DIRECTION = re.compile(r"\b([HDAP])to([HDAP])\b|(H|D)(?:ost|evice)To(H|D)")
_HIP_COPY_KINDS = dict(
    enumerate(("host-to-host", "host-to-device", "device-to-host", "device-to-device"))
)
_LONGEST_LEAD_US = 3_600_000_000  # an hour

_Event = dict[str, Any]


def spans_in(events: list[Any]) -> Spans:
    """Raises ValueError only for GPU work, or a call that orders it, that cannot be placed."""
    spans: list[Span] = []
    picked, untimed = [], 0
    for index, event in enumerate(events):
        if not isinstance(event, dict) or event.get("ph") != "X":
            continue
        if (category := _CATEGORIES.get(str(event.get("cat")).lower())) == "sync":
            spans += _links(event)
        elif category:
            if category in (*DEVICE_WORK, "call") and not isinstance(event.get("name"), str):
                event["name"] = f"unnamed {category}"
            try:
                picked.append((category, event, *_times(category, event)))
            except ValueError as error:
                if _is_essential(category, event):
                    raise ValueError(f"traceEvents[{index}] {error}") from None
                untimed += category != "operator"
    # CUPTI gives a time of 0 where it has none. In a file that counts from 0, it is a time.
    starts = (ts for category, event, ts, _ in picked if ts and _is_essential(category, event))
    first = min(starts, default=0)
    for category, event, ts, duration in picked:
        if ts or first < _LONGEST_LEAD_US:
            # Subtract before scaling: a float has too few digits for nanoseconds since 1970.
            start = round((ts - first) * 1000)
            spans.append(_span(category, event, start, start + round(duration * 1000)))
        else:
            untimed += 1
    found = from_zero(spans, untimed)
    return found._replace(origin=found.origin + round(first * 1000))


def _is_essential(category: Category, event: _Event) -> bool:
    if category != "call":
        return category in DEVICE_WORK
    return describe_call(event["name"]) is not None


def _times(category: Category, event: _Event) -> tuple[float, float]:
    if not isinstance(event.get("name"), str):
        raise ValueError("has no name")
    if category not in DEVICE_WORK and not isinstance(event.get("tid"), int | str):
        raise ValueError("names no thread")
    # A span that never ended has a duration of -1.
    return _microseconds(event, "ts"), max(_microseconds(event, "dur"), 0)


def _microseconds(event: _Event, key: str) -> float:
    value = event.get(key)
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = float(value)
    if not (isinstance(value, int | float) and abs(value) <= 2**53):
        raise ValueError(f"has no time in `{key}`")
    return value


def _args(event: _Event) -> dict[str, Any]:
    args = event.get("args")
    return args if isinstance(args, dict) else {}


def _span(category: Category, event: _Event, start: int, end: int) -> Span:
    name, args, thread = event["name"], _args(event), str(event.get("tid"))
    if category in ("operator", "label"):
        is_step = name.startswith("ProfilerStep#")
        return Span("label" if is_step else category, name, start, end, thread)
    span = Span(category, name, start, end, thread, correlation=_correlation(args))
    if category == "call":
        return span._replace(details=_hip_copy(args)) if name.startswith("hipMemcpy") else span
    stream = identifier(args.get("stream"))
    if stream is None and (stream := identifier(thread.removeprefix("stream "))) is None:
        raise ValueError(f"the {category} {name!r} names no stream")
    return span._replace(device=_device(event), stream=stream, details=_work(category, name, args))


def _correlation(args: dict[str, Any]) -> int | None:
    return identifier(args.get("correlation")) or None


def _device(event: _Event) -> int:
    """The row of a GPU has the GPU's number for its pid."""
    device = ordinal(_args(event).get("device"))
    return (ordinal(event.get("pid")) or 0) if device is None else device


def _links(event: _Event) -> Iterator[Span]:
    """The file knows an event only by the call that recorded it."""
    args = _args(event)
    record = identifier(args.get("wait_on_cuda_event_record_corr_id"))
    link = Span("sync", "", 0, 0, device=_device(event), event=record)
    yield link._replace(correlation=_correlation(args), stream=identifier(args.get("stream")))
    if record is not None:
        stream = identifier(args.get("wait_on_stream"))
        yield link._replace(category="record", correlation=record, stream=stream)


def _work(category: Category, name: str, args: dict[str, Any]) -> Fields:
    if category == "kernel":
        shapes = {key: shape(args.get(key)) for key in ("grid", "block")}
        return {"name": kernel_name(name), "symbol": name} | shapes
    size = {"bytes": count(args.get("bytes"))}
    if category == "memset":
        return {"name": category, "memory": memory_among(name)} | size
    return describe_copy(_direction(name), memory_among(name)) | size


@functools.lru_cache(maxsize=256)
def _direction(name: str) -> str | None:
    if not (match := _DIRECTION.search(name)):
        return None
    return "-to-".join("host" if end == "H" else "device" for end in match.groups() if end)


def _hip_copy(args: dict[str, Any]) -> Fields:
    """On ROCm the call has the size and the direction, which its GPU record may lack."""
    size, kind = count(args.get("bytes", args.get("size"))), whole_number(args.get("kind"))
    direction = None if kind is None else _HIP_COPY_KINDS.get(kind)
    return (describe_copy(direction, None) if direction else {}) | ({"bytes": size} if size else {})
