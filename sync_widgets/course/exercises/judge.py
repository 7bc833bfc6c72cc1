"""Judges an answer on one case: its values, and the findings of its run."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.findings.wording import line
from sync_widgets.api.trace import Trace
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course.exercises.attempts import Attempt, Case, Job
from sync_widgets.course.exercises.check import Grade
from sync_widgets.course.exercises.data_flow import READS, WRITES, overlap, regions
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
        return self._graded(self.job.attempt(case), case)

    def _graded(self, attempt: Attempt, case: Case) -> Grade:
        __tracebackhide__ = True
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
        attempt = job.attempt(case)
        grade = self._replace(job=job)._graded(attempt, case)
        wrong, findings, remark = grade.wrong_values, grade.trace.findings(), ""
        if grade.faults.intersection(UNDEFINED_RESULT):
            attempt = job.serialised(case)
            expected, wrong = self._compared(attempt, case)
            evidence = Evidence(attempt.run, order_only=True)
            findings = Work(attempt, expected, evidence).origin_faults
        elif self.requirements.kernels and not self.requirements.timed:  # a timer needs a warm-up
            remark = _surplus_launch(attempt, called_with(self.expected, case, seed))
        from_the_host = (each.message for each in findings if each.kind == "not-from-gpu")
        return CaseResult(grade, wrong or next(from_the_host, None), remark)

    def _compared(self, attempt: Attempt, case: Case) -> tuple[Any, str | None]:
        """The expected result, and how the attempt's differs from it."""
        expected = called_with(self.expected, case, attempt.seed)
        wrong = difference(attempt.result, expected, self.tolerance)
        has_kernels = any(op.kind == "kernel" for op in attempt.run.ops)
        if wrong and self.requirements.kernels and not has_kernels:
            wrong += " No kernel ran, and the result has to come from the GPU's work."
        return expected, wrong


def _surplus_launch(attempt: Attempt, expected: Any) -> str:
    """Names a launch whose output is not in the result, and is read by nothing."""
    work = Work(attempt, expected, Evidence(attempt.run, order_only=True))
    for op in (launch.op for launch in work.launches if not launch.feeds):
        read = [region for later in work.ops[op.id + 1 :] for region in regions(later, READS)]
        if not any(overlap(a, b) for a in regions(op, WRITES) for b in read):
            return (
                f"A launch of `{op.name}` on {line(op)} is surplus: nothing uses its output. "
                "That costs no points."
            )
    return ""


def described(case: Case) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in case.items())
