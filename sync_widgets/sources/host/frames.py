"""The per-frame trace function: turns line, return and exception events into logged effects."""

from collections.abc import Iterator
from types import FrameType
from typing import Any

from sync_widgets.sources.host import execution, values
from sync_widgets.sources.host.effects import HostAccess
from sync_widgets.sources.host.execution import END, Execution
from sync_widgets.sources.host.expressions import NO_CALLS, KnownCalls
from sync_widgets.sources.host.journal import Journal, ThreadState
from sync_widgets.sources.host.lock_syntax import LockUses
from sync_widgets.sources.host.locks import HeldLocks
from sync_widgets.sources.host.lookup import Scope
from sync_widgets.sources.host.statements import escapes_of
from sync_widgets.sources.host.syntax import listing_of
from sync_widgets.sources.host.timers import is_timer, timer_name
from sync_widgets.sources.host.tracing import trace_of
from sync_widgets.sources.host.units import InstructionInfo, Unit, info_at

_LOOPING = ("FOR_ITER", "JUMP_BACKWARD")  # where a line event reports a loop's back edge
_YIELDING = ("YIELD_VALUE", "RESUME")


class FrameWatch:
    """It never holds its frame: the cycle would keep the frame's variables alive."""

    def __init__(self, frame: FrameType, journal: Journal, state: ThreadState) -> None:
        self.journal = journal
        self.state = state
        self.listing = listing_of(frame)
        self._infos = self.listing.infos
        self._watched = journal.watched.ranges
        self._offset = -1
        self._line: int | None = None
        self._is_busy = False
        self._busy_caller: FrameWatch | None = None
        self._unit: Unit | None = None
        self._statement: Execution | None = None
        # A loop inside a line sets its variables after the line event, so an iteration is
        # interpreted when it ends, or when it makes a call.
        self._iteration: Execution | None = None
        self._iteration_seen: Unit | None = None
        self._lock_uses: LockUses | None = None
        self._locks: HeldLocks | None = None

    def trace(self, frame: FrameType, event: str, arg: Any) -> None:
        journal, state = self.journal, self.state
        try:
            if journal.closed:
                if frame.f_trace == self.trace:  # on a thread that has outlived the capture
                    frame.f_trace = None
            elif state.suspensions:
                return
            elif event == "line":
                state.steps[0] += 1
                offset = frame.f_lasti
                info = self._infos.get(offset) or info_at(self.listing, offset)
                if info.is_plain and not self._statement and not self._watched:
                    self._offset, self._line = offset, info.line
                    if info.unit is not self._unit:
                        self._unit = info.unit if info.begins else None
                    if not info.locks:
                        journal.lines.note_plain(frame)
                else:
                    self._reach(frame, offset, info)
                if info.locks is not self._lock_uses:
                    self._follow_locks(frame, info.locks)
                self._note_if_busy(info)
            elif event == "return":
                self._leave(frame, arg)
                self._set_busy(False)
                if self._busy_caller:
                    self._busy_caller._set_busy(True)
                    self._busy_caller = None
            elif event == "exception" and self._statement:
                self._statement.abandon(self._info(frame).point)
        except Exception as error:
            journal.note_error(error)

    def called_by(self, caller: "FrameWatch") -> None:
        """A caller has nothing to log until this frame returns."""
        if caller._is_busy:
            caller._set_busy(False)
            self._busy_caller = caller

    def _note_if_busy(self, info: InstructionInfo) -> None:
        """A loop within a line is interpreted when it makes a call, so none may be missed."""
        unit = info.iteration or info.unit
        loops = unit and unit.has_loop and (self._watched or unit.may_read_clock)
        self._set_busy(bool(self._statement or self._iteration or self._lock_uses or loops))

    def _set_busy(self, is_busy: bool) -> None:
        if is_busy != self._is_busy:
            self._is_busy = is_busy
            self.journal.set_busy(self.state, self, is_busy)

    def _reach(self, frame: FrameType, offset: int, info: InstructionInfo) -> None:
        again = offset <= self._offset or (info.opname in _LOOPING and info.line == self._line)
        self._offset, self._line = offset, info.line
        if again and info.iteration:
            self._end_iteration(frame, info.iteration)
            self._iteration_seen = None
        elif again or info.unit is not self._unit:
            if self._statement:
                self._statement.advance(END)
            self._statement = self._unit = None
            if info.begins and info.unit:
                self._unit = info.unit
                self._statement = execution.begin(info.unit, frame, self.journal, self.state)
        if self.listing.tree is None:
            self._without_source(frame)

    def _follow_locks(self, frame: FrameType, uses: LockUses | None) -> None:
        self._lock_uses, self._locks = uses, self._locks or HeldLocks(self.journal)
        self._locks.move_to(frame, uses)

    def flush(self, frame: FrameType) -> None:
        """Logs the effects that the current line has had so far."""
        info = self._info(frame)
        if self._statement:
            self._statement.advance(info.point)
        if info.iteration:
            self._begin_iteration(frame, info.iteration)
            if self._iteration:
                self._iteration.advance(info.point)

    def is_plain(self, frame: FrameType) -> bool:
        return self._info(frame).is_plain

    def attach_mid_line(self, frame: FrameType) -> None:
        """Interprets the rest of a line that began untraced, or with no memory watched."""
        info = self._info(frame)
        self._offset, self._line, self._unit = frame.f_lasti, info.line, info.unit
        # The rest of a `with` or `for` line is its body, whose lines have their own events.
        if info.unit and not self._statement:
            self._statement = self._rest_of(frame, info.unit, info)
        if info.iteration and not self._iteration:
            self._iteration, self._iteration_seen = (
                self._rest_of(frame, info.iteration, info),
                info.iteration,
            )
        self._note_if_busy(info)

    def reinterpret(self, frame: FrameType, result: Any) -> None:
        """Interprets the rest of the line again, with the abstract value of its current call."""
        self.flush(frame)
        info = self._info(frame)
        if info.iteration:
            self._iteration = self._rest_of(frame, info.iteration, info, {info.point: result})
        elif info.unit:
            known = {**(self._statement.known_calls if self._statement else {}), info.point: result}
            self._statement = self._rest_of(frame, info.unit, info, known)
        self._note_if_busy(info)

    def _rest_of(
        self, frame: FrameType, unit: Unit, info: InstructionInfo, known: KnownCalls = NO_CALLS
    ) -> Execution | None:
        run = execution.begin(unit, frame, self.journal, self.state, known)
        if run:
            run.pending = [found for found in run.pending if found[0] >= info.point]
        return run

    def _info(self, frame: FrameType) -> InstructionInfo:
        return self._infos.get(frame.f_lasti) or info_at(self.listing, frame.f_lasti)

    def _begin_iteration(self, frame: FrameType, unit: Unit) -> None:
        if self._iteration_seen is not unit:
            self._iteration_seen = unit
            self._iteration = execution.begin(unit, frame, self.journal, self.state)

    def _end_iteration(self, frame: FrameType, unit: Unit) -> None:
        self._begin_iteration(frame, unit)
        if self._iteration:
            self._iteration.advance(END)
            if self._statement:
                self._statement.results += [(None, access) for access in self._iteration.collected]
            self._iteration = None

    def _leave(self, frame: FrameType, value: Any) -> None:
        info = self._info(frame)
        if frame.f_code.co_name == "<genexpr>" and info.iteration and value is not None:
            self._end_iteration(frame, info.iteration)
        if self._statement:
            self._statement.advance(END)
            self._statement = None
        if self._lock_uses and info.opname not in _YIELDING:
            self._follow_locks(frame, None)
        caller = frame.f_back
        if caller and is_timer(caller.f_code):  # it stops its clock once this function returns
            self.journal.clock_read(
                self.state, self.journal.line_of(frame), timer_name(caller.f_code)
            )
        if value is None or not self.journal.watched.ranges:
            return
        watch = caller and watch_of(caller)
        if caller and watch:
            watch.bind_result(caller, value)
        else:
            self._log_escapes(frame, escapes_of(values.abstract(value, "")))

    def bind_result(self, frame: FrameType, value: Any) -> None:
        """Binds a user function's return value to the pending accesses of its caller."""
        if runs := [run for run in (self._statement, self._iteration) if run and run.pending]:
            line, column = self._info(frame).point
            arrays = escapes_of(values.abstract(value, ""))
            for run in runs:
                run.results += [((line, column), t._replace(name=None)) for t in arrays]

    def _without_source(self, frame: FrameType) -> None:
        """With no AST, conservatively assumes that every array that the code names escapes."""
        runs = self.state.runs_in_epoch
        if self.journal.watched.ranges and self.listing not in runs:
            runs[self.listing] = 1
            code, scope = frame.f_code, Scope(frame)
            names = (*code.co_varnames, *code.co_cellvars, *code.co_freevars, *code.co_names)
            self._log_escapes(frame, escapes_of([values.abstract(scope.get(n), n) for n in names]))

    def _log_escapes(self, frame: FrameType, accesses: list[HostAccess]) -> None:
        for access in accesses:
            if self.journal.watched.find(access.region.address, access.region.end):
                self.journal.access(self.state, self.journal.line_of(frame), access)


def watch_of(frame: FrameType) -> FrameWatch | None:
    watch = getattr(trace_of(frame), "__self__", None)
    return watch if type(watch) is FrameWatch and not watch.journal.closed else None


def watched_frames(frame: FrameType | None) -> Iterator[tuple[FrameType, FrameWatch]]:
    """Innermost first."""
    while frame is not None:
        if watch := watch_of(frame):
            yield frame, watch
        frame = frame.f_back
