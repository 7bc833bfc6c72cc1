"""`sw.stress`, and the result that it returns."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

from sync_widgets.api import display
from sync_widgets.api.stress import wording
from sync_widgets.api.stress.runner import Runner
from sync_widgets.api.stress.search import Search
from sync_widgets.api.trace import Trace, run_of, with_run
from sync_widgets.common.cells import running_cell, seen_from
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import capped, printable
from sync_widgets.sources.cupti.control import check_capture_works
from sync_widgets.sources.forcing.gpu import Gpu
from sync_widgets.sources.logwriter.one_capture import is_capturing
from sync_widgets.sources.virtual import switch
from sync_widgets.trace.records import Provenance
from sync_widgets.view.stress_report import Report

_ABOUT_THE_DELAYS = "The times include the added delays, so findings about lost time are left out."
_MOST_FINDINGS = 2


class StressResult:
    """As a cell's value, it shows what changed and the bad run's timeline, or what was tried."""

    def __init__(self, _report: Report, _provenance: Provenance, _trace: Trace | None) -> None:
        self._report, self._provenance, self._trace = _report, _provenance, _trace

    @property
    def differs(self) -> bool:
        """Whether a schedule that CUDA allows changed the result, or made the function raise."""
        return self._report.verdict == "differs"

    @property
    def trace(self) -> Trace | None:
        """That of a run that went wrong, if there is one."""
        return self._trace

    def __bool__(self) -> NoReturn:
        raise TypeError("Ask for the verdict, as in `assert not sw.stress(function).differs`.")

    def __repr__(self) -> str:
        findings = self._trace.findings() if self._trace else []
        lines = self._report.lines(str(self._provenance))
        told = capped((f"{f.kind}: {f.message} {f.fix}" for f in findings), _MOST_FINDINGS)
        lines += seen_from(running_cell(), told)
        return "<Stress: {}>".format("\n  ".join(map(printable, lines)))

    def _ipython_display_(self) -> None:
        from IPython.display import display as show

        html = self._report.html(str(self._provenance))
        show({"text/html": html, "text/plain": repr(self)}, raw=True)
        if self._trace:
            display.show(self._trace)


def parts_of(result: StressResult) -> tuple[Report, Provenance, Trace | None]:
    """What its constructor takes, for a recording to store."""
    return result._report, result._provenance, result._trace


def stress(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> StressResult:
    """Reruns `function(*args, **kwargs)`, holding back one stream at a time, to force a race.

    Each result is compared with a serialised run's. Arguments that the function changes are
    compared too, and are put back after every run.
    """
    if not callable(function):
        raise TypeError(
            f"sw.stress got a {type(function).__name__}, and takes a function with its arguments: "
            "write sw.stress(solve, grid), not sw.stress(solve(grid))."
        )
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise TypeError(
            "sw.stress got a generator or async function, and calling one runs none of its code. "
            "Wrap it, as in `lambda: list(function())` or `lambda: asyncio.run(function())`."
        )
    if kwargs:
        function = functools.partial(function, **kwargs)
    if is_capturing():
        raise SyncWidgetsError(
            "sw.stress cannot run inside a capture, or inside another sw.stress: it watches the "
            "GPU itself. Call it outside sw.capture() and %%timeline."
        )
    with contextlib.closing(_gpu()) as gpu, contextlib.ExitStack() as stack:
        runner = Runner(function, args, gpu, sys._getframe(1))
        runner.warm_up(stack)
        if not gpu.is_in_use() or not (search := Search(runner)).streams:
            raise wording.no_gpu_work(runner.name)
        difference = search.find_difference()
    if difference is None:
        return StressResult(wording.pass_report(search), gpu.provenance, None)
    if trace := difference.outcome.trace:
        run = run_of(trace)
        trace = with_run(trace, replace(run, notes=(*run.notes, _ABOUT_THE_DELAYS)))
    return StressResult(wording.difference_report(search, difference), gpu.provenance, trace)


def _gpu() -> Gpu:
    if switch.is_on():
        from sync_widgets.sources.virtual.forced_gpu import VirtualGpu

        return VirtualGpu()
    check_capture_works()
    from sync_widgets.sources.cupti.forced_gpu import RealGpu

    return RealGpu()
