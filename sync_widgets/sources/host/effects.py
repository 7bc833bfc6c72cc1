"""The predicted effects of a statement: host memory accesses, clock reads and timed intervals.

They hold addresses only, and so keep none of the user's objects alive.
"""

import ast
from typing import Any, NamedTuple

from sync_widgets.sources.host.clocks import Reading
from sync_widgets.sources.host.syntax import Point, end_of
from sync_widgets.sources.host.values import OPAQUE, CallResult, View, arrays_within
from sync_widgets.trace.records import Mode
from sync_widgets.trace.regions import Region


class HostAccess(NamedTuple):
    """A must-access if `certain`, else a may-access. In mode "keep", a reference escapes."""

    mode: Mode
    region: Region
    certain: bool
    name: str | None


class ResultAccess(NamedTuple):
    """An access to whatever arrays a user function is going to return."""

    mode: Mode
    result: CallResult


class Unchecked(NamedTuple):
    reason: str


class Interval(NamedTuple):
    """A subtraction of two clock reads. `end` is None if a user function is yet to make it."""

    begin: Reading
    end: Reading | None
    guessed: bool = False


Effect = HostAccess | ResultAccess | Unchecked | Reading | Interval
_UNKNOWN_VALUE = Unchecked("this line uses a value that could not be looked up")


class Effects:
    """Collects effects, each with the point in the source at which it happens."""

    def __init__(self) -> None:
        self.found: list[tuple[Point, Effect]] = []
        self.conditional = False

    def add(self, at: ast.AST | Point, effect: Effect) -> None:
        self.found.append((end_of(at) if isinstance(at, ast.AST) else at, effect))

    def postpone(self, first: int, condition: ast.AST) -> None:
        """Moves effects behind `condition`: in `a if c else b`, `a` is evaluated after `c`."""
        line, column = end_of(condition)
        self.found[first:] = [
            (max(at, (line, column + 0.5)), effect) for at, effect in self.found[first:]
        ]

    def access(self, at: ast.AST | Point, mode: Mode, value: Any) -> None:
        if type(value) is View:
            if value.array.size:
                certain = value.exact and not self.conditional and mode in ("read", "write")
                self.add(at, HostAccess(mode, value.region(), certain, value.name))
        elif type(value) is CallResult:
            self.add(at, ResultAccess(mode, value))
        elif value is OPAQUE:
            self.add(at, _UNKNOWN_VALUE)

    def access_all(self, at: ast.AST | Point, mode: Mode, value: Any) -> None:
        """Like `access`, and recurses into containers."""
        for view in arrays_within(value):
            self.access(at, mode, view)

    def test(self, at: ast.AST, value: Any) -> None:
        if value is not OPAQUE:  # rarely an array: only those of size 1 have a truth value
            self.access(at, "read", value)

    def iterate(self, at: ast.AST | Point, value: Any) -> None:
        """A loop reads its first element now, and the others at times that we do not see."""
        if type(value) is View and value.array.ndim == 1:
            self.access(at, "read", View(value.array[:1], value.name, value.exact))
            self.access(at, "read", value.inexact())
        elif type(value) is CallResult:
            self.access(at, "keep", value)
