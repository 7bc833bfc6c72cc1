"""The result of grading one answer: its faults, checklist and hints."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sync_widgets.api.trace import Trace
from sync_widgets.common.cells import running_cell, seen_from
from sync_widgets.common.formatting import printable
from sync_widgets.course.exercises.requirements import UNDEFINED_RESULT, Requirements
from sync_widgets.course.replay.without_gpu import because
from sync_widgets.view.check_report import Item, Report

FAULTS = (
    *UNDEFINED_RESULT,
    *("wrong-values", "not-from-gpu", "wrong-timing"),
    *("needless-sync", "device-wide-sync", "no-overlap", "unmet-demand"),
)
_WORDS = {
    "race": ("No race between operations was found.", "There is a race condition."),
    "needless-sync": ("No needless sync was found.", "A sync is needless."),
    "device-wide-sync": ("No sync waits for unrelated work.", "A sync waits for unrelated work."),
}


class Grade(NamedTuple):
    case: str
    trace: Trace
    wrong_values: str | None

    @property
    def faults(self) -> set[str]:
        kinds = {finding.kind for finding in self.trace.findings()}
        return {*kinds, *(["wrong-values"] if self.wrong_values else [])}


def hints_for(faults: Sequence[str], trace: Trace, hints: Mapping[str, Sequence[str]]) -> list[str]:
    """For each fault the instructor's come first, since a finding's fix gives the most away."""
    found: list[str] = []
    # A narrower wait may still prevent the overlap, so that comes first.
    for fault in sorted(faults, key=lambda fault: fault == "device-wide-sync"):
        own = [each for each in trace.findings() if each.kind == fault]
        # The instructor's are about ordering work, and do not help where it is missing.
        if fault != "no-overlap" or any(each.ops for each in own):
            found += hints.get(fault, ())
        found += [each.fix for each in own if each.fix]
    return list(dict.fromkeys(found))


class Check:
    """`passed`, the `faults` if not, and the `trace` of a case that shows the first of them."""

    def __init__(
        self,
        title: str,
        grades: Sequence[Grade],
        requirements: Requirements,
        hints: Mapping[str, Sequence[str]],
        why_simulated: str | None,
    ) -> None:
        found = set().union(*(grade.faults for grade in grades))
        if found.intersection(UNDEFINED_RESULT):
            found.discard("wrong-values")  # they are nondeterministic, and a verdict must not be
        if found.intersection(("wrong-values", *UNDEFINED_RESULT)):
            found.discard("not-from-gpu")
        if len(found.intersection(FAULTS)) > 1:
            found.discard("unmet-demand")  # it is judged last, in every case
        self.faults = tuple(fault for fault in FAULTS if fault in found)
        self.passed = not self.faults
        by_priority = (*self.faults, "possible-race")
        shown = max(grades, key=lambda grade: [kind in grade.faults for kind in by_priority])
        self.trace = shown.trace
        items = [self._values(grades)]
        items += [self._item(fault, *words) for fault, words in _WORDS.items()]
        if "race" not in found and "possible-race" in found:
            items[1] = Item(None, "There may be a race, which the check cannot decide.")
        items += [self._item(*words) for words in requirements.in_words()]
        # These are not always judged, so their absence earns no tick.
        spelt_out = {"not-from-gpu", "unmet-demand"}.intersection(self.faults)
        findings = (each for grade in grades for each in grade.trace.findings())
        items += {Item(False, each.message): None for each in findings if each.kind in spelt_out}
        where = "Checked on the GPU."
        if why_simulated:
            where = (
                f"Checked on the virtual GPU{because(why_simulated)}. The sizes are tiny, and "
                "short GPU work is slowed down to be visible."
            )
        hints_shown = hints_for(self.faults, self.trace, hints)
        self._report = Report(title, self.passed, items, hints_shown, where)

    def _values(self, grades: Sequence[Grade]) -> Item:
        wrong = next((grade for grade in grades if grade.wrong_values), None)
        if self.faults and self.faults[0] in UNDEFINED_RESULT:
            cause = "a race" if "race" in self.faults[0] else "such a fault"
            outcome = "wrong this time" if wrong else "right this time, but by luck"
            return Item(None, f"With {cause}, the values prove nothing. They were {outcome}.")
        if wrong:
            return Item(
                False, f"{wrong.wrong_values}" + f" (Tried with `{wrong.case}`.)" * bool(wrong.case)
            )
        return Item(True, "The values are right.")

    def _item(self, fault: str, if_absent: str, if_present: str) -> Item:
        if fault not in self.faults:
            return Item(True, if_absent)
        numbers = [n for n, each in enumerate(self.trace.findings(), 1) if each.kind == fault]
        return Item(
            False, f"{if_present} See finding {numbers[0]} below." if numbers else if_present
        )

    def __repr__(self) -> str:
        return seen_from(running_cell(), "\n".join(map(printable, self._report.lines())))

    def _ipython_display_(self) -> None:
        from IPython.display import display

        from sync_widgets.widgets.timeline import TimelineWithoutFixes

        html = seen_from(running_cell(), self._report.html())
        display({"text/html": html, "text/plain": repr(self)}, raw=True)
        TimelineWithoutFixes(self.trace)._ipython_display_()
