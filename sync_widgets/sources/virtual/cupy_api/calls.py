"""What goes round every call into the CuPy stand-in."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.gpu.errors import CudaError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class CUDARuntimeError(CudaError, RuntimeError):
    pass


def cupy_call(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Stops the modelled clock meanwhile, and attributes the driver calls to CuPy."""

    @functools.wraps(function)
    def entered(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with driver.entered("cupy"):
            try:
                return function(*args, **kwargs)
            except CudaError as error:
                if type(error) is not CudaError:
                    raise
                raise CUDARuntimeError(error.code, error.explanation) from None

    return entered
