"""What each lesson's first cell does on Google Colab, once it has installed this package.

Colab's own packages stay as they are: its notebook server and its PyTorch depend on them.
"""

import ctypes
import importlib
import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

from packaging.requirements import Requirement

from sync_widgets.common.errors import UnavailableError
from sync_widgets.common.formatting import printable
from sync_widgets.course import mode, working_copy
from sync_widgets.sources.cupti.availability import require_driver

# Live runs use Colab's own. These are lower than the cu13 extra's, which installs afresh.
_COLABS_OWN = (
    "cuda-bindings>=13.0.2",
    "cuda-pathfinder>=1.4.1",
    "numba-cuda>=0.28.2",
    "cupy-cuda13x>=14.0.1",
)
_CUPTI_LIBRARY = "libcupti.so.13"
_RETRY = "Run this cell again."


def set_up() -> None:
    """Saved copies of the lessons call this, so its name stays."""
    kept = working_copy.copy_lessons(Path())
    for file in kept.foreign:
        print(printable(f"The lessons need their own {file}. Rename yours. {_RETRY}"))
    importlib.invalidate_caches()
    importlib.import_module("google.colab.output").enable_custom_widget_manager()
    if reason := _why_not_live():
        print(printable(f"Ready, with recorded runs and the virtual GPU, because {reason}."))
    else:
        print("Ready, with live runs on this GPU.")


def _why_not_live() -> str | None:
    if mode.current() in ("auto", "live"):
        try:
            require_driver()
            _require_colabs_own()
            _add_cupti(Path.home() / ".cache" / "sync-widgets" / "colab")
        except UnavailableError as error:
            return error.cause
    return mode.why_not_live()


def _require_colabs_own() -> None:
    for wanted in map(Requirement, _COLABS_OWN):
        try:
            version = importlib.metadata.version(wanted.name)
        except importlib.metadata.PackageNotFoundError:
            version = None
        if version is None or not wanted.specifier.contains(version, prereleases=True):
            raise UnavailableError(
                f"live runs need {wanted}, and this runtime has {version or 'none'}",
                "Choose Colab's latest runtime version.",
            )


def _add_cupti(folder: Path) -> None:
    """Colab's PyTorch pins an older CUPTI than capture can read, so ours goes outside its packages.

    The variables are for `sw.isolated`, whose process would otherwise find the older one.
    """
    pinned = {each.name: f"{each.name}{each.specifier}" for each in _requirements()}
    _install(folder / "library", pinned["nvidia-cuda-cupti"])
    _install(folder / "bindings", pinned["cupti-python"], "pyelftools")
    library = str(next((folder / "library").rglob(_CUPTI_LIBRARY)))
    # Whoever asks for it by name gets the one that was loaded first.
    if ctypes.CDLL(library)._handle != ctypes.CDLL(_CUPTI_LIBRARY)._handle:
        raise UnavailableError(
            "Colab's older CUPTI was loaded before this cell ran",
            "Restart the session, and run this cell first.",
        )
    bindings = str(folder / "bindings")
    if bindings not in sys.path:
        sys.path.append(bindings)
        for name, path in (("PYTHONPATH", bindings), ("LD_PRELOAD", library)):
            os.environ[name] = os.pathsep.join(filter(None, (os.environ.get(name), path)))


def _requirements() -> list[Requirement]:
    return list(map(Requirement, importlib.metadata.requires("sync-widgets") or ()))


def _install(target: Path, *requirements: str) -> None:
    """pip fills the folder only once it has everything."""
    if target.exists():
        return
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(target)]
    done = subprocess.run([*pip, *requirements], capture_output=True, text=True, errors="replace")
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if line.startswith("ERROR: ")]
        detail = errors[-1].removeprefix("ERROR: ") if errors else f"status {done.returncode}"
        raise UnavailableError(f"pip could not fetch CUPTI ({detail})", _RETRY)
