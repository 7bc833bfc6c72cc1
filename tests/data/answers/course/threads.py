"""Answers to the exercises of the lesson on host threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

from numba import cuda

from tests.data.answers import answers_to
from tests.data.answers.lessons import Lesson

lesson = Lesson("05_host_threads")
work, double, run_in_threads = map(lesson.names.get, ("work", "double", "run_in_threads"))
ALONE, SHARED = lesson.names["threads"].leave_it_alone, lesson.names["threads"].nothing_shared

alone_starter = lesson.starter(ALONE, "no-overlap")
alone_solution = lesson.solution("threads_leave_it_alone")
shared_starter = lesson.starter(SHARED, "race")
shared_solution = lesson.solution("threads_nothing_shared")


def for_both(worker, x, y):
    results = {}
    run_in_threads(
        one=lambda: results.update(x=worker(x)), other=lambda: results.update(y=worker(y))
    )
    return results["x"], results["y"]


@answers_to(ALONE)
def alone_in_per_thread_default_streams(slow, x, y, other_work):
    def worker(array):
        stream, result = cuda.per_thread_default_stream(), cuda.pinned_array(64, array.dtype)
        double[1, 64, stream](array, array)
        array.copy_to_host(result, stream=stream)
        stream.synchronize()
        return result

    work[1, 64, cuda.stream()](slow, 20)
    results = for_both(worker, x, y)
    other_work()
    return results


@answers_to(ALONE)
def alone_in_a_pool(slow, x, y, other_work):
    both_started = threading.Barrier(2)  # or a busy machine's pool gives both jobs to one thread

    def worker(array):
        both_started.wait()
        with cuda.stream().auto_synchronize() as stream:
            double[1, 64, stream](array, array)
            return array.copy_to_host(stream=stream)

    work[1, 64, cuda.stream()](slow, 20)
    with ThreadPoolExecutor(2) as pool:
        results = tuple(pool.map(worker, (x, y)))
    other_work()
    return results


@answers_to(ALONE, "race")
def alone_relies_on_pageable_memory(slow, x, y, other_work):
    def worker(array):
        stream = cuda.stream()
        double[1, 64, stream](array, array)
        return array.copy_to_host(stream=stream)

    work[1, 64, cuda.stream()](slow, 20)
    results = for_both(worker, x, y)
    other_work()
    return results


@answers_to(ALONE, "device-wide-sync", "no-overlap")
def alone_with_a_device_sync(slow, x, y, other_work):
    def worker(array):
        stream = cuda.stream()
        double[1, 64, stream](array, array)
        result = array.copy_to_host(stream=stream)
        cuda.synchronize()
        return result

    work[1, 64, cuda.stream()](slow, 20)
    results = for_both(worker, x, y)
    other_work()
    return results


@answers_to(ALONE, "no-overlap")
def alone_forgets_the_copys_stream(slow, x, y, other_work):
    def worker(array):
        double[1, 64, cuda.stream()](array, array)
        return array.copy_to_host()

    work[1, 64, cuda.stream()](slow, 20)
    results = for_both(worker, x, y)
    other_work()
    return results


@answers_to(ALONE, "needless-sync")
def alone_syncs_everywhere(slow, x, y, other_work):
    def worker(array):
        stream = cuda.stream()
        double[1, 64, stream](array, array)
        stream.synchronize()
        result = array.copy_to_host(stream=stream)
        stream.synchronize()
        return result

    work[1, 64, cuda.stream()](slow, 20)
    results = for_both(worker, x, y)
    other_work()
    return results


@answers_to(ALONE, "no-overlap")
def alone_ends_with_a_device_sync(slow, x, y, other_work):
    def worker(array):
        with cuda.stream().auto_synchronize() as stream:
            double[1, 64, stream](array, array)
            return array.copy_to_host(stream=stream)

    work[1, 64, cuda.stream()](slow, 20)
    results = for_both(worker, x, y)
    cuda.synchronize()
    other_work()
    return results


@answers_to(SHARED, "no-overlap")
def shared_leaves_both_in_the_default_stream(x, y):
    def worker(array):
        double[1, 64](array, array)
        double[1, 64](array, array)
        return array

    return for_both(worker, x, y)


@answers_to(SHARED)
def shared_allocates_in_each_worker(x, y):
    def worker(array):
        stream, scratch = cuda.stream(), cuda.device_array_like(array)
        double[1, 64, stream](array, scratch)
        double[1, 64, stream](scratch, array)
        stream.synchronize()
        return array

    return for_both(worker, x, y)


@answers_to(SHARED)
def shared_needs_no_scratch(x, y):
    def worker(array):
        stream = cuda.stream()
        double[1, 64, stream](array, array)
        double[1, 64, stream](array, array)
        return array

    return for_both(worker, x, y)


@answers_to(SHARED, "needless-sync")
def shared_syncs_everywhere(x, y):
    def worker(array):
        stream, scratch = cuda.stream(), cuda.device_array_like(array)
        double[1, 64, stream](array, scratch)
        stream.synchronize()
        double[1, 64, stream](scratch, array)
        stream.synchronize()
        return array

    return for_both(worker, x, y)


@answers_to(SHARED, "race")
def shared_orders_the_threads_and_not_their_work(x, y):
    scratch = cuda.device_array_like(x)

    def worker(array):
        stream = cuda.stream()
        double[1, 64, stream](array, scratch)
        double[1, 64, stream](scratch, array)

    run_in_threads(one=lambda: worker(x))
    run_in_threads(other=lambda: worker(y))
    return x, y


@answers_to(SHARED, "no-overlap")
def shared_takes_turns(x, y):
    scratch = cuda.device_array_like(x)

    def worker(array):
        stream = cuda.stream()
        double[1, 64, stream](array, scratch)
        double[1, 64, stream](scratch, array)
        stream.synchronize()

    run_in_threads(one=lambda: worker(x))
    run_in_threads(other=lambda: worker(y))
    return x, y
