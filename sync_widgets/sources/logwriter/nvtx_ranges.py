"""Makes labels of the NVTX ranges that Python code pushes.

CUPTI could report them only if it had been injected before the process's first NVTX call.
"""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from sync_widgets.libraries.late_import import when_imported
from sync_widgets.libraries.patching import wrapped
from sync_widgets.sources.logwriter.labels import label

_CUPY = (None, ("RangePush", "RangePushC"), "RangePop")
# By module: the attribute that holds the functions, those that push, and the one that pops.
_FUNCTIONS: dict[str, list[tuple[str | None, tuple[str, ...], str]]] = {
    "torch.cuda.nvtx": [("_nvtx", ("rangePushA",), "rangePop")],
    "cupy_backends.cuda.libs.nvtx": [_CUPY],
    "cupy.cuda.nvtx": [_CUPY],
    "nvtx": [(None, ("push_range",), "pop_range"), ("annotate", ("__enter__",), "__exit__")],
}


class _OpenRanges(threading.local):
    def __init__(self) -> None:
        self.labels: list[contextlib.AbstractContextManager[None]] = []

    def push(self, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        name = args[0] if args else kwargs.get("message")
        name = getattr(name, "init_args", [name])[0]  # nvtx.annotate's
        self.labels.append(label("NVTX range" if name is None else name))
        self.labels[-1].__enter__()
        return result

    def pop(self, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self.labels:  # else it was pushed before the capture
            self.labels.pop().__exit__(None, None, None)
        return original(*args, **kwargs)


@contextlib.contextmanager
def nvtx_ranges_as_labels() -> Iterator[None]:
    ranges = _OpenRanges()

    def patch(module: str) -> None:
        for holder, pushes, pop in _FUNCTIONS[module]:
            owner = getattr(sys.modules[module], holder, None) if holder else sys.modules[module]
            if all(hasattr(owner, name) for name in (*pushes, pop)):
                for name, around in (*((push, ranges.push) for push in pushes), (pop, ranges.pop)):
                    patches.enter_context(wrapped(owner, name, around))

    with contextlib.ExitStack() as patches:
        for module in _FUNCTIONS:
            patches.enter_context(when_imported(module, functools.partial(patch, module)))
        yield
