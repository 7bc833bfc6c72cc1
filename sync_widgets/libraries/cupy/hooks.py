"""CuPy's streams, events, arrays, graphs, memory pool and compiler, during a capture."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from cupy import ndarray
from cupy.cuda import Event, ExternalStream, Graph, Stream, compiler, memory_hook

from sync_widgets.libraries.hooks import Hooks, Loss, NoteBlock, OpenSpan
from sync_widgets.libraries.kernels import KernelEntry, KernelSignature


class _PoolHook(memory_hook.MemoryHook):  # type: ignore[misc]  # CuPy ships no types
    name = "sync_widgets"
    note_block: NoteBlock | None = None
    report_failure: Callable[[Loss, Exception], None]

    def malloc_postprocess(self, **block: int) -> None:
        try:
            if (note := self.note_block) and block["mem_ptr"]:
                note(block["mem_ptr"], block["size"])
        except Exception as error:
            self.report_failure(Loss.POOL, error)

    def free_postprocess(self, **block: int) -> None:
        try:
            if note := self.note_block:
                note(block["mem_ptr"], 0)
        except Exception as error:
            self.report_failure(Loss.POOL, error)


_pool_hook = _PoolHook()


class CuPyHooks(Hooks):
    def __init__(self) -> None:
        self.handle_readers = {
            Stream: ("stream", lambda stream: stream.ptr),
            ExternalStream: ("stream", lambda stream: stream.ptr),
            Event: ("event", lambda event: event.ptr),
        }
        self.array_readers = {ndarray: lambda a: (a.data.ptr, a.itemsize, a.shape, a.strides)}
        self.graph_readers = {Graph: lambda graph: (graph.graph, graph.graphExec)}

    @contextlib.contextmanager
    def patched(self, open_compile_span: OpenSpan) -> Iterator[None]:
        # CuPy announces nothing, but every kernel it builds or loads from disk passes through here.
        original = compiler._compile_module_with_cache

        def timed(*args: Any, **kwargs: Any) -> Any:
            with open_compile_span("compiling (CuPy)"):
                return original(*args, **kwargs)

        compiler._compile_module_with_cache = timed
        try:
            yield
        finally:
            compiler._compile_module_with_cache = original

    def watch_pool(self, note_block: NoteBlock | None) -> None:
        # Hooks belong to a thread, which may be running through them: on others ours goes quiet.
        _pool_hook.note_block, _pool_hook.report_failure = note_block, self.report_failure
        if note_block:
            memory_hook.get_memory_hooks()[_pool_hook.name] = _pool_hook
        else:
            memory_hook.get_memory_hooks().pop(_pool_hook.name, None)

    def signatures(
        self, kernels: Sequence[KernelEntry], objects: list[Any]
    ) -> Iterable[tuple[KernelEntry, KernelSignature]]:
        # Imported apart, since it uses the most private names: losing one costs no other hook.
        from sync_widgets.libraries.cupy.kernel_signatures import signatures

        return signatures(kernels, objects)
