"""Extracts and validates the CUDA events of a torch.profiler file, in its old or new layout."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

Category = Literal["call", "kernel", "copy", "memset", "sync", "operator", "label"]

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
_NUMBER = {"type": "integer", "minimum": -1, "maximum": 2**63}
_COUNT = _NUMBER | {"minimum": 0}
_SHAPE = {"type": "array", "items": _COUNT, "minItems": 3, "maxItems": 3}
_MICROSECONDS = {"type": "number", "minimum": 0, "maximum": 2**53}
_ID_ARGUMENTS = (
    "correlation",
    "device",
    "stream",
    "wait_on_stream",
    "wait_on_cuda_event_record_corr_id",
)
_SCHEMA = {
    "required": ["name", "ts", "dur", "tid"],
    "properties": {
        "name": {"type": "string"},
        "ts": _MICROSECONDS,
        "dur": _MICROSECONDS | {"minimum": -(2**53)},  # a span that never ended has -1
        "tid": {"type": ["integer", "string"]},
        "args": {
            "type": "object",
            "properties": dict.fromkeys(_ID_ARGUMENTS, _NUMBER)
            | {"bytes": _COUNT, "grid": _SHAPE, "block": _SHAPE},
        },
    },
}
_LONGEST_NS = 2**53
_LONGEST_LEAD_US = 3_600_000_000  # an hour


class Span(NamedTuple):
    """Times are ns since the earliest span."""

    category: Category
    name: str
    thread: str
    start: int
    end: int
    args: dict[str, Any]


class Spans(NamedTuple):
    by_start: list[Span]  # outer ones first
    origin: float  # the file's own time of the earliest
    untimed: int


def spans_in(events: list[Any]) -> Spans:
    """Raises ValueError."""
    picked = []
    for index, event in enumerate(events):
        if not isinstance(event, dict) or event.get("ph") != "X":
            continue
        if category := _CATEGORIES.get(str(event.get("cat")).lower()):
            _check(event, index)
            picked.append((category, event))
    # CUPTI gives a time of 0 where it has none. In a file that counts from 0, it is a time.
    first = min((event["ts"] for _, event in picked if event["ts"]), default=0)
    timed = [each for each in picked if each[1]["ts"] or first < _LONGEST_LEAD_US]
    origin = min((event["ts"] for _, event in timed), default=0)
    spans = [_span(category, event, origin) for category, event in timed]
    if max((span.end for span in spans), default=0) > _LONGEST_NS:
        raise ValueError("its events lie months apart")
    spans.sort(key=lambda span: (span.start, -span.end))
    return Spans(spans, origin, len(picked) - len(timed))


def _span(category: Category, event: dict[str, Any], origin: float) -> Span:
    # Subtract before scaling: a float has too few digits for nanoseconds since 1970.
    start = round((event["ts"] - origin) * 1000)
    end = start + round(max(event["dur"], 0) * 1000)
    if category == "operator" and event["name"].startswith("ProfilerStep#"):
        category = "label"
    return Span(category, event["name"], str(event["tid"]), start, end, event.get("args", {}))


def _check(event: dict[str, Any], index: int) -> None:
    try:
        _schema_check()(event)
    except ValueError as error:
        raise ValueError(f"traceEvents[{index}]{str(error).removeprefix('data')}") from None


@functools.cache
def _schema_check() -> Callable[[Any], Any]:
    import fastjsonschema  # slow to import, and only files need it

    draft = {"$schema": "http://json-schema.org/draft-04/schema#"}  # in which 1.0 is no integer
    validate: Callable[[Any], Any] = fastjsonschema.compile(draft | _SCHEMA)
    return validate
