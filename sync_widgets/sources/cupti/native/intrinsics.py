"""Raw memory, atomics and C calls, for code that Numba compiles. Every value is a 64-bit word."""

import contextlib
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WORD = 8
_WORD_TYPE = ir.IntType(64)
_callables: list[Any] = []  # their code lives as long as they do


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is meant for the user's functions."""
    before, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = before


@_jit_enabled()
def compiled(function: Callable[..., Any]) -> Any:
    """For a function that only other compiled ones call."""
    return numba.njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


@_jit_enabled()
def c_callable(signature: str, make: Callable[[int], Callable[..., Any]]) -> int:
    """Compiles what `make` returns, which takes seconds once, and gives its address.

    Numba's disk cache notices changes only to a function's own file and to its closure. So the
    function has to close over the checksum that `make` gets.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function = make(zlib.crc32(sources))
    try:
        _callables.append(numba.cfunc(signature, cache=True, _nrt=False)(function))
    except (RuntimeError, OSError):  # no folder for the cache can be written
        _callables.append(numba.cfunc(signature, _nrt=False)(function))
    return int(_callables[-1].address)


def _operation(count: int, emit: Callable[..., Any], result: Any = types.int64) -> Any:
    """`emit` takes an IR builder and `count` words."""

    def typer(_context: Any, *_: Any) -> Any:
        def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return emit(builder, *(builder.extract_value(arguments[0], n) for n in range(count)))

        return result(types.UniTuple(types.int64, count)), generate

    return intrinsic(typer)


def _load(builder: Any, address: Any, bits: int) -> Any:
    value = builder.load(builder.inttoptr(address, ir.IntType(bits).as_pointer()), align=1)
    return builder.zext(value, _WORD_TYPE)


def _store(builder: Any, address: Any, value: Any) -> Any:
    pointer = builder.inttoptr(address, _WORD_TYPE.as_pointer())
    builder.store_atomic(value, pointer, "release", WORD)
    return value


def _add(builder: Any, address: Any, value: Any) -> Any:
    pointer = builder.inttoptr(address, _WORD_TYPE.as_pointer())
    return builder.atomic_rmw("add", pointer, value, "monotonic")


def _call(builder: Any, address: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(_WORD_TYPE, [_WORD_TYPE] * len(arguments))
    return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)


word_at = _operation(1, lambda builder, address: _load(builder, address, 64))
int_at = _operation(1, lambda builder, address: _load(builder, address, 32))
byte_at = _operation(1, lambda builder, address: _load(builder, address, 8))
store_word = _operation(2, _store)
fetch_add = _operation(2, _add)
call_with_one = _operation(2, _call)
call_with_six = _operation(7, _call)


def stack_words(count: int) -> Any:
    """An operation that gives the address of so many words on the stack. It ignores its word."""

    def reserve(builder: Any, _: Any) -> Any:
        with builder.goto_entry_block():
            words = builder.alloca(_WORD_TYPE, count)
        return builder.ptrtoint(words, _WORD_TYPE)

    return _operation(1, reserve)


def structure(layout: np.dtype[np.void]) -> Any:
    """An operation that views an address as a structure of this layout."""
    whole = ir.ArrayType(ir.IntType(8), layout.itemsize).as_pointer()
    return _operation(
        1, lambda builder, address: builder.inttoptr(address, whole), numba.from_dtype(layout)
    )


def c_function(name: str, arguments: int) -> Any:
    """One of the C library's or of Python's own."""
    return types.ExternalFunction(name, types.int64(*[types.int64] * arguments))
