"""Records a simulated kernel's memory footprint, through a proxy for each array argument."""

import collections
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sync_widgets.sources.rawlog.accesses.kernels import Use
from sync_widgets.sources.virtual.driver import Array
from sync_widgets.sources.virtual.unsupported import StandIn
from sync_widgets.trace.array_layout import numpy_layout, region_of
from sync_widgets.trace.records import Mode
from sync_widgets.trace.regions import Region


class _Current(threading.local):
    is_atomic = False


_current = _Current()


class KernelArray(StandIn):
    def __init__(self, data: Array, addresses: Array, used: dict[Mode, set[int]]) -> None:
        self._data, self._addresses, self._used = data, addresses, used
        self.shape, self.strides, self.dtype = data.shape, data.strides, data.dtype
        self.size, self.ndim, self.itemsize = data.size, data.ndim, data.itemsize

    @classmethod
    def of(cls, data: Array) -> "KernelArray":
        address, _, shape, strides = numpy_layout(data)
        offsets = np.tensordot(np.array(strides, np.int64), np.indices(shape, np.int64), 1)
        return cls(np.asarray(data), np.asarray(address + offsets), collections.defaultdict(set))

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: Any) -> Any:
        value = self._data[index]
        if isinstance(value, np.ndarray):
            return KernelArray(value, self._addresses[index], self._used)
        self._note("read", index)
        return value

    def __setitem__(self, index: Any, value: Any) -> None:
        self._data[index] = value
        self._note("write", index)

    def _note(self, mode: Mode, index: Any) -> None:
        addresses = self._addresses[index].ravel().tolist()
        self._record("atomic" if _current.is_atomic else mode, addresses)

    def _record(self, mode: Mode, addresses: list[int]) -> None:
        self._used[mode].update(addresses)

    def uses(self) -> Iterator[Use]:
        """A partial access adds a may-access to the whole array, so verdicts match a real GPU's."""
        pointer, whole = numpy_layout(self._data)[0], region_of(numpy_layout(self._data))
        for mode, addresses in sorted(self._used.items()):
            if len(addresses) == self.size:
                yield Use(mode, whole, True, pointer)
            else:
                regions = _regions(sorted(addresses), self.itemsize)
                yield from (Use(mode, region, True, pointer) for region in regions)
                yield Use("keep" if mode == "write" else mode, whole, False, pointer)


def as_atomic(operation: Callable[..., Any]) -> Callable[..., Any]:
    def atomic(*args: Any) -> Any:
        _current.is_atomic = True
        try:
            return operation(*args)
        finally:
            _current.is_atomic = False

    return atomic


def _regions(addresses: list[int], item_size: int) -> list[Region]:
    runs: list[Region] = []
    for address in addresses:
        if runs and runs[-1].end == address:
            runs[-1] = runs[-1]._replace(width=runs[-1].width + item_size)
        else:
            runs.append(Region(address, item_size))
    strides = set(np.diff([run.address for run in runs]).tolist())
    if len(strides) == 1 and len({run.width for run in runs}) == 1:
        return [Region.of(runs[0].address, runs[0].width, [(len(runs), strides.pop())])]
    return runs
