"""Serialises a Run as the JSON document that docs/trace-format.md and schema.json describe."""

import dataclasses
import operator
from typing import Any

from sync_widgets.common.errors import TraceFileError
from sync_widgets.common.formatting import printable, shortened
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.trace import validation
from sync_widgets.trace.kernel_checks import check_from, stored_check
from sync_widgets.trace.records import (
    Access,
    Delay,
    DeviceSpan,
    Event,
    Flag,
    Frame,
    Op,
    Provenance,
    Run,
    Source,
    Stream,
    StreamVariable,
    Thread,
)
from sync_widgets.trace.regions import Region

FORMAT = "sync-widgets-trace"
VERSION = 2
_FIRST_VERSION = 1  # of a file that uses nothing newer, which earlier releases then open
_NEWER_FIELDS = frozenset({"contexts", "flag", "early", "unmodelled", "device", "context"})

_OP_FIELDS = [field.name for field in dataclasses.fields(Op) if field.name != "id"]
_op_values = operator.attrgetter(*_OP_FIELDS)
_TUPLES = ("grid", "block", "after", "contexts")
_RECORDS = {"threads": Thread, "streams": Stream, "events": Event, "sources": Source}


def encode(run: Run) -> dict[str, Any]:
    """Raises rather than make a document that `decode` would refuse."""
    with without_full_collections():
        document = _document_from(run)
    try:
        validation.check(document)
    except ValueError as error:
        raise _refusal(f"This trace cannot be saved: {shortened(str(error))}.") from None
    return document


def decode(document: Any, filename: str) -> Run:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _refusal(
            f"{filename} is not a sync-widgets trace, nor one from torch.profiler or Nsight "
            "Systems. Make one with trace.save()."
        )
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise _refusal(
            f"{filename} has trace format {shortened(str(version))}, and this release reads up to "
            f"{VERSION}. Upgrade sync-widgets."
        )
    try:
        validation.check(document)
    except ValueError as error:
        raise _refusal(f"{filename} is a damaged trace: {shortened(str(error))}.") from None
    with without_full_collections():
        return _run_from(document)


def _refusal(message: str) -> TraceFileError:
    return TraceFileError(printable(message))


def _document_from(run: Run) -> dict[str, Any]:
    events = sorted({op.event for op in run.ops if op.event}, key=lambda event: event.id)
    tables: dict[str, dict[Any, int]] = {
        "threads": {thread: index for index, thread in enumerate(run.threads)},
        "streams": {stream: index for index, stream in enumerate(run.streams)},
        "events": {event: index for index, event in enumerate(events)},
        "sources": {},
        "accesses": {},
        "stacks": {},
        "kernel_checks": {},
    }
    ops = [_stored_op(op, tables) for op in run.ops]
    spans = [span._asdict() for span in run.device_spans]
    stacks = [list(map(_stored_frame, stack)) for stack in tables["stacks"]]
    checks = list(map(stored_check, tables["kernel_checks"]))
    records = {key: list(map(_stored_record, tables[key])) for key in _RECORDS}
    is_newer = (
        stacks or checks or not all(map(_NEWER_FIELDS.isdisjoint, (*ops, *records["streams"])))
    )
    return {
        "format": FORMAT,
        "version": VERSION if is_newer or run.delays else _FIRST_VERSION,
        "title": run.title,
        "provenance": dataclasses.asdict(run.provenance),
        "host_end": run.host_end,
        "watched": list(run.watched),
        "notes": list(run.notes),
        **({"exit_error": run.exit_error} if run.exit_error else {}),
        **({"device_spans": spans} if spans else {}),
        **({"delays": [delay._asdict() for delay in run.delays]} if run.delays else {}),
        **records,
        "accesses": [list(map(_stored_access, accesses)) for accesses in tables["accesses"]],
        **({"stacks": stacks} if stacks else {}),
        **({"kernel_checks": checks} if checks else {}),
        "ops": ops,
    }


def _run_from(document: dict[str, Any]) -> Run:
    tables: dict[str, tuple[Any, ...]] = {
        key: tuple(record(**fields) for fields in document[key]) for key, record in _RECORDS.items()
    }
    tables["accesses"] = tuple(tuple(map(_access, group)) for group in document.get("accesses", ()))
    tables["stacks"] = tuple(tuple(map(_frame, stack)) for stack in document.get("stacks", ()))
    tables["kernel_checks"] = tuple(map(check_from, document.get("kernel_checks", ())))
    return Run(
        title=document["title"],
        provenance=Provenance(**document["provenance"]),
        host_end=document["host_end"],
        ops=tuple(_op_from(index, op, tables) for index, op in enumerate(document["ops"])),
        threads=tables["threads"],
        streams=tables["streams"],
        watched=tuple(document["watched"]),
        notes=tuple(document["notes"]),
        exit_error=document.get("exit_error"),
        device_spans=tuple(DeviceSpan(**span) for span in document.get("device_spans", ())),
        delays=tuple(Delay(**delay) for delay in document.get("delays", ())),
    )


def _stored_record(record: Any) -> dict[str, Any]:
    fields = dataclasses.asdict(record).items()
    return {name: value for name, value in fields if value or name not in _NEWER_FIELDS}


def _stored_op(op: Op, tables: dict[str, dict[Any, int]]) -> dict[str, Any]:
    pairs = zip(_OP_FIELDS, _op_values(op), strict=True)
    fields = {name: value for name, value in pairs if value is not None}
    for name, key in validation.LISTS.items():
        if name in fields:
            table = tables[key]
            fields[name] = table.setdefault(fields[name], len(table))
    if op.flag:
        fields["flag"] = op.flag._asdict()
    return _with_shapes_as(list, fields)


def _op_from(index: int, stored: dict[str, Any], tables: dict[str, tuple[Any, ...]]) -> Op:
    fields = _with_shapes_as(tuple, stored.copy())
    for name, key in validation.LISTS.items():
        if name in fields:
            fields[name] = tables[key][fields[name]]
    if "flag" in fields:
        fields["flag"] = Flag(**fields["flag"])
    return Op(id=index, **fields)


def _with_shapes_as(sequence: type, fields: dict[str, Any]) -> dict[str, Any]:
    for name in _TUPLES:
        if name in fields:
            fields[name] = sequence(fields[name])
    return fields


def _stored_access(access: Access) -> dict[str, Any]:
    pairs = zip(Access._fields, access, strict=True)
    fields: dict[str, Any] = {name: value for name, value in pairs if value is not None}
    fields["address"], fields["width"], steps = fields.pop("region")
    fields["steps"] = list(map(list, steps))
    return fields


def _access(stored: dict[str, Any]) -> Access:
    fields = stored.copy()
    steps = tuple(map(tuple, fields.pop("steps")))
    return Access(region=Region(fields.pop("address"), fields.pop("width"), steps), **fields)


def _stored_frame(frame: Frame) -> dict[str, Any]:
    return frame._asdict() | {
        "source": dataclasses.asdict(frame.source),
        "loops": list(frame.loops),
        "variables": list(frame.variables),
        "modules": list(map(list, frame.modules)),
        "streams": [variable._asdict() for variable in frame.streams],
    }


def _frame(stored: dict[str, Any]) -> Frame:
    return Frame(**stored)._replace(
        source=Source(**stored["source"]),
        loops=tuple(stored["loops"]),
        variables=tuple(stored["variables"]),
        modules=tuple(map(tuple, stored["modules"])),
        streams=tuple(StreamVariable(**variable) for variable in stored["streams"]),
    )
