"""Records what the user's semaphores, conditions and barriers guarantee."""

import collections
import itertools
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from sync_widgets.sources.host.frames import watch_of
from sync_widgets.sources.host.journal import Journal
from sync_widgets.sources.host.locks import lock_in

Method = Callable[..., Any]
Patch = tuple[type, str, Method]


class _Permits:
    def __init__(self, semaphore: Any) -> None:
        self.is_lock = semaphore._value == 1
        self.unclaimed = semaphore._value  # of those that it started with
        self.signals: collections.deque[int] = collections.deque()
        self.holders: collections.Counter[int] = collections.Counter()


class ThreadGates:
    """`log_edge` takes "signal" or "resume", a name and a token."""

    def __init__(self, journal: Journal, log_edge: Callable[[str, str, int | None], None]) -> None:
        self._journal = journal
        self._log_edge = log_edge
        self._permits = weakref.WeakKeyDictionary[object, _Permits]()
        self._arrivals = weakref.WeakKeyDictionary[object, tuple[Any, dict[int, int]]]()

    def patches(self) -> list[Patch]:
        patches: list[Patch] = [
            *((threading.Semaphore, name, self._acquire) for name in ("acquire", "__enter__")),
            *((threading.Semaphore, name, self._release) for name in ("release", "__exit__")),
            (threading.BoundedSemaphore, "release", self._release),
            *((threading.Condition, name, self._notify) for name in ("notify", "notify_all")),
            *((threading.Condition, name, self._sleep) for name in ("wait", "wait_for")),
            (threading.Barrier, "wait", self._meet),
        ]
        return [(cls, name, _for_users(around)) for cls, name, around in patches]

    def _acquire(self, acquire: Method, semaphore: Any, /, *args: Any, **kwargs: Any) -> Any:
        permits = self._permits.setdefault(semaphore, _Permits(semaphore))
        if got_one := acquire(semaphore, *args, **kwargs):
            permits.holders[threading.get_ident()] += 1
            if permits.unclaimed:
                permits.unclaimed -= 1
            elif permits.signals:
                self._log_edge("resume", "semaphore", permits.signals.popleft())
            if permits.is_lock:
                self._journal.lock(semaphore, taken=True)
        return got_one

    def _release(self, release: Method, semaphore: Any, /, *args: Any, **kwargs: Any) -> Any:
        """A thread that gives back what it took signals nothing: it could have come second."""
        permits = self._permits.setdefault(semaphore, _Permits(semaphore))
        if permits.holders[threading.get_ident()]:
            permits.holders[threading.get_ident()] -= 1
            permits.unclaimed += 1
            if permits.is_lock:
                self._journal.lock(semaphore, taken=False)
        else:
            token, count = next(self._journal.tokens), kwargs.get("n", args[0] if args else 1)
            self._log_edge("signal", "semaphore", token)
            permits.signals.extend([token] * (count if type(count) is int else 1))
        return release(semaphore, *args, **kwargs)

    def _notify(self, notify: Method, condition: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Whoever takes the lock next follows this, since a late waiter would never sleep."""
        if lock := lock_in(condition):
            token = self._journal.notifications.setdefault(lock, next(self._journal.tokens))
            self._log_edge("signal", "condition", token)
        return notify(condition, *args, **kwargs)

    def _sleep(self, wait: Method, condition: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not (lock := lock_in(condition)):
            return wait(condition, *args, **kwargs)
        self._journal.lock(lock, taken=False)
        try:
            return wait(condition, *args, **kwargs)
        finally:
            self._journal.lock(lock, taken=True)
            self._log_edge("resume", "condition", self._journal.notifications.get(lock))

    def _meet(self, wait: Method, barrier: Any, /, *args: Any, **kwargs: Any) -> Any:
        arrivals, tokens = self._arrivals.setdefault(barrier, (itertools.count(), {}))
        token = tokens.setdefault(next(arrivals) // barrier.parties, next(self._journal.tokens))
        self._log_edge("signal", "barrier", token)
        index = wait(barrier, *args, **kwargs)
        self._log_edge("resume", "barrier", token)
        return index


def _for_users(around: Method) -> Method:
    """Libraries build their events, queues and pools out of these."""

    def method(original: Method, /, *args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe(1).f_back
        if not caller or not watch_of(caller):
            return original(*args, **kwargs)
        return around(original, *args, **kwargs)

    return method
