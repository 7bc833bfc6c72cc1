"""The modelled clock: real time, less what simulating took, plus what the model charges."""

import threading
from time import perf_counter_ns


class Clock:
    """The user's own Python takes the time that it really takes. All threads share one clock."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._lag = 0  # behind the real clock
        self._holds = 0
        self._held_at = 0
        self._latest = 0  # that anyone has seen

    def now(self) -> int:
        """Never the same twice, so that times order the calls in a log."""
        with self._lock:
            self._latest = max(self._latest + 1, self._time())
            return self._latest

    def hold(self) -> None:
        with self._lock:
            if not self._holds:
                self._held_at = perf_counter_ns()
            self._holds += 1

    def release(self) -> None:
        with self._lock:
            self._holds -= 1
            if not self._holds:
                self._lag += perf_counter_ns() - self._held_at

    def advance(self, ns: int) -> None:
        with self._lock:
            self._lag -= ns

    def rewind_to(self, time: int) -> None:
        """Takes back a real sleep's overshoot, as far as nobody has seen it."""
        with self._lock:
            self._lag += max(0, self._time() - max(time, self._latest))

    def _time(self) -> int:
        return (self._held_at if self._holds else perf_counter_ns()) - self._lag
