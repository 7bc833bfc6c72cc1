"""`sw.Exercise`: an exercise's definition, and the grading of an answer."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sync_widgets.api.trace import Trace
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course.exercises import attempts
from sync_widgets.course.exercises.check import FAULTS, Check, Grade
from sync_widgets.course.exercises.overlap import Overlap
from sync_widgets.course.exercises.requirements import Requirements
from sync_widgets.course.exercises.results import difference
from sync_widgets.course.exercises.simulator_messages import Job
from sync_widgets.course.mode import why_not_live

Case = Mapping[str, Any]
_NEEDS_KERNEL_CHECKER = "only there can the check watch the threads inside a kernel"


class Exercise:
    """Grades a learner's function on its values and its ordering, never on its speed.

    Each case holds the keyword arguments of `inputs` and `expected`. docs/exercises.md has more.
    """

    def __init__(
        self,
        title: str,
        *,
        inputs: Callable[..., Any],
        expected: Callable[..., Any],
        cases: Sequence[Case],
        gpu_cases: Sequence[Case] = (),
        overlap: Sequence[tuple[str, str] | tuple[str, str, int]] = (),
        timed: str | None = None,
        inside_kernels: bool = False,
        hints: Sequence[str] | Mapping[str, Sequence[str]] = (),
        tolerance: float = 1e-5,
    ) -> None:
        if not (callable(inputs) and callable(expected)):
            raise TypeError("`inputs` and `expected` must be functions that take a case's values.")
        if not cases or not all(isinstance(case, Mapping) for case in (*cases, *gpu_cases)):
            raise ValueError('`cases` and `gpu_cases` are lists of dicts, such as [{"size": 8}].')
        if any(isinstance(pair, str) or len(pair) not in (2, 3) for pair in overlap):
            raise ValueError('`overlap` is a list of pairs of names: [("upload", "my_kernel")].')
        self._title, self._tolerance = str(title), tolerance
        self._inputs, self._expected = inputs, expected
        self._cases, self._gpu_cases = list(cases), list(gpu_cases or cases)
        self._requirements = Requirements(
            [Overlap(*pair) for pair in overlap], timed, inside_kernels
        )
        self._hints = _by_fault(hints)

    def check(self, function: Callable[..., Any]) -> Check:
        """Runs it on the GPU if there is one, and otherwise on Numba's simulator."""
        __tracebackhide__ = True
        inner = inspect.unwrap(
            function.func if isinstance(function, functools.partial) else function
        )
        if not (inspect.isfunction(inner) or inspect.ismethod(inner)) or hasattr(
            function, "py_func"
        ):
            raise TypeError(
                f"check got {type(function).__name__}, and takes a plain function. Pass it "
                "without calling it: `check(my_function)`."
            )
        inside_kernels = self._requirements.inside_kernels
        why_simulated = _NEEDS_KERNEL_CHECKER if inside_kernels else why_not_live()
        cases = self._cases if why_simulated else self._gpu_cases
        job = Job(function, self._inputs, cases, inner.__code__, inside_kernels)
        if why_simulated:
            tried = attempts.on_the_simulator(job)
        else:
            tried = attempts.on_the_gpu(job, warm_up=self._cases[0])
        grades = list(map(self._grade, job.cases, tried))
        return Check(self._title, grades, self._requirements, self._hints, why_simulated)

    def __repr__(self) -> str:
        return f"<Exercise {self._title!r}: pass your function to its check()>"

    def _grade(self, case: Case, attempt: attempts.Attempt) -> Grade:
        if "host-code" not in attempt.run.watched:  # then any wait would pass for needed
            raise SyncWidgetsError(
                f"The check cannot judge this code. {' '.join(attempt.run.notes)} Define the "
                "function in a cell or a file, and switch off any debugger."
            )
        wrong = difference(attempt.result, self._expected(**case), self._tolerance)
        trace = Trace(
            attempt.run, functools.partial(self._requirements.review, attempt.kernel_faults)
        )
        return Grade(", ".join(f"{name}={value!r}" for name, value in case.items()), trace, wrong)


def _by_fault(hints: Sequence[str] | Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    by_fault = hints if isinstance(hints, Mapping) else dict.fromkeys(FAULTS, hints)
    if unknown := by_fault.keys() - set(FAULTS):
        raise ValueError(f"`hints` has the key {unknown.pop()!r}. Use: {', '.join(FAULTS)}.")
    return {
        fault: [each] if isinstance(each, str) else list(each) for fault, each in by_fault.items()
    }
