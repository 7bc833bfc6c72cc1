"""The questions and exercises of the lesson on timing a launch, with their answers."""

from numba import cuda

import sync_widgets as sw
from exercises.common import drawn, feeds_the_result, other_work

stopwatch = sw.Predict(
    "We launch the kernel and read the clock. Then we sync, and read it again: "
    "about 600 ms more have passed. What took that long?",
    options={
        "The sync is a slow call": ("With nothing to wait for, a sync takes some microseconds."),
        "The sync makes the kernel slower": (
            "The kernel runs the same, whether or not anyone waits for it."
        ),
        "The kernel, with or without a sync": (
            "Without the sync it runs just as long, but after the clock has been read."
        ),
    },
    answer="The kernel, with or without a sync",
)

backlog = sw.Predict(
    "Now a kernel of about 30 ms is queued just before the clock starts. What does "
    "the host clock that waits show for our 20 ms kernel?",
    answer=50,
    unit="ms",
    within=6,
    explanation="The clock starts at once, but our kernel starts only after the earlier one. "
    "The events still show about 20 ms.",
)

second_launch = sw.Predict(
    "A kernel of 500 ms is running, and we launch 5,000 tiny ones behind it. Which "
    "of those launches make the host wait?",
    options={
        "The first": (
            "The second kernel waits for the first, but on the GPU. The host only queues it."
        ),
        "None": "True for the first hundreds, but no queue is endless.",
        "One much later": "Launches return at once for as long as the queue has room.",
    },
    answer="One much later",
)

missing_sync = sw.Predict(
    "With no sync after the kernel, where do its 50 ms show up?",
    options={
        "Nowhere": "They would vanish only if nothing later waited for the GPU.",
        "In the kernel's figure": "That figure is then only the time of the launch.",
        "In the download's figure": (
            "The download queues behind the kernel, and holds the host until it is done."
        ),
    },
    answer="In the download's figure",
)


def by_the_hosts_clock(work):
    timers = work.timers_around([launch for launch in work.launches if launch.feeds])
    if not any(start.kind == "clock-read" for start, _ in timers):
        return (
            "This exercise asks for the host's clock, such as `time.perf_counter()`. Events "
            "come in the next one."
        )
    return None


mend_the_stopwatch = sw.Exercise(
    "Mend the stopwatch",
    inputs=drawn,
    expected=lambda seed: (drawn(seed) + 1, ...),
    kernels={"work": feeds_the_result},
    demands=[by_the_hosts_clock],
    timed="work",
    cases=[{}],
    hints={
        "wrong-timing": [
            "When the clock starts, the GPU must be idle. When it stops, the kernel must be over.",
            "Upload first. Then: sync, start the clock, launch, sync, read the clock. Return "
            "the difference in milliseconds.",
        ],
        "needless-sync": [
            "Two syncs are enough: one before each reading of the clock.",
        ],
    },
)

time_meanwhile = sw.Exercise(
    "Time it without standing still",
    inputs=lambda seed: (cuda.to_device(drawn(seed)), other_work),
    expected=lambda seed: (drawn(seed) + 1, ...),
    kernels={"work": feeds_the_result},
    timed="work",
    overlap=[("work", "other work")],
    cases=[{}],
    hints={
        "no-overlap": [
            "The host must not wait before `other_work`, so a host clock cannot see "
            "the kernel end. Which clock does not need the host?",
            "Record one event before the launch, and one after it. Wait for the second only "
            "after `other_work`, and return their `elapsed_time`.",
        ],
        "wrong-timing": [
            "The host cannot read its clock while it is busy with `other_work`, but the GPU can "
            "record two events.",
            "Record both events before `other_work`. Afterwards, wait for the "
            "second, and return their `elapsed_time`.",
        ],
    },
)
