"""`sw.Exercise`: an exercise's definition, and the grading of an answer."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sync_widgets.api.trace import Trace
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course.exercises.attempts import Case, Job
from sync_widgets.course.exercises.check import FAULTS, Check, Grade
from sync_widgets.course.exercises.overlap import Overlap
from sync_widgets.course.exercises.requirements import Demand, Requirements
from sync_widgets.course.exercises.results import called_with, difference
from sync_widgets.course.exercises.work import Kernels
from sync_widgets.course.mode import why_not_live
from sync_widgets.sources.virtual.install import virtual_gpu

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
        kernels: Kernels | None = None,
        demands: Sequence[Demand] = (),
    ) -> None:
        if not (callable(inputs) and callable(expected)):
            raise TypeError("`inputs` and `expected` must be functions that take a case's values.")
        if not cases or not all(isinstance(case, Mapping) for case in (*cases, *gpu_cases)):
            raise ValueError('`cases` and `gpu_cases` are lists of dicts, such as [{"size": 8}].')
        if any(isinstance(pair, str) or len(pair) not in (2, 3) for pair in overlap):
            raise ValueError('`overlap` is a list of pairs of names: [("upload", "my_kernel")].')
        if not isinstance(kernels or {}, Mapping) or not all(
            map(callable, (kernels or {}).values())
        ):
            raise TypeError(
                '`kernels` gives each name a test: {"add": lambda launch: launch.feeds}.'
            )
        if callable(demands) or not all(map(callable, demands)):
            raise TypeError("`demands` is a list of functions, which return a complaint or None.")
        self._title, self._tolerance = str(title), tolerance
        self._inputs, self._expected = inputs, expected
        self._cases, self._gpu_cases = list(cases), list(gpu_cases or cases)
        self._requirements = Requirements(
            [Overlap(*pair) for pair in overlap], timed, inside_kernels, kernels or {}, demands
        )
        self._hints = _by_fault(hints)

    def check(self, function: Callable[..., Any]) -> Check:
        """Runs it on the GPU if there is one, and otherwise on the virtual one."""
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
        follows_data = bool(self._requirements.kernels or self._requirements.demands)
        is_virtual = bool(why_simulated)
        job = Job(function, inner.__code__, self._inputs, is_virtual, inside_kernels, follows_data)
        namespaces = (getattr(each, "__globals__", {}) for each in (inner, self._inputs))
        with virtual_gpu(*namespaces) if is_virtual else contextlib.nullcontext():
            if not is_virtual:
                job.warm_up(self._cases[0])
            grades = []
            for case in self._cases if is_virtual else self._gpu_cases:
                grades.append(self._grade(job, case))
        return Check(self._title, grades, self._requirements, self._hints, why_simulated)

    def __repr__(self) -> str:
        return f"<Exercise {self._title!r}: pass your function to its check()>"

    def _grade(self, job: Job, case: Case) -> Grade:
        __tracebackhide__ = True
        attempt = job.attempt(case)
        if "host-code" not in attempt.run.watched:  # then any wait would pass for needed
            raise SyncWidgetsError(
                f"The check cannot judge this code. {' '.join(attempt.run.notes)} Define the "
                "function in a cell or a file, and switch off any debugger."
            )
        expected = called_with(self._expected, case, attempt.seed)
        wrong = difference(attempt.result, expected, self._tolerance)
        held_up = functools.partial(job.held_up, case)
        reviewer = self._requirements.reviewer(attempt, expected, not wrong, held_up)
        has_kernels = any(op.kind == "kernel" for op in attempt.run.ops)
        if wrong and self._requirements.kernels and not has_kernels:
            wrong += " No kernel ran, and the result has to come from the GPU's work."
        trace = Trace(attempt.run, reviewer)
        return Grade(", ".join(f"{name}={value!r}" for name, value in case.items()), trace, wrong)


def _by_fault(hints: Sequence[str] | Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    by_fault = hints if isinstance(hints, Mapping) else dict.fromkeys(FAULTS, hints)
    if unknown := by_fault.keys() - set(FAULTS):
        raise ValueError(f"`hints` has the key {unknown.pop()!r}. Use: {', '.join(FAULTS)}.")
    return {
        fault: [each] if isinstance(each, str) else list(each) for fault, each in by_fault.items()
    }
