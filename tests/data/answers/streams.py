"""Exercises for the calls that the Jacobi lesson has no use for: events, copies and threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import cuda, float32

import sync_widgets as sw
from tests.data.answers import answers_to

SIZES = {"cases": [{"size": 128}], "gpu_cases": [{"size": 1 << 20}]}


@cuda.jit(device=True)
def twice(value):
    return value + value


@cuda.jit
def double(source, target):
    i = cuda.grid(1)
    if i < target.size:
        target[i] = twice(source[i])


@cuda.jit
def count(x, total):
    partial = cuda.shared.array(32, float32)
    partial[cuda.threadIdx.x] = x[cuda.grid(1)]
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        for k in range(32):
            cuda.atomic.add(total, 0, partial[k])


def launch(kernel, stream, first, second):
    kernel[first.size // 32, 32, stream](first, second)


def ramp(size):
    return np.arange(size, dtype=np.float32) % 3


def pinned_ramp(size):
    data = cuda.pinned_array(size, np.float32)
    data[:] = ramp(size)
    return data


PIPELINE = sw.Exercise(
    "Double it, in four chunks",
    inputs=lambda size: (pinned_ramp(size), cuda.pinned_array(size, np.float32)),
    expected=lambda size: 2 * ramp(size),
    overlap=[("upload", "double", 3)],
    **SIZES,
)


def chunks(data, result):
    return zip(np.split(data, 4), np.split(result, 4), strict=True)


def through_the_gpu(source, target, stream):
    x = cuda.to_device(source, stream=stream)
    launch(double, stream, x, x)
    x.copy_to_host(target, stream=stream)


@answers_to(PIPELINE)
def pipeline_with_a_stream_for_each_chunk(data, result):
    for source, target in chunks(data, result):
        through_the_gpu(source, target, cuda.stream())
    cuda.synchronize()
    return result


@answers_to(PIPELINE)
def pipeline_with_a_stream_for_each_stage(data, result):
    up, work, arrived = cuda.stream(), cuda.stream(), cuda.event()
    for source, target in chunks(data, result):
        x = cuda.to_device(source, stream=up)
        arrived.record(up)
        arrived.wait(work)
        launch(double, work, x, x)
        x.copy_to_host(target, stream=work)
    work.synchronize()
    return result


@answers_to(PIPELINE)
def pipeline_with_a_thread_for_each_chunk(data, result):
    def one_chunk(pair):
        stream = cuda.stream()
        through_the_gpu(*pair, stream)
        stream.synchronize()

    with ThreadPoolExecutor(4) as pool:
        all_started = threading.Barrier(4)  # else one thread may take every chunk
        list(pool.map(lambda pair: (all_started.wait(), one_chunk(pair)), chunks(data, result)))
    return result


@answers_to(PIPELINE)
def pipeline_of_arrays_pinned_in_place(data, result):
    ordinary = data.copy()
    with cuda.pinned(ordinary):
        for source, target in chunks(ordinary, result):
            through_the_gpu(source, target, cuda.stream())
        cuda.synchronize()
    return result


@answers_to(PIPELINE, "race")
def pipeline_waits_for_the_event_before_recording_it(data, result):
    up, work = cuda.stream(), cuda.stream()
    for source, target in chunks(data, result):
        x, arrived = cuda.to_device(source, stream=up), cuda.event()
        arrived.wait(work)
        arrived.record(up)
        launch(double, work, x, x)
        x.copy_to_host(target, stream=work)
    cuda.synchronize()
    return result


@answers_to(PIPELINE, "race")
def pipeline_refills_its_staging_buffer_too_early(data, result):
    staging = cuda.pinned_array(data.size // 4, np.float32)
    for source, target in chunks(data, result):
        staging[:] = source
        through_the_gpu(staging, target, cuda.stream())
    cuda.synchronize()
    return result


@answers_to(PIPELINE, "race")
def pipeline_waits_only_for_the_last_chunk(data, result):
    for source, target in chunks(data, result):
        stream = cuda.stream()
        through_the_gpu(source, target, stream)
    stream.synchronize()
    return result


@answers_to(PIPELINE, "no-overlap")
def pipeline_in_one_stream(data, result):
    stream = cuda.stream()
    for source, target in chunks(data, result):
        through_the_gpu(source, target, stream)
    stream.synchronize()
    return result


@answers_to(PIPELINE, "no-overlap")
def pipeline_downloads_into_pageable_memory(data, result):
    result = np.empty_like(data)
    for source, target in chunks(data, result):
        through_the_gpu(source, target, cuda.stream())
    cuda.synchronize()
    return result


@answers_to(PIPELINE, "no-overlap")
def pipeline_hands_numpy_arrays_to_the_kernel(data, result):
    for source, target in chunks(data, result):
        launch(double, 0, source, target)
    return result


PEEK = sw.Exercise(
    "Read the total, while another stream doubles y",
    inputs=lambda size: (cuda.to_device(ramp(size)), cuda.to_device(ramp(size))),
    expected=lambda size: (ramp(size).sum(), 2 * ramp(size)),
    overlap=[("count", "double")],
    **SIZES,
)


def count_beside_double(x, y):
    quick, slow = cuda.stream(), cuda.stream()
    total, landing = cuda.to_device(np.zeros(1, np.float32)), cuda.pinned_array(1, np.float32)
    launch(double, slow, y, y)
    launch(count, quick, x, total)
    total.copy_to_host(landing, stream=quick)
    return quick, landing


@answers_to(PEEK)
def peek_after_a_stream_sync(x, y):
    quick, landing = count_beside_double(x, y)
    quick.synchronize()
    return float(landing[0]), y.copy_to_host()


@answers_to(PEEK)
def peek_after_polling(x, y):
    quick, landing = count_beside_double(x, y)
    done = cuda.event()
    done.record(quick)
    while not done.query():
        pass
    return float(landing[0]), y


@answers_to(PEEK)
def peek_after_asking_and_waiting_if_need_be(x, y):
    quick, landing = count_beside_double(x, y)
    done = cuda.event()
    done.record(quick)
    if not done.query():
        done.synchronize()
    return float(landing[0]), y


@answers_to(PEEK)
def peek_at_atomics_from_two_streams(x, y):
    total, half = cuda.to_device(np.zeros(1, np.float32)), x.size // 2
    launch(double, cuda.stream(), y, y)
    launch(count, cuda.stream(), x[:half], total)
    launch(count, cuda.stream(), x[half:], total)
    return total[0], y


@answers_to(PEEK, "device-wide-sync")
def peek_after_a_device_sync(x, y):
    _, landing = count_beside_double(x, y)
    cuda.synchronize()
    return float(landing[0]), y.copy_to_host()


@answers_to(PEEK, "race")
def peek_with_no_wait(x, y):
    _, landing = count_beside_double(x, y)
    return float(landing[0]), y.copy_to_host()


MAPPED = sw.Exercise(
    "Double it, straight into host memory",
    inputs=lambda size: (cuda.to_device(ramp(size)), cuda.mapped_array(size, np.float32)),
    expected=lambda size: 2 * ramp(size),
    **SIZES,
)


@answers_to(MAPPED)
def mapped_after_a_sync(x, result):
    launch(double, 0, x, result)
    cuda.synchronize()
    return result


@answers_to(MAPPED)
def mapped_through_the_per_thread_stream(x, result):
    stream = cuda.per_thread_default_stream()
    launch(double, stream, x, result)
    stream.synchronize()
    return result


@answers_to(MAPPED, "race")
def mapped_with_no_wait(x, result):
    launch(double, 0, x, result)
    return result


@answers_to(MAPPED, "race")
def mapped_after_only_joining_the_thread(x, result):
    worker = threading.Thread(target=launch, args=(double, cuda.stream(), x, result))
    worker.start()
    worker.join()
    return result
