"""Tells the user's own source files from those of libraries."""

import functools
import os
from pathlib import Path
from types import CodeType

from sync_widgets.libraries import ADAPTERS, LIBRARY_OF_PACKAGE

# sysconfig may spell the standard library's folder differently, as through Homebrew's links.
_STANDARD_LIBRARY = Path(functools.__file__).parent
_LIBRARY_ROOTS = (f"{_STANDARD_LIBRARY}{os.sep}", f"{Path(__file__).parents[1]}{os.sep}")
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
# These are never the user's, even when run from a source checkout or a --target folder.
_LIBRARY_PACKAGES = {
    *LIBRARY_OF_PACKAGE,
    *("numpy", "llvmlite", "IPython", "ipykernel", "jupyter_client", "tornado", "traitlets", "zmq"),
}
_REWRITERS_NAMES = tuple(name for adapter in ADAPTERS for name in adapter.rewrites_code_with)


def is_rewritten(code: CodeType) -> bool:
    """Whether a compiler made it from the user's, whose file it names but whose lines it lacks."""
    return any(name.startswith(_REWRITERS_NAMES) for name in code.co_names)


def top_package(module_name: str | None) -> str:
    return (module_name or "").partition(".")[0]


@functools.lru_cache(maxsize=4096)
def is_library(filename: str, module_name: str | None) -> bool:
    parts = filename.split(os.sep)  # noqa: PTH206 (pathlib would hold up a capture's first launch)
    return (
        top_package(module_name) in _LIBRARY_PACKAGES
        or filename.startswith("<frozen ")
        or parts[-1] == "sync-widgets"  # our command's launcher
        or "sync-widgets.exe" in parts  # on Windows, an archive that holds the launcher
        or not _PACKAGE_FOLDERS.isdisjoint(parts)
        or filename.startswith(_LIBRARY_ROOTS)
    )
