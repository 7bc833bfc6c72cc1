"""What the homework's test cells ask of each answer. Grading uses the instructor's copy."""

import time

import numpy as np
from numba import cuda

import sync_widgets as sw


def numbers(shape, seed):
    """Whole numbers, so that sums are exact in any order."""
    return np.random.default_rng(seed).integers(2, 100, shape).astype(np.float32)


def write_log():
    with sw.label("write_log"):
        time.sleep(0.002)


def sharpened(size, seed):
    level = 2 * numbers(size, seed) - 1
    left, right = np.roll(level, 1), np.roll(level, -1)
    return (left + level + right) + 4 * np.abs(right - left)


def is_a_filter(launch):
    return launch.feeds and launch.step == 2


fork_and_join = sw.Exercise(
    "Fork and join",
    inputs=lambda size, seed: (cuda.to_device(numbers(size, seed)), write_log),
    expected=sharpened,
    cases=[{"size": 64}],
    kernels={
        "calibrate": lambda launch: launch.feeds and launch.step == 1,
        "smooth": is_a_filter,
        "edges": is_a_filter,
    },
    overlap=[("smooth", "edges"), ("calibrate", "write_log")],
    hints={
        "race": ["Whose output does each kernel read? Is it sure to run after them?"],
        "needless-sync": ["What does a stream already promise about its own work?"],
        "no-overlap": ["Which of your waits block the host? Which could a stream do in its place?"],
    },
)


# Of the latest run: what `save` should get, and what it got.
frames_due, frames_saved = [], []


def save(frame):
    if not isinstance(frame, np.ndarray):
        raise TypeError("`save` runs on the host, and takes a NumPy array.")
    with sw.label("save"):
        saved = np.array(frame)
        time.sleep(0.002)  # as if it wrote a file
    frames_saved.append(saved.copy())
    return saved


def frames(size, steps, seed):
    states = [numbers(size, seed)]
    for _ in range(steps):
        states.append((3 * states[-1] + 1) % 1009)
    return np.array(states[1:])


def state_and_save(size, steps, seed):
    frames_due[:], frames_saved[:] = frames(size, steps, seed), []
    return cuda.to_device(numbers(size, seed)), steps, save


def saves_every_frame(work):
    calls, wanted = len(frames_saved), len(frames_due)
    if calls != wanted:
        return f"`save` needs {wanted} calls, one for each frame, and got {calls}."
    for number, (saved, due) in enumerate(zip(frames_saved, frames_due, strict=True), 1):
        if not np.array_equal(saved, due):
            return f"Call {number} of `save` got something other than frame {number}."
    return None


every_frame = sw.Exercise(
    "Save every frame",
    inputs=state_and_save,
    expected=frames,
    cases=[{"size": 64, "steps": 3}],
    kernels={"advance": lambda launch: launch.feeds},
    demands=[saves_every_frame],
    overlap=[("save", "advance", 2)],
    hints={
        "race": ["Has the frame arrived when `save` reads it? Can anything overwrite it too soon?"],
        "needless-sync": ["The host needs to wait only before it reads a frame."],
        "no-overlap": ["When `save` begins, is the next step queued? Has the host waited for it?"],
    },
)


def batches_and_slots(size, count, seed):
    batches = cuda.pinned_array((count, size), np.float32)
    batches[:] = numbers((count, size), seed)
    slots = [cuda.to_device(np.zeros(size, np.float32)) for _ in range(2)]
    return batches, slots, cuda.to_device(np.zeros(size, np.float32))


SLOTS, TOTAL = 1, 2  # their positions among the arguments


def uses_only_the_slots(work):
    for op in work.ops:
        if op.name == "upload" and not work.arguments_written(op) & {SLOTS, TOTAL}:
            return f"The upload on line {op.source.line} must go into one of the two slots."
    if not any(SLOTS in launch.reads for launch in work.launches if launch.feeds):
        return "The kernels must read the batches from the two slots."
    return None


two_slots = sw.Exercise(
    "Two slots",
    inputs=batches_and_slots,
    expected=lambda size, count, seed: (numbers((count, size), seed) ** 2).sum(axis=0),
    cases=[{"size": 64, "count": 4}],
    kernels={"accumulate": lambda launch: launch.feeds},
    demands=[uses_only_the_slots],
    overlap=[("upload", "accumulate", 3)],
    hints={
        "race": ["Who used this slot last? And who used `total` last?"],
        "needless-sync": ["Does the host itself read or write any of this memory?"],
        "no-overlap": ["An upload has to follow only the kernel that read its own slot."],
    },
)
