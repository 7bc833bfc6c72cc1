"""Kernels that CuPy would compile as CUDA C. They can be defined, and refuse to run."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from sync_widgets.sources.virtual.unsupported import StandIn, needs_a_gpu

_C_TYPES = {
    **{"int8": "signed char", "int16": "short", "int32": "int", "int64": "long long"},
    **{"uint8": "unsigned char", "uint16": "unsigned short", "uint32": "unsigned int"},
    **{"uint64": "unsigned long long", "float32": "float", "float64": "double"},
    **{"complex64": "thrust::complex<float>", "complex128": "thrust::complex<double>"},
}


class _Parameter(NamedTuple):
    declaration: str
    is_const: bool

    def __repr__(self) -> str:
        *qualifiers, kind, name = self.declaration.split()
        dtype = None if len(kind) == 1 else f"dtype({kind!r})"  # one letter is a placeholder
        return (
            f"<ParameterInfo(name={name!r} dtype={dtype} ctype={_C_TYPES.get(kind, kind)!r} "
            f"raw={'raw' in qualifiers} is_const={self.is_const})>"
        )


def _parsed(parameters: str, is_const: bool) -> tuple[_Parameter, ...]:
    return tuple(_Parameter(one, is_const) for one in parameters.split(",") if one.strip())


class CompileException(Exception):
    """Never raised, since nothing is compiled. Programs name it in `except`."""


class _CudaC(StandIn):
    """A recording is matched by a kernel's attributes, so they print as CuPy's do."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise needs_a_gpu(
            f"CuPy's {type(self).__name__}, which is compiled as CUDA C,",
            "Write the kernel with Numba's `@cuda.jit`, or run this on a machine with a GPU.",
        )

    __call__ = __getitem__ = compile = get_function = get_global = _refuse


class RawKernel(_CudaC):
    def __init__(self, code: str, name: str, options: Any = (), *_: Any, **__: Any) -> None:
        self.code, self.name, self.options = code, name, options


class RawModule(_CudaC):
    def __init__(self, *, code: str | None = None, **_: Any) -> None:
        self.code = code


class ElementwiseKernel(_CudaC):
    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        **kwargs: Any,
    ) -> None:
        self.in_params, self.out_params = _parsed(in_params, True), _parsed(out_params, False)
        self.operation, self.name, self.preamble, self.kwargs = operation, name, preamble, kwargs


class ReductionKernel(_CudaC):
    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: object,
        name: str = "reduce_kernel",
        *_: Any,
        **__: Any,
    ) -> None:
        self.in_params, self.out_params = _parsed(in_params, True), _parsed(out_params, False)
        self.map_expr, self.reduce_expr, self.post_map_expr = map_expr, reduce_expr, post_map_expr
        self.identity, self.name = identity, name


class JitRawKernel(_CudaC):
    pass


def rawkernel(**_: Any) -> Callable[[Callable[..., Any]], Any]:
    return lambda function: functools.update_wrapper(JitRawKernel(), function)
