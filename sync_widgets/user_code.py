"""Tells the user's files from installed ones."""

import functools
import sysconfig
from pathlib import Path

_LIBRARY_ROOTS = (Path(sysconfig.get_path("stdlib")), Path(__file__).parent)
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
# These are never the user's, even when run from a source checkout or a --target folder.
_LIBRARY_PACKAGES = {"numba", "numba_cuda", "cupy", "cupyx", "cupy_backends", "numpy", "torch"}


def top_package(module_name: str | None) -> str:
    return (module_name or "").partition(".")[0]


@functools.lru_cache(maxsize=4096)
def is_library(filename: str, module_name: str | None) -> bool:
    path = Path(filename)
    return (
        top_package(module_name) in _LIBRARY_PACKAGES
        or filename.startswith("<frozen ")
        or path.name == "sync-widgets"  # our command's launcher
        or not _PACKAGE_FOLDERS.isdisjoint(path.parts)
        or any(path.is_relative_to(root) for root in _LIBRARY_ROOTS)
    )
