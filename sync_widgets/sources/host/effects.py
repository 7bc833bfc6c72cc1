"""What a statement is about to do. None of it refers to the user's objects."""

import ast
from typing import Any, NamedTuple

from sync_widgets.sources.host.clocks import Reading
from sync_widgets.sources.host.syntax import Point, end_of
from sync_widgets.sources.host.values import OPAQUE, Result, View, views_in
from sync_widgets.trace.records import Mode
from sync_widgets.trace.regions import Region


class Touch(NamedTuple):
    mode: Mode
    region: Region
    certain: bool
    name: str | None


class TouchOfResult(NamedTuple):
    mode: Mode
    result: Result


class Unchecked(NamedTuple):
    reason: str


class Interval(NamedTuple):
    """`end` is None when a function of the user's is going to read that clock."""

    begin: Reading
    end: Reading | None
    guessed: bool = False


Effect = Touch | TouchOfResult | Unchecked | Reading | Interval
_UNKNOWN_VALUE = Unchecked("this line uses a value that could not be looked up")


class Effects:
    """Collects effects, each with the point in the source at which it happens."""

    def __init__(self) -> None:
        self.found: list[tuple[Point, Effect]] = []
        self.conditional = False

    def add(self, at: ast.AST | Point, effect: Effect) -> None:
        self.found.append((end_of(at) if isinstance(at, ast.AST) else at, effect))

    def postpone(self, first: int, condition: ast.AST) -> None:
        """For the effects of what is written before its condition, but evaluated after it."""
        line, column = end_of(condition)
        self.found[first:] = [
            (max(at, (line, column + 0.5)), effect) for at, effect in self.found[first:]
        ]

    def touch(self, at: ast.AST | Point, mode: Mode, value: Any) -> None:
        if type(value) is View:
            if value.array.size:
                certain = value.exact and not self.conditional and mode in ("read", "write")
                self.add(at, Touch(mode, value.region(), certain, value.name))
        elif type(value) is Result:
            self.add(at, TouchOfResult(mode, value))
        elif value is OPAQUE:
            self.add(at, _UNKNOWN_VALUE)

    def touch_all(self, at: ast.AST | Point, mode: Mode, value: Any) -> None:
        """Also what a container holds."""
        for view in views_in(value):
            self.touch(at, mode, view)

    def test(self, at: ast.AST, value: Any) -> None:
        if value is not OPAQUE:  # few conditions are arrays, as only one element has a truth
            self.touch(at, "read", value)

    def iterate(self, at: ast.AST | Point, value: Any) -> None:
        """A loop reads its first element now, and the others at times that we do not see."""
        if type(value) is View and value.array.ndim == 1:
            self.touch(at, "read", View(value.array[:1], value.name, value.exact))
            self.touch(at, "read", value.blurred())
        elif type(value) is Result:
            self.touch(at, "keep", value)
