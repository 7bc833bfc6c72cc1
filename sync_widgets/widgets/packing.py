"""A view model as it travels to the browser. js/unpacking.js is the other end."""

import json

import numpy as np

from sync_widgets.view.columns import Column, View

_ALIGNMENT = 8  # a typed array has to start at a multiple of its item's size


def packed(view: View, _widget: object = None) -> dict[str, bytes]:
    """Two binary buffers, which ipywidgets and Jupyter pass on without looking into them."""
    numbers = bytearray()

    def set_aside(array: Column) -> View:
        if array.dtype.names:
            return {name: array[name] for name in array.dtype.names}
        # Neighbouring times and ids are close, so their differences take fewer bytes.
        steps = _narrowest(np.diff(array.astype(float), prepend=0))
        place = (steps.dtype.name, len(numbers), len(steps))
        numbers.extend(steps.tobytes())
        numbers.extend(bytes(-len(numbers) % _ALIGNMENT))
        return {"packedAt": place}

    text = json.dumps(view, default=set_aside, separators=(",", ":"))
    return {"text": text.encode(), "numbers": bytes(numbers)}


def _narrowest(values: Column) -> Column:
    if (values == np.rint(values)).all():
        largest = np.abs(values).max(initial=0)
        for kind in ("<i1", "<i2", "<i4"):
            if largest <= np.iinfo(np.dtype(kind)).max:
                return values.astype(kind)
    return values.astype("<f8")
