"""The kernels that were launched, and what their libraries can say about their arguments."""

import gc
import sys
import threading
from collections.abc import Sequence

from sync_widgets.capturing import driver
from sync_widgets.capturing.adapters import Adapter
from sync_widgets.capturing.raw_log import RawKernel, RawSignature

# For the life of the process: describing a kernel can mean compiling it again.
_signatures: dict[tuple[int, str], RawSignature | None] = {}


class KernelCatalog:
    def __init__(self, entries: list[RawKernel], adapters: Sequence[Adapter]) -> None:
        self._entries = entries
        self._adapters = adapters
        self._indexes: dict[tuple[int, str], int] = {}
        self._launchers: list[object] = []
        self._lock = threading.RLock()

    def index_of(self, function: int, symbol: str) -> int:
        key = (function, symbol)
        if key not in self._indexes:
            entry = RawKernel(function=function, symbol=symbol, module=driver.module_of(function))
            # A kernel defined inside a function could be collected before it is described.
            self._launchers += [adapter.launcher(sys._getframe()) for adapter in self._adapters]
            with self._lock:
                self._entries.append(entry)
                self._indexes[key] = len(self._entries) - 1
        return self._indexes[key]

    def describe_all(self) -> None:
        new = [k for k in self._entries if (k["function"], k["symbol"]) not in _signatures]
        objects = gc.get_objects() if new else []
        for adapter in self._adapters if new else ():
            for kernel, signature in adapter.signatures(new, objects):
                _signatures[kernel["function"], kernel["symbol"]] = signature
        for kernel in self._entries:
            if found := _signatures.setdefault((kernel["function"], kernel["symbol"]), None):
                kernel["signature"] = found
        self._launchers.clear()
