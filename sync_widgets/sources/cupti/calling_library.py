"""Finds which library is making the current driver call, from the Python and the native stack."""

import bisect
import ctypes
import functools
import os
import re
import sys
from pathlib import Path
from types import FrameType

from sync_widgets.libraries import LIBRARY_OF_PACKAGE
from sync_widgets.libraries.user_code import top_package

_MOST_NATIVE_FRAMES = 64
_CODE = re.compile(r"^(\w+)-(\w+) ..x. \S+ \S+ \S+ +(/.*)$", re.MULTILINE)
_libc = ctypes.PyDLL(None)  # giving up the GIL can mean a long wait for it


def calling_library(user: FrameType | None) -> str | None:
    """The one that the user's frame called. CuPy and PyTorch are compiled, and leave no frames."""
    outermost = None
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame is not user:
        outermost = LIBRARY_OF_PACKAGE.get(top_package(frame.f_globals.get("__name__")), outermost)
        frame = frame.f_back
    if outermost:
        return outermost
    edges, libraries = library_code(len(sys.modules))
    return next(filter(None, (libraries[bisect.bisect(edges, at)] for at in native_stack())), None)


def native_stack() -> list[int]:
    """Return addresses, innermost first. The first call loads the unwinder, which is slow."""
    addresses = (ctypes.c_void_p * _MOST_NATIVE_FRAMES)()
    count = _libc.backtrace(addresses, _MOST_NATIVE_FRAMES)
    return [address for address in addresses[:count] if address]


@functools.lru_cache(maxsize=1)
def library_code(_modules: int) -> tuple[list[int], list[str | None]]:
    """The addresses at which the libraries' machine code starts and ends, and whose lies between.

    `dladdr` would search their symbols, which takes milliseconds. Only an import brings more.
    """
    folders = [
        (folder + os.sep, library)
        for package, library in LIBRARY_OF_PACKAGE.items()
        for folder in map(os.path.realpath, getattr(sys.modules.get(package), "__path__", ()))
    ]
    edges: list[int] = []
    libraries: list[str | None] = [None]
    for start, end, file in _CODE.findall(os.fsdecode(Path("/proc/self/maps").read_bytes())):
        if library := next((name for folder, name in folders if file.startswith(folder)), None):
            edges += int(start, 16), int(end, 16)
            libraries += library, None
    return edges, libraries
