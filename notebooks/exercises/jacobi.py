"""The questions and exercises of the Jacobi lesson, with their answers."""

import time

import numpy as np
from numba import cuda

import sync_widgets as sw
from exercises.common import feeds_the_result, require_host_array

in_place = sw.Predict(
    "Will a sweep in place give the same result as NumPy?",
    options={
        "Yes": "Only if all threads read before any thread writes. CUDA does not promise that.",
        "Only if we wait after each sweep": "The host can wait only for a whole kernel. That does "
        "not change the order of the threads inside it.",
        "No, with or without a wait": "Some threads read neighbours that have already been "
        "overwritten. The run below shows it.",
    },
    answer="No, with or without a wait",
)

needed_syncs = sw.Predict(
    "The solver synchronises after every sweep. At the end, `run` downloads the result with "
    "`copy_to_host()`. How many of those syncs are needed for a right answer?",
    answer=0,
    explanation="All the work is in one stream, so each part starts only when the one before it "
    "has finished. Even the last sync is not needed, because `copy_to_host()` also waits.",
)

small_plate = sw.Predict(
    "On a small plate, does removing the sync keep the GPU busy?",
    options={
        "Yes": "For that, the host would have to queue kernels faster than the GPU runs them.",
        "No, it is still mostly idle": (
            "Python makes fewer calls, but each launch still takes longer than such a short kernel."
        ),
    },
    answer="No, it is still mostly idle",
)


def plate_after(shape, sweeps, seed=0):
    u = np.random.default_rng(seed).random(shape, dtype=np.float32)
    for _ in range(sweeps):
        u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    return u


def buffers(shape, sweeps, seed=0):
    plate = plate_after(shape, 0, seed)
    return cuda.to_device(plate), cuda.to_device(plate), sweeps


def no_download_between_sweeps(work):
    sweeps = [launch.op.id for launch in work.launches if launch.feeds]
    for op in work.ops[sweeps[0] : sweeps[-1]]:
        if op.name == "download" and op.intent == "launch":
            return (
                f"The launch on line {op.source.line} is given a NumPy array, so each sweep "
                "uploads it, downloads it and waits. Give it only device arrays."
            )
        if op.name == "download":
            return (
                f"The download on line {op.source.line} blocks the host between two sweeps, as a "
                "sync would. Leave the plate on the GPU until the last sweep."
            )
    return None


def save(row):
    require_host_array(row)
    with sw.label("save"):
        saved = row.copy()
        time.sleep(0.001)  # in place of writing a file
    return saved


TINY, LARGE = (5, 36), (3072, 4096)

fix_the_solver = sw.Exercise(
    "Fix the solver",
    inputs=lambda shape, sweeps, seed: buffers(shape, sweeps, seed),
    expected=lambda shape, sweeps, seed: plate_after(shape, sweeps, seed),
    kernels={"sweep": feeds_the_result},
    demands=[no_download_between_sweeps],
    cases=[{"shape": TINY, "sweeps": 5}, {"shape": TINY, "sweeps": 2}],
    gpu_cases=[{"shape": LARGE, "sweeps": 5}, {"shape": (50, 300), "sweeps": 2}],
    hints={
        "race": ["Each sweep reads what the last one wrote, so they belong in one stream."],
        "wrong-values": [
            "Count the kernels in the timeline. How many sweeps were asked for?",
            "Launch one sweep in each iteration, and swap the names `a` and `b` after it.",
        ],
        "not-from-gpu": ["`b` is on the GPU already, so the next sweep can read it there."],
        "needless-sync": ["What does the host do with a sweep's result before the next launch?"],
    },
)
mend_the_solver = fix_the_solver  # its name in saved copies of the lesson

save_meanwhile = sw.Exercise(
    "Save while the GPU works",
    inputs=lambda shape, seed: (*buffers(shape, 9, seed), save),
    expected=lambda shape, seed: (plate_after(shape, 3, seed)[1], plate_after(shape, 9, seed)),
    kernels={"sweep": lambda launch: 1 in launch.feeds},
    cases=[{"shape": TINY}],
    gpu_cases=[{"shape": LARGE}],
    overlap=[("sweep", "save", 6)],
    hints={
        "race": ["A copy that is given a stream is asynchronous. Which line waits for it?"],
        "wrong-values": ["Download the row after exactly three sweeps."],
        "no-overlap": [
            "While `save` runs, the host launches nothing. What is in the stream at that time?",
            "Download the row after three sweeps, but call `save` only after the loop. Do not "
            "wait for the later sweeps before you call it.",
        ],
    },
)
