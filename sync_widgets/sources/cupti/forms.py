"""Which driver calls the native callback may take for repeats, and by which of their arguments."""

import functools

from cupti import cupti

from sync_widgets.sources.cupti.call_arguments import ArgumentReader, watched_calls
from sync_widgets.sources.cupti.callback import Form
from sync_widgets.sources.cupti.native import layouts
from sync_widgets.trace.records import QUERIES, SYNCS

# The others change what a handle or an address stands for, or point to more arguments.
_CHANGE_NOTHING = {
    *SYNCS,
    *QUERIES,
    *("copy", "memset", "graph-launch", "context-create"),
    *("event-record", "event-wait", "event-time"),
}
# Without checks, these are told apart afterwards.
_ONLY_NOTED = {
    *("event-create", "event-destroy", "stream-create", "alloc", "free"),
    *("capture-begin", "capture-end"),
}
_LAYOUTS = {name.replace("_", ""): name for name in dir(cupti) if name.endswith("params_dtype")}


@functools.cache
def forms(checks: bool) -> dict[int, Form]:
    """By callback id. Without checks, only a context tells two calls apart."""
    found = ((key, _form(reader, checks)) for key, reader in watched_calls().items())
    return {key: form for key, form in found if form}


def _form(reader: ArgumentReader, checks: bool) -> Form | None:
    if reader.role == "kernel":
        return Form(layouts.CONFIGURED_LAUNCH if "KernelEx" in reader.api else layouts.LAUNCH)
    is_only_noted = not checks and reader.role in _ONLY_NOTED
    if not reader.is_flat or not (reader.role in _CHANGE_NOTHING or is_only_noted):
        return None
    name = _LAYOUTS.get(f"{reader.api.replace('_', '').lower()}paramsdtype")
    if name is None:
        return None if reader.fields else Form(layouts.FLAT)
    layout = getattr(cupti, name)
    if layout.itemsize % 8 or layout.itemsize > 8 * layouts.MOST_ARGUMENT_WORDS:
        return None
    masks = bytearray(layout.itemsize)
    for meaning, field in reader.fields:
        if checks or meaning == "contexts":
            kind, offset = layout.fields[field][:2]
            masks[offset : offset + kind.itemsize] = b"\xff" * kind.itemsize
    uses_events = checks and any("event" in meaning for meaning, _ in reader.fields)
    streams = (layout.fields[field][1] for meaning, field in reader.fields if meaning == "stream")
    return Form(layouts.FLAT, bytes(masks), uses_events, next(streams, -1), reader.role in QUERIES)
