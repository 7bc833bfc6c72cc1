"""`sw.Exercise`: an exercise's definition, and the grading of an answer."""

import contextlib
import functools
import inspect
import io
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sync_widgets.course.exercises import feedback
from sync_widgets.course.exercises.attempts import Case, Job
from sync_widgets.course.exercises.check import FAULTS, Check
from sync_widgets.course.exercises.judge import Judge, described
from sync_widgets.course.exercises.marks import CaseResult, Marks, Points
from sync_widgets.course.exercises.overlap import Overlap
from sync_widgets.course.exercises.requirements import Demand, Requirements
from sync_widgets.course.exercises.work import Kernels
from sync_widgets.course.mode import why_not_live
from sync_widgets.sources.virtual.gpu.driver import driver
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
        inner = _written_function(function, "check")
        inside_kernels = self._requirements.inside_kernels
        why_simulated = _NEEDS_KERNEL_CHECKER if inside_kernels else why_not_live()
        is_virtual = bool(why_simulated)
        judge = self._judge(function, inner, self._requirements, is_virtual)
        with self._virtual_gpu(inner) if is_virtual else contextlib.nullcontext():
            if not is_virtual:
                judge.job.warm_up(self._cases[0])
            grades = []
            for case in self._cases if is_virtual else self._gpu_cases:
                grades.append(judge.grade(case))
        return Check(self._title, grades, self._requirements, self._hints, why_simulated)

    def mark(
        self,
        function: Callable[..., Any],
        *,
        values: float = 0,
        safe: float = 0,
        waits: float = 0,
        overlap: float = 0,
        hidden: Sequence[Case] = (),
    ) -> float:
        """Shows which of these points it earns, and why, and returns their sum.

        It is the last line of an nbgrader test cell, and always uses the virtual GPU.
        docs/homework.md has the rules.
        """
        __tracebackhide__ = True
        inner = _written_function(function, "mark")
        points = Points(values, safe, waits, overlap).validated()
        if overlap and not self._requirements.overlap:
            raise ValueError("This exercise asks for no overlap, so give `overlap` no points.")
        if not isinstance(hidden, Sequence) or not all(isinstance(c, Mapping) for c in hidden):
            raise ValueError('`hidden` is a list of dicts, such as [{"size": 100, "seed": 7}].')
        requirements = self._requirements._replace(is_for_marks=True)
        judge = self._judge(function, inner, requirements, is_virtual=True)
        cases = [*self._cases, *hidden]
        # The same at every grading, but not those of the handout, which has fewer cases.
        seeds = random.Random(len(cases)).sample(range(2**31), len(cases))

        def result_of(case: Case, seed: int) -> CaseResult:
            __tracebackhide__ = True
            try:
                return judge.result_for_marks(case, seed)
            except Exception:
                feedback.show_failure(self._title, points, described(case))
                raise

        # nbgrader gives no marks to a cell that writes to stderr, even if it is only a warning.
        with contextlib.redirect_stderr(sys.stdout):
            with self._virtual_gpu(inner):
                driver.abandon_work()  # another cell may have left an endless or faulty kernel
                results = list(map(result_of, cases, seeds))
                # Warming up has cluttered the first timeline, which is the one most often shown.
                muted = io.StringIO()
                with contextlib.redirect_stdout(muted), contextlib.redirect_stderr(muted):
                    results[0] = result_of(cases[0], seeds[0])
            marks = Marks(points, results)
            feedback.show(self._title, marks, self._hints)
        return marks.total

    def __repr__(self) -> str:
        return f"<Exercise {self._title!r}: pass your function to its check()>"

    def _judge(
        self, function: Callable[..., Any], inner: Any, requirements: Requirements, is_virtual: bool
    ) -> Judge:
        watches = requirements.inside_kernels, requirements.follows_data
        job = Job(function, inner.__code__, self._inputs, is_virtual, *watches)
        return Judge(job, self._expected, self._tolerance, requirements)

    def _virtual_gpu(self, inner: Any) -> contextlib.AbstractContextManager[None]:
        return virtual_gpu(*(getattr(each, "__globals__", {}) for each in (inner, self._inputs)))


def _written_function(function: Callable[..., Any], method: str) -> Any:
    """What the learner wrote, inside any decorator or partial."""
    __tracebackhide__ = True
    inner = inspect.unwrap(function.func if isinstance(function, functools.partial) else function)
    if not (inspect.isfunction(inner) or inspect.ismethod(inner)) or hasattr(function, "py_func"):
        raise TypeError(
            f"{method} got {type(function).__name__}, and takes a plain function. Pass it "
            f"without calling it: `{method}(my_function)`."
        )
    return inner


def _by_fault(hints: Sequence[str] | Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    by_fault = hints if isinstance(hints, Mapping) else dict.fromkeys(FAULTS, hints)
    if unknown := by_fault.keys() - set(FAULTS):
        raise ValueError(f"`hints` has the key {unknown.pop()!r}. Use: {', '.join(FAULTS)}.")
    return {
        fault: [each] if isinstance(each, str) else list(each) for fault, each in by_fault.items()
    }
