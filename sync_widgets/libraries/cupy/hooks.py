"""CuPy's streams, events, arrays, graphs, memory pool and compiler, during a capture."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any

from cupy import ndarray
from cupy.cuda import Event, ExternalStream, Graph, Stream, compiler, memory_hook

from sync_widgets.libraries.cupy import library_calls
from sync_widgets.libraries.hooks import Hooks, OpenSpan
from sync_widgets.libraries.kernels import KernelEntry, KernelSignature
from sync_widgets.libraries.operators import Listener, Operand
from sync_widgets.libraries.patching import timed
from sync_widgets.trace.regions import Layout


class _PoolHook(memory_hook.MemoryHook):  # type: ignore[misc]  # CuPy ships no types
    name = "sync_widgets"

    def report_to(self, listener: Listener | None) -> None:
        if listener is None:
            self.__dict__.clear()
        else:  # CuPy's own empty methods are slower than these
            self.malloc_preprocess = self.free_preprocess = listener.block_callback("", "")
            self.malloc_postprocess = listener.block_callback("mem_ptr", "size")
            self.free_postprocess = listener.block_callback("mem_ptr", "")


_pool_hook = _PoolHook()


class CuPyHooks(Hooks):
    def __init__(self) -> None:
        self.handle_readers = {
            Stream: ("stream", lambda stream: stream.ptr),
            ExternalStream: ("stream", lambda stream: stream.ptr),
            Event: ("event", lambda event: event.ptr),
        }
        self.array_readers = {ndarray: library_calls.layout_of}
        self.graph_readers = {Graph: lambda graph: (graph.graph, graph.graphExec)}

    def patched(self, open_compile_span: OpenSpan) -> AbstractContextManager[None]:
        # CuPy announces nothing, but every kernel it builds or loads from disk passes through here.
        return timed(compiler, "_compile_module_with_cache", open_compile_span, "compiling (CuPy)")

    def watch_thread(self, listener: Listener | None) -> None:
        # Hooks belong to a thread, which may be running through them: on others ours goes quiet.
        _pool_hook.report_to(listener)
        if listener:
            memory_hook.get_memory_hooks()[_pool_hook.name] = _pool_hook
        else:
            memory_hook.get_memory_hooks().pop(_pool_hook.name, None)

    def operands(
        self, frames: Sequence[FrameType], callee: str | None, given: Sequence[Layout | None]
    ) -> list[Operand] | None:
        return library_calls.operands(frames, callee, given)

    def signatures(
        self, kernels: Sequence[KernelEntry], objects: list[Any]
    ) -> Iterable[tuple[KernelEntry, KernelSignature]]:
        # Imported apart, since it uses the most private names: losing one costs no other hook.
        from sync_widgets.libraries.cupy.kernel_signatures import signatures

        return signatures(kernels, objects)
