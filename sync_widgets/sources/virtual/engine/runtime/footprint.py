"""The bytes of its arguments that a launch touched, from a shadow byte for each element."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sync_widgets.sources.rawlog.accesses.kernels import Use
from sync_widgets.sources.virtual.engine import abi
from sync_widgets.sources.virtual.engine.abi import Root
from sync_widgets.sources.virtual.engine.runtime.geometry import Words
from sync_widgets.trace.array_layout import region_of
from sync_widgets.trace.records import Mode
from sync_widgets.trace.regions import Layout, Region

AccessSizes = dict[tuple[Root, Mode], set[int]]

_CHUNK = 1 << 18  # shadow bytes that are scanned at once, in the cache
_MOST_RUNS = 1 << 18  # beyond these two limits, accesses are left to the uncertain use
_MOST_REGIONS = 256


class Shadows:
    """The native code stores an access's size in the shadow of its first byte."""

    def __init__(self, layouts: Sequence[Layout], sizes: AccessSizes, is_tracked: bool) -> None:
        self._spare = np.empty(1, np.uint8)
        self.table = np.empty((len(layouts), len(abi.ACCESS_MODES), abi.SHADOW_WORDS), np.int64)
        self.table[:] = 0, 0, 63, self._spare.ctypes.data
        self._shadows: list[tuple[int, Mode, Layout, int, NDArray[np.uint8]]] = []
        for (root, mode), used in sizes.items() if is_tracked else ():
            _, item_size, _, strides = layout = layouts[root.key]
            # Parts of elements, such as the fields of records, need a shadow for each byte.
            unit = math.gcd(item_size, *strides) if used == {item_size} else 1
            shift, whole = (unit & -unit).bit_length() - 1, region_of(layout)
            span = whole.end - whole.address
            shadow = np.full((span >> shift) + 2, 0, np.uint8)  # `zeros` gets no huge pages
            biased = shadow.ctypes.data - (whole.address >> shift)
            self.table[root.key, abi.ACCESS_MODES.index(mode)] = whole.address, span, shift, biased
            self._shadows.append((root.key, mode, layout, shift, shadow))

    def uses(self) -> Iterator[Use]:
        """A partial access adds a may-access to the whole array, so verdicts match a real GPU's."""
        for _, mode, layout, shift, shadow in sorted(self._shadows, key=lambda each: each[:2]):
            pointer, whole = layout[0], region_of(layout)
            starts, ends = _runs(shadow, shift, layout[1] == 1 << shift)
            regions = _regions(whole.address + starts, ends - starts)
            yield from (Use(mode, region, True, pointer) for region in regions)
            if regions and regions != [whole]:
                yield Use("keep" if mode == "write" else mode, whole, False, pointer)


def _runs(shadow: NDArray[np.uint8], shift: int, is_by_element: bool) -> tuple[Words, Words]:
    """Where each run of touched bytes starts and ends."""
    found, count = [np.zeros(int(is_by_element and shadow[0] != 0), np.int64)], 0
    for first in range(0, len(shadow), _CHUNK):
        part = shadow[first : first + _CHUNK + is_by_element]
        marks = part[1:] != part[:-1] if is_by_element else part != 0
        found.append(np.flatnonzero(marks) + first + is_by_element)
        if (count := count + len(found[-1])) > 2 * _MOST_RUNS:
            break
    cells = np.concatenate(found)
    if is_by_element:  # the cells are edges
        return cells[: len(cells) - 1 : 2] << shift, cells[1::2] << shift
    starts = cells << shift
    ends = np.maximum.accumulate(starts + shadow[cells])
    is_gap = np.ones(len(cells) + 1, bool)
    is_gap[1:-1] = starts[1:] > ends[:-1]
    return starts[is_gap[:-1]], ends[is_gap[1:]]


def _regions(addresses: Words, widths: Words) -> list[Region]:
    """Folds evenly spaced runs of one width into a region, then such regions, and so on."""
    rows = np.column_stack((addresses, widths))  # then a count and a stride for each folding
    while len(rows) > 1 and len(folded := _folded(rows)) < len(rows):
        rows = folded
    sizes = rows[:, 1] * rows[:, 2::2].prod(axis=1)
    largest = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_REGIONS])
    return [
        Region.of(address, width, zip(steps[::2], steps[1::2], strict=True))
        for address, width, *steps in rows[largest].tolist()
    ]


def _folded(rows: Words) -> Words:
    gaps = np.diff(rows[:, 0])
    joins = (rows[1:, 1:] == rows[:-1, 1:]).all(axis=1)  # whether a row goes with the one before
    # Where the gap changes, a group ends. The next one's first gap is its own.
    changes = np.zeros(len(gaps), bool)
    changes[1:] = joins[:-1] & (gaps[1:] != gaps[:-1])
    positions = np.arange(len(gaps))
    since = positions - np.maximum.accumulate(np.where(changes & joins, 0, positions))
    joins &= since % 2 == 0
    firsts = np.flatnonzero(np.concatenate(([True], ~joins)))
    counts = np.diff(firsts, append=len(rows))
    strides = np.where(counts > 1, np.append(gaps, 0)[firsts], 0)
    return np.column_stack((rows[firsts], counts, strides))
