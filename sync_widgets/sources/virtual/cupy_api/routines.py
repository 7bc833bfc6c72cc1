"""The few ways in which a NumPy function becomes CuPy's. `catalogue` says which takes which."""

import functools
import inspect
import pickle
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sync_widgets.sources.virtual.cupy_api.arrays import adopted, ndarray
from sync_widgets.sources.virtual.cupy_api.calls import cupy_call
from sync_widgets.sources.virtual.cupy_api.kernels import Kernel, Touch, launch, touching
from sync_widgets.sources.virtual.gpu import memory, transfers
from sync_widgets.sources.virtual.gpu.memory import Array
from sync_widgets.trace.records import Mode

Function = Callable[..., Any]
Cost = Callable[[Sequence[Array], Sequence[Array]], float]  # ns, from the inputs and the outputs

_VIEW_EVERY_ARGUMENT = ("atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays")


@dataclass(frozen=True)
class _Blank:
    """An array, less its values."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def operand(value: Any) -> Any:
    """A device array or a scalar. CuPy uploads nothing unasked."""
    value = adopted(value)
    if isinstance(value, ndarray | int | float | complex | np.generic):
        return value
    if isinstance(value, np.ndarray) and not value.ndim:
        return value[()]
    raise TypeError(f"Unsupported type {type(value)}. `cp.asarray` puts an array on the GPU.")


def deferred(
    function: Function,
    name: str,
    *,
    cost: Cost | None = None,
    reads: Literal["all", "some"] = "all",
    writes: Literal["none", "all", "some", "atomically"] = "none",
    rehearsal: Function | None = None,
) -> Function:
    """One kernel, whose result's shape follows from its arguments' shapes.

    `reads` and `writes` are about the first argument.
    """

    @cupy_call
    def routine(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        if len(args) > (at := _position_of_out(function)):
            args, out = (*args[:at], None, *args[at + 1 :]), args[at]
        given, inputs = _gather((args, kwargs))
        blanks = _replace(given, ndarray, lambda array: _Blank(array.shape, array.dtype))
        promised = _rehearse(rehearsal or function, pickle.dumps(blanks))
        if out is None:
            out = _replace(promised, _Blank, lambda blank: ndarray(blank.shape, blank.dtype))
        elif not isinstance(out, ndarray) or out.shape != promised.shape:
            raise ValueError(f"`out` must be a cupy.ndarray of shape {promised.shape}.")
        outputs, (args, kwargs) = _gather(out)[1], _views(given)

        def compute() -> None:
            try:
                _store(_quietly(function, args, kwargs), outputs)
            except np.linalg.LinAlgError:  # CuPy does not wait to hear of a singular matrix
                _store([np.nan] * len(outputs), outputs)

        touches = touching(inputs, outputs)
        if writes != "none":
            if not isinstance(given[0][0], ndarray):
                raise TypeError(f"{name} changes a cupy.ndarray, and got {given[0][0]!r}.")
            mode: Mode = "atomic" if writes == "atomically" else "write"
            touches[0] = Touch(mode, inputs[0], writes == "all")
        elif reads == "some" and inputs:
            touches[0] = Touch("read", inputs[0], False)
        launch(Kernel(f"cupy_{name}", compute, touches, cost(inputs, outputs) if cost else 0))
        return out

    return routine


def refuse_if_too_large(count: float, dtype: Any) -> None:
    """For a result that no argument bounds, before its rehearsal fills this computer's memory."""
    if (size := int(count) * np.dtype(dtype).itemsize) > memory.limit():
        transfers.make_room(size)


def sized_by_values(function: Function, name: str) -> Function:
    """The host has to wait for the result's size, before it can allocate it."""

    @cupy_call
    def routine(*args: Any, **kwargs: Any) -> Any:
        given, inputs = _gather((args, kwargs))
        result = await_value(lambda: _quietly(function, *_views(given)), inputs)
        out = _replace(result, np.ndarray | np.generic, lambda a: ndarray(a.shape, a.dtype))
        outputs = _gather(out)[1]
        launch(Kernel(f"cupy_{name}", lambda: _store(result, outputs), touching(inputs, outputs)))
        return out

    return routine


