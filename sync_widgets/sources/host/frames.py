"""The trace function of one user frame."""

from collections.abc import Iterator
from types import FrameType
from typing import Any

from sync_widgets.sources.host import execution, values
from sync_widgets.sources.host.effects import Touch
from sync_widgets.sources.host.execution import END, Execution
from sync_widgets.sources.host.journal import Journal, ThreadState
from sync_widgets.sources.host.lookup import Scope
from sync_widgets.sources.host.statements import arrays_in
from sync_widgets.sources.host.syntax import listing_of
from sync_widgets.sources.host.timers import is_timer, timer_name
from sync_widgets.sources.host.tracing import trace_of
from sync_widgets.sources.host.units import Place, Unit, place_at

_LOOPING = ("FOR_ITER", "JUMP_BACKWARD")  # where a line event reports a loop's next round


class FrameWatch:
    """It never holds its frame: the cycle would keep the frame's variables alive."""

    def __init__(self, frame: FrameType, journal: Journal, state: ThreadState) -> None:
        self.journal = journal
        self.state = state
        self.listing = listing_of(frame)
        self._places = self.listing.places
        self._watched = journal.watched.ranges
        self._offset = -1
        self._line: int | None = None
        self._unit: Unit | None = None
        self._statement: Execution | None = None
        # A loop inside a line sets its variables after the line event, so we look at a round
        # when it ends, or when it calls out.
        self._round: Execution | None = None
        self._round_seen: Unit | None = None

    def trace(self, frame: FrameType, event: str, arg: Any) -> None:
        journal, state = self.journal, self.state
        try:
            if journal.closed:
                if frame.f_trace == self.trace:  # on a thread that has outlived the capture
                    frame.f_trace = None
            elif state.suspensions:
                return
            elif event == "line":
                state.step += 1
                offset = frame.f_lasti
                place = self._places.get(offset) or place_at(self.listing, offset)
                if place.is_plain and not self._statement and not self._watched:
                    self._offset, self._line = offset, place.line
                    if place.unit is not self._unit:
                        self._unit = place.unit if place.begins else None
                else:
                    self._reach(frame, offset, place)
            elif event == "return":
                self._leave(frame, arg)
            elif event == "exception" and self._statement:
                self._statement.abandon(self._place(frame).point)
        except Exception as error:
            journal.admit_error(error)

    def _reach(self, frame: FrameType, offset: int, place: Place) -> None:
        again = offset <= self._offset or (place.opname in _LOOPING and place.line == self._line)
        self._offset, self._line = offset, place.line
        if again and place.round:
            self._end_round(frame, place.round)
            self._round_seen = None
        elif again or place.unit is not self._unit:
            if self._statement:
                self._statement.advance(END)
            self._statement = self._unit = None
            if place.begins and place.unit:
                self._unit = place.unit
                self._statement = execution.begin(place.unit, frame, self.journal, self.state)
        if self.listing.tree is None:
            self._without_source(frame)

    def catch_up(self, frame: FrameType) -> None:
        """Writes down what the current line has done so far."""
        place = self._place(frame)
        if self._statement:
            self._statement.advance(place.point)
        if place.round:
            self._begin_round(frame, place.round)
            if self._round:
                self._round.advance(place.point)

    def is_plain(self, frame: FrameType) -> bool:
        return self._place(frame).is_plain

    def join_midway(self, frame: FrameType) -> None:
        """Looks at the rest of a line that began when there was nothing to look for."""
        place = self._place(frame)
        self._offset, self._line, self._unit = frame.f_lasti, place.line, place.unit
        # The rest of a `with` or `for` line is its body, whose lines have their own events.
        if place.unit and not self._statement:
            self._statement = self._rest_of(frame, place.unit, place)
        if place.round and not self._round:
            self._round, self._round_seen = self._rest_of(frame, place.round, place), place.round

    def _rest_of(self, frame: FrameType, unit: Unit, place: Place) -> Execution | None:
        run = execution.begin(unit, frame, self.journal, self.state)
        if run:
            run.pending = [found for found in run.pending if found[0] >= place.point]
        return run

    def _place(self, frame: FrameType) -> Place:
        return self._places.get(frame.f_lasti) or place_at(self.listing, frame.f_lasti)

    def _begin_round(self, frame: FrameType, unit: Unit) -> None:
        if self._round_seen is not unit:
            self._round_seen = unit
            self._round = execution.begin(unit, frame, self.journal, self.state)

    def _end_round(self, frame: FrameType, unit: Unit) -> None:
        self._begin_round(frame, unit)
        if self._round:
            self._round.advance(END)
            if self._statement:
                self._statement.results += [(None, touch) for touch in self._round.collected]
            self._round = None

    def _leave(self, frame: FrameType, value: Any) -> None:
        place = self._place(frame)
        if frame.f_code.co_name == "<genexpr>" and place.round and value is not None:
            self._end_round(frame, place.round)
        if self._statement:
            self._statement.advance(END)
            self._statement = None
        caller = frame.f_back
        if caller and is_timer(caller.f_code):  # it stops its clock once this function returns
            self.journal.clock_read(
                self.state, self.journal.line_of(frame), timer_name(caller.f_code)
            )
        if value is None or not self.journal.watched.ranges:
            return
        watch = caller and watch_of(caller)
        if caller and watch:
            watch.receive(caller, value)
        else:
            self._keep(frame, arrays_in(values.describe(value, "")))

    def receive(self, frame: FrameType, value: Any) -> None:
        """Takes what a function of the user's returned to this frame."""
        if runs := [run for run in (self._statement, self._round) if run and run.pending]:
            line, column = self._place(frame).point
            arrays = arrays_in(values.describe(value, ""))
            for run in runs:
                run.results += [((line, column), t._replace(name=None)) for t in arrays]

    def _without_source(self, frame: FrameType) -> None:
        runs = self.state.runs_in_stretch
        if self.journal.watched.ranges and self.listing not in runs:
            runs[self.listing] = 1
            code, scope = frame.f_code, Scope(frame)
            names = (*code.co_varnames, *code.co_cellvars, *code.co_freevars, *code.co_names)
            self._keep(frame, arrays_in([values.describe(scope.get(n), n) for n in names]))

    def _keep(self, frame: FrameType, touches: list[Touch]) -> None:
        for touch in touches:
            if self.journal.watched.find(touch.region.address, touch.region.end):
                self.journal.touch(self.state, self.journal.line_of(frame), touch)


def watch_of(frame: FrameType) -> FrameWatch | None:
    watch = getattr(trace_of(frame), "__self__", None)
    return watch if type(watch) is FrameWatch and not watch.journal.closed else None


def watched_frames(frame: FrameType | None) -> Iterator[tuple[FrameType, FrameWatch]]:
    """Innermost first."""
    while frame is not None:
        if watch := watch_of(frame):
            yield frame, watch
        frame = frame.f_back
