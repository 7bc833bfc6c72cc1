"""Refuses NumPy 2.5 beside numba-cuda: installers pick that pair, and no kernel then compiles."""

import functools
import importlib.metadata

from sync_widgets.common.errors import UnavailableError


@functools.cache  # only a success is kept
def require_numpy_that_compiles() -> None:
    from packaging.version import Version

    try:
        numpy, numba_cuda = map(importlib.metadata.version, ("numpy", "numba-cuda"))
    except importlib.metadata.PackageNotFoundError:
        return
    if Version(numpy).release >= (2, 5) and Version(numba_cuda).release <= (0, 30, 4):
        raise UnavailableError(
            f"numba-cuda {numba_cuda} cannot compile a kernel under NumPy {numpy}",
            'Run `pip install "numpy<2.5"`, then restart Python.',
        )
