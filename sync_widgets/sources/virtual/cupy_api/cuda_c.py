"""Kernels that CuPy would compile as CUDA C. They can be defined, and refuse to run."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from sync_widgets.sources.virtual.unsupported import StandIn, needs_a_gpu


class CompileException(Exception):
    """Never raised, since nothing is compiled. Programs name it in `except`."""


class _CudaC(StandIn):
    _parameters = ""  # kept as attributes, by which a recording is matched

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        names = self._parameters.split()
        defaults = dict.fromkeys(names, "") | {"options": ()}
        vars(self).update(defaults | dict(zip(names, args, strict=False)) | kwargs)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise needs_a_gpu(
            f"CuPy's {type(self).__name__}, which is compiled as CUDA C,",
            "Write the kernel with Numba's `@cuda.jit`, or run this on a machine with a GPU.",
        )

    __call__ = __getitem__ = compile = get_function = get_global = _refuse


class RawKernel(_CudaC):
    _parameters = "code name options backend"


class RawModule(_CudaC):
    _parameters = "code path"


class ElementwiseKernel(_CudaC):
    _parameters = "in_params out_params operation name reduce_dims preamble kwargs"


class ReductionKernel(_CudaC):
    _parameters = "in_params out_params map_expr reduce_expr post_map_expr identity name"


class JitRawKernel(_CudaC):
    pass


def rawkernel(**_: Any) -> Callable[[Callable[..., Any]], Any]:
    return lambda function: functools.update_wrapper(JitRawKernel(), function)
