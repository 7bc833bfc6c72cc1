"""Small helpers for building LLVM IR."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from sync_widgets.sources.virtual.engine.frontend.effects import Roots

BIT, BYTE, INT, WORD = (ir.IntType(bits) for bits in (1, 8, 32, 64))


class Operand(NamedTuple):
    value: Any
    type: Any  # Numba's
    roots: Roots = frozenset()
    is_uniform: bool = False  # computed in a block's prologue, so that no frame need keep it


def word(value: Any) -> Any:
    return WORD(int(value)) if isinstance(value, int) else value


class Cell:
    """A mutable variable, which LLVM keeps in a register."""

    def __init__(self, builder: Any, llvm_type: Any = WORD, value: Any = None) -> None:
        self._builder, self.type = builder, llvm_type
        with builder.goto_entry_block():
            self._address = builder.alloca(llvm_type)
        if value is not None:
            self.set(value)

    def get(self) -> Any:
        return self._builder.load(self._address)

    def set(self, value: Any) -> None:
        self._builder.store(
            self.type(int(value)) if isinstance(value, int) else value, self._address
        )

    def add(self, amount: Any) -> None:
        self.set(self._builder.add(self.get(), word(amount)))


def at(builder: Any, address: Any, index: Any = 0, item: Any = WORD) -> Any:
    """A pointer to an item of the array at `address`, which is a pointer or an integer."""
    convert = builder.inttoptr if address.type == WORD else builder.bitcast
    return builder.gep(convert(address, item.as_pointer()), [word(index)])


def larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed(">", first, second), first, second)


def smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    shape = ir.FunctionType(result, [each.type for each in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)


def to_words(builder: Any, value: Any) -> Iterator[Any]:
    """The bits of each scalar in a value."""
    llvm_type = value.type
    if isinstance(llvm_type, ir.Aggregate):
        for position in range(len(llvm_type.elements)):
            yield from to_words(builder, builder.extract_value(value, position))
    elif isinstance(llvm_type, ir.PointerType):
        yield builder.ptrtoint(value, WORD)
    else:
        yield builder.zext(builder.bitcast(value, _same_width(llvm_type)), WORD)


def from_words(builder: Any, llvm_type: Any, words: Iterator[Any]) -> Any:
    if isinstance(llvm_type, ir.Aggregate):
        value = llvm_type(ir.Undefined)
        for position, part in enumerate(llvm_type.elements):
            value = builder.insert_value(value, from_words(builder, part, words), position)
        return value
    if isinstance(llvm_type, ir.PointerType):
        return builder.inttoptr(next(words), llvm_type)
    return builder.bitcast(builder.trunc(next(words), _same_width(llvm_type)), llvm_type)


def _same_width(llvm_type: Any) -> Any:
    if isinstance(llvm_type, ir.IntType):
        return llvm_type
    return INT if isinstance(llvm_type, ir.FloatType) else WORD
