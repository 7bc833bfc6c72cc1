"""Finds which library is making the current driver call, from the Python and the native stack."""

import ctypes
import functools
import os
import sys
from types import FrameType

from sync_widgets.libraries import LIBRARY_OF_PACKAGE
from sync_widgets.libraries.user_code import top_package

_MOST_NATIVE_FRAMES = 64
_libc = ctypes.CDLL(None)


class _DlInfo(ctypes.Structure):
    _fields_ = (("filename", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3))


def calling_library(user: FrameType | None) -> str | None:
    """The one that the user's frame called. CuPy and PyTorch are compiled, and leave no frames."""
    outermost = None
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame is not user:
        outermost = LIBRARY_OF_PACKAGE.get(top_package(frame.f_globals.get("__name__")), outermost)
        frame = frame.f_back
    return outermost or next(filter(None, map(_library_at, native_stack())), None)


def native_stack() -> list[int]:
    """Return addresses, innermost first. The first call loads the unwinder, which is slow."""
    addresses = (ctypes.c_void_p * _MOST_NATIVE_FRAMES)()
    count = _libc.backtrace(addresses, _MOST_NATIVE_FRAMES)
    return [address for address in addresses[:count] if address]


@functools.lru_cache(maxsize=4096)
def _library_at(address: int) -> str | None:
    info = _DlInfo()
    if not _libc.dladdr(ctypes.c_void_p(address), ctypes.byref(info)) or not info.filename:
        return None
    filename = os.fsdecode(info.filename)
    for package, library in LIBRARY_OF_PACKAGE.items():
        folders = getattr(sys.modules.get(package), "__path__", ())
        if any(filename.startswith(folder + os.sep) for folder in folders):
            return library
    return None
