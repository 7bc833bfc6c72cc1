"""Lowers a function's control flow, inlined at the builder's position."""

from collections.abc import Sequence
from typing import Any

from numba.core import cgutils, errors, ir, types

from sync_widgets.sources.virtual.engine.abi import Root, Site, Word
from sync_widgets.sources.virtual.engine.codegen import loops, statements
from sync_widgets.sources.virtual.engine.codegen.scope import Scope
from sync_widgets.sources.virtual.engine.codegen.values import Cell, Operand
from sync_widgets.sources.virtual.engine.frontend.inference import TypedFunction
from sync_widgets.sources.virtual.engine.frontend.refusals import shortened
from sync_widgets.trace.records import Mode


class InlinedFunction(Scope):
    def inline(self, function: TypedFunction, arguments: Sequence[Operand]) -> Operand:
        return InlinedFunction(self.program, function, arguments, self).emit()

    def emit(self) -> Operand:
        """Leaves the builder after the function's return."""
        program, flow, b = self.program, self.function.flow, self.builder
        self._blocks = {label: program.loop.new_block() for label in flow.order}
        self._end = program.loop.new_block()
        self._result = Cell(b, self.llvm_type(self.function.return_type))
        self._memos, is_in_a_memo = loops.memos_of(self), self.in_a_memo
        self._first_access: dict[int, int] = {}  # of each block that is lowered or under way
        self._unsettled: dict[int | None, frozenset[tuple[Root, Mode]]] = {}
        self._jump(None, flow.order[0], is_empty=False)
        for label in flow.order:
            b.position_at_end(self._blocks[label])
            self._first_access[label] = len(program.accesses)
            self.in_a_memo = is_in_a_memo or any(label in memo.loop.body for memo in self._memos)
            program.unsettled = self._unsettled.get(label, frozenset())
            try:
                self._emit_block(label)
            except (errors.NumbaError, NotImplementedError) as error:
                raise shortened(error, self.users_name, self.place) from None
        b.position_at_end(self._end)
        program.unsettled = self._unsettled.get(None, frozenset())
        roots = self.roots.get("return", frozenset())
        return Operand(self._result.get(), self.function.return_type, roots)

    def _emit_block(self, label: int) -> None:
        program, b, charges = self.program, self.builder, self.program.charges
        *body, last = self.function.flow.statements[label]
        for position, statement in enumerate(body):
            self.position, self.loc = (label, position), statement.loc
            with self.raising():
                statements.lower(self, statement)
        self.loc, is_empty = last.loc, program.charges == charges
        program.pay()
        if isinstance(last, ir.Jump):
            self._jump(label, last.target, is_empty)
        elif isinstance(last, ir.Branch):
            sides, unsettled = [program.loop.new_block() for _ in range(2)], program.unsettled
            b.cbranch(self.cast(self.operand(last.cond), types.boolean), *sides)
            for side, target in zip(sides, (last.truebr, last.falsebr), strict=True):
                b.position_at_end(side)
                program.unsettled = unsettled
                self._jump(label, target, is_empty)
        elif isinstance(last, ir.Return):
            self._result.set(self.cast(self.operand(last.value), self.function.return_type))
            self._unsettled[None] = self._unsettled.get(None, frozenset()) | program.unsettled
            b.branch(self._end)
        elif isinstance(last, ir.StaticRaise | ir.DynamicRaise):
            self._raise(last)
        else:
            raise self.refuse("A kernel cannot use `try` or `with`.")

    def _jump(self, source: int | None, target: int, is_empty: bool) -> None:
        for memo in self._memos:
            if source in memo.loop.body and target == memo.exit:
                if memo.leave():
                    self.in_a_memo = False
                    self._jump(None, target, is_empty=True)
                    self.in_a_memo = True
                return
        if target in self._first_access:
            loops.go_round(self, target, self._first_access[target], is_empty)
        self._unsettled[target] = self._unsettled.get(target, frozenset()) | self.program.unsettled
        for memo in self._memos:
            if source not in memo.loop.body and target == memo.loop.header:
                memo.enter()
        self.builder.branch(self._blocks[target])

    def _raise(self, statement: Any) -> None:
        """As on a card, it only ends the thread unless the kernel was made with `debug=True`."""
        native = self.program.loop
        name = getattr(statement.exc_class, "__name__", "an exception")
        texts = [each for each in statement.exc_args or () if not isinstance(each, ir.Var)]
        site = Site("raise", self.place, detail=f"{name}({', '.join(map(repr, texts))})")
        is_fatal = cgutils.is_not_null(self.builder, native.read(Word.DEBUG))
        with self.builder.if_then(is_fatal if self.function.is_users else cgutils.true_bit):
            self.program.log(site, [], is_fatal=True)
        self.builder.branch(native.exit)
