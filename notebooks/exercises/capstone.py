"""The questions and exercises of the capstone, with their answers."""

import itertools
import time

import numpy as np
from numba import cuda

import sync_widgets as sw
from exercises.common import feeds_the_result, other_work, require_host_array
from exercises.jacobi import no_download_between_sweeps

how_many_waits = sw.Predict(
    "Look at `first_draft`. How many of its lines make the host wait for the GPU?",
    answer=3,
    explanation="The launch, the `bool(...)`, and `a.get()`. The first timeline below shows why.",
)

longest_part = sw.Predict(
    "`first_draft` makes 80 sweeps, 80 comparisons and 3 snapshots. On a fast GPU, which are "
    "the longest part of its critical path?",
    options={
        "The 80 sweeps": "They stay in the GPU's own memory, which is very fast.",
        "The 80 comparisons": "They take longer than the sweeps, but they also stay on the GPU.",
        "The 3 snapshots": "Each copies 200 MB to the host, and nothing else runs meanwhile.",
    },
    answer="The 3 snapshots",
)

# Only saved copies of the lesson ask this one.
what_is_left = sw.Predict(
    "On a fast GPU, such as the recorded one, what takes most of the time now?",
    options={
        "The sweeps": "There a whole round of them takes a few milliseconds.",
        "The check of the change": ("It is one wait a round, for work that had to be done anyway."),
        "The snapshots": ("Each is 200 MB, into new pageable memory, with the GPU's queue empty."),
    },
    answer="The snapshots",
)

why_safe = sw.Predict(
    "`cp.copyto` overwrites `frozen` in every round. What prevents a race with "
    "the previous download?",
    options={
        "`side.wait_event`": (
            "That orders the other direction: a download after its own `copyto`."
        ),
        "`side.synchronize()`": (
            "The host has seen that download end before it queues the next `copyto`."
        ),
        "The default stream": "It would wait for a blocking stream, but `side` is non-blocking.",
    },
    answer="`side.synchronize()`",
)


def unit(seed):
    """The problem is linear, so its unit changes every value, and no number of rounds."""
    return np.random.default_rng(seed).uniform(1, 2)


def start(shape, seed=0):
    u = np.zeros(shape, np.float32)
    u[0] = unit(seed)
    return u, np.linspace(0, 0.01 * unit(seed), shape[1], dtype=np.float32)


def plates(shape, seed):
    u, heat = start(shape, seed)
    while True:
        yield u.copy()
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] = around / 4 + heat[1:-1]


def after(shape, sweeps, seed=0):
    return next(itertools.islice(plates(shape, seed), sweeps, None))


def settled(shape, sweeps, tolerance, seed=0):
    pairs = itertools.pairwise(plates(shape, seed))
    for before, plate in itertools.islice(pairs, sweeps - 1, None, sweeps):
        if np.abs(plate - before).max() < tolerance * unit(seed):
            return plate
    return None


def buffers(shape, seed=0):
    u, heat = start(shape, seed)
    return cuda.to_device(u), cuda.to_device(u), heat


def on_the_gpu(shape, seed=0):
    a, b, heat = buffers(shape, seed)
    return a, b, cuda.to_device(heat)


def each_round_beside_its_progress(work):
    labels = [op for op in work.ops if op.kind == "label" and op.name == "progress"]
    for launch in work.launches:
        if launch.feeds and not any(work.can_overlap(launch.op, label) for label in labels):
            return (
                f"In some round, the sweep on line {launch.op.source.line} cannot run during "
                "`show_progress`. Call that in every round, after the launches and before the wait."
            )
    return None


def change_measured_on_the_gpu(work):
    if not any(not launch.feeds and launch.step > 1 for launch in work.launches):
        return (
            "No kernel measures how much the plate has changed. Launch `largest_change` once a "
            "round, and download only its one number."
        )
    return None


def each_snapshot_saved(work):
    if sum(op.kind == "label" and op.name == "save" for op in work.ops) != 3:
        return "Call `save` once for each of the three snapshots, and return what it returns."
    return None


