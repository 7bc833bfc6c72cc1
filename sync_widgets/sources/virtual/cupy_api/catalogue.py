"""The NumPy functions that CuPy has too, each under the way in which it is served."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sync_widgets.sources.virtual.cupy_api import creation, indexing
from sync_widgets.sources.virtual.cupy_api.arrays import ndarray
from sync_widgets.sources.virtual.cupy_api.routines import (
    Function,
    deferred,
    describing,
    refuse_if_too_large,
    sized_by_values,
    viewing,
)
from sync_widgets.sources.virtual.cupy_api.ufuncs import ufunc
from sync_widgets.sources.virtual.gpu.memory import Array

_MULTIPLY_ADDS_PER_NS = 20_000
_SORTED_PER_NS = 20
# Estimates. A factorisation goes column by column, and so is far slower than a product.
_COLUMN_NS, _ITERATING = 3_000, 15

_NOT_IN_CUPY = ("isnat", "spacing")
_AS_IN_NUMPY = """
    bool bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64
    complex128 byte ubyte short ushort intc uintc int_ uint intp uintp long ulong longlong ulonglong
    half single double csingle cdouble generic number integer signedinteger unsignedinteger inexact
    floating complexfloating dtype finfo iinfo issubdtype promote_types broadcast_shapes isscalar
    e euler_gamma inf nan pi newaxis s_ index_exp ndindex
    printoptions get_printoptions set_printoptions"""
_ONE_KERNEL = """
    tril triu diag diagflat meshgrid indices vander
    sum prod min max amin amax ptp mean average std var all any argmin argmax count_nonzero trace
    nansum nanprod nanmin nanmax nanmean nanstd nanvar nanargmin nanargmax
    cumsum cumprod nancumsum nancumprod diff ediff1d gradient trapezoid cross outer kron
    clip round around fix nan_to_num angle sinc i0 interp unwrap polyval convolve correlate
    isclose allclose array_equal isin isreal iscomplex isposinf isneginf select choose
    concatenate concat stack hstack vstack dstack column_stack append roll pad
    searchsorted digitize cov corrcoef unravel_index ravel_multi_index
    packbits unpackbits"""
# Those that take counts, by the position of the first.
_COUNTING = {
    0: """arange eye identity tri tril_indices triu_indices diag_indices
        bartlett blackman hamming hanning kaiser""",
    1: "repeat tile resize",
    2: "linspace logspace",
}
_HISTOGRAMS = "histogram histogram2d"
_PRODUCTS = "dot vdot inner matmul tensordot einsum"
_SORTS = "sort argsort lexsort partition argpartition median nanmedian percentile quantile"
_SIZED_BY_VALUES = """
    nonzero flatnonzero argwhere unique bincount extract compress delete trim_zeros
    union1d intersect1d setdiff1d setxor1d"""
_IN_PLACE = "put putmask place put_along_axis fill_diagonal"
_VIEWS = """
    reshape ravel transpose permute_dims matrix_transpose swapaxes moveaxis rollaxis squeeze
    expand_dims atleast_1d atleast_2d atleast_3d broadcast_to broadcast_arrays diagonal real imag
    flip fliplr flipud rot90 split array_split hsplit vsplit dsplit"""
_DESCRIPTIONS = """
    shape ndim size result_type can_cast iscomplexobj isrealobj may_share_memory shares_memory"""
_FACTORISATIONS = "solve inv det slogdet cholesky qr"
_ITERATIONS = "pinv svd eigh eigvalsh matrix_rank"
_FFT = """
    fft ifft fft2 ifft2 fftn ifftn rfft irfft rfft2 irfft2 rfftn irfftn hfft ihfft
    fftfreq rfftfreq fftshift ifftshift"""
_CREATION = "empty zeros ones full full_like array asarray ascontiguousarray asfortranarray copy"


def _multiplying_ns(inputs: Sequence[Array], outputs: Sequence[Array]) -> float:
    """An (m, k) by (k, n) product takes m·k·n steps: the root of its three sizes' product."""
    sizes = [array.size for array in (*inputs[:2], *outputs)]
    return math.sqrt(math.prod(sizes)) / _MULTIPLY_ADDS_PER_NS


