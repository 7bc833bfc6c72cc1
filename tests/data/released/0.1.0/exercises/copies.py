"""The questions and exercises of the lesson on async copies, with their answers."""

import time

import numpy as np
from numba import cuda

import sync_widgets as sw
from exercises.common import filled, other_work

which_overlaps = sw.Predict(
    "Both downloads are given a stream. In which run does the other work overlap with the GPU's?",
    options={
        "In both": "A stream is not enough. The CPU has to help with pageable memory.",
        "Only with pinned memory": (
            "The GPU can then do the whole copy by itself, so the call returns at once."
        ),
        "In neither": "A download into pinned memory is only queued, like a kernel.",
    },
    answer="Only with pinned memory",
)

which_hold = sw.Predict(
    "One of them copies from one GPU array to another, and is given no stream. Does "
    "that call hold the host until the kernel is over?",
    options={
        "Yes, like any copy without a stream": ("That is so only for copies between host and GPU."),
        "No": "It waits its turn on the GPU, but the host has no part in it, and goes on.",
    },
    answer="No",
)

before_or_after = sw.Predict(
    "The kernel turns the zeros into ones. Which of the two returns 1?",
    options={
        "`sync_before`": (
            "It waits for the kernel, and then reads while the download is under way."
        ),
        "`sync_after`": "Its sync covers both the kernel and the download.",
        "Both": "Only one of them waits for the download.",
    },
    answer="`sync_after`",
)

refill = sw.Predict(
    "The upload is queued behind a kernel. Which value arrives on the GPU?",
    options={
        "1": "It was there at the call, but the call copies nothing.",
        "2": ("The upload reads the buffer when its turn comes, after the host has changed it."),
    },
    answer="2",
)

mapped = sw.Predict(
    "What does the host read straight after the launches?",
    options={
        "0": "It is an ordinary read of memory, and the kernel has not written yet.",
        "1": ("That would need the read to wait for the kernel, which neither kind of array does."),
    },
    answer="0",
)

best_case = sw.Predict(
    "Upload, kernel and download each take about a third of the time. With many "
    "chunks and streams, what share of that time could be left at best?",
    options={
        "All of it": "The three kinds of work use different parts of the card.",
        "About a third": (
            "All three can run at once, but each still has its whole job to do. A "
            "card with one copy engine for both directions gets to two thirds."
        ),
        "Next to nothing": "More streams do not make the link to the card any faster.",
    },
    answer="About a third",
)


def load(staging, number):
    with sw.label("load"):
        staging[:] = 10 * number
        time.sleep(0.001)  # stands for reading a file


def batch_inputs(size):
    batches = [filled(-1, size, np.float32) for _ in range(3)]
    return cuda.pinned_array(size, np.float32), batches, load


def rows_of(size):
    return (np.arange(4 * size) % 97).reshape(4, size)


def pipeline_inputs(size):
    data, result = (cuda.pinned_array((4, size), np.float32) for _ in range(2))
    data[:], result[:] = rows_of(size), 0
    return data, result


TINY, LARGE = [{"size": 8}], [{"size": 4_000_000}]

when_it_has_landed = sw.Exercise(
    "Read it when it has landed",
    inputs=lambda size: (filled(1, size, np.float32), other_work),
    expected=lambda size: 2.0 * size,
    cases=TINY,
    gpu_cases=LARGE,
    overlap=[("slow_add", "other work"), ("download", "other work")],
    hints={
        "race": [
            "Which line needs the data to have arrived? The wait belongs just before it.",
        ],
        "no-overlap": [
            "Nothing before `other_work` may hold the host: neither a sync nor the copy.",
            "Make `result` with `cuda.pinned_array`.",
        ],
    },
)

one_buffer = sw.Exercise(
    "One buffer, three batches",
    inputs=batch_inputs,
    expected=lambda size: np.repeat([[1.0], [11.0], [21.0]], size, axis=1),
    cases=TINY,
    gpu_cases=LARGE,
    overlap=[("slow_add", "load", 2)],
    hints={
        "race": [
            "`load` writes the buffer, so it must not start until the upload before it is over.",
        ],
        "no-overlap": [
            "Wait for the upload, and not for the kernel behind it.",
            "Record an event between the two, and call its `synchronize()` before the next `load`.",
        ],
        "needless-sync": [
            "One wait for each batch is enough. Keep the one that covers the upload, and not "
            "the kernel.",
        ],
    },
)

build_the_pipeline = sw.Exercise(
    "Build the pipeline",
    inputs=pipeline_inputs,
    expected=lambda size: rows_of(size) + 10.0,
    cases=TINY,
    gpu_cases=LARGE,
    overlap=[("upload", "count_up", 3), ("download", "count_up", 3)],
    hints={
        "no-overlap": [
            "Give each chunk a stream, and pass it to all three of that chunk's calls.",
        ],
        "race": [
            "The caller reads `result` as soon as you return it.",
        ],
        "needless-sync": [
            "One wait, after the loop, is enough.",
        ],
    },
)
