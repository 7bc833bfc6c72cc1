"""What goes round every call into the CuPy stand-in."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.gpu.errors import CudaError
from sync_widgets.sources.virtual.gpu.transfers import OutOfMemoryError, out_of_memory

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class CUDARuntimeError(CudaError, RuntimeError):
    pass


def cupy_call(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Stops the modelled clock meanwhile, and attributes the driver calls to CuPy."""

    @functools.wraps(function)
    def entered(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        __tracebackhide__ = True
        with driver.entered("cupy"):
            try:
                return function(*args, **kwargs)
            except MemoryError as error:  # NumPy's, while it works out a result's shape
                if isinstance(error, OutOfMemoryError):
                    raise
                raise out_of_memory(f"This asks for more: {error}.") from None
            except ValueError as error:  # the caller's mistake, such as shapes that do not fit
                raise error.with_traceback(None) from None
            except CudaError as error:
                if type(error) is not CudaError:
                    raise
                raise CUDARuntimeError(error.code, error.explanation) from None

    return entered
