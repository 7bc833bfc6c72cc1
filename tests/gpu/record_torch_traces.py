"""Takes the real torch.profiler traces again: python -m tests.gpu.record_torch_traces"""

import contextlib
import threading
from pathlib import Path

import torch
from torch.profiler import ProfilerActivity, profile, record_function

FOLDER = Path(__file__).parents[1] / "data" / "torch_traces"
COUNT = 1 << 22
SPIN = 10_000_000  # clock cycles: about 5 ms


def streams():
    first, second = torch.cuda.Stream(), torch.cuda.Stream()
    field = torch.ones(COUNT, device="cuda")
    pinned, pageable = torch.empty(COUNT).pin_memory(), torch.ones(COUNT)
    ready = torch.cuda.Event()

    def program():
        with record_function("produce"), torch.cuda.stream(first):
            torch.cuda._sleep(SPIN)
            field.add_(1)
            ready.record()
        with record_function("consume"), torch.cuda.stream(second):
            second.wait_event(ready)
            pinned.copy_(field, non_blocking=True)
        ready.query()
        ready.synchronize()
        second.synchronize()
        torch.cuda._sleep(SPIN)
        field.copy_(pageable, non_blocking=True)
        torch.cuda._sleep(SPIN)
        field.sum().item()
        torch.cuda.synchronize()

    return program


def hidden_waits():
    field = torch.ones(COUNT, device="cuda")

    def program():
        torch.cuda._sleep(SPIN)
        if field.sum() > 0:
            torch.cuda._sleep(SPIN)
            field[field > 0].sum()

    return program


def short_kernels():
    field = torch.ones(64, device="cuda")

    def program():
        for _ in range(200):
            field.add_(1)

    return program


def graph_and_thread():
    field = torch.ones(COUNT, device="cuda")
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.graph(graph):
        field.add_(1)
        field.mul_(0.5)

    def helper():
        with torch.cuda.stream(side):
            torch.cuda._sleep(SPIN)
            side.synchronize()

    def program():
        graph.replay()
        graph.replay()
        thread = threading.Thread(target=helper)
        thread.start()
        thread.join()

    return program


def numba_and_cupy():
    import cupy
    import numpy
    from numba import cuda

    @cuda.jit
    def add_one(field):
        field[cuda.grid(1)] += 1

    stream, host = cuda.stream(), numpy.zeros(COUNT, "float32")
    field, other = cuda.to_device(host), cupy.zeros(COUNT)

    def program():
        add_one[COUNT // 256, 256, stream](field)
        stream.synchronize()
        field.copy_to_host(host)
        other.data.memset_async(0, other.nbytes)
        cupy.add(other, 1, out=other)
        cuda.synchronize()

    return program


def record(name, prepare, stacks=False, sync_records=False):
    program = prepare()
    program()
    torch.cuda.synchronize()
    with profile(
        activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA],
        with_stack=stacks,
        experimental_config=torch._C._profiler._ExperimentalConfig(
            enable_cuda_sync_events=sync_records
        ),
    ) as profiler:
        program()
    with contextlib.chdir(FOLDER):
        profiler.export_chrome_trace(f"{name}.json.gz")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    record("streams", streams)
    record("hidden_waits", hidden_waits)
    record("short_kernels", short_kernels)
    record("graph_and_thread", graph_and_thread)
    record("numba_and_cupy", numba_and_cupy)
    record("streams_with_sync_records", streams, sync_records=True)
    record("streams_with_stacks", streams, stacks=True)
