"""The boundary between the user's code and Numba's stand-ins."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from numba.cuda.cudadrv.driver import CudaAPIError

from sync_widgets.libraries.numba import NumbaAdapter
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.gpu.errors import CudaError

P = ParamSpec("P")
R = TypeVar("R")

# What Numba's own Python takes, beside the driver's time.
LAUNCH_NS, COPY_NS, ARRAY_NS, SMALL_CALL_NS = 23_000, 25_000, 30_000, 2_000


class DriverError(CudaError, CudaAPIError):  # type: ignore[misc]  # Numba ships no types
    """Code that catches Numba's error catches this."""

    def __init__(self, code: str, explanation: str) -> None:
        self.args = (code, explanation)
        self.code, self.explanation, self.msg = code, explanation, explanation


def costing(host_ns: int) -> Callable[[Callable[P, R]], Callable[P, R]]:
    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def stand_in(*args: P.args, **kwargs: P.kwargs) -> R:
            __tracebackhide__ = True
            try:
                with driver.entered(NumbaAdapter.name, host_ns):
                    return function(*args, **kwargs)
            except CudaError as error:
                raise DriverError(error.code, error.explanation) from None

        return stand_in

    return decorate
