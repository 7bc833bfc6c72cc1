"""The Python side of the CUPTI callback. It runs on the user's threads, inside each new call."""

import abc
import sys
from collections.abc import Callable
from types import FrameType

from sync_widgets.sources.cupti import callback, driver
from sync_widgets.sources.cupti.call_arguments import ArgumentReader, watched_calls
from sync_widgets.sources.cupti.callback import DROP, KEEP, SEE_EXIT, Row
from sync_widgets.sources.cupti.contexts import Contexts
from sync_widgets.sources.cupti.forms import forms
from sync_widgets.sources.cupti.templates import Templates
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.log import MOST_CALLS, RawCall


class CallRecorder(abc.ABC):
    """It reads a call once, and makes a template of it. Its repeats are filled in afterwards."""

    def __init__(self, writer: LogWriter, on_full: Callable[[], None], checks: bool) -> None:
        self._writer = writer
        self._log, self._sites, self._handles = writer.log, writer.sites, writer.handles
        self._contexts = Contexts(writer.log)
        self._on_full = on_full
        self._readers, self._forms = watched_calls(), forms(checks)
        callback.start_afresh(self._forms, checks)
        self._templates = Templates(writer.host.watched_ranges)
        self._unread: set[int] = set()
        self._is_open = True

    def on_entry(self, ticket: int, template: int, *raw: int) -> int:
        """See `callback.Handlers`."""
        try:
            if ticket >= MOST_CALLS or not self._is_open:
                return self._close()
            reader = self._readers[raw[0]]
            frame = self._sites.innermost(sys._getframe())
            if template and self._is_only_a_repeat(reader, frame):
                return KEEP
            if self._can_wait(reader, frame):  # the GPU can start on it meanwhile
                self._unread.add(ticket)
                return KEEP | SEE_EXIT
            reply = KEEP | callback.remembering(self._read(ticket, frame, *raw))
            if reader.role in ("code-load", "context-destroy"):
                self._templates.forget_all()  # a handle may be used again
            return reply | SEE_EXIT if self._needs_exit(reader) else reply
        except Exception as error:  # CUPTI would discard it; the trace has to own up to it
            self._lose(error)
            return DROP

    def on_exit(self, ticket: int, result: int, *raw: int) -> int:
        try:
            if ticket in self._unread:
                self._unread.remove(ticket)
                frame = self._sites.innermost(sys._getframe())
                return callback.remembering(self._read(ticket, frame, *raw))
            self._returned(ticket, self._readers[raw[0]], not result)
        except Exception as error:
            self._lose(error)
        return DROP

    def wait_for_contexts(self) -> None:
        if self._is_open:  # or else one may have been destroyed unseen
            self._contexts.wait_for_all()

    def finish(self) -> None:
        """Moves the calls into the log, with the times and results from the native callback."""
        self._is_open = False
        for ticket, row in enumerate(callback.rows()):
            if row.start and (call := self._call_of(ticket, row)):
                call["correlation"], call["start"] = row.correlation, row.start
                call["overhead"] = row.start - row.entered
                if row.left > row.end:
                    call["overhead_after"] = row.left - row.end
                if row.end:
                    call["end"] = row.end
                if row.result:
                    call["result"] = driver.result_name(row.result)
                self._log["calls"].append(call)
        for _ in self._unread:
            self._lose(RuntimeError("a launch had not returned when the capture ended"))

    @abc.abstractmethod
    def _can_wait(self, reader: ArgumentReader, frame: FrameType | None) -> bool:
        """Whether it is as good to read the call when it returns."""

    @abc.abstractmethod
    def _read(self, ticket: int, frame: FrameType | None, *raw: int) -> int:
        """Returns the number of its template, or 0 if the next such call has to be read too."""

    @abc.abstractmethod
    def _call_of(self, ticket: int, row: Row) -> RawCall | None:
        """Takes the rows in order, after the capture."""

    def _is_only_a_repeat(self, reader: ArgumentReader, frame: FrameType | None) -> bool:
        """For a repeat that has reached Python. False has it read like a new call."""
        return True

    def _needs_exit(self, reader: ArgumentReader) -> bool:
        return False

    def _returned(self, ticket: int, reader: ArgumentReader, succeeded: bool) -> None:
        return

    def _close(self) -> int:
        if self._is_open:
            self._is_open = False
            self._on_full()
        return DROP

    def _lose(self, error: Exception) -> None:
        self._log["failures"].append(repr(error))
        self._log["lost"] += 1
