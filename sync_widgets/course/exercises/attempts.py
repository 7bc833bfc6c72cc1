"""Runs a learner's function on each test case, on the GPU or the simulator, and traces it."""

import contextlib
import dis
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import CodeType
from typing import Any, NamedTuple

from sync_widgets.api.capture import capture
from sync_widgets.api.trace import run_of
from sync_widgets.course.exercises.results import arguments_from, copied_to_host
from sync_widgets.course.exercises.simulator_messages import Job
from sync_widgets.course.exercises.simulator_process import simulate, simulated_run
from sync_widgets.course.exercises.threads import all_threads_joined
from sync_widgets.sources.host.call_sites import describe_line
from sync_widgets.sources.virtual.kernel_checker import KernelFault
from sync_widgets.trace.records import Access, Op, Run, Source
from sync_widgets.trace.regions import Region


class Attempt(NamedTuple):
    run: Run
    result: Any
    kernel_faults: Sequence[KernelFault] = ()


def on_the_simulator(job: Job) -> Iterator[Attempt]:
    __tracebackhide__ = True
    for log, result, on_host, kernel_faults in simulate(job):
        run = simulated_run(log, job.code.co_name)
        yield Attempt(_with_result_read(run, on_host, job.code), result, kernel_faults)


def on_the_gpu(job: Job, warm_up: Any) -> Iterator[Attempt]:
    __tracebackhide__ = True
    from numba import cuda

    # Compiling would take up all of the timeline, so it happens first.
    with contextlib.redirect_stdout(io.StringIO()), all_threads_joined():
        job.function(*arguments_from(job.inputs, warm_up))
    for case in job.cases:
        arguments = arguments_from(job.inputs, case)
        # Else Numba frees dropped arrays, and so waits, at lines that differ from run to run.
        with cuda.defer_cleanup(), capture(job.code.co_name) as trace:
            returned = job.function(*arguments)
        result, on_host = copied_to_host(returned)
        yield Attempt(_with_result_read(run_of(trace), on_host, job.code), result)


def _with_result_read(run: Run, on_host: list[Region], code: CodeType) -> Run:
    """Appends the caller's read of returned host arrays, so that an unfinished copy races."""
    written = [
        access
        for op in run.ops
        for access in op.accesses or ()
        if op.stream and access.memory != "device" and access.mode in ("write", "atomic")
        if op.kind == "kernel" or op.asynchronous
    ]
    reads = {
        Access("read", region, True, access.memory, access.name, access.allocation): None
        for region in on_host
        for access in written
        if access.region.overlaps(region)
    }
    if not reads:
        return run
    read = Op(
        id=len(run.ops),
        kind="host-access",
        name="the caller reads the result",
        call_start=run.host_end,
        call_end=run.host_end,
        thread=run.threads[0],
        source=_last_return(code),
        accesses=tuple(reads),
    )
    return replace(run, ops=(*run.ops, read))


def _last_return(code: CodeType) -> Source:
    returns = (i.positions for i in dis.get_instructions(code) if i.opname == "RETURN_VALUE")
    line = max((at.lineno or 0 for at in returns if at), default=code.co_firstlineno)
    return Source(**describe_line(code.co_filename, line))
