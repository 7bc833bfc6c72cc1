"""Samples a launch's threads, and fits strided regions to the addresses that they access."""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from sync_widgets.sources.ptx.arithmetic import Values
from sync_widgets.sources.ptx.interpreter import Mask
from sync_widgets.trace.regions import Region

# By the number of axes in use: a short axis is sampled whole, a longer one at this many points.
_WHOLE_AXIS = (1, 1024, 64, 16)
_SAMPLE_POINTS = (1, 24, 4, 1)
_MOST_BOXES = 4
_MOST_POINTS = 4
_GOLDEN = (math.sqrt(5) - 1) / 2  # low-discrepancy spacing, which aliases with no stride


class ThreadSample:
    """A grid of threads: every combination of some positions along x, y and z."""

    def __init__(self, grid: Sequence[int], block: Sequence[int], bounds: Iterable[int]) -> None:
        sizes = [blocks * threads for blocks, threads in zip(grid, block, strict=True)]
        rank = sum(size > 1 for size in sizes)
        bounds = sorted(set(bounds))
        self._axes = [_positions(*axis, rank, bounds) for axis in zip(sizes, block, strict=True)]
        self._shape = tuple(map(len, self._axes))
        self.special_registers: dict[str, Values] = {}
        positions = np.meshgrid(*self._axes, indexing="ij")
        for name, position, blocks, threads in zip("xyz", positions, grid, block, strict=True):
            flat = position.ravel()
            self.special_registers |= {
                f"%tid.{name}": flat % threads,
                f"%ctaid.{name}": flat // threads,
                f"%ntid.{name}": np.full_like(flat, threads),
                f"%nctaid.{name}": np.full_like(flat, blocks),
            }

    def regions(self, addresses: Values, active: Mask, width: int) -> list[Region]:
        """Where addresses are affine over a box of threads, it interpolates between samples."""
        grid, mask = addresses.reshape(self._shape), active.reshape(self._shape)
        along = [np.asarray(mask.any(axis=tuple({0, 1, 2} - {axis}))) for axis in range(3)]
        runs = [_runs(used) for used in along]
        is_product = mask.sum() == math.prod(used.sum() for used in along)
        if is_product and math.prod(map(len, runs)) <= _MOST_BOXES:
            boxes = [self._box(grid[box], box, width) for box in itertools.product(*runs)]
            if all(boxes):
                return [box for box in boxes if box]
        points = merged(Region(int(address), width) for address in np.unique(addresses[active]))
        return points[:_MOST_POINTS] + points[_MOST_POINTS:][-1:]

    def _box(self, addresses: Values, box: tuple[slice, ...], width: int) -> Region | None:
        corner = int(addresses[0, 0, 0])
        expected, steps = np.full_like(addresses, corner), []
        for axis, part in enumerate(box):
            offsets = self._axes[axis][part] - self._axes[axis][part][0]
            if len(offsets) > 1:
                stride = (int(addresses.take([1], axis)[0, 0, 0]) - corner) // int(offsets[1])
                expected += np.expand_dims(offsets * stride, tuple({0, 1, 2} - {axis}))
                steps.append((int(offsets[-1]) + 1, stride))
        return Region.of(corner, width, steps) if np.array_equal(addresses, expected) else None


def merged(regions: Iterable[Region]) -> list[Region]:
    """Joins regions of one pattern that touch, such as a loop's iterations."""
    joined: list[Region] = []
    for region in sorted(set(regions), key=lambda region: (region.steps, region.address)):
        last = joined[-1] if joined else None
        if last and last.steps == region.steps and region.address <= last.address + last.width:
            width = max(last.width, region.address + region.width - last.address)
            joined[-1] = last._replace(width=width)
        else:
            joined.append(region)
    return [Region.of(*region) for region in joined]


def _positions(size: int, block: int, rank: int, bounds: list[int]) -> Values:
    if size <= _WHOLE_AXIS[rank]:
        return np.arange(size)
    points = [int(size * (k * _GOLDEN % 1)) for k in range(1, _SAMPLE_POINTS[rank] + 1)]
    # Guards change at the ends, at the edges of blocks, and where an argument says.
    edges = [0, 2, size - 1, block, *(stop - stop % block for stop in points), *points]
    edges += [bound for bound in bounds if 4 < bound < size][-4 * _SAMPLE_POINTS[rank] :]
    near = np.add.outer(edges, np.arange(-2, 2))
    return np.unique(near[(near >= 0) & (near < size)])


def _runs(used: Mask) -> list[slice]:
    edges = np.flatnonzero(np.diff(used, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]
