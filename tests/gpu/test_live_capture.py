"""How a capture starts, ends and fails on a real card."""

import gc
import os
import signal
import threading
import weakref

import numpy as np
import pytest

import sync_widgets as sw
from tests.helpers.support import ops_of, run_script, script_env

pytestmark = pytest.mark.gpu


@pytest.fixture
def launch():
    from tests.gpu import programs

    x = programs.warm_array()
    return lambda ms=0, stream=0: programs.slow_fill[128, 64, stream](x, 1.0, ms)


def assert_capture_works(launch):
    with sw.capture() as trace:
        launch()
    assert [op.device_start is not None for op in ops_of(trace, "kernel")] == [True]
    assert trace.provenance.origin == "live"


def test_an_exception_propagates_and_leaves_a_trace(launch):
    def fail():
        launch(5)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"), sw.capture() as trace:
        fail()
    assert ops_of(trace, "kernel")[0].device_end is not None
    assert_capture_works(launch)


@pytest.mark.parametrize("waits_in_block", [True, False])
def test_an_interrupt_during_a_wait_propagates(launch, waits_in_block):
    from numba import cuda

    def interrupted():
        launch(600)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        if waits_in_block:
            cuda.synchronize()
            launch()

    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt), sw.capture() as trace:
        interrupted()
    assert [op.device_end is not None for op in ops_of(trace, "kernel")] == [True]
    assert len(ops_of(trace, "device-sync")) == waits_in_block
    # Python drops a trace function in which an interrupt is raised.
    assert [note for note in trace.notes if "tracing was switched off" not in note] == []
    assert signal.getsignal(signal.SIGINT) is handler
    assert_capture_works(launch)


@pytest.mark.usefixtures("launch")
def test_kernels_that_are_loaded_and_unloaded_keep_their_names():
    from cuda.bindings import driver

    names = [f"kernel_{number}" for number in range(100)]
    with sw.capture() as trace:
        for name in names:
            ptx = f".version 7.0\n.target sm_75\n.address_size 64\n.entry {name}() {{ ret; }}\0"
            _, module = driver.cuModuleLoadData(ptx.encode())
            _, function = driver.cuModuleGetFunction(module, name.encode())
            driver.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0)
            driver.cuCtxSynchronize()
            driver.cuModuleUnload(module)
    assert ([op.name for op in ops_of(trace, "kernel")], trace.notes) == (names, ())


def test_a_nested_capture_is_refused_and_the_outer_one_goes_on(launch):
    with sw.capture() as trace:
        with pytest.raises(sw.SyncWidgetsError, match="already running"), sw.capture():
            pass
        with pytest.raises(sw.SyncWidgetsError, match="still being captured"):
            trace.save("never-written")
        launch()
    assert len(ops_of(trace, "kernel")) == 1


def test_another_subscriber_is_named(launch):
    from cupti import cupti

    subscriber = cupti.subscribe(lambda *_: None, None)
    try:
        with pytest.raises(sw.SyncWidgetsError, match="another profiler"), sw.capture():
            pass
    finally:
        cupti.unsubscribe(subscriber)
    assert_capture_works(launch)


def test_looking_for_names_keeps_nothing_alive(launch):
    from numba import cuda

    def user_code():
        array, stream = np.zeros(4), cuda.stream()
        watcher = weakref.ref(array)
        launch(0, stream)
        del array
        return watcher() is None

    gc.disable()
    try:
        with sw.capture() as trace:
            was_freed = user_code()
    finally:
        gc.enable()
    assert was_freed
    assert ops_of(trace, "kernel")[0].stream.name == "stream"


def test_many_threads_lose_no_launch(launch):
    from numba import cuda

    def job():
        stream = cuda.stream()
        for _ in range(500):
            launch(0, stream)
        stream.synchronize()

    workers = [threading.Thread(target=job) for _ in range(4)]
    with sw.capture() as trace:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    kernels = ops_of(trace, "kernel")
    assert (len(kernels), trace.notes) == (2000, ())
    assert len({(op.thread, op.stream) for op in kernels}) == 4


def test_new_threads_do_not_hang_beside_one_that_holds_the_gil_inside_cuda(tmp_path):
    source = """
        import faulthandler
        import sync_widgets as sw
        from tests.gpu.cases.ordinary import ThreadsShareTheDefaultStream
        faulthandler.dump_traceback_later(40, exit=True)
        ThreadsShareTheDefaultStream.fixed()
        kinds = set()
        for _ in range(40):
            with sw.capture() as trace:
                ThreadsShareTheDefaultStream.fixed()
            kinds |= {finding.kind for finding in trace.findings()} | set(trace.notes)
        print(kinds)
    """
    assert run_script(tmp_path, source, env=script_env()) == "set()\n"