def _factorising_ns(inputs: Sequence[Array], _: Sequence[Array]) -> float:
    columns: int = min(inputs[0].shape[-2:])
    return columns * (_COLUMN_NS + inputs[0].size / _MULTIPLY_ADDS_PER_NS)


def _iterating_ns(inputs: Sequence[Array], outputs: Sequence[Array]) -> float:
    return _ITERATING * _factorising_ns(inputs, outputs)


def _sorting_ns(inputs: Sequence[Array], _: Sequence[Array]) -> float:
    return sum(array.size for array in inputs) / _SORTED_PER_NS


def _served(names: str, serve: Callable[..., Any], module: Any = np, **how: Any) -> dict[str, Any]:
    found = (name for name in names.split() if hasattr(module, name))  # NumPy versions differ
    return {name: serve(getattr(module, name), name, **how) for name in found}


def _where(condition: Any, *choices: Any) -> Any:
    return _choose(condition, *choices) if choices else FUNCTIONS["nonzero"](condition)


def _counting(function: Function, name: str, first_count: int) -> Function:
    """It waits only if one of its counts is on the GPU."""
    waiting, queueing = sized_by_values(function, name), deferred(function, name)

    def routine(*args: Any, **kwargs: Any) -> Any:
        counts = (*args[first_count:], *kwargs.values())
        waits = any(isinstance(count, ndarray) for count in counts)
        if name == "arange" and all(isinstance(arg, int | float) for arg in args[:3]):
            start, stop, step = (0, *args, 1) if len(args) == 1 else (*args, 1, 1, 1)[:3]
            refuse_if_too_large((stop - start) / (step or 1), kwargs.get("dtype"))
        return (waiting if waits else queueing)(*args, **kwargs)

    return routine


_choose = deferred(np.where, "where")
_ufunc_for = functools.cache(ufunc)  # NumPy has several names for some

CONSTANTS = _served(_AS_IN_NUMPY, lambda value, _: value)
FUNCTIONS: dict[str, Any] = {
    **{
        name: _ufunc_for(value)
        for name, value in vars(np).items()
        if isinstance(value, np.ufunc) and not value.signature and name not in _NOT_IN_CUPY
    },
    **_served(_ONE_KERNEL, deferred),
    **_served(_PRODUCTS, deferred, cost=_multiplying_ns),
    **_served(_SORTS, deferred, cost=_sorting_ns),
    **_served(_IN_PLACE, deferred, writes="some"),
    **_served(_SIZED_BY_VALUES, sized_by_values),
    **_served(_VIEWS, viewing),
    **_served(_DESCRIPTIONS, describing),
    **_served(f"{_CREATION} copyto asnumpy", lambda function, _: function, creation),
    **{f"{n}_like": creation.like(getattr(creation, n)) for n in ("empty", "zeros", "ones")},
    "asanyarray": creation.asarray,
    "take": deferred(indexing.take, "take", reads="some"),
    "take_along_axis": deferred(np.take_along_axis, "take", reads="some"),
    "where": _where,
    **{
        name: _counting(getattr(np, name), name, first_count)
        for first_count, names in _COUNTING.items()
        for name in names.split()
    },
    **{name: creation.uploading(f) for name, f in _served(_HISTOGRAMS, deferred).items()},
}
LINALG = {
    **_served("norm matrix_power", deferred, np.linalg),
    **_served(_FACTORISATIONS, deferred, np.linalg, cost=_factorising_ns),
    **_served(_ITERATIONS, deferred, np.linalg, cost=_iterating_ns),
    **_served("lstsq", sized_by_values, np.linalg),
}
FFT = _served(_FFT, deferred, np.fft)
sort_in_place = deferred(np.ndarray.sort, "sort", writes="all", cost=_sorting_ns)
