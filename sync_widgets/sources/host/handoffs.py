"""Records release and acquire edges between host threads.

It patches thread start and join, threading.Event, futures and queues. A release ("signal") is
timestamped before the real call, and an acquire ("resume") after it. A shared token pairs them.
"""

import collections
import concurrent.futures
import contextlib
import functools
import queue
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from types import FrameType
from typing import Any

from sync_widgets.sources.host.journal import Journal
from sync_widgets.sources.host.thread_gates import Method, Patch, ThreadGates

FUTURES_FILE = concurrent.futures.wait.__code__.co_filename
_WAITS_FOR_FUTURES = (concurrent.futures.wait.__code__, concurrent.futures.as_completed.__code__)
_USES_EVENTS_ITSELF = ("threading", "concurrent.futures._base")


class Handoffs:
    """`flush` logs the thread's pending effects, and returns the user's current line."""

    def __init__(self, journal: Journal, flush: Callable[[bool], int | None]) -> None:
        self._journal = journal
        self._flush = flush
        self._tokens = weakref.WeakKeyDictionary[object, int]()
        self._items = weakref.WeakKeyDictionary[object, dict[int, collections.deque[int]]]()

    @contextlib.contextmanager
    def patched(self) -> Iterator[None]:
        queues = (queue.Queue, queue.LifoQueue, queue.PriorityQueue)
        patches: list[Patch] = [
            (threading.Thread, "start", self._start),
            (threading.Thread, "join", self._join),
            (threading.Event, "set", self._set),
            (threading.Event, "wait", self._wait),
            (ThreadPoolExecutor, "submit", self._submit),
            *((Future, name, self._outcome) for name in ("result", "exception")),
            # These run under the queue's lock, so they see the items in their true order.
            *((cls, "_put", self._put) for cls in queues),
            *((cls, "_get", self._get) for cls in queues),
            (queue.Queue, "task_done", self._task_done),
            (queue.Queue, "join", self._tasks_done),
            *ThreadGates(self._journal, self._log_edge).patches(),
        ]
        with contextlib.ExitStack() as stack:
            for cls, name, around in patches:
                stack.callback(setattr, cls, name, vars(cls)[name])
                setattr(cls, name, self._wrap(vars(cls)[name], around))
            yield

    def trace_for(self, frame: FrameType) -> Method | None:
        """wait() and as_completed() are imported by name, so patching would miss them."""
        if not any(frame.f_code is code for code in _WAITS_FOR_FUTURES):
            return None

        def trace(_frame: FrameType, event: str, value: Any) -> None:
            if event == "return" and value is not None:
                for future in [value] if isinstance(value, Future) else value.done:
                    self._finished(future)

        return trace

    def _wrap(self, original: Method, around: Method) -> Method:
        @functools.wraps(original)
        def method(*args: Any, **kwargs: Any) -> Any:
            if self._journal.closed or not args or not _is_keyed_by_identity(args[0]):
                return original(*args, **kwargs)
            return around(original, *args, **kwargs)

        return method

    def _log_edge(self, kind: str, name: str, token: int | None, attach: bool = False) -> None:
        if token is None or self._journal.closed:
            return
        try:
            source = self._flush(attach)
            self._journal.write(self._journal.state(), f"thread-{kind}", name, source, token=token)
        except Exception as error:
            self._journal.note_error(error)

    def _signal(self, name: str) -> int:
        token = next(self._journal.tokens)
        self._log_edge("signal", name, token)
        return token

    def _start(self, start: Method, thread: threading.Thread) -> Any:
        if thread.ident is None:
            self._journal.start_tokens[thread] = self._signal("thread start")
        return start(thread)

    def _join(self, join: Method, thread: threading.Thread, /, *args: Any, **kwargs: Any) -> Any:
        result = join(thread, *args, **kwargs)
        if not thread.is_alive() and (state := self._journal.states.get(thread)):
            if thread not in self._tokens:  # it has ended, so we log its release for it
                token = self._tokens[thread] = next(self._journal.tokens)
                self._journal.write(state, "thread-signal", "thread end", None, token=token)
            self._log_edge("resume", "join", self._tokens[thread])
        return result

    def _set(self, set_event: Method, event: threading.Event) -> Any:
        frame = sys._getframe(1).f_back  # none, if the driver calls it as a host function
        caller = frame and frame.f_globals.get("__name__")
        if not event.is_set() and caller not in _USES_EVENTS_ITSELF:
            self._tokens[event] = self._signal("threading event")
        return set_event(event)

    def _wait(self, wait: Method, event: threading.Event, /, *args: Any, **kwargs: Any) -> Any:
        if was_set := wait(event, *args, **kwargs):
            self._log_edge("resume", "threading event", self._tokens.get(event))
        return was_set

    def _submit(self, submit: Method, pool: Any, job: Method, /, *args: Any, **kwargs: Any) -> Any:
        submitted, finished = self._signal("submitted job"), next(self._journal.tokens)

        def run(*args: Any, **kwargs: Any) -> Any:
            self._log_edge("resume", "submitted job", submitted, attach=True)
            try:
                return job(*args, **kwargs)
            finally:
                self._log_edge("signal", "job end", finished)

        future = submit(pool, run, *args, **kwargs)
        self._tokens[future] = finished
        return future

    def _outcome(self, ask: Method, future: Future[Any], /, *args: Any, **kwargs: Any) -> Any:
        try:
            return ask(future, *args, **kwargs)
        finally:
            self._finished(future)
            del future  # it may hold the exception, whose traceback holds this frame

    def _finished(self, future: Future[Any]) -> None:
        if future.done():
            self._log_edge("resume", "future's result", self._tokens.get(future))

    def _put(self, put: Method, mailbox: Any, item: Any) -> Any:
        waiting = self._items.setdefault(mailbox, {}).setdefault(id(item), collections.deque())
        waiting.append(self._signal("queue item"))
        return put(mailbox, item)

    def _get(self, get: Method, mailbox: Any) -> Any:
        item = get(mailbox)
        items = self._items.get(mailbox, {})
        if waiting := items.get(id(item)):
            token = waiting.pop() if isinstance(mailbox, queue.LifoQueue) else waiting.popleft()
            if not waiting:
                del items[id(item)]
            self._log_edge("resume", "queue item", token)
        return item

    def _task_done(self, task_done: Method, mailbox: Any) -> Any:
        token = self._tokens.setdefault(mailbox, next(self._journal.tokens))
        self._log_edge("signal", "finished task", token)
        return task_done(mailbox)

    def _tasks_done(self, join: Method, mailbox: Any) -> Any:
        result = join(mailbox)
        self._log_edge("resume", "finished task", self._tokens.get(mailbox))
        return result


def _is_keyed_by_identity(owner: object) -> bool:
    """A subclass with its own hash would have its code run by our dictionaries."""
    hash_method: object = type(owner).__hash__
    return hash_method is object.__hash__
