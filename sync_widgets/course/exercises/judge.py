"""Judges an answer on one case: its values, and the findings of its run."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.api.trace import Trace
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course.exercises.attempts import Attempt, Case, Job
from sync_widgets.course.exercises.check import Grade
from sync_widgets.course.exercises.marks import CaseResult
from sync_widgets.course.exercises.requirements import UNDEFINED_RESULT, Requirements
from sync_widgets.course.exercises.results import called_with, difference
from sync_widgets.course.exercises.work import Work


class Judge(NamedTuple):
    job: Job
    expected: Callable[..., Any]
    tolerance: float
    requirements: Requirements

    def grade(self, case: Case) -> Grade:
        __tracebackhide__ = True
        attempt = self.job.attempt(case)
        if "host-code" not in attempt.run.watched:  # then any wait would pass for needed
            raise SyncWidgetsError(
                f"The check cannot judge this code. {' '.join(attempt.run.notes)} Define the "
                "function in a cell or a file, and switch off any debugger."
            )
        expected, wrong = self._compared(attempt, case)
        held_up = functools.partial(self.job.held_up, case)
        reviewer = self.requirements.reviewer(attempt, expected, not wrong, held_up)
        return Grade(described(case), Trace(attempt.run, reviewer), wrong)

    def result_for_marks(self, case: Case, seed: int) -> CaseResult:
        """A racy answer's values are taken from a serialised run, so that luck has no part."""
        __tracebackhide__ = True
        job = self.job._replace(seed=seed)
        grade = self._replace(job=job).grade(case)
        wrong, findings = grade.wrong_values, grade.trace.findings()
        if grade.faults.intersection(UNDEFINED_RESULT):
            attempt = job.serialised(case)
            expected, wrong = self._compared(attempt, case)
            evidence = Evidence(attempt.run, order_only=True)
            findings = Work(attempt, expected, evidence).origin_faults
        from_the_host = (each.message for each in findings if each.kind == "not-from-gpu")
        return CaseResult(grade, wrong or next(from_the_host, None))

    def _compared(self, attempt: Attempt, case: Case) -> tuple[Any, str | None]:
        """The expected result, and how the attempt's differs from it."""
        expected = called_with(self.expected, case, attempt.seed)
        wrong = difference(attempt.result, expected, self.tolerance)
        has_kernels = any(op.kind == "kernel" for op in attempt.run.ops)
        if wrong and self.requirements.kernels and not has_kernels:
            wrong += " No kernel ran, and the result has to come from the GPU's work."
        return expected, wrong


def described(case: Case) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in case.items())
