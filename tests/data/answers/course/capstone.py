"""Answers to the exercises of the capstone."""

import numpy as np
from numba import cuda

from tests.data.answers import answers_to
from tests.data.answers.lessons import Lesson

lesson = Lesson("09_capstone")
sweep, blocks, THREADS = map(lesson.names.get, ("sweep", "blocks", "THREADS"))
largest_change, capstone = map(lesson.names.get, ("largest_change", "capstone"))
ROUND, ASK, SNAPSHOTS = capstone.round_with_no_wait, capstone.ask_once_a_round, capstone.snapshots

round_starter = lesson.starter(ROUND, "no-overlap")
round_solution = lesson.solution("capstone_round_with_no_wait")
ask_starter = lesson.starter(ASK, "no-overlap")
ask_solution = lesson.solution("capstone_ask_once_a_round")
snapshots_starter = lesson.starter(SNAPSHOTS, "no-overlap")
snapshots_solution = lesson.solution("capstone_snapshots")


def swept(a, b, heat, sweeps, stream=0):
    for _ in range(sweeps):
        sweep[blocks(a), THREADS, stream](a, b, heat)
        a, b = b, a
    return a, b


@answers_to(ROUND)
def round_in_a_stream(a, b, heat, sweeps, other_work):
    stream = cuda.stream()
    heat = cuda.to_device(heat, stream=stream)
    a, b = swept(a, b, heat, sweeps, stream)
    other_work()
    return a.copy_to_host()


@answers_to(ROUND, "race")
def round_uploads_in_another_stream(a, b, heat, sweeps, other_work):
    on_gpu = cuda.device_array_like(heat)
    on_gpu.copy_to_device(heat, stream=cuda.stream())
    a, b = swept(a, b, on_gpu, sweeps, cuda.stream())
    other_work()
    return a


@answers_to(ROUND, "no-overlap")
def round_uploads_for_each_sweep(a, b, heat, sweeps, other_work):
    for _ in range(sweeps):
        sweep[blocks(a), THREADS](a, b, cuda.to_device(heat))
        a, b = b, a
    other_work()
    return a


@answers_to(ROUND, "needless-sync", "no-overlap")
def round_syncs_everywhere(a, b, heat, sweeps, other_work):
    heat = cuda.to_device(heat)
    for _ in range(sweeps):
        a, b = swept(a, b, heat, 1)
        cuda.synchronize()
    other_work()
    return a


@cuda.jit
def clear(change):
    change[0] = 0


@answers_to(ASK)
def ask_clears_on_the_gpu(a, b, heat, sweeps, tolerance, show_progress):
    change = cuda.device_array(1, np.float32)
    while True:
        a, b = swept(a, b, heat, sweeps)
        clear[1, 1](change)
        largest_change[blocks(a), THREADS](a, b, change)
        show_progress()
        if change.copy_to_host()[0] < tolerance:
            return a


@answers_to(ASK, "race")
def ask_measures_in_another_stream(a, b, heat, sweeps, tolerance, show_progress):
    main, side = cuda.stream(), cuda.stream()
    for _ in range(10):  # the race must not make it endless
        change = cuda.to_device(np.zeros(1, np.float32))
        a, b = swept(a, b, heat, sweeps, main)
        largest_change[blocks(a), THREADS, side](a, b, change)
        show_progress()
        if change[0] < tolerance:
            break
    return a


@answers_to(ASK, "no-overlap")
def ask_uploads_the_zero_after_the_sweeps(a, b, heat, sweeps, tolerance, show_progress):
    while True:
        a, b = swept(a, b, heat, sweeps)
        change = cuda.to_device(np.zeros(1, np.float32))
        largest_change[blocks(a), THREADS](a, b, change)
        show_progress()
        if change[0] < tolerance:
            return a


@answers_to(ASK, "wrong-values")
def ask_about_every_sweep_of_the_round(a, b, heat, sweeps, tolerance, show_progress):
    while True:
        change = cuda.to_device(np.zeros(1, np.float32))
        for _ in range(sweeps):
            a, b = swept(a, b, heat, 1)
            largest_change[blocks(a), THREADS](a, b, change)
        show_progress()
        if change[0] < tolerance:
            return a


@answers_to(ASK, "needless-sync")
def ask_syncs_before_it_reads(a, b, heat, sweeps, tolerance, show_progress):
    while True:
        change = cuda.to_device(np.zeros(1, np.float32))
        a, b = swept(a, b, heat, sweeps)
        largest_change[blocks(a), THREADS](a, b, change)
        show_progress()
        cuda.synchronize()
        if change[0] < tolerance:
            return a


def three_pinned(a):
    return [cuda.pinned_array(a.shape, a.dtype) for _ in range(3)]


def download_behind(main, side, source, target):
    ready = cuda.event()
    ready.record(main)
    ready.wait(side)
    source.copy_to_host(target, stream=side)


@answers_to(SNAPSHOTS)
def snapshots_with_buffers_for_each(a, b, heat, sweeps, save):
    main, side, snapshots = cuda.stream(), cuda.stream(), three_pinned(a)
    spares = [cuda.device_array_like(a) for _ in snapshots]
    for spare, snapshot in zip(spares, snapshots, strict=True):
        a, b = swept(a, b, heat, sweeps, main)
        spare.copy_to_device(a, stream=main)
        download_behind(main, side, spare, snapshot)
    side.synchronize()
    return [save(snapshot) for snapshot in snapshots], a


@answers_to(SNAPSHOTS, "race")
def snapshots_of_the_live_plate(a, b, heat, sweeps, save):
    main, side, snapshots = cuda.stream(), cuda.stream(), three_pinned(a)
    for snapshot in snapshots:
        a, b = swept(a, b, heat, sweeps, main)
        download_behind(main, side, a, snapshot)
    side.synchronize()
    return [save(snapshot) for snapshot in snapshots], a


@answers_to(SNAPSHOTS, "race")
def snapshots_through_one_spare(a, b, heat, sweeps, save):
    main, side, snapshots = cuda.stream(), cuda.stream(), three_pinned(a)
    spare = cuda.device_array_like(a)
    for snapshot in snapshots:
        a, b = swept(a, b, heat, sweeps, main)
        spare.copy_to_device(a, stream=main)
        download_behind(main, side, spare, snapshot)
    side.synchronize()
    return [save(snapshot) for snapshot in snapshots], a


@answers_to(SNAPSHOTS, "no-overlap")
def snapshots_beside_the_default_stream(a, b, heat, sweeps, save):
    side, snapshots = cuda.stream(), three_pinned(a)
    for snapshot in snapshots:
        a, b = swept(a, b, heat, sweeps)
        a.copy_to_host(snapshot, stream=side)
    side.synchronize()
    return [save(snapshot) for snapshot in snapshots], a


@answers_to(SNAPSHOTS, "needless-sync", "no-overlap")
def snapshots_syncs_everywhere(a, b, heat, sweeps, save):
    stream, saved = cuda.stream(), []
    for snapshot in three_pinned(a):
        a, b = swept(a, b, heat, sweeps, stream)
        stream.synchronize()
        a.copy_to_host(snapshot, stream=stream)
        stream.synchronize()
        saved.append(save(snapshot))
    return saved, a
