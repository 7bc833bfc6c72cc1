"""The device-side CUDA API. Importing this registers it with the front end."""

from sync_widgets.sources.virtual.engine.intrinsics import (
    array_routines,
    atomics,
    libdevice,
    memory,
    numeric,
    threads,
)

__all__ = ["array_routines", "atomics", "libdevice", "memory", "numeric", "threads"]
