"""Checks for the driver and CUPTI, and names the remedy if either is missing."""

import ctypes
import importlib.metadata
import os
import sys

from sync_widgets.common.errors import CaptureUnavailableError, NoGpuError
from sync_widgets.common.formatting import cuda_version_text

_INSTALL = (
    'Run `pip install ".[cu13]"` in the project folder, or the command that `sync-widgets doctor` '
    "prints, then restart Python."
)
_VIRTUAL = (
    "Use the virtual GPU: call `sw.simulate()` before the capture, or for a whole script, "
    "`sync-widgets run --simulate SCRIPT`. A real run needs"
)
_CUDA_13 = 13000
_CUPTI_PYTHON = (13, 4)


def require_driver() -> str:
    """Returns the driver's CUDA version.

    Needs only the standard library, so that `make lab` can ask before installing anything.
    """
    if not sys.platform.startswith("linux"):
        raise NoGpuError(
            "NVIDIA's tracing package runs only on Linux", f"{_VIRTUAL} Linux and an NVIDIA GPU."
        )
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise NoGpuError(
            "this machine has no NVIDIA driver", f"{_VIRTUAL} an NVIDIA GPU and driver 580+."
        ) from None
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    if version.value < _CUDA_13:
        raise CaptureUnavailableError(
            f"the NVIDIA driver supports only CUDA {cuda_version_text(version.value)}",
            "Install driver 580 or newer, which supports CUDA 13.",
        )
    if status := driver.cuInit(0):
        raise CaptureUnavailableError(
            f"the NVIDIA driver finds no usable GPU (CUDA error {status})",
            "Check that `nvidia-smi` lists one, and that CUDA_VISIBLE_DEVICES does not hide it.",
        )
    return cuda_version_text(version.value)


def require_capture() -> None:
    require_driver()
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0"):
        raise CaptureUnavailableError(
            "Numba's simulator is on, so kernels never reach the GPU",
            "Unset NUMBA_ENABLE_CUDASIM and restart Python.",
        )
    try:
        version = importlib.metadata.version("cupti-python")
    except importlib.metadata.PackageNotFoundError:
        raise CaptureUnavailableError("cupti-python is not installed", _INSTALL) from None
    if tuple(int(part) for part in version.split(".")[:2]) < _CUPTI_PYTHON:
        raise CaptureUnavailableError(f"cupti-python {version} is older than 13.4", _INSTALL)
    try:
        from cupti import cupti

        cupti.get_timestamp()
    except Exception as error:  # the loader's failures share no narrower base class
        raise CaptureUnavailableError(f"CUPTI does not load ({error})", _INSTALL) from error
