"""CuPy's elementwise functions, and `fuse`, which makes one kernel of several."""

import functools
from typing import Any

import numpy as np

from sync_widgets.sources.virtual.cupy_api.arrays import ndarray
from sync_widgets.sources.virtual.cupy_api.calls import cupy_call
from sync_widgets.sources.virtual.cupy_api.kernels import Kernel, fusion, launch, touching
from sync_widgets.sources.virtual.cupy_api.routines import Function, deferred, operand
from sync_widgets.sources.virtual.unsupported import StandIn

_KERNEL_NAMES = {"divide": "true_divide"}


class ufunc(StandIn):
    def __init__(self, function: Any) -> None:
        self._function, self.nin, self.nout = function, function.nin, function.nout
        self.__name__ = _KERNEL_NAMES.get(function.__name__, function.__name__)
        self.name = f"cupy_{self.__name__}"
        for method in ("reduce", "accumulate", "reduceat", "outer"):
            setattr(self, method, deferred(getattr(function, method), f"{self.__name__}_{method}"))
        self.at = deferred(function.at, f"scatter_{self.__name__}", writes="atomically")

    def __repr__(self) -> str:
        return f"<ufunc '{self.name}'>"

    @cupy_call
    def __call__(self, *args: Any, out: Any = None, **options: Any) -> Any:
        if not self.nin <= len(args) <= self.nin + self.nout:
            raise TypeError(f"{self.name} takes {self.nin} inputs, and got {len(args)} arguments.")
        if unknown := options.keys() - {"dtype", "casting"}:
            raise TypeError(f"Wrong arguments {sorted(unknown)} for {self.name}.")
        function, operands = self._function, [operand(value) for value in args[: self.nin]]
        inputs = [value._view if isinstance(value, ndarray) else value for value in operands]
        outs = args[self.nin :] or (out if isinstance(out, tuple) else (out,))
        outs = tuple(array for array in outs if array is not None)
        if not all(isinstance(array, ndarray) for array in outs):
            raise TypeError("Output arguments type must be cupy.ndarray")
        reads = [value for value in inputs if isinstance(value, np.ndarray)]
        shape = np.broadcast_shapes(*(array.shape for array in (*reads, *outs)))
        if any(array.shape != shape for array in outs):
            raise ValueError(f"Out shape is mismatched: the result's is {shape}.")
        # One element of each settles the types, and raises what a wrong one would.
        samples = [np.ones(1, v.dtype) if isinstance(v, np.ndarray) else v for v in inputs]
        sample_outs = [np.empty(1, array.dtype) for array in outs] + [None] * self.nout
        with np.errstate(all="ignore"):
            results = function(*samples, out=tuple(sample_outs[: self.nout]), **options)
        results = results if self.nout > 1 else (results,)
        outs += tuple(ndarray(shape, result.dtype) for result in results[len(outs) :])
        writes = [array._view for array in outs]
        compute = functools.partial(function, *inputs, out=tuple(writes), **options)
        launch(Kernel(self.name, compute, touching(reads, writes)))
        return outs if self.nout > 1 else outs[0]


def fuse(function: Function | None = None, *, kernel_name: str | None = None) -> Function:
    if function is None:
        return functools.partial(fuse, kernel_name=kernel_name)

    @functools.wraps(function)
    @cupy_call
    def fused(*args: Any, **kwargs: Any) -> Any:
        steps: list[Kernel] = []
        outer, fusion.kernels = fusion.kernels, steps
        try:
            result = function(*args, **kwargs)
        finally:
            fusion.kernels = outer
        # Temporaries would stay in registers, so only what the caller can see counts as touched.
        given, results = _views_among(*args, *kwargs.values()), _views_among(result)
        touches = {
            (touch.mode, id(touch.array)): touch
            for step in steps
            for touch in step.touches
            if any(np.may_share_memory(touch.array, array) for array in given)
        }
        every_touch = [*touches.values(), *touching([], results)]
        name = kernel_name or function.__name__
        launch(Kernel(name, lambda: [step.compute() for step in steps], every_touch))
        return result

    return fused


def _views_among(*values: Any) -> list[Any]:
    flat = (item for value in values for item in (value if type(value) is tuple else (value,)))
    return [item._view for item in flat if isinstance(item, ndarray)]
