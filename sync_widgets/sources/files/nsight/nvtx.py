"""Extracts the NVTX ranges of an Nsight Systems export as labels, and NVTX's names for threads."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sync_widgets.common.formatting import shortened
from sync_widgets.sources.files.nsight.database import Database
from sync_widgets.sources.files.nsight.tables import Strings, process_of, thread_of
from sync_widgets.sources.files.spans import Span, extent, whole_number

# By the ids of ENUM_NSYS_EVENT_TYPE.
_RANGES = (59, 60, 70, 71)  # push/pop and start/end, from the program or from an NVTXT file
_THREAD_NAME = 39
_DOMAIN_NAME = 75


class _Row(NamedTuple):
    type: Any
    text: str
    start: int | None
    end: int | None
    process: int
    thread: str
    domain: Any


class Nvtx:
    def __init__(self, database: Database, strings: Strings) -> None:
        columns = "eventType text textId start end globalTid domainId"
        rows = [
            _Row(
                kind,
                shortened(strings.get(registered) or (text if isinstance(text, str) else "")),
                whole_number(start),
                whole_number(end),
                process_of(thread),
                thread_of(thread),
                domain,
            )
            for kind, text, registered, start, end, thread, domain in database.rows(
                "NVTX_EVENTS", "", columns
            )
        ]
        self._ranges = [row for row in rows if row.type in _RANGES]
        self._domains = {(r.process, r.domain): r.text for r in rows if r.type == _DOMAIN_NAME}
        self.thread_names = {(r.process, r.thread): r.text for r in rows if r.type == _THREAD_NAME}

    def __len__(self) -> int:
        return len(self._ranges)

    def labels(self, cuda: list[Span], is_a_slice: bool) -> Iterator[Span]:
        """Those of the processes that use CUDA, cut to the time that the file covers."""
        processes = {span.process for span in cuda}
        first, last = extent(cuda)
        # The recording starts at 0, unless the export has shifted its times.
        begun = first if is_a_slice else min(0, first)
        for row in self._ranges:
            if row.start is None or row.process not in processes:
                continue
            start = row.start if row.start >= begun else first
            # A range that was open when the recording stopped has no end.
            end = max(start, last) if row.end is None else row.end
            start, end = min(start, end), min(end, last) if is_a_slice else end
            if end >= max(start, row.start, begun):
                name = row.text or "NVTX range"
                domain = self._domains.get((row.process, row.domain))
                name = f"{domain}: {name}" if domain else name
                yield Span("label", name, start, end, row.thread, row.process)


def operators_among(labels: list[Span]) -> list[Span]:
    """PyTorch's `emit_nvtx` names a range as in `aten::add, seq = 3, op_id = 7`."""
    return [
        label._replace(category="operator", name=label.name.partition(",")[0])
        for label in labels
        if label.name.startswith("aten::")
    ]
