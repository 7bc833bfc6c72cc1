"""Watches the host's side of an answer's copies, since a trace has addresses but no values."""

import collections
import ctypes
import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from sync_widgets.libraries.user_code import is_library
from sync_widgets.sources.host.watch import HostWatch
from sync_widgets.sources.logwriter.observer import Observer
from sync_widgets.sources.rawlog.accesses.copies import copied_regions
from sync_widgets.sources.rawlog.driver_calls import role_of
from sync_widgets.sources.rawlog.log import RawCall
from sync_widgets.trace.array_layout import numpy_layout, region_of
from sync_widgets.trace.regions import Region

Array = np.ndarray[Any, Any]
_EXCERPT_BYTES = 256
_DEEPEST_HELPER = 4  # frames


class Sample(NamedTuple):
    """The start, the middle and the end of an array's bytes."""

    excerpts: tuple[bytes, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, values: Array) -> "Sample":
        flat, count = values.ravel(), max(1, _EXCERPT_BYTES // values.itemsize)
        starts = (0, max(0, (flat.size - count) // 2), max(0, flat.size - count))
        # Zeros say nothing of where the rest came from, and may be padding.
        return cls(tuple(flat[at : at + count].tobytes().strip(b"\0") for at in starts), flat.dtype)

    @property
    def is_blank(self) -> bool:
        return not any(self.excerpts)

    def occurs_in(self, arrays: Iterable[Array]) -> bool:
        """Whether these values are copies of theirs, in whatever type."""
        with np.errstate(all="ignore"):
            whole = b"".join(self._as_bytes(array) for array in arrays)
        return all(excerpt in whole for excerpt in self.excerpts)

    def _as_bytes(self, array: Array) -> bytes:
        is_raw = np.uint8 in (self.dtype, array.dtype)
        is_convertible = np.can_cast(array.dtype, float) and np.can_cast(self.dtype, float)
        return (array.astype(self.dtype) if is_convertible and not is_raw else array).tobytes()


class HostSide(Observer):
    """A compiled library may hide its host arrays. Nothing is then known of their values."""

    def __init__(
        self, arguments: Iterable[Any], follows_data: bool, hold_up: Callable[[], None] | None
    ) -> None:
        """`hold_up` is called before each launch and each copy."""
        self.uploads: dict[Region, list[Sample | None]] = collections.defaultdict(list)
        self.launches: list[tuple[RawCall, tuple[str, int] | None]] = []  # each with its line
        self._follows_data, self._hold_up = follows_data, hold_up
        # While an array is kept, no other can take its address and pass for it.
        self._kept: dict[int, Array] = {}
        given = (each.func if isinstance(each, functools.partial) else each for each in arguments)
        self._helpers = {each.__code__ for each in given if hasattr(each, "__code__")}

    def entering(self, call: RawCall, frame: FrameType | None, host: HostWatch) -> None:
        role = role_of(call["api"])
        if role == "kernel":
            self.launches.append((call, frame and (frame.f_code.co_filename, frame.f_lineno)))
        if role == "kernel" and self._follows_data:
            # Mapped and managed memory, which a kernel writes with no copy.
            for array in _arrays_on_the_stack(frame):
                if hasattr(array, "__cuda_ndarray__"):
                    self._kept[id(array)] = array
        elif role == "copy" and self._follows_data:
            self._copying(call, frame, host)
        if self._hold_up and role in ("kernel", "copy"):
            self._hold_up()

    def blamed(self, frame: FrameType) -> FrameType:
        """What a function from the exercise does is put down to the learner's call of it."""
        inner = frame
        for _ in range(_DEEPEST_HELPER if self._helpers else 0):
            if (caller := inner.f_back) is None:
                break
            if inner.f_code in self._helpers:
                module = caller.f_globals.get("__name__")
                return frame if is_library(caller.f_code.co_filename, module) else caller
            inner = caller
        return frame

    def values_at(self, region: Region) -> Array | None:
        """What this host memory holds now."""
        owner = _owner_of(region, self._kept.values())
        return None if owner is None else _view(owner, region)

    def _copying(self, call: RawCall, frame: FrameType | None, host: HostWatch) -> None:
        side = "read" if "HtoD" in call["api"] else "write" if "DtoH" in call["api"] else None
        for mode, _, region in copied_regions(call["args"]):
            if mode != side:
                continue
            owner = _owner_of(region, _arrays_on_the_stack(frame))
            if mode == "read":
                sample = None if owner is None else Sample.of(_view(owner, region))
                self.uploads[region].append(sample)
            elif owner is not None:
                owner = _with_its_type(owner, frame)
                self._kept[id(owner)] = owner
                if not any(each.start <= region.address < each.end for each in host.watched_ranges):
                    host.watch_memory(region.address, region.end, "pageable", None)


def _with_its_type(target: Array, user: FrameType | None) -> Array:
    """Numba downloads into plain bytes, and only then views them as its array's type."""
    sources = (each for each in _on_the_stack(user) if hasattr(type(each), "__cuda_ndarray__"))
    source = next(sources, None) if (target.dtype, target.ndim) == (np.byte, 1) else None
    return target if source is None else target.view(source.dtype)


def _arrays_on_the_stack(user: FrameType | None) -> Iterator[Array]:
    return (each for each in _on_the_stack(user) if isinstance(each, np.ndarray))


def _on_the_stack(user: FrameType | None) -> Iterator[Any]:
    """In the library's frames, as far as the user's own."""
    frame = sys._getframe(1).f_back
    while frame is not None and user is not None:
        # The user's variables would stay alive in the snapshot that `f_locals` takes.
        if frame is user:
            return
        for value in list(frame.f_locals.values()):
            yield from value if type(value) is tuple else (value,)
        frame = frame.f_back


def _owner_of(region: Region, arrays: Iterable[Array]) -> Array | None:
    """An array that holds these bytes, and if possible knows their type."""
    owners = (array for array in arrays if region_of(numpy_layout(array)).covers(region))
    fitting = [a for a in owners if not a.dtype.hasobject and region.width % a.itemsize == 0]
    return None if region.steps else min(fitting, key=lambda a: a.dtype == np.uint8, default=None)


def _view(owner: Array, region: Region) -> Array:
    """Valid for as long as the owner lives."""
    memory = (ctypes.c_char * region.width).from_address(region.address)
    return np.frombuffer(memoryview(memory), owner.dtype)
