"""The semantics of PTX's integer instructions, vectorised over threads as int64 arrays."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sync_widgets.sources.ptx.dataflow import bits_of
from sync_widgets.sources.ptx.parsing import Instruction

Values = NDArray[np.int64]
Operation = Callable[..., Values]

_TYPES: dict[str, Any] = {
    f"{letter}{bits}": np.dtype(f"{'' if letter == 's' else 'u'}int{bits}")
    for letter in "sub"
    for bits in (8, 16, 32, 64)
} | {"pred": np.dtype(bool)}
_COMPARISONS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_PLAIN: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("mov", "cvta", "ld", "st"), lambda value: value),
    "add": np.add,
    "sub": np.subtract,
    "neg": np.negative,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "rem": np.fmod,
    "div": lambda a, b: (a - np.fmod(a, b)) // b,
    "selp": lambda a, b, choice: np.where(choice, a, b),
    "bfi": lambda field, into, at, size: _inserted(field << at, into, ((1 << size) - 1) << at),
}


def operation_of(inst: Instruction) -> Operation | None:
    """A function of the instruction's source operands, or None if it is not modelled."""
    opcode, modifiers = inst.opcode, inst.modifiers
    kind = _TYPES.get(modifiers[-1]) if modifiers else None
    is_move = opcode not in ("ld", "st") or "param" in modifiers
    if kind is None or not is_move or {"sat", "v2", "v4"} & set(modifiers):
        return None
    if opcode == "cvt":
        wanted = _TYPES.get(modifiers[-2])
        return None if wanted is None else lambda a: _wide(a.astype(kind).astype(wanted))
    if opcode == "setp":
        compare = getattr(operator, _COMPARISONS.get(modifiers[0], modifiers[0]))
        combine = _PLAIN.get(modifiers[1], _PLAIN["mov"])
        return lambda a, b, *c: combine(_wide(compare(a.astype(kind), b.astype(kind))), *c)
    if opcode in ("mul", "mad"):
        part, bits = modifiers[0], bits_of(modifiers[-1])
        return lambda a, b, c=0: _product(a.astype(kind), b.astype(kind), part, bits) + c
    if opcode == "bfe" and kind.kind == "u":
        return lambda a, at, size: (_wide(a.astype(kind)) >> at) & ((1 << size) - 1)
    if function := _PLAIN.get(opcode):
        return lambda *values: _wide(function(*(value.astype(kind) for value in values)))
    return None


def _wide(values: Any) -> Values:
    wide: Values = values.astype(np.int64)
    return wide


def _inserted(field: Any, into: Any, mask: Any) -> Any:
    return (into & ~mask) | (field & mask)


def _product(a: Any, b: Any, part: str, bits: int) -> Values:
    if part != "hi":
        return _wide(a) * _wide(b)
    return _wide(((a.astype(object) * b.astype(object)) >> bits).astype(a.dtype))
