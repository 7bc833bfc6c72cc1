"""What an Nsight Systems export says of the machine, and of the program's threads and streams."""

import re
from collections.abc import Iterator
from typing import Any

from sync_widgets.common.formatting import capped, shortened
from sync_widgets.sources.files.imported_run import UNKNOWN, card_text, date_text
from sync_widgets.sources.files.nsight.database import Database
from sync_widgets.sources.files.nsight.tables import Strings, process_of, thread_of
from sync_widgets.sources.files.spans import Span, count
from sync_widgets.trace.records import DEVICE_WORK, Provenance, StreamKind

# By the ids of ENUM_CUPTI_STREAM_TYPE.
_STREAM_KINDS: dict[Any, StreamKind] = {1: "blocking", 2: "non-blocking", 3: "legacy"}
_LOST_RECORDS = re.compile(r"dropped|incomplete|overflow|\blost\b", re.IGNORECASE)
_MOST_WARNINGS = 3


def provenance(database: Database, spans: list[Span], origin: int) -> Provenance:
    settings = _settings(database)
    starts = (
        count(ns) for (ns,) in database.rows("TARGET_INFO_SESSION_START_TIME", "", "utcEpochNs")
    )
    # With `--ts-normalize`, the times themselves count from 1970.
    date = date_text(max(next(starts, None) or 0, origin))
    version = settings.get("EXPORT_PRODUCT_VERSION", f"of {UNKNOWN} version")
    driver = settings.get("NvDriverVersion") or UNKNOWN
    return Provenance("imported", _card(database, spans), driver, date, {"Nsight Systems": version})


def is_a_slice(database: Database) -> bool:
    """Whether it was exported with `--times`."""
    return bool(_settings(database).get("EXPORT_PARAM_TIMES_TO_EXPORT"))


def _settings(database: Database) -> dict[Any, str]:
    return {
        name: shortened(value)
        for table in ("TARGET_INFO_SYSTEM_ENV", "EXPORT_META_DATA", "META_DATA_EXPORT")
        for name, value in database.rows(table, "", "name value")
        if isinstance(value, str)
    }


def thread_names(
    database: Database, strings: Strings, from_nvtx: dict[tuple[int, str], str]
) -> dict[tuple[int, str], str]:
    rows = database.rows("ThreadNames", "", "globalTid nameId")
    names = {(process_of(tid), thread_of(tid)): strings.get(name, "") for tid, name in rows}
    return {key: f"{name} ({key[1]})" for key, name in (names | from_nvtx).items() if name}


def stream_kinds(database: Database) -> dict[tuple[int, int | str], StreamKind]:
    rows = database.rows("TARGET_INFO_CUDA_STREAM", "", "processId streamId flag")
    kinds = {
        (process, stream): _STREAM_KINDS.get(flag, "unknown") for process, stream, flag in rows
    }
    for table, column in (("NULL_STREAM", "streamId"), ("CONTEXT_INFO", "nullStreamId")):
        for process, stream in database.rows(
            f"TARGET_INFO_CUDA_{table}", "", f"processId {column}"
        ):
            kinds[process, stream] = "legacy"
    return kinds


def lost_records(database: Database) -> Iterator[str]:
    texts = (str(text) for (text,) in database.rows("DIAGNOSTIC_EVENT", "", "text"))
    warnings = dict.fromkeys(
        shortened(" ".join(text.split()))
        for text in texts
        if ("CUDA" in text or "CUPTI" in text) and _LOST_RECORDS.search(text)
    )
    return (f"Nsight Systems warned: {text}" for text in capped(warnings, _MOST_WARNINGS))


def _card(database: Database, spans: list[Span]) -> str:
    """A process numbers only the GPUs that it can see."""
    rows = database.rows("TARGET_INFO_CUDA_DEVICE", "", "pid cudaId gpuId")
    in_machine = {(process, device): gpu for process, device, gpu in rows}
    names = dict(database.rows("TARGET_INFO_GPU", "", "id name"))
    used = sorted({(span.process, span.device) for span in spans if span.category in DEVICE_WORK})
    return card_text([names.get(in_machine.get(key, key[1])) for key in used] or names.values())
