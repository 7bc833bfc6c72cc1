"""Runs a learner's function on one test case, on the GPU or the virtual one, and traces it."""

import contextlib
import dis
import io
import math
import random
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import CodeType
from typing import Any, NamedTuple
from unittest import mock

from sync_widgets.api.capture import capture
from sync_widgets.api.trace import run_of
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course.exercises.host_side import HostSide
from sync_widgets.course.exercises.results import Located, arguments_from, copied_to_host, located
from sync_widgets.course.exercises.returned_time import HOLD_UP_MS
from sync_widgets.course.exercises.threads import Threads
from sync_widgets.course.exercises.time_limit import time_limit
from sync_widgets.sources.forcing.schedule import Plan, Schedule
from sync_widgets.sources.forcing.streams import UsedStreams
from sync_widgets.sources.host.call_sites import CallSites, describe_line
from sync_widgets.sources.logwriter.observer import observed_by
from sync_widgets.sources.virtual.engine.faults import BadIndex
from sync_widgets.sources.virtual.forced_gpu import VirtualGpu
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.trace.records import Access, KernelFault, Op, Run, Source
from sync_widgets.trace.regions import Region

Case = Mapping[str, Any]
KernelFaults = Sequence[tuple[str, BadIndex | KernelFault]]  # each with its kernel's name
_chance = random.SystemRandom()  # which a learner's own `random.seed` leaves alone
_MOST_HOLD_UPS = 16


class Attempt(NamedTuple):
    run: Run
    file: str  # the answer's
    seed: int
    arguments: Sequence[Sequence[Located]]  # as they were before the call
    returned: Any
    result: Any  # the same, with NumPy arrays in place of device arrays
    host: HostSide
    kernel_faults: KernelFaults


class Job(NamedTuple):
    function: Callable[..., Any]
    code: CodeType  # what the learner wrote, inside any decorator or partial
    inputs: Callable[..., Any]
    is_virtual: bool
    watches_threads: bool
    follows_data: bool
    seed: int | None = None  # for a case that has none; by default each attempt draws its own

    def warm_up(self, case: Case) -> None:
        """Compiling would take up all of the timeline, so it happens first."""
        __tracebackhide__ = True
        with contextlib.redirect_stdout(io.StringIO()), Threads().followed():
            self.function(*arguments_from(self.inputs, case, _chance.getrandbits(32)))

    def held_up(self, case: Case) -> Attempt:
        """An attempt in which the host stalls before each launch and copy."""
        __tracebackhide__ = True
        delays = [_chance.uniform(*HOLD_UP_MS) for _ in range(_MOST_HOLD_UPS)]

        def hold_up() -> None:
            if delays and self.is_virtual:
                driver.clock.advance(int(delays.pop() * 1e6))
            elif delays:
                time.sleep(delays.pop() / 1e3)

        with contextlib.redirect_stdout(io.StringIO()):
            return self.attempt(case, hold_up)

    def serialised(self, case: Case) -> Attempt:
        """An attempt on the virtual GPU in which each operation ends before its call returns."""
        __tracebackhide__ = True
        gpu = VirtualGpu()
        streams = UsedStreams(CallSites(sys._getframe()), gpu.handle_readers())
        schedule = Schedule(Plan(is_serial=True), gpu, streams, patience_s=math.inf)
        with contextlib.redirect_stdout(io.StringIO()), gpu.following(schedule, in_capture=True):
            return self.attempt(case)

    def attempt(self, case: Case, hold_up: Callable[[], None] | None = None) -> Attempt:
        __tracebackhide__ = True
        from numba import cuda

        seed = _chance.getrandbits(32) if self.seed is None else self.seed
        threads = Threads()
        arguments = arguments_from(self.inputs, case, seed)
        given = [located(argument) for argument in arguments] if self.follows_data else []
        host = HostSide(arguments, self.follows_data, hold_up)
        # Else Numba frees dropped arrays, and so waits, at lines that differ from run to run.
        with (
            cuda.defer_cleanup(),
            threads.followed(),
            observed_by(host),
            capture(self.code.co_name) as trace,
            self._guarded(threads, host) as kernel_faults,
        ):
            try:
                returned = self.function(*arguments)
            except SystemExit as error:
                message = f"The code ended with {error!r}. Let the function return instead."
                raise SyncWidgetsError(message) from None
        result, on_host = copied_to_host(returned)
        run = _with_result_read(run_of(trace), on_host, self.code)
        file = describe_line(self.code.co_filename, 0)["file"]
        return Attempt(run, file, seed, given, returned, result, host, kernel_faults)

    @contextlib.contextmanager
    def _guarded(self, threads: Threads, host: HostSide) -> Iterator[KernelFaults]:
        __tracebackhide__ = True
        if not self.is_virtual:
            yield ()
            return
        checking = driver.checking_kernels() if self.watches_threads else contextlib.nullcontext(())
        grading = mock.patch.object(driver, "is_grading", True)
        with checking as faults, grading, time_limit(threads, host):
            yield faults
            driver.drain()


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
