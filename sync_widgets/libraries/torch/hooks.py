"""Keeps torch.profiler from starting inside a capture.

CUPTI serves one profiler at a time, and torch.profiler does not say when it is turned away.
"""

import contextlib
import sys
from collections.abc import Iterator
from typing import NoReturn

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.libraries.hooks import Hooks, OpenSpan


def _refuse(_profiler: object) -> NoReturn:
    raise SyncWidgetsError(
        "torch.profiler cannot start inside a capture: it would record no GPU work, then or later "
        "in this process. Start it after the capture has ended."
    )


class TorchHooks(Hooks):
    @contextlib.contextmanager
    def patched(self, open_compile_span: OpenSpan) -> Iterator[None]:
        profile = getattr(sys.modules.get("torch.profiler"), "profile", None)
        if profile is None:
            yield
            return
        start, profile.start = profile.start, _refuse
        try:
            yield
        finally:
            profile.start = start
