"""What happens on the edges of loops: suspending after a quantum, and remembering results."""

from numba.core import cgutils

from sync_widgets.sources.virtual.engine import costs
from sync_widgets.sources.virtual.engine.abi import Site, State, Word
from sync_widgets.sources.virtual.engine.codegen import accesses
from sync_widgets.sources.virtual.engine.codegen.scope import Scope
from sync_widgets.sources.virtual.engine.codegen.values import BIT, Cell, larger, to_words, word
from sync_widgets.sources.virtual.engine.frontend.effects import is_pure
from sync_widgets.sources.virtual.engine.frontend.flow import Loop

# Under a second. A loop that is interrupted is not remembered, so every thread would run it.
_MEMO_FUEL = 200_000_000


def go_round(scope: Scope, header: int, first_access: int, is_empty: bool) -> None:
    """On a back edge. `is_empty` says that this round may have cost nothing so far."""
    b, program, native, flow = scope.builder, scope.program, scope.program.loop, scope.function.flow
    if is_empty:
        program.charge(costs.LOOP_ROUND)
    live, loop = scope.live_cells(flow.live_in[header]), flow.loops.get(header)
    if loop and not loop.assigned & flow.live_in[header]:
        # A spin-wait: until another thread stores something, each round is like the last.
        waited = larger(b, native.clock.get(), native.horizon)
        native.clock.set(b.select(native.has_stored.get(), native.clock.get(), waited))
        native.has_stored.set(0)
    is_late = b.icmp_signed(">=", native.clock.get(), native.horizon)
    if scope.in_a_memo:  # nobody can tell how far it has come, so only the stop button matters
        spent = native.totals[Word.OPERATIONS].get()
        is_late = b.and_(is_late, b.icmp_signed(">", spent, word(_MEMO_FUEL)))
    with b.if_then(is_late, likely=False):
        program.suspend(State.SLEEPING, Site("sleep", scope.place), live)
    # The next round's loads come after this round's stores.
    read = {root for root, mode in program.accesses[first_access:] if mode == "read"}
    if rivals := {root for root, mode in program.unsettled if mode == "write" and root in read}:
        accesses.step(scope, rivals, live)


def memos_of(scope: Scope) -> list["Memo"]:
    """One for each outermost loop that touches no memory, and has one way out."""
    flow, chosen = scope.function.flow, list[Loop]()
    for loop in sorted(flow.loops.values(), key=lambda loop: -len(loop.body)):
        is_inside = scope.in_a_memo or any(loop.header in outer.body for outer in chosen)
        if not is_inside and len(loop.exits) == 1 and is_pure(scope.function, loop.body):
            chosen.append(loop)
    return [Memo(scope, loop) for loop in chosen]


class Memo:
    """Such a loop is a function of its inputs, so a thread may reuse the last thread's result."""

    def __init__(self, scope: Scope, loop: Loop) -> None:
        b, flow, native = scope.builder, scope.function.flow, scope.program.loop
        self._scope, self.loop, [self.exit] = scope, loop, loop.exits
        self._inputs = sorted(flow.live_in[loop.header] & (loop.used | loop.assigned))
        self._outputs = sorted(flow.live_in[self.exit] & loop.assigned)
        self._key: list[Cell] = []
        self._results = [Cell(b, scope.llvm_type(scope.typeof(name))) for name in self._outputs]
        self._ns, self._operations, self._is_valid = Cell(b), Cell(b), Cell(b, BIT)
        self._done = native.new_block()

    def enter(self) -> None:
        """Skips the loop if it can, and otherwise leaves the builder on the way in."""
        scope, b, native = self._scope, self._scope.builder, self._scope.program.loop
        inputs = [each for name in self._inputs for each in to_words(b, scope.loadvar(name))]
        if not self._key:
            self._key = [Cell(b) for _ in inputs]
            with b.goto_block(native.setup):
                for cell in (self._is_valid, *self._key):
                    cell.set(0)
        is_known = self._is_valid.get()
        for cell, value in zip(self._key, inputs, strict=True):
            is_known = b.and_(is_known, b.icmp_unsigned("==", cell.get(), value))
        with b.if_then(is_known):
            for name, result in zip(self._outputs, self._results, strict=True):
                if name not in scope.uniform:
                    scope.cell(name).set(result.get())
            native.clock.add(self._ns.get())
            native.totals[Word.RECALLED].add(self._operations.get())
            b.branch(self._done)
        for cell, value in zip(self._key, inputs, strict=True):
            cell.set(value)
        self._is_valid.set(0)
        native.is_unbroken.set(1)
        self._ns.set(native.clock.get())
        self._operations.set(native.totals[Word.OPERATIONS].get())

    def leave(self) -> bool:
        """All ways out meet. The first call leaves the builder after that, and returns True."""
        scope, b, native = self._scope, self._scope.builder, self._scope.program.loop
        # If a thread resumed meanwhile, the key may be another thread's.
        with b.if_then(native.is_unbroken.get()):
            for name, result in zip(self._outputs, self._results, strict=True):
                result.set(scope.loadvar(name))
            self._ns.set(b.sub(native.clock.get(), self._ns.get()))
            self._operations.set(
                b.sub(native.totals[Word.OPERATIONS].get(), self._operations.get())
            )
            self._is_valid.set(cgutils.true_bit)
        b.branch(self._done)
        if self._done.is_terminated:
            return False
        b.position_at_end(self._done)
        live = scope.live_cells(scope.function.flow.live_in[self.exit])
        with b.if_then(b.icmp_signed(">=", native.clock.get(), native.horizon), likely=False):
            scope.program.suspend(State.SLEEPING, Site("sleep", scope.place), live)
        return True