def test_a_capture_can_run_off_the_main_thread(launch):
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        pool.submit(assert_capture_works, launch).result()


def test_a_cold_process_shows_cuda_starting(tmp_path):
    source = """
        import sync_widgets as sw
        with sw.capture() as trace:
            import cupy as cp
            cp.ones(4)
        print(trace.ops[0].name, [op.name for op in trace.ops if op.kind == "kernel"], trace.notes)
    """
    assert run_script(tmp_path, source, env=script_env()) == "starting CUDA ['cupy_fill'] ()\n"


def test_handle_zero_is_per_thread_when_the_libraries_are_set_so(tmp_path):
    source = """
        import cupy as cp
        import sync_widgets as sw
        from tests.gpu.programs import warm_array
        from numba import cuda
        x = warm_array()
        with sw.capture() as trace:
            x.copy_to_host()
            cp.zeros(4)
        print([op.stream.kind for op in trace.ops if op.kind in ("copy", "memset")])
    """
    env = script_env(
        CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM="1", CUPY_CUDA_PER_THREAD_DEFAULT_STREAM="1"
    )
    assert run_script(tmp_path, source, env=env) == "['per-thread', 'per-thread']\n"


def test_a_hidden_gpu_is_explained(tmp_path):
    source = """
        import sync_widgets as sw
        try:
            sw.capture().__enter__()
        except sw.SyncWidgetsError as error:
            print(error)
    """
    assert "no usable GPU" in run_script(tmp_path, source, env=script_env(CUDA_VISIBLE_DEVICES=""))


def test_a_clock_around_one_short_launch_is_reported(launch):
    import time

    launch(0)
    with sw.capture() as trace:
        start = time.perf_counter()
        launch(0)
        elapsed = time.perf_counter() - start
    assert (elapsed > 0, [finding.kind for finding in trace.findings()]) == (
        True,
        ["unsynced-timer"],
    )


def test_a_training_loop_can_take_two_passes():
    torch = pytest.importorskip("torch")
    model, x = torch.nn.Linear(8, 8).cuda(), torch.ones(4, 8, device="cuda")
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)

    def train():
        for step in range(3):
            with sw.label(f"step {step}"):
                optimiser.zero_grad()
                model(x).sum().backward()
                optimiser.step()

    train()
    with sw.capture() as checked:
        train()
    with sw.capture(check=False) as timed:
        train()
    joined = checked.with_times_of(timed)
    assert (joined.notes, len(joined.threads)) == ((), 1)
    assert joined.ops[-1].end == timed.ops[-1].end


def test_repeated_launches_give_the_trace_that_reading_each_one_gives(launch, monkeypatch):
    import time

    import cupy as cp
    from numba import cuda

    from sync_widgets.sources.cupti import callback
    from tests.gpu.programs import slow_fill, warm_array

    body = "if (threadIdx.x < n) x[threadIdx.x]++;"
    source = f'extern "C" __global__ void k(float* x, int n) {{ {body} }}'
    raw, stream = cp.RawKernel(source, "k"), cuda.stream()
    pair, rows, pinned = [warm_array(), warm_array()], cp.ones((3, 64), "f4"), cuda.pinned_array(1)
    on_gpu = cuda.to_device(pinned)

    def program():
        a, b = pair
        for step in range(12):
            slow_fill[128, 64, stream](a, float(step), 0)
            a, b = b, a
            row = rows[step % 3]
            row *= step
            raw((1,), (64,), (row[: step + 1], cp.int32(step + 1)))
            _ = [slow_fill[128, 64](x, 0.0, 0) for x in pair], time.time(), (rows + step) * 2
            if step > 6:
                on_gpu.copy_to_host(pinned, stream=stream)
                slow_fill[128, 64](a, pinned[0], 0)

    def story():
        with sw.capture() as trace:
            program()
        groups = {}
        return trace.notes, [
            (op.kind, op.name, op.source, op.stream, op.intent, op.accesses, op.unchecked, group)
            for op in trace.ops
            for group in [groups.setdefault(op.invocation, len(groups))]
        ]

    program()
    quick = story()
    assert sum(bool(row.template) for row in callback.rows()) > 40
    monkeypatch.setattr(callback.tables(), "finds_repeats", False)
    assert story() == quick
    assert not any(row.template for row in callback.rows())
