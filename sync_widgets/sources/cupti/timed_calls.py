"""Records driver calls for a capture without checks: their lines and handles, but no memory."""

from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from sync_widgets.sources.cupti.call_arguments import ArgumentReader
from sync_widgets.sources.cupti.call_recorder import CallRecorder
from sync_widgets.sources.cupti.callback import Row
from sync_widgets.sources.cupti.forms import EVENT_FIELDS
from sync_widgets.sources.cupti.templates import Likeness
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.log import RawCall

_IN_THE_TEMPLATE = ("stream", "contexts", "created")


class _Template(NamedTuple):
    reader: ArgumentReader
    call: RawCall


class _Invocation(NamedTuple):
    place: int  # the log's entry for all calls from there
    own: int
    calls: set[tuple[str, str | None]]


class TimedCalls(CallRecorder):
    """Events are told apart afterwards, so that a new one need not reach Python."""

    def __init__(self, writer: LogWriter, on_full: Callable[[], None]) -> None:
        super().__init__(writer, on_full, checks=False)
        self._known: dict[int, _Template] = {}
        self._latest: dict[int, _Invocation] = {}  # by thread

    def _is_only_a_repeat(self, reader: ArgumentReader, frame: FrameType | None) -> bool:
        return True

    def _can_wait(self, reader: ArgumentReader, frame: FrameType | None) -> bool:
        return reader.role in ("kernel", "graph-launch")

    def _arguments(self, reader: ArgumentReader, address: int) -> dict[str, Any]:
        return reader.at_entry(address)

    def _new_call(
        self, reader: ArgumentReader, args: dict[str, Any], frame: FrameType | None, context: int
    ) -> RawCall:
        events = {field: args.pop(field) for field in EVENT_FIELDS if field in args}
        call = self._writer.new_call(reader.api, args, frame, context)
        args |= events
        with self._writer.noting_failure():
            self._contexts.identify(call)
        return call

    def _template_of(self, reader: ArgumentReader, call: RawCall, frame: FrameType | None) -> int:
        number = self._templates.add(Likeness())
        self._known[number] = _Template(reader, call.copy())
        return number

    def _returned(self, reader: ArgumentReader, call: RawCall, succeeded: bool) -> None:
        pass

    def _complete(self, call: RawCall | None, row: Row) -> RawCall:
        if call:
            args = call["args"]
        else:
            reader, first = self._known[row.template]
            call, args = first.copy(), first["args"]
            if row.payload:
                own = reader.at_entry(row.payload)
                args = args | {name: own[name] for name in own if name not in _IN_THE_TEMPLATE}
        if events := {field: args[field] for field in EVENT_FIELDS if field in args}:
            self._handles.identify(events, call["api"], 0, 0)
            args = {name: args[name] for name in args if name not in EVENT_FIELDS} | events
        call["args"] = args
        if "invocation" in call:
            call["invocation"] = self._invocation_of(call)
        return call

    def _invocation_of(self, call: RawCall) -> int:
        """With no count of lines, a library call ends where one of its driver calls recurs."""
        entries, place = self._log["invocations"], call["invocation"]
        latest, kind = self._latest.get(call["thread"]), (call["api"], call["args"].get("symbol"))
        if latest is None or latest.place != place or kind in latest.calls:
            latest = self._latest[call["thread"]] = _Invocation(place, len(entries), set())
            entries.append(entries[place])
        latest.calls.add(kind)
        return latest.own
