"""The questions and exercises of the lesson on barriers, with their answers."""

import math

import numpy as np
from numba import cuda

import sync_widgets as sw
from exercises.common import (
    computed_without_the_host,
    drawn,
    feeds_the_result,
    filled,
    through_shared_memory,
)

how_many_stale = sw.Predict(
    "With no barrier, and the last of four warps late, what do the 128 threads fetch?",
    options={
        "All get the right value": "Nothing makes a warp wait for another.",
        "At least 32 get a stale one": (
            "The first warp fetches from the last, which is still napping."
        ),
        "All get a stale one": (
            "The late warp itself fetches last, when the first has long since posted."
        ),
    },
    answer="At least 32 get a stale one",
)

global_memory = sw.Predict(
    "Does `syncthreads` help when the board is in global memory?",
    options={
        "Yes": "It orders the block's accesses to any memory.",
        "No, it is only for shared memory": ("That is its most common use, but not its only one."),
    },
    answer="Yes",
)

four_blocks = sw.Predict(
    "With four blocks, which of `block_sync`, `grid_sync` and `two_kernels` are right?",
    options={
        "All three": "`syncthreads` waits for the threads of one block only.",
        "Only `grid_sync`": (
            "`two_kernels` has no sync in it, but a stream runs its kernels in order."
        ),
        "`grid_sync` and `two_kernels`": (
            "Both make every thread's fetch follow every thread's post."
        ),
    },
    answer="`grid_sync` and `two_kernels`",
)

host_waits = sw.Predict(
    "We launch `block_sync`, `grid_sync`, `only_post` and `only_fetch`. Which "
    "launch makes the host wait?",
    options={
        "`block_sync`": ("`syncthreads` holds up a block's threads. The host knows nothing of it."),
        "`grid_sync`": "That too is a wait among the GPU's threads.",
        "None": "Each launch only queues its kernel, whatever is in it.",
    },
    answer="None",
)


def blocks_of_32(work):
    """A kernel that only works on the total may have fewer, and `total[0] = 0` any number."""
    for launch in work.launches:
        threads = math.prod(launch.op.block)
        if (threads > 32 and (launch.reads or launch.step > 1)) or (
            threads != 32 and 0 in launch.reads | launch.writes
        ):
            return (
                f"The launch on line {launch.op.source.line} has blocks of {threads:,} threads. "
                "Keep them at 32."
            )
    return None


def no_grid_sync(work):
    if any(launch.has_grid_sync for launch in work.launches):
        return "Do it without a grid sync. The end of a kernel also waits for all its blocks."
    return None


def less_their_mean(numbers):
    return numbers - numbers.sum() // numbers.size


pass_it_round = sw.Exercise(
    "Pass it round",
    inputs=lambda rounds, seed: (cuda.to_device(drawn(seed)), rounds),
    expected=lambda rounds, seed: np.roll(drawn(seed), -rounds),
    kernels={"rotate": feeds_the_result},
    demands=[through_shared_memory],
    cases=[{"rounds": 3}, {"rounds": 1}],
    inside_kernels=True,
    hints={
        "race-in-kernel": [
            "A thread may read only after its neighbour has written.",
            "And it may write the next round's value only after its other neighbour "
            "has read this round's.",
        ],
    },
)

subtract_the_mean = sw.Exercise(
    "Subtract the mean",
    inputs=lambda size, seed: (cuda.to_device(drawn(seed, size)), filled(0, 1)),
    expected=lambda size, seed: less_their_mean(drawn(seed, size)),
    kernels={"centre": feeds_the_result},
    demands=[blocks_of_32, no_grid_sync, computed_without_the_host],
    cases=[{"size": 96}],
    inside_kernels=True,
    hints={
        "race-in-kernel": [
            "The total is complete only when every block has added to it. Which "
            "barrier covers all blocks?",
            "Split `centre` into two kernels, and launch one after the other.",
        ],
        "needless-sync": [
            "The second kernel follows the first in the same stream.",
        ],
    },
)
