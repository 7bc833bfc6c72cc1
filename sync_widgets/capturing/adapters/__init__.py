"""What capture knows about each GPU library. A new library costs one module here."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any, Protocol, cast

from sync_widgets.capturing.memory.views import Layout
from sync_widgets.capturing.raw_log import RawKernel, RawSignature, RawSpan

# A library's stream and event classes -> ("stream" or "event", how to get the driver's handle).
HandleReaders = dict[type, tuple[str, Callable[[Any], int]]]
ArrayReaders = dict[type, Callable[[Any], Layout]]
# A library's graph classes -> how to get the driver's graph and its executable form.
GraphReaders = dict[type, Callable[[Any], tuple[int, int]]]
NoteBlock = Callable[[int, int], None]  # address and size; a size of 0 gives the block back
OpenSpan = Callable[[str], AbstractContextManager[RawSpan]]


class Adapter(Protocol):
    HANDLE_READERS: HandleReaders
    ARRAY_READERS: ArrayReaders
    GRAPH_READERS: GraphReaders
    HOT_METHODS: tuple[tuple[type, str], ...]  # Python code that every launch runs through

    def watch_compiler(self, open_span: OpenSpan) -> AbstractContextManager[None]: ...

    def watch_pool(self, note_block: NoteBlock | None) -> None:
        """Follows the library's memory pool on this thread; None stops it on all."""

    def launcher(self, frame: FrameType | None) -> object:
        """The object on this stack, if any, that `signatures` will need to find."""

    def signatures(
        self, kernels: Sequence[RawKernel], objects: list[Any]
    ) -> Iterator[tuple[RawKernel, RawSignature]]:
        """Describes the library's own among `kernels`, given every live Python object."""


@functools.cache
def installed_adapters() -> tuple[Adapter, ...]:
    adapters = []
    for name in ("numba_cuda", "cupy"):
        with contextlib.suppress(ImportError):  # a user needs only one of the libraries
            adapters.append(cast(Adapter, importlib.import_module(f"{__name__}.{name}")))
    return tuple(adapters)