def await_value(function: Callable[[], Any], inputs: Sequence[Array]) -> Any:
    """Runs it in a kernel, and waits as CuPy does: by downloading a count."""
    count, results, errors = ndarray((), np.int32), [], []

    def compute() -> None:
        try:
            results.append(function())
        except Exception as error:  # the caller's, and no fault of the GPU
            errors.append(error)

    launch(Kernel("cupy_scan", compute, touching(inputs, [count._view])))
    count.get()
    if errors:
        raise errors.pop()
    return results.pop()


def viewing(function: Function, name: str) -> Function:
    """No kernel, unless the layout forces a copy, as it may for `reshape`."""
    copying = deferred(function, "copy")

    @cupy_call
    def routine(*args: Any, **kwargs: Any) -> Any:
        count = len(args) if name in _VIEW_EVERY_ARGUMENT else 1
        # The rest are shapes, axes or places to split, which the host has to know.
        rest, kwargs = _replace((args[count:], kwargs), ndarray | np.ndarray, lambda a: a.tolist())
        args = (*map(operand, args[:count]), *rest)
        sources = [array for array in args if isinstance(array, ndarray)]
        copies = []

        def as_view(result: Any) -> Any:
            for source in sources:
                if np.may_share_memory(result, source._view):
                    return source._viewed_as(result.view())
            copies.append(result)

        views = _replace(function(*_views(args), **kwargs), np.ndarray | np.generic, as_view)
        return copying(*args, **kwargs) if copies else views

    return routine


def describing(function: Function, name: str) -> Function:
    """It looks at shapes and types only."""
    return lambda *args, **kwargs: function(*_views(args), **_views(kwargs))


def _replace(tree: Any, kind: Any, change: Function) -> Any:
    if isinstance(tree, dict):
        return {key: _replace(value, kind, change) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        items = [_replace(item, kind, change) for item in tree]
        return getattr(tree, "_make", type(tree))(items)
    return change(tree) if isinstance(tree, kind) else tree


def _views(tree: Any) -> Any:
    return _replace(tree, ndarray, lambda array: array._view)


def _gather(tree: Any) -> tuple[Any, list[Array]]:
    """A copy that the caller cannot change, and the memory of the device arrays in it."""
    views = []

    def gather(value: Any) -> Any:
        value = operand(value) if isinstance(value, np.ndarray) else adopted(value)
        if isinstance(value, ndarray):
            views.append(value._view)
        return value

    return _replace(tree, object, gather), views


def _store(results: Any, outputs: Sequence[Array]) -> None:
    values: list[Any] = []
    _replace(results, object, values.append)
    for output, value in zip(outputs, values, strict=False):  # None, from one that works in place
        np.copyto(output, value, "unsafe")


def _quietly(function: Function, args: Any, kwargs: Any) -> Any:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return function(*args, **kwargs)


@functools.lru_cache(maxsize=512)
def _rehearse(function: Function, pickled_arguments: bytes) -> Any:
    """Finds the result's shapes and types, and wrong arguments, on arrays of made-up values."""
    blanks = pickle.loads(pickled_arguments)
    try:
        result = _quietly(function, *_replace(blanks, _Blank, lambda b: np.zeros(b.shape, b.dtype)))
    except (ArithmeticError, ValueError):
        result = _quietly(function, *_replace(blanks, _Blank, _well_behaved))
    kinds = np.ndarray | np.generic | int | float
    return _replace(result, kinds, lambda value: _Blank(np.shape(value), np.result_type(value)))


def _well_behaved(blank: _Blank) -> Array:
    """Where zeros will not do: an invertible matrix, or weights that add up to one."""
    values = np.ones(blank.shape, blank.dtype)
    if values.ndim > 1:
        values += np.eye(*blank.shape[-2:], dtype=blank.dtype)
    elif blank.dtype.kind == "f":
        values /= values.size
    return values


@functools.lru_cache(maxsize=512)
def _position_of_out(function: Function) -> int:
    try:
        return inspect.getfullargspec(inspect.unwrap(function)).args.index("out")
    except (TypeError, ValueError):
        return 1 << 30
