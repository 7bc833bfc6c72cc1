"""CuPy's streams, events, arrays, graphs, pool and compiler."""

import contextlib
from collections.abc import Iterator
from types import FrameType
from typing import Any

from cupy import ndarray
from cupy.cuda import Event, ExternalStream, Graph, Stream, compiler, memory_hook

from sync_widgets.capturing.adapters import (
    ArrayReaders,
    GraphReaders,
    HandleReaders,
    NoteBlock,
    OpenSpan,
    cupy_kernels,
)

HANDLE_READERS: HandleReaders = {
    Stream: ("stream", lambda stream: stream.ptr),
    ExternalStream: ("stream", lambda stream: stream.ptr),
    Event: ("event", lambda event: event.ptr),
}
ARRAY_READERS: ArrayReaders = {ndarray: lambda a: (a.data.ptr, a.itemsize, a.shape, a.strides)}
GRAPH_READERS: GraphReaders = {Graph: lambda graph: (graph.graph, graph.graphExec)}
HOT_METHODS = ()
signatures = cupy_kernels.signatures


class _PoolHook(memory_hook.MemoryHook):  # type: ignore[misc]  # CuPy ships no types
    name = "sync_widgets"
    note_block: NoteBlock | None = None

    def malloc_postprocess(self, size: int, mem_ptr: int, **_: int) -> None:
        if (note := self.note_block) and mem_ptr:
            note(mem_ptr, size)

    def free_postprocess(self, mem_ptr: int, **_: int) -> None:
        if note := self.note_block:
            note(mem_ptr, 0)


_hook = _PoolHook()


def watch_pool(note_block: NoteBlock | None) -> None:
    # Hooks belong to a thread, which may be running through them: on others ours only goes quiet.
    _hook.note_block = note_block
    if note_block:
        memory_hook.get_memory_hooks()[_hook.name] = _hook
    else:
        memory_hook.get_memory_hooks().pop(_hook.name, None)


def launcher(frame: FrameType | None) -> object:
    return None  # CuPy's own caches keep its kernels


@contextlib.contextmanager
def watch_compiler(open_span: OpenSpan) -> Iterator[None]:
    # CuPy announces nothing, but every kernel it builds or loads from disk passes through here.
    original = compiler._compile_module_with_cache

    def timed(*args: Any, **kwargs: Any) -> Any:
        with open_span("compiling (CuPy)"):
            return original(*args, **kwargs)

    compiler._compile_module_with_cache = timed
    try:
        yield
    finally:
        compiler._compile_module_with_cache = original
