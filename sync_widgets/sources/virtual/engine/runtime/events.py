"""Reads the native code's log, and puts its prints and errors into words."""

from collections.abc import Iterator, Sequence

import numpy as np

from sync_widgets.sources.virtual.engine.abi import Event, Root, Site
from sync_widgets.sources.virtual.engine.runtime.geometry import Words
from sync_widgets.trace.array_layout import span_of
from sync_widgets.trace.regions import Layout

VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}


def events_in(rows: Words, sites: Sequence[Site]) -> Iterator[Event]:
    """An event that a full log cut short is left out."""
    values: list[int] = []
    previous = None
    for number, block, thread, *pair in rows.tolist():
        values = values + pair if number == previous else pair
        previous, site = number, sites[number]
        if len(values) >= site.values:
            yield Event(site, block, thread, values[: site.values])
            previous = None


def printed(event: Event) -> str:
    words = np.array(event.values, np.int64)
    views = {"unsigned": words.view(np.uint64), "real": words.view(np.float64), "truth": words != 0}
    return str(event.site.detail.format(signed=words, **views))


def root_at(address: int, site: Site, layouts: Sequence[Layout]) -> Root:
    """Which of the arrays that a site may use has this address."""
    for root in site.roots:
        if root.space == "global" and address in span_of(layouts[root.key]):
            return root
    return next((root for root in site.roots if root.space != "global"), site.roots[0])


def bad_index(event: Event, layouts: Sequence[Layout]) -> str:
    """Such as "reads `x` at [4], whose shape is (4,)"."""
    site, (address, *numbers) = event.site, event.values
    given, shape = dict(zip(site.detail, numbers, strict=False)), tuple(numbers[len(site.detail) :])
    index = ", ".join(str(given.get(axis, ":")) for axis in range(max(given) + 1))
    root = root_at(address, site, layouts)
    is_view = root.space == "global" and shape != layouts[root.key][2]
    name = f"a view of {root.name}" if is_view else root.name
    return f"{VERBS[site.mode]} {name} at [{index}], whose shape is {shape}"
