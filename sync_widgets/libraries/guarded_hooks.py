"""Runs every installed library's hooks, so that a failure costs only its own library."""

import contextlib
import functools
import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any, TypeVar

from sync_widgets.common.formatting import error_text
from sync_widgets.libraries import ADAPTERS
from sync_widgets.libraries.adapter import Adapter
from sync_widgets.libraries.hooks import Hooks, Loss, OpenSpan
from sync_widgets.libraries.kernels import KernelEntry, KernelListing, KernelSignature
from sync_widgets.libraries.late_import import when_imported
from sync_widgets.libraries.operators import Listener, Operand
from sync_widgets.trace.regions import Layout

T = TypeVar("T")


class GuardedHooks:
    def __init__(self, notes: list[str], only_imported: bool = False) -> None:
        """Each failure adds a sentence to `notes`."""
        self._notes = notes
        self._failed: set[tuple[str, str]] = set()
        self._loaded: list[tuple[Adapter, Hooks]] = []
        self._awaited: list[Adapter] = []
        self._listener: Listener | None = None
        # These grow if the user imports a library during the capture.
        self.handle_readers: dict[type, tuple[str, Callable[[Any], int | None]]] = {}
        self.array_readers: dict[type, Callable[[Any], Layout | None]] = {}
        self.graph_readers: dict[type, Callable[[Any], tuple[int, int] | None]] = {}
        for adapter in ADAPTERS:
            with self._guard(adapter, Loss.KERNELS):
                package, waits = adapter.packages[0], only_imported or adapter.waits_for_import
                if sys.modules.get(package) or (not waits and importlib.util.find_spec(package)):
                    self._load(adapter)
                elif adapter.waits_for_import and package not in sys.modules:
                    self._awaited.append(adapter)

    @contextlib.contextmanager
    def patched(
        self,
        open_compile_span: OpenSpan,
        untraced: Callable[[type, str], AbstractContextManager[None]] | None,
    ) -> Iterator[None]:
        def patch(adapter: Adapter, hooks: Hooks) -> None:
            patches = contextlib.ExitStack()
            close = self._guarded(contextlib.ExitStack.close, adapter, Loss.COMPILING)
            stack.callback(close, patches)
            with self._guard(adapter, Loss.COMPILING):
                patches.enter_context(hooks.patched(open_compile_span))
            with self._guard(adapter, Loss.SPEED):
                for cls, name in hooks.hot_methods:
                    if untraced:
                        patches.enter_context(untraced(cls, name))

        def adopt(adapter: Adapter) -> None:
            with self._guard(adapter, Loss.KERNELS):
                patch(adapter, hooks := self._load(adapter))
                if self._listener:
                    hooks.watch_thread(self._listener)

        with contextlib.ExitStack() as stack:
            for adapter, hooks in self._loaded:
                patch(adapter, hooks)
            while self._awaited:
                adapter = self._awaited.pop()
                stack.enter_context(
                    when_imported(adapter.packages[0], functools.partial(adopt, adapter))
                )
            yield

    def watch_thread(self, listener: Listener | None) -> None:
        self._listener = listener
        for adapter, hooks in self._loaded:
            with self._guard(adapter, Loss.POOL):
                hooks.watch_thread(listener)

    def operands(
        self,
        frames: Sequence[FrameType],
        library: str | None,
        callee: str | None,
        given: Sequence[Layout | None],
    ) -> list[Operand] | None:
        for adapter, hooks in self._loaded:
            if adapter.name == library:
                with self._guard(adapter, Loss.KERNELS):
                    return hooks.operands(frames, callee, given)
        return None

    def launch_objects(self, library: str | None) -> tuple[type, ...]:
        return next((h.launch_objects for one, h in self._loaded if one.name == library), ())

    def launchers(self, frame: FrameType) -> list[object]:
        return [
            self._guarded(h.launcher, adapter, Loss.KERNELS)(frame) for adapter, h in self._loaded
        ]

    def signatures(
        self, kernels: Sequence[KernelEntry], objects: list[Any]
    ) -> list[tuple[KernelEntry, KernelSignature]]:
        found: list[tuple[KernelEntry, KernelSignature]] = []
        for adapter, hooks in self._loaded:
            with self._guard(adapter, Loss.KERNELS):
                found.extend(hooks.signatures(kernels, objects))
            described = {id(kernel) for kernel, _ in found}
            kernels = [kernel for kernel in kernels if id(kernel) not in described]
        return found

    def listings(
        self, kernels: Sequence[KernelEntry], objects: list[Any]
    ) -> list[tuple[KernelEntry, KernelListing]]:
        found: list[tuple[KernelEntry, KernelListing]] = []
        for adapter, hooks in self._loaded:
            with self._guard(adapter, Loss.LINES):
                found.extend(hooks.listings(kernels, objects))
        return found

    def free_dropped_arrays(self) -> None:
        for adapter, hooks in self._loaded:
            with self._guard(adapter, Loss.MEMORY):
                hooks.free_dropped_arrays()

    @property
    def has_failed(self) -> bool:
        return bool(self._failed)

    def _load(self, adapter: Adapter) -> Hooks:
        hooks = adapter.hooks()
        hooks.report_failure = functools.partial(self._note, adapter)
        self._loaded.append((adapter, hooks))
        for cls, (kind, read_handle) in hooks.handle_readers.items():
            self.handle_readers[cls] = (kind, self._guarded(read_handle, adapter, Loss.HANDLES))
        for cls, read_array in hooks.array_readers.items():
            self.array_readers[cls] = self._guarded(read_array, adapter, Loss.ARRAYS)
        for cls, read_graph in hooks.graph_readers.items():
            self.graph_readers[cls] = self._guarded(read_graph, adapter, Loss.GRAPHS)
        return hooks

    def _guarded(
        self, function: Callable[[Any], T], adapter: Adapter, loss: Loss
    ) -> Callable[[Any], T | None]:
        def guarded(argument: Any) -> T | None:
            try:  # a context manager would slow down each launch that is not cached
                return function(argument)
            except Exception as error:
                self._note(adapter, loss, error)
                return None

        return guarded

    @contextlib.contextmanager
    def _guard(self, adapter: Adapter, loss: Loss) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a private API can change in any way
            self._note(adapter, loss, error)

    def _note(self, adapter: Adapter, loss: Loss, error: Exception) -> None:
        if (adapter.name, loss) not in self._failed:
            self._failed.add((adapter.name, loss))
            cause = error_text(error, 200)
            self._notes.append(
                f"The {adapter.title} adapter failed ({cause}), so {loss}. Other libraries are not "
                "affected. `sync-widgets doctor` checks the installed versions."
            )
