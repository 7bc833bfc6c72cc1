"""How findings refer to lines, operations, streams and arrays."""

import re

from sync_widgets.common.cells import is_cell_of_this_notebook
from sync_widgets.libraries import adapter_for
from sync_widgets.libraries.wording import Wording
from sync_widgets.trace.records import Op, Source, Stream

VARIABLE = re.compile(r"[^\W\d]\w*(\.\w+|\[[^\]]+\])*")
_LONGEST_NAME = 48
# Traces and exercises keep the short names. A reader is shown the terms of NVIDIA's documents.
_STANDARD_NAMES = {
    ("copy", "upload"): "host-to-device copy",
    ("copy", "download"): "device-to-host copy",
    ("copy", "device copy"): "device-to-device copy",
    ("copy", "host copy"): "host-to-host copy",
    ("graph-build", "recording a graph"): "stream capture",
    ("graph-build", "preparing a graph"): "graph instantiation",
    ("graph-build", "changing a graph"): "graph update",
}


def line(op: Op, beside: Op | None = None) -> str:
    """A file is named only where it differs from that of the operation `beside` it.

    In a notebook a cell is always named, and whatever is shown below that cell drops the name.
    """
    return line_at(op.source, op.source.line, beside) if op.source else "library code"


def line_at(source: Source, number: int, beside: Op | None) -> str:
    if not number:
        return f"`{source.file}`"
    if is_cell_of_this_notebook(source.file) or (
        beside and beside.source and beside.source.file != source.file
    ):
        return f"line {number} of {source.file.rpartition('/')[2]}"
    return f"line {number}"


def named(op: Op, beside: Op | None = None) -> str:
    """Such as "kernel `add` (line 7)"."""
    place = line(op, beside)
    if op.kind == "kernel":
        return f"kernel {kernel_name(op)} ({'in the graph on ' * (op.parent is not None)}{place})"
    return f"the {'host' if op.kind == 'host-access' else standard_name(op)} ({place})"


def standard_name(op: Op) -> str:
    return _STANDARD_NAMES.get((op.kind, op.name), op.name)


def kernel_name(op: Op) -> str:
    is_long = len(op.name) > _LONGEST_NAME  # as those of cuBLAS are
    return f"`{op.name[: _LONGEST_NAME // 2]}…`" if is_long else f"`{op.name}`"


def stream_name(stream: Stream | None) -> str:
    if stream and stream.kind == "legacy":
        return f"the {stream}" if stream.context else "the default stream"
    if stream and stream.kind == "per-thread":
        return "the per-thread default stream"
    variable, mark, number = str(stream).partition(" #")
    return f"stream `{variable}`{mark}{number}" if VARIABLE.fullmatch(variable) else str(stream)


def wording_of(*ops: Op) -> Wording:
    """That of the first of these operations that a library made."""
    return adapter_for(next((op.library for op in ops if op.library), None)).wording


def array_name(*ops: Op, on_host: bool = False) -> str | None:
    accesses = (access for op in ops for access in op.accesses or ())
    return next((a.name for a in accesses if a.name and (a.memory != "device") == on_host), None)


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def in_all(count: int) -> str:
    return " in all" if count > 1 else ""
