"""Serialises a view model as JSON plus delta-encoded binary columns, for js/unpacking.js."""

import json

import numpy as np

from sync_widgets.view.columns import Column, View

_ALIGNMENT = 8  # a typed array has to start at a multiple of its item's size


def packed(view: View, _widget: object = None) -> dict[str, bytes]:
    """Two binary buffers, which ipywidgets and Jupyter pass on without looking into them."""
    numbers = bytearray()

    def pack_column(array: Column) -> View:
        if array.dtype.names:
            return {name: array[name] for name in array.dtype.names}
        # Neighbouring times and ids are close, so their differences take fewer bytes.
        deltas = _narrowest(np.diff(array.astype(float), prepend=0))
        location = (deltas.dtype.name, len(numbers), len(deltas))
        numbers.extend(deltas.tobytes())
        numbers.extend(bytes(-len(numbers) % _ALIGNMENT))
        return {"packedAt": location}

    text = json.dumps(view, default=pack_column, separators=(",", ":"))
    return {"text": text.encode(), "numbers": bytes(numbers)}


def _narrowest(values: Column) -> Column:
    if (values == np.rint(values)).all():
        largest = np.abs(values).max(initial=0)
        for kind in ("<i1", "<i2", "<i4"):
            if largest <= np.iinfo(np.dtype(kind)).max:
                return values.astype(kind)
    return values.astype("<f8")
