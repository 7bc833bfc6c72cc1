"""The variables of one inlined function, on top of Numba's lowering of expressions."""

import contextlib
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from llvmlite.ir import Ret
from numba.core import cgutils, lowering, types

from sync_widgets.sources.virtual.engine.abi import Place, Site, State, Word
from sync_widgets.sources.virtual.engine.codegen.program import Program
from sync_widgets.sources.virtual.engine.codegen.values import Cell, Operand
from sync_widgets.sources.virtual.engine.frontend.effects import Roots, roots_of_variables
from sync_widgets.sources.virtual.engine.frontend.inference import TypedFunction
from sync_widgets.sources.virtual.engine.frontend.refusals import refusal


class Scope(lowering.Lower):  # type: ignore[misc]
    """Every variable is a plain value, so a thread's frame is a copy of the live ones."""

    def __init__(
        self,
        program: Program,
        function: TypedFunction,
        arguments: Sequence[Operand],
        caller: "Scope | None",
    ) -> None:
        # Numba's own constructor would start a module and a function.
        self.program, self.function, self.arguments = program, function, arguments
        self.context, self.builder, self.func_ir = (
            program.context,
            program.builder,
            function.func_ir,
        )
        self.fndesc = SimpleNamespace(typemap=function.typemap, calltypes=function.calltypes)
        self.loc = function.func_ir.loc
        self.roots = roots_of_variables(function, [each.roots for each in arguments])
        self.position = (function.flow.order[0], 0)  # of the current statement
        self.uniform: dict[str, Any] = {}
        self.in_a_memo: bool = caller.in_a_memo if caller else False
        self._caller = caller
        self._callers_cells: list[Cell] = caller.live_cells() if caller else []
        self._cells: dict[str, Cell] = {}
        self._temporaries: dict[str, Any] = {}  # cheaper to compile than cells

    @property
    def place(self) -> Place:
        if self._caller and not self.function.is_users:
            return self._caller.place
        return Place(self.loc.filename, self.loc.line)

    @property
    def users_name(self) -> str:
        is_hidden = self._caller and not self.function.is_users
        return self._caller.users_name if self._caller and is_hidden else self.function.name

    def refuse(self, reason: str) -> Exception:
        return refusal(self.users_name, self.place, reason)

    def debug_print(self, msg: str) -> None:
        """Numba's would need a function descriptor."""

    def loadvar(self, name: str) -> Any:
        if name in self.uniform:
            return self.uniform[name]
        return self._temporaries[name] if name in self._temporaries else self.cell(name).get()

    def assign(self, name: str, value: Any) -> None:
        if name in self.function.flow.crossing or name in self._cells:
            self.cell(name).set(value)
        else:
            self._temporaries[name] = value

    def cell(self, name: str) -> Cell:
        if name not in self._cells:
            self._cells[name] = Cell(self.builder, self.llvm_type(self.typeof(name)))
        if name in self._temporaries:
            self._cells[name].set(self._temporaries.pop(name))
        return self._cells[name]

    def llvm_type(self, numba_type: Any) -> Any:
        return self.context.get_value_type(plain_type(numba_type))

    def operand(self, variable: Any) -> Operand:
        name = variable.name
        roots: Roots = self.roots.get(name, frozenset())
        return Operand(self.loadvar(name), self.typeof(name), roots, name in self.uniform)

    def cast(self, operand: Operand, numba_type: Any) -> Any:
        return self.context.cast(self.builder, operand.value, operand.type, numba_type)

    def present(self, operand: Operand) -> Operand:
        """An optional's value."""
        if not isinstance(operand.type, types.Optional):
            return operand
        inner = operand.type.type
        return Operand(self.cast(operand, inner), inner, operand.roots)

    def unpack(self, operand: Operand) -> list[Operand]:
        """A tuple's items, or else the operand itself."""
        if not isinstance(operand.type, types.BaseTuple):
            return [operand]
        values = cgutils.unpack_tuple(self.builder, operand.value, len(operand.type))
        return [Operand(*pair, operand.roots) for pair in zip(values, operand.type, strict=True)]

    def pack(self, operands: Sequence[Operand]) -> Operand:
        packed = types.Tuple([each.type for each in operands])
        value = self.context.make_tuple(self.builder, packed, [each.value for each in operands])
        return Operand(value, packed, frozenset().union(*(each.roots for each in operands)))

    def live_cells(self, names: set[str] | None = None) -> list[Cell]:
        """What a suspension here must keep. Call it before control flow parts."""
        self.program.pay()
        if names is None:
            names = self.function.flow.live_across(*self.position)
        return [*self._callers_cells, *map(self.cell, sorted(names - self.uniform.keys()))]

    def suspend(self, state: State, kind: str, detail: Any = None) -> None:
        self.program.suspend(state, Site(kind, self.place, detail=detail), self.live_cells())
        self.program.unsettled = frozenset()

    @contextlib.contextmanager
    def raising(self) -> Iterator[None]:
        """Around Numba's own code: if that returns an exception, it says where it happened."""
        function, first = self.builder.function, len(self.builder.function.blocks)
        yield
        for block in function.blocks[first:]:
            if isinstance(block.terminator, Ret) and block not in self.program.explained:
                self.program.explained.add(block)
                loop = self.program.loop
                with self.builder.goto_block(block):
                    site = self.program.add_site(Site("raise", self.place))
                    loop.write(Word.FAILED_SITE, site)
                    loop.write(Word.FAILED_BLOCK, loop.block)
                    loop.write(Word.FAILED_THREAD, loop.thread)

    def inline(self, function: TypedFunction, arguments: Sequence[Operand]) -> Operand:
        raise NotImplementedError


def plain_type(numba_type: Any) -> Any:
    """An iterator as a tuple of its state. Numba's would point into the stack."""
    match numba_type:
        case types.RangeIteratorType():
            return types.UniTuple(numba_type.yield_type, 3)  # next, how many are left, step
        case types.ArrayIterator() | types.NumpyFlatType():
            return types.Tuple([numba_type.array_type, types.intp])
        case types.UniTupleIter():
            return types.Tuple([numba_type.container, types.intp])
        case types.EnumerateType():
            return types.Tuple([plain_type(numba_type.source_type), types.intp])
        case types.ZipType():
            return types.Tuple([plain_type(each) for each in numba_type.source_types])
    return numba_type
