"""The errors that end a running kernel."""

from collections.abc import Sequence

import numpy as np

from sync_widgets.sources.virtual.engine.abi import Event, Field, State
from sync_widgets.sources.virtual.engine.codegen.machine_code import MachineCode
from sync_widgets.sources.virtual.engine.faults import (
    KernelDeadlockError,
    KernelIndexError,
    KernelRuntimeError,
)
from sync_widgets.sources.virtual.engine.runtime import events
from sync_widgets.sources.virtual.engine.runtime.geometry import Geometry, Words
from sync_widgets.trace.regions import Layout


def error_for(
    event: Event, kernel: str, geometry: Geometry, layouts: Sequence[Layout]
) -> Exception:
    who = f"In `{kernel}`, {geometry.who(event.block, event.thread)}"
    where = f"At {event.site.place.quoted()}"
    if event.site.kind == "bad-index":
        return KernelIndexError(f"{who} {events.bad_index(event, layouts)}.\n{where}")
    what = event.site.detail or "an exception"
    kind = KernelIndexError if what.startswith("IndexError") else KernelRuntimeError
    return kind(f"{who} raises {what}.\n{where}")


def deadlock(code: MachineCode, geometry: Geometry, blocks: Words, table: Words) -> Exception:
    """Names two threads of one block, and of one warp if it can, that wait for each other."""
    states = table[:, Field.STATE]
    is_stuck = (states != State.DONE) & (states != State.AT_GRID_SYNC)
    row = min(np.flatnonzero(is_stuck.any(axis=1)), key=lambda row: blocks[row])
    state, sites, masks = (table[row, name] for name in (Field.STATE, Field.SITE, Field.MASK))
    first = int(np.argmax(state == state[is_stuck[row]].min()))
    differs = (sites != sites[first]) | ((state == State.AT_WARP_SYNC) & (masks != masks[first]))
    others = np.flatnonzero((state != State.DONE) & differs)
    second = min(others, key=lambda other: (other ^ first) >> 5, default=first)

    def waits(thread: int) -> str:
        place = code.sites[sites[thread]].place
        return f"{geometry.who(blocks[row], thread)} waits at {place.quoted()}"

    return KernelDeadlockError(
        f"`{code.name}` can never finish: {waits(first)}, while {waits(int(second))}. Every thread "
        "that a barrier or a mask names must reach that same call."
    )
