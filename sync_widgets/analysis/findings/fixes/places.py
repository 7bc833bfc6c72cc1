"""Where a fix can go: the statements that an operation ran from, and the names that they see."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.findings.fixes.guessed_frames import GuessedFrames
from sync_widgets.analysis.findings.wording import line_at
from sync_widgets.trace.records import Frame, Op, Source

_LIBRARY_CODE = Frame(Source("library code", 0, ""), 0, 0, "plain", 0, (), (), (), ())


class Place(NamedTuple):
    """An operation, seen from one frame of its stack."""

    op: Op
    frame: Frame
    is_guessed: bool = False  # the trace has no stack for it

    @property
    def statement(self) -> tuple[str, int]:
        return self.frame.source.file, self.frame.first_line

    def shares_function_with(self, other: "Place") -> bool:
        if self.op.thread != other.op.thread:
            return False
        return function_of(self.frame) == function_of(other.frame)

    def first_line(self, beside: Op) -> str:
        return line_at(self.frame.source, self.frame.first_line, beside)

    def last_line(self, beside: Op) -> str:
        return line_at(self.frame.source, self.frame.last_line, beside)


class Places:
    def __init__(self, evidence: Evidence) -> None:
        self._run = evidence.run
        self._taken: dict[str, object] = {}

    def of(self, op: Op) -> list[Place]:
        """Outermost first. Nothing can be put into a lambda, so its caller stands for it."""
        # An exercise adds the caller's read of the result, on the line that returned it.
        stack = op.stack or self._latest_stacks.get((op.thread, op.source))
        if not stack:
            return [
                Place(op, self._guessed.of(op, op.source) if op.source else _LIBRARY_CODE, True)
            ]
        frames = [frame for frame in stack if frame.form != "lambda"] or stack
        return [Place(op, frame) for frame in frames]

    def in_one_function(self, first: Op, second: Op) -> tuple[Place, Place] | None:
        """The two statements that led to them, in the innermost call that holds both."""
        found = None
        for one, other in zip(self.of(first), self.of(second), strict=False):
            if not one.shares_function_with(other):
                break
            is_later_call = one.statement >= other.statement and not _share_a_loop(one, other)
            is_own_read = second.kind == "host-access" and first.source == second.source
            if found and found[0].frame.loops and is_later_call and not is_own_read:
                break  # it is the caller's loop that brings the second round
            found = one, other
            if one.statement != other.statement:
                break
        return found

    def runs_of(self, place: Place) -> list[Op]:
        """The operations that came from this statement, on its thread."""
        return self._by_statement.get((place.op.thread, place.statement), [])

    def spare_name(self, stem: str, places: Sequence[Place], purpose: object = None) -> str:
        """One that hides no variable of the user's, nor one that another fix brings in."""
        used = {name for place in places for name in place.frame.variables}
        names: Iterable[str] = itertools.chain([stem], (f"{stem}{n}" for n in itertools.count(2)))
        free = (name for name in names if name not in used)
        return next(name for name in free if self._taken.setdefault(name, purpose) == purpose)

    @functools.cached_property
    def _latest_stacks(self) -> dict[object, tuple[Frame, ...]]:
        return {(op.thread, op.source): op.stack for op in self._run.ops if op.stack}

    @functools.cached_property
    def _guessed(self) -> GuessedFrames:
        return GuessedFrames(self._run)

    @functools.cached_property
    def _by_statement(self) -> dict[object, list[Op]]:
        found: dict[object, list[Op]] = {}
        for op in self._run.ops:
            lines = [(frame.source.file, frame.first_line) for frame in op.stack or ()]
            for statement in set(
                lines or ([(op.source.file, op.source.line)] if op.source else [])
            ):
                found.setdefault((op.thread, statement), []).append(op)
        return found


def function_of(frame: Frame) -> tuple[str, int]:
    return frame.source.file, frame.function


def _share_a_loop(one: Place, other: Place) -> bool:
    return not set(one.frame.loops).isdisjoint(other.frame.loops)
