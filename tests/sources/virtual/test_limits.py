"""What only the virtual GPU does: its refusals, its modelled clock, and recovering."""

import _thread
import contextlib
import gc
import importlib
import os
import signal
import subprocess
import sys
import threading
import time
import timeit
from datetime import UTC, datetime
from time import perf_counter

import numpy as np
import pytest
from numba import cuda

import sync_widgets as sw
from sync_widgets.sources.virtual.gpu import memory, notices
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.install import virtual_gpu
from tests.sources.virtual.kernels import consume, produce, zeros


def test_a_bad_index_names_its_thread_and_line_and_the_gpu_goes_on(virtual):
    x = zeros(10)
    consume[1, 11](x, x, 1)
    with pytest.raises(IndexError, match=r"(?s)thread 10\b.*source\[i\]"):
        cuda.synchronize()
    produce[1, 10](x, 0)
    assert x[9] == 41


def test_a_bad_index_is_raised_by_the_capture_that_holds_it(virtual):
    x = zeros(10)
    with pytest.raises(IndexError), sw.capture() as trace:
        consume[1, 11](x, x, 1)
    assert [op.name for op in trace.ops if op.kind == "kernel"] == ["consume"]


def test_an_interrupt_ends_an_endless_kernel(virtual):
    @cuda.jit
    def endless(x):
        while x[0] == 0:
            x[1] += 1

    x = zeros()
    endless[1, 32](x)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        cuda.synchronize()
    produce[1, 64](x, 0)
    assert x[1] == 41


@pytest.mark.parametrize("allocate", ["device_array", "pinned_array", "managed_array"])
def test_memory_has_a_limit_and_dropped_arrays_return_it(virtual, monkeypatch, allocate):
    gc.collect()
    monkeypatch.setenv(memory.LIMIT_VARIABLE, "0.05")
    held = getattr(cuda, allocate)(30_000_000, np.uint8)
    with pytest.raises(MemoryError, match=r"has 0.05 GB(?s:.*)SYNC_WIDGETS_GPU_MEMORY_GB"):
        getattr(cuda, allocate)(30_000_000, np.uint8)
    del held
    assert getattr(cuda, allocate)(30_000_000, np.uint8).size == 30_000_000


@pytest.mark.parametrize(
    ("attempt", "name"),
    [
        (lambda: cuda.open_ipc_array(None, 1, "u1"), "cuda.open_ipc_array"),
        (lambda: zeros().get_ipc_handle(), "get_ipc_handle"),
        (lambda: importlib.import_module("cupyx.scipy.ndimage").zoom, "cupyx.scipy.ndimage.zoom"),
        (lambda: sw.isolated(print, under=["compute-sanitizer"]), "compute-sanitizer"),
    ],
)
def test_the_rest_gets_two_lines_that_name_it(virtual, attempt, name):
    with pytest.raises(sw.SyncWidgetsError, match=name) as caught:
        attempt()
    assert len(str(caught.value).splitlines()) == 2


def test_the_users_clocks_follow_the_model(virtual):
    x = zeros()

    def job():
        produce[1, 64](x, 30)
        driver.clock.advance(1000 * 10**9)  # no real clock could show this
        cuda.synchronize()

    clocks = [perf_counter, time.time, time.monotonic, timeit.default_timer]
    clocks += [lambda: datetime.now().timestamp(), lambda: datetime.now(tz=UTC).timestamp()]
    before = [clock() for clock in clocks]
    job()
    assert all(clock() - start > 999 for clock, start in zip(clocks, before, strict=True))
    assert timeit.timeit(job, number=1) > 999
    started = threading._time()  # a library's
    job()
    assert threading._time() - started < 999


def test_a_timer_that_misses_its_kernel_is_found(virtual):
    x = zeros()
    with sw.capture() as trace:
        start = time.perf_counter()
        produce[1, 64](x, 200)
        seconds = time.perf_counter() - start
    assert [finding.kind for finding in trace.findings()] == ["unsynced-timer"]
    assert seconds > 0


def test_a_trace_stays_labelled_as_simulated(virtual, tmp_path):
    x = zeros()
    with sw.capture() as trace:
        produce[1, 64](x, 5)
        cuda.synchronize()
        x.copy_to_host()
    kernel, sync = (next(op for op in trace.ops if op.kind == k) for k in ("kernel", "device-sync"))
    assert kernel.end - kernel.start == pytest.approx(5.2e6, rel=0.05)
    what_if = sw.WhatIf(trace)
    what_if.remove_wait(sync)
    trace.save(tmp_path / "run.json")
    for each in (trace, sw.load(tmp_path / "run.json"), what_if.predicted):
        assert each.provenance.origin == "simulated"
        assert "simulated on a model of" in repr(each)


def test_a_block_leaves_nothing_patched():
    def state():
        return cuda.to_device, time.sleep, perf_counter, sys.modules.get("cupy"), [*sys.meta_path]

    before = state()
    with virtual_gpu():
        with virtual_gpu():
            pass
        assert not any(old is new for old, new in zip(before, state(), strict=True))
    assert state() == before


def test_timeit_takes_a_timer_by_name(virtual):
    timer = timeit.Timer(lambda: driver.clock.advance(1000 * 10**9), timer=timeit.default_timer)
    assert timer.timeit(1) > 999


def test_a_long_simulation_says_how_to_shorten_it(virtual, monkeypatch):
    said = []
    monkeypatch.setattr(notices, "announce", lambda text, _: said.append(text))
    monkeypatch.setattr(notices, "PATIENCE_SECONDS", 0)
    produce[1, 64](zeros(), 5)
    cuda.synchronize()
    assert "use smaller arrays" in said[0]


@pytest.mark.parametrize(
    "making",
    ["random.rand(10**5, 10**5)", "random.normal(0, 1, 10**9)", "arange(10**9)", "eye(10**7)"],
)
def test_cupy_is_refused_too_much_memory(virtual, making):
    with pytest.raises(MemoryError, match="The virtual GPU has 2 GB"):
        eval(making, vars(sys.modules["cupy"]))


@pytest.mark.slow
def test_work_that_is_queued_at_exit_shows_its_prints_and_errors(tmp_path):
    (tmp_path / "last.py").write_text(
        "import sync_widgets as sw, numpy as np\n"
        "from numba import cuda\n"
        "@cuda.jit\n"
        "def greet(x):\n"
        "    print('hello')\n"
        "    x[cuda.grid(1)] = 1\n"
        "greet[1, 2](cuda.to_device(np.zeros(1)))\n"
    )
    env = os.environ | {"SYNC_WIDGETS_MODE": "simulate"}
    command = [sys.executable, tmp_path / "last.py"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert "hello" in done.stdout
    assert "thread 1 of block 0 writes `x` at [1]" in done.stderr


def test_the_stop_button_is_not_lost_in_code_that_swallows_it(virtual):
    def pressed():
        with driver.entered(), contextlib.suppress(KeyboardInterrupt):  # as NumPy does at times
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            pressed()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
