"""Extracts the CUDA calls, GPU work and sync records of an Nsight Systems export."""

import functools
from collections.abc import Iterator
from typing import Any

from sync_widgets.sources.files.descriptions import (
    describe_call,
    describe_copy,
    is_generic,
    kernel_name,
)
from sync_widgets.sources.files.nsight.database import Database
from sync_widgets.sources.files.nsight.tables import Strings, process_of, thread_of, times
from sync_widgets.sources.files.spans import (
    MIGRATIONS,
    Category,
    Span,
    count,
    identifier,
    ordinal,
    shape,
    whole_number,
)
from sync_widgets.sources.rawlog.descriptions import Fields, memory_among
from sync_widgets.trace.records import QUERIES

WHOLE_GRAPH = "whole graph"

_PREFIX = "CUPTI_ACTIVITY_KIND_"
_PLACE = "globalPid correlationId deviceId contextId"
# By the ids of ENUM_CUDA_MEMCPY_OPER and ENUM_CUDA_MEM_KIND, which early exports do not hold.
_DIRECTIONS = {
    **dict.fromkeys((1, 3, 11), "host-to-device"),
    **dict.fromkeys((2, 4, 12), "device-to-host"),
    **dict.fromkeys((5, 6, 7, 8, 10, 13), "device-to-device"),
    9: "host-to-host",
}
_MIGRATION_KINDS = (11, 12, 13)
_MEMORY = dict(
    enumerate(("pageable", "pinned", "device", "device", "managed", "device", "managed"))
)
_NOT_READY = 600
# The runtime and the driver give these the same numbers.
_ERRORS = {
    2: "OUT_OF_MEMORY",
    700: "ILLEGAL_ADDRESS",
    702: "LAUNCH_TIMEOUT",
    710: "ASSERT",
    714: "HARDWARE_STACK_ERROR",
    715: "ILLEGAL_INSTRUCTION",
    716: "MISALIGNED_ADDRESS",
    717: "INVALID_ADDRESS_SPACE",
    718: "INVALID_PC",
    719: "LAUNCH_FAILED",
}


def activities(database: Database, strings: Strings) -> Iterator[Span]:
    """Raises ValueError."""
    yield from _calls(database, strings)
    yield from _kernels(database, strings)
    yield from _copies(database)
    for span, (size, kind) in _work(database, "MEMSET", "memset", "bytes memKind"):
        yield span._replace(details={"bytes": count(size), "memory": _MEMORY.get(kind)})
    for span, _ in _work(database, "GRAPH_TRACE", "kernel", ""):
        yield span._replace(name=WHOLE_GRAPH)
    yield from _links(database, "SYNCHRONIZATION", "sync")
    yield from _links(database, "CUDA_EVENT", "record")


def _calls(database: Database, strings: Strings) -> Iterator[Span]:
    """The driver's calls are in this table too."""
    table = f"{_PREFIX}RUNTIME"
    rows = database.rows(table, "start end nameId", "globalTid correlationId returnValue")
    for start, end, name_id, thread, correlation, result in rows:
        name = strings.get(name_id, "unnamed call")
        yield Span(
            "call",
            name,
            *times(table, start, end),
            thread_of(thread),
            process_of(thread),
            identifier(correlation) or None,
            details=_outcome(name, whole_number(result)),
        )


@functools.lru_cache(maxsize=1024)
def _outcome(name: str, result: int | None) -> Fields:
    described = describe_call(name)
    if result in (0, _NOT_READY) and described and described["kind"] in QUERIES:
        return {"ready": result == 0}
    if result in _ERRORS:
        return {"error": f"CUDA_ERROR_{_ERRORS[result]}"}
    # Libraries probe with the other calls, and expect them to fail.
    return {"error": f"error {result}"} if result and described else {}


def _kernels(database: Database, strings: Strings) -> Iterator[Span]:
    columns = "shortName demangledName gridX gridY gridZ blockX blockY blockZ"
    for span, (short, full, *sizes) in _work(database, "KERNEL", "kernel", columns):
        name = kernel_name(strings.get(short) or strings.get(full) or "unnamed kernel")
        if is_generic(name):
            name = kernel_name(strings.get(full) or name)
        shapes = {"grid": shape(sizes[:3]), "block": shape(sizes[3:])}
        yield span._replace(name=name, details={"symbol": strings.get(full)} | shapes)


def _copies(database: Database) -> Iterator[Span]:
    columns = "bytes copyKind srcKind dstKind"
    for span, (size, kind, *ends) in _work(database, "MEMCPY", "copy", columns):
        memory = memory_among(" ".join(_MEMORY.get(end, "") for end in ends))
        if kind in _MIGRATION_KINDS:
            span, memory = span._replace(stream=MIGRATIONS, correlation=None), "managed"
        details = describe_copy(_DIRECTIONS.get(kind), memory) | {"bytes": count(size)}
        yield span._replace(details=details)


def _work(
    database: Database, suffix: str, category: Category, columns: str
) -> Iterator[tuple[Span, list[Any]]]:
    """Each with the values of these further columns."""
    table = _PREFIX + suffix
    for start, end, stream, *rest in database.rows(
        table, "start end streamId", f"{_PLACE} {columns}"
    ):
        number = identifier(stream)
        lane = "unknown stream" if number is None else number
        yield _placed(category, times(table, start, end), lane, *rest[:4]), rest[4:]


def _links(database: Database, suffix: str, category: Category) -> Iterator[Span]:
    for stream, event, *place in database.rows(_PREFIX + suffix, "", f"streamId eventId {_PLACE}"):
        span = _placed(category, (0, 0), identifier(stream), *place)
        yield span._replace(event=identifier(event))


def _placed(
    category: Category, interval: tuple[int, int], stream: int | str | None, *place: Any
) -> Span:
    process, correlation, device, context = place
    return Span(
        category,
        category,
        *interval,
        process=process_of(process),
        correlation=identifier(correlation) or None,
        device=ordinal(device) or 0,
        context=ordinal(context) or 0,
        stream=stream,
    )
