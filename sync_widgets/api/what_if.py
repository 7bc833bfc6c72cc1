"""`sw.WhatIf`: a history of edits to a trace's calls, and the prediction for each."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass, replace

from sync_widgets.analysis.findings.finding import Finding, is_between_operations
from sync_widgets.analysis.findings.review import Review
from sync_widgets.analysis.findings.wording import line, named, standard_name, stream_name
from sync_widgets.analysis.what_if import edits
from sync_widgets.analysis.what_if.caveats import caveats
from sync_widgets.analysis.what_if.costs import measured_program
from sync_widgets.analysis.what_if.going_wrong import reversed_schedule
from sync_widgets.analysis.what_if.program import Program
from sync_widgets.analysis.what_if.schedule import predict
from sync_widgets.api import display
from sync_widgets.api.trace import Trace, review_of, run_of, with_run
from sync_widgets.common.errors import EditError
from sync_widgets.common.formatting import capped, listed, printable
from sync_widgets.trace.records import Op, Source, Stream

Target = Op | Source | int | Iterable[Op]
DEFAULT_STREAM = "default stream"
_MOST_LINES = 12


@dataclass(frozen=True)
class _Version:
    """The program after an edit."""

    edit: str
    program: Program
    trace: Trace
    ids: list[int]  # for each operation of `trace`, its id in `program`


class WhatIf:
    """Edits a trace's calls, and predicts the timeline and the findings that would follow.

    A target is an operation, several, or all those of one line: its `source`, or its number.
    A stream is one of a trace's, or its name. The trace itself never changes.
    """

    def __init__(self, trace: Trace) -> None:
        if not isinstance(trace, Trace):
            raise TypeError(f"WhatIf takes a trace, and got {type(trace).__name__}.")
        self._trace = trace
        self._history: list[_Version] = []
        self._going_wrong: Review | None = None
        self._listeners: list[Callable[[], None]] = []

    @property
    def predicted(self) -> Trace:
        """With no edit, the model's account of the trace. Its `notes` say if that is poor."""
        return (self._history[-1] if self._history else self._unedited).trace

    @property
    def edits(self) -> tuple[str, ...]:
        return tuple(version.edit for version in self._history)

    def remove_wait(self, target: Target) -> None:
        """Removes a host's sync, or a stream's wait for an event."""
        waits = self._find(target, edits.is_removable, "a sync or an event wait of your own")
        self._push(f"Remove {_described(waits)}", edits.without_waits(self._program, waits))

    def narrow_sync(self, target: Target, stream: Stream | str) -> None:
        """Makes a device sync wait for one stream only."""
        syncs = self._find(target, edits.is_narrowable, "a device sync of your own")
        only = self._stream(stream)
        edit = f"Narrow {_described(syncs)} to {stream_name(only)}"
        self._push(edit, edits.narrowed(self._program, syncs, only))

    def move(self, target: Target, stream: Stream | str | None = None) -> None:
        """With no `stream`, to a new blocking one, called "new_stream", "new_stream_2"..."""
        ops = self._find(target, edits.is_movable, "in a stream")
        new = edits.new_stream(self._program, "new_stream", "blocking")
        to = new if stream is None else self._stream(stream)
        edit = f"Move {_described(ops)} to {stream_name(to)}"
        self._push(edit, edits.moved(self._program, ops, to))

    def add_event_wait(self, target: Target, after: Target) -> None:
        """Records an event behind `after`, and makes the target's stream, or the host, wait."""
        waiters = self._find(target, edits.can_wait, "GPU work or a host access")
        awaited = self._find(after, edits.is_work, "GPU work")
        edit = f"Make {_described(waiters)} wait for an event after {named(awaited[0], waiters[0])}"
        self._push(edit, edits.with_event_waits(self._program, waiters, awaited))

    def make_non_blocking(self, stream: Stream | str) -> None:
        """Stops a blocking stream from synchronising with the legacy default stream."""
        found = self._stream(stream)
        edit = f"Make {stream_name(found)} non-blocking"
        self._push(edit, edits.with_non_blocking(self._program, found))

    def undo(self) -> None:
        self._set_history(self._history[:-1])

    def reset(self) -> None:
        self._set_history([])

    def show_going_wrong(self, race: Finding | None = None) -> str:
        """Draws a legal schedule that reverses a race, by default the first. Says who sees what."""
        if not isinstance(race, Finding | None):
            raise TypeError(f"show_going_wrong takes a finding, and got {type(race).__name__}.")
        races = [
            (version, finding)
            for version in ([self._latest] if race is None else [self._latest, self._as_measured])
            for finding in version.trace.findings()
            if is_between_operations(finding) and race in (None, finding)
        ]
        if not races:
            raise EditError(
                "There is no race to show. Pass a `race` or `possible-race` finding of the trace "
                "or of its current prediction."
            )
        version, race = races[0]
        review = review_of(version.trace)
        run, ops, story = reversed_schedule(version.program, version.ids, review.evidence, race)
        if version is not self._latest:
            story = f"This is the trace without your edits. {story}"
        told = replace(race, message=story, ops=ops, count=1)
        self._going_wrong = replace(review_of(with_run(self._trace, run)), findings=(told,))
        self._changed()
        return story

    def __repr__(self) -> str:
        return printable(f"<WhatIf: {'. '.join(self.edits) or 'no edits'}>")

    def _ipython_display_(self) -> None:
        display.show(self)

    @functools.cached_property
    def _as_measured(self) -> _Version:
        run = run_of(self._trace)
        if run.is_imported:
            raise EditError("An imported trace holds too little of the order. Use sw.capture().")
        return _Version("", measured_program(run), self._trace, list(range(len(run.ops))))

    @functools.cached_property
    def _unedited(self) -> _Version:
        program = self._as_measured.program
        run, ids = predict(program)
        notes = (*run.notes, *caveats(run_of(self._trace), program, run))
        return _Version("", program, with_run(self._trace, replace(run, notes=notes)), ids)

    @property
    def _latest(self) -> _Version:
        return self._history[-1] if self._history else self._as_measured

    @property
    def _program(self) -> Program:
        return self._latest.program

    def _push(self, edit: str, program: Program) -> None:
        run, ids = predict(program)
        trace = with_run(self._trace, replace(run, notes=self._unedited.trace.notes))
        self._set_history([*self._history, _Version(edit, program, trace, ids)])

    def _set_history(self, history: list[_Version]) -> None:
        self._history = history
        self._hide_going_wrong()

    def _hide_going_wrong(self) -> None:
        self._going_wrong = None
        self._changed()

    def _changed(self) -> None:
        for listener in self._listeners:
            listener()

    def _find(self, target: Target, fits: Callable[[Op], bool], wanted: str) -> list[Op]:
        ops = self._ops_of(target)
        if not ops:
            raise EditError("That operation has been removed by an earlier edit.")
        if not (fitting := list(filter(fits, ops))):
            raise EditError(
                f"This edit needs something that is {wanted}: {_described(ops)} is not."
            )
        return fitting

    def _ops_of(self, target: Target) -> list[Op]:
        """The target's operations, as they are in the current program."""
        ops = [call.op for call in self._program.calls if call.closes is None]
        if isinstance(target, Source | int):
            sources = {op.source for op in ops if op.source}
            matches = [s for s in sources if target in (s, s.line)]
            if len(matches) != 1:
                places = map(str, sorted(matches or sources, key=astuple))
                known = "; ".join(capped(places, _MOST_LINES)) or "none"
                problem = "in several files, so pass an `op.source`" if matches else "with no call"
                raise EditError(f"{target} is a line {problem}. There are: {known}.")
            return [op for op in ops if op.source == matches[0]]
        given = list(target) if isinstance(target, Iterable) else [target]
        if not given or not all(isinstance(op, Op) for op in given):
            raise TypeError(
                "A target is an operation, a list of them, a `source` or a line number."
            )
        ids = set(map(self._id_of, given))
        return [op for op in ops if op.id in ids]

    def _id_of(self, op: Op) -> int:
        for version in self._versions():
            if any(op is own for own in version.trace.ops[op.id : op.id + 1]):
                return version.ids[op.id]
        raise EditError(f"{op!r} is in neither this trace nor its predictions.")

    def _versions(self) -> Iterator[_Version]:
        yield self._as_measured
        yield from self._history
        yield self._unedited  # last, as it is worked out only when it is asked for

    def _streams(self) -> list[Stream]:
        """The streams that an edit can name, including the default stream even if it is unused."""
        streams = list(self._program.header.streams)
        if not any(stream.kind == "legacy" for stream in streams):
            streams.append(edits.new_stream(self._program, DEFAULT_STREAM, "legacy"))
        return streams

    def _stream(self, wanted: Stream | str) -> Stream:
        streams = {stream.name: stream for stream in self._streams()}
        if str(wanted) not in streams:
            known = listed(map(repr, streams), 12)
            raise EditError(f"There is no stream called {str(wanted)!r}. There are: {known}.")
        return streams[str(wanted)]


def _described(ops: list[Op]) -> str:
    own = [op for op in ops if op.parent is None] or ops
    if len(own) == 1:
        return named(own[0])
    names = {standard_name(op) for op in own}
    kind = "launches of `{}`" if own[0].kind == "kernel" else "calls of {}"
    what = kind.format(*names) if len(names) == 1 else "calls"
    return f"{len(own)} {what} ({listed(line(op, own[0]) for op in own)})"
