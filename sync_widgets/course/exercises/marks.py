"""Partial credit: which of an exercise's points an answer earns, under four headings.

Each heading rests on those before it, because a program that computes nothing has no race, and
one that never waits wastes no wait.
"""

import math
import numbers
from collections.abc import Sequence
from typing import NamedTuple

from sync_widgets.course.exercises.check import FAULTS, Grade
from sync_widgets.course.exercises.requirements import UNDEFINED_RESULT
from sync_widgets.view.findings import opening_and_rest

_OFF_TASK = ("wrong-timing", "unmet-demand")
_WASTED_WAITS = ("needless-sync", "device-wide-sync")


class Points(NamedTuple):
    values: float
    safe: float
    waits: float
    overlap: float

    def validated(self) -> "Points":
        are_numbers = all(isinstance(p, numbers.Real) and 0 <= p < math.inf for p in self)
        if not (are_numbers and any(self)):
            raise ValueError(
                "Give points of 0 or more, and some above 0: "
                "`mark(my_function, values=3, safe=2, waits=2, overlap=3)`."
            )
        return self


class CaseResult(NamedTuple):
    grade: Grade
    # Why the values do not count. After a race, this is of a serialised run.
    objection: str | None
    remark: str = ""  # on a slip that costs no points


class Heading(NamedTuple):
    name: str
    points: float
    earned: float
    is_met: bool
    reason: str


class Marks:
    """The `headings` that carry points, their `total`, and the case that is `shown` for them."""

    def __init__(self, points: Points, results: Sequence[CaseResult]) -> None:
        self.points, self.results = points, results
        self._right = [each.grade for each in results if not each.objection]
        wrong = [each.grade for each in results if each.objection]
        # A race counts in any case. The rest can be judged only where the work was done.
        self._unsafe = _first_with(UNDEFINED_RESULT, [*self._right, *wrong])
        self._off_task = _first_with(_OFF_TASK, self._right)
        self._wasteful = _first_with(_WASTED_WAITS, self._right)
        self._serial = _first_with(["no-overlap"], self._right)
        culprits = (self._unsafe, *wrong, self._off_task, self._wasteful, self._serial)
        self.shown = next(filter(None, culprits), results[0].grade)
        self.faults = [fault for fault in FAULTS if fault in self.shown.faults]
        if not wrong and "wrong-values" in self.faults:  # only a race made them so
            self.faults.remove("wrong-values")
        share = len(self._right) / len(results)

        def heading(name: str, most: float, is_met: bool, reason: str) -> Heading:
            return Heading(name, most, most * share * is_met, is_met, reason)

        headings = (
            Heading(
                "Right values", points.values, points.values * share, not wrong, self._values()
            ),
            heading("Safe", points.safe, *self._safe()),
            heading("No wasted waits", points.waits, *self._waits()),
            heading("Overlap", points.overlap, *self._overlap()),
        )
        self.headings = [each for each in headings if each.points]
        # Rounded down, since nbgrader refuses a mark above the cell's points.
        self.total = math.floor(sum(each.earned for each in self.headings) * 100 + 1e-6) / 100

    def _values(self) -> str:
        how = ", when one operation runs at a time" * bool(self._unsafe)
        wrong = next((each for each in self.results if each.objection), None)
        if not wrong:
            remark = next((each.remark for each in self.results if each.remark), "")
            return f"They are right in every case{how}. {remark}".rstrip()
        count = f"They are right in {len(self._right)} of {len(self.results)} cases{how}"
        share = ", so the answer gets that share of each heading" * bool(self._right)
        return f"{count}{share}. {wrong.objection}{tried_with(wrong.grade.case)}"

    def _safe(self) -> tuple[bool, str]:
        if self._unsafe:
            return False, self._explained(self._unsafe, UNDEFINED_RESULT)
        if not self._right:
            return False, "It needs right values first."
        if self._off_task:
            why = self._explained(self._off_task, _OFF_TASK)
            return False, f"It needs an answer that keeps to the exercise. {why}"
        return True, "No race was found."

    def _waits(self) -> tuple[bool, str]:
        if not self._safe()[0]:
            return False, "It needs the points for a safe answer first."
        if self._wasteful:
            return False, self._explained(self._wasteful, _WASTED_WAITS)
        return True, "No sync is needless, or waits for unrelated work."

    def _overlap(self) -> tuple[bool, str]:
        if not self._safe()[0]:
            return False, "It needs the points for a safe answer first."
        if self._serial:
            return False, self._explained(self._serial, ["no-overlap"])
        return True, "Everything that should overlap can."

    def _explained(self, grade: Grade, kinds: Sequence[str]) -> str:
        numbered = enumerate(grade.trace.findings(), 1)
        number, finding = next((n, each) for n, each in numbered if each.kind in kinds)
        if grade is self.shown:
            return f"{opening_and_rest(finding.message)[0]} See finding {number} below."
        return finding.message + tried_with(grade.case)


def tried_with(case: str) -> str:
    return f" (Tried with `{case}`.)" * bool(case)


def _first_with(kinds: Sequence[str], grades: Sequence[Grade]) -> Grade | None:
    return next((grade for grade in grades if grade.faults.intersection(kinds)), None)
