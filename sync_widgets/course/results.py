"""An experiment's return value <-> JSON."""

import base64
import dataclasses
from typing import Any

import numpy as np

from sync_widgets.errors import SyncWidgetsError
from sync_widgets.facade import Trace
from sync_widgets.trace import file_format

MOST_ARRAY_BYTES = 2**20


def encode(value: Any) -> Any:
    """Everything but plain values and lists becomes {tag: content}."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is list:
        return [encode(item) for item in value]
    if type(value) is tuple:
        return {"tuple": encode(list(value))}
    if type(value) is dict:
        return {"dict": [encode(list(pair)) for pair in value.items()]}
    if type(value) is complex:
        return {"complex": [value.real, value.imag]}
    if isinstance(value, Trace):
        return {"trace": file_format.encode(value._run)}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
        if value.nbytes > MOST_ARRAY_BYTES:
            raise SyncWidgetsError(
                f"Cannot record an array of {value.nbytes:,} bytes; the limit is "
                f"{MOST_ARRAY_BYTES:,}. Return a slice or a summary of it."
            )
        data = base64.b64encode(value.tobytes()).decode()
        tag = "array" if isinstance(value, np.ndarray) else "scalar"
        return {tag: [value.dtype.str, list(value.shape), data]}
    raise SyncWidgetsError(
        f"Cannot record a {type(value).__name__}. An experiment may return traces, numbers, text "
        "and small NumPy arrays, alone or in lists, tuples and dicts."
    )


def decode(stored: Any, filename: str) -> Any:
    match stored:
        case list():
            return [decode(item, filename) for item in stored]
        case {"tuple": items}:
            return tuple(decode(items, filename))
        case {"dict": pairs}:
            return dict(decode(pairs, filename))
        case {"complex": [real, imaginary]}:
            return complex(real, imaginary)
        case {"trace": document}:
            run = file_format.decode(document, filename)
            origin = "recorded" if run.provenance.origin == "live" else run.provenance.origin
            provenance = dataclasses.replace(run.provenance, origin=origin)
            return Trace(dataclasses.replace(run, provenance=provenance))
        case {"array": [dtype, shape, data]}:
            return np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()
        case {"scalar": [dtype, _, data]}:
            return np.frombuffer(base64.b64decode(data), dtype)[0]
        case dict():
            raise ValueError(f"unknown value {list(stored)}")
    return stored
