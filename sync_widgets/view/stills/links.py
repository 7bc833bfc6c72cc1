"""Which lines between lanes the still picture draws, as in widgets/js/draw_links.js."""

import numpy as np

from sync_widgets.view.columns import Table

LINK_SPACING = 7
_MOST_LINKS, _ROOM_PER_LINK = 300, 32


def worth_drawing(links: Table, pixels_per_ns: float) -> Table:
    """Leaves out links that land beside the one before, and all if they are still too many."""
    last_x: dict[float, float] = {}
    kept = []
    heads = zip((links["to_time"] * pixels_per_ns).tolist(), links["to_y"].tolist(), strict=True)
    for index, (x, y) in enumerate(heads):
        if abs(x - last_x.get(y, -np.inf)) >= LINK_SPACING:
            last_x[y] = x
            kept.append(index)
            if len(kept) > _MOST_LINKS:
                return links[:0]
    return np.take(links, np.array(kept, int))


def thinned_out(links: Table, pixels_per_ns: float, room: float) -> Table:
    """Spaces each lane's links further and further apart, until they no longer crowd."""
    gap = 2 * LINK_SPACING
    while len(links) > room / _ROOM_PER_LINK and gap < room:
        cells = np.stack([links["to_y"], links["to_time"] * pixels_per_ns // gap], axis=1)
        links = np.take(links, np.unique(cells, axis=0, return_index=True)[1])
        gap *= 2
    return links
