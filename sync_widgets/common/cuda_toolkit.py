"""Finds the pieces of the CUDA toolkit that a machine with a GPU may still lack."""

import shutil
from pathlib import Path

from sync_widgets.common.errors import UnavailableError

_DEVICE_RUNTIME = "libcudadevrt.a"


def require(piece: str) -> None:
    """`piece` is a program's name, or that of the device runtime's library."""
    if not _is_installed(piece):
        raise _missing(piece)


def _is_installed(piece: str) -> bool:
    if piece != _DEVICE_RUNTIME:
        return shutil.which(piece) is not None
    try:
        from cupy.cuda import get_cuda_path
    except ImportError:
        return False
    root = get_cuda_path()  # CuPy links the device runtime from there alone
    return bool(root) and any(Path(root, lib, piece).is_file() for lib in ("lib64", "lib"))


def _missing(piece: str) -> UnavailableError:
    if piece == _DEVICE_RUNTIME:
        remedy = "Install CuPy and the CUDA toolkit, and set CUDA_PATH to the toolkit's folder."
        return UnavailableError(f"CuPy does not find the toolkit's {piece}", remedy)
    remedy = "If it is part of the CUDA toolkit, install that and put its `bin` folder on the PATH."
    return UnavailableError(f"{piece} is not on the PATH", remedy)