def progress_bar():
    rounds = itertools.count(1)

    def show_progress():
        if next(rounds) > 5:  # on a GPU, nothing else would end the loop
            raise RuntimeError("The solver should have stopped by now. Does `change` start as 0?")
        with sw.label("progress"):
            time.sleep(0.001)

    return show_progress


def save(snapshot):
    require_host_array(snapshot)
    with sw.label("save"):
        time.sleep(0.001)  # stands for writing a file
        return snapshot[1].copy()


TINY, LARGE = (7, 12), (2048, 2048)

round_with_no_wait = sw.Exercise(
    "A round with no wait",
    inputs=lambda shape, seed: (*buffers(shape, seed), 3, other_work),
    expected=lambda shape, seed: after(shape, 3, seed),
    kernels={"sweep": feeds_the_result},
    demands=[no_download_between_sweeps],
    cases=[{"shape": TINY}],
    gpu_cases=[{"shape": LARGE}],
    overlap=[("sweep", "other work", 3)],
    hints={
        "no-overlap": [
            "A NumPy array as a kernel's argument makes the launch wait. So does a "
            "synchronous host-to-device copy after a sweep.",
            "Copy `heat` to the GPU once, before the loop. Do not wait before `other_work`.",
        ],
    },
)

ask_once_a_round = sw.Exercise(
    "Ask once a round",
    inputs=lambda shape, sweeps, tolerance, seed: (
        *on_the_gpu(shape, seed),
        sweeps,
        tolerance * unit(seed),
        progress_bar(),
    ),
    expected=lambda shape, sweeps, tolerance, seed: settled(shape, sweeps, tolerance, seed),
    kernels={"sweep": feeds_the_result},
    demands=[each_round_beside_its_progress, change_measured_on_the_gpu],
    cases=[
        {"shape": TINY, "sweeps": 3, "tolerance": 0.06},
        {"shape": TINY, "sweeps": 3, "tolerance": 0.036},
    ],
    gpu_cases=[
        {"shape": LARGE, "sweeps": 3, "tolerance": 0.06},
        {"shape": TINY, "sweeps": 3, "tolerance": 0.036},
    ],
    overlap=[("sweep", "progress", 6)],
    hints={
        "no-overlap": [
            "Reading `change[0]` is a download, which waits. Do it once a round, "
            "after `show_progress`.",
            "`cuda.to_device` waits for the earlier work too. Make `change` before "
            "the round's sweeps.",
        ],
        "wrong-values": [
            "`change` has to start each round as 0, and to cover the round's last sweep only.",
        ],
    },
)

snapshots = sw.Exercise(
    "Snapshots beside the sweeps",
    inputs=lambda shape, seed: (*on_the_gpu(shape, seed), 2, save),
    expected=lambda shape, seed: (
        [after(shape, done, seed)[1] for done in (2, 4, 6)],
        after(shape, 6, seed),
    ),
    kernels={"sweep": lambda launch: 1 in launch.feeds},
    demands=[each_snapshot_saved],
    cases=[{"shape": TINY}],
    gpu_cases=[{"shape": LARGE}],
    overlap=[("download", "sweep", 2), ("sweep", "download", 4)],
    hints={
        "no-overlap": [
            "Use two streams from `cuda.stream()`: one for the sweeps, and one for "
            "the downloads. In the default stream, they would run one after the other.",
            "After a round, copy `a` into a spare device array, in the sweeps' "
            "stream. Record an event, and let the other stream wait for it and "
            "download the spare into pinned memory. The calls are `copy_to_device(a, stream=...)`, "
            "`event.record(stream)`, `event.wait(stream)` and `copy_to_host(pinned, stream=...)`.",
            "Queue the next round before you wait for that download and call `save`.",
        ],
        "race": [
            "If the race is with a line of `save`, wait for the download before you call it.",
            "Four things need an order: the download after the copy to the spare array, `save` "
            "after the download, the next such copy after the download, and the next "
            "download after `save`.",
            "The simplest fix is a spare array and a pinned buffer for each snapshot.",
        ],
    },
)
