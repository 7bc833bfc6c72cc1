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
from sync_widgets.libraries.hooks import Hooks, Loss, NoteBlock, OpenSpan
from sync_widgets.libraries.kernels import KernelEntry, KernelSignature

T = TypeVar("T")


class GuardedHooks:
    def __init__(self, notes: list[str], only_imported: bool = False) -> None:
        """Each failure adds a sentence to `notes`."""
        self._notes = notes
        self._failed: set[tuple[str, str]] = set()
        self._loaded: list[tuple[Adapter, Hooks]] = []
        is_there = sys.modules.get if only_imported else importlib.util.find_spec
        for adapter in ADAPTERS:
            with self._guard(adapter, Loss.KERNELS):
                if is_there(adapter.packages[0]):  # a user needs only one library
                    hooks = adapter.hooks()
                    hooks.report_failure = functools.partial(self._note, adapter)
                    self._loaded.append((adapter, hooks))
        self.handle_readers = {
            cls: (kind, self._guarded(read, adapter, Loss.HANDLES))
            for adapter, hooks in self._loaded
            for cls, (kind, read) in hooks.handle_readers.items()
        }
        self.array_readers = {
            cls: self._guarded(read, adapter, Loss.ARRAYS)
            for adapter, hooks in self._loaded
            for cls, read in hooks.array_readers.items()
        }
        self.graph_readers = {
            cls: self._guarded(read, adapter, Loss.GRAPHS)
            for adapter, hooks in self._loaded
            for cls, read in hooks.graph_readers.items()
        }

    @contextlib.contextmanager
    def patched(
        self,
        open_compile_span: OpenSpan,
        untraced: Callable[[type, str], AbstractContextManager[None]],
    ) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for adapter, hooks in self._loaded:
                patches = contextlib.ExitStack()
                stack.callback(
                    self._guarded(contextlib.ExitStack.close, adapter, Loss.COMPILING), patches
                )
                with self._guard(adapter, Loss.COMPILING):
                    patches.enter_context(hooks.patched(open_compile_span))
                with self._guard(adapter, Loss.SPEED):
                    for cls, name in hooks.hot_methods:
                        patches.enter_context(untraced(cls, name))
            yield

    def watch_pools(self, note_block: NoteBlock | None) -> None:
        for adapter, hooks in self._loaded:
            with self._guard(adapter, Loss.POOL):
                hooks.watch_pool(note_block)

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
        return found

    def free_dropped_arrays(self) -> None:
        for adapter, hooks in self._loaded:
            with self._guard(adapter, Loss.MEMORY):
                hooks.free_dropped_arrays()

    @property
    def has_failed(self) -> bool:
        return bool(self._failed)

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
