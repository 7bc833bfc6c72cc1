"""The questions and exercises of the lesson on stream ordering, with their answers."""

import numpy as np
from numba import cuda

import sync_widgets as sw
from exercises.common import drawn, filled, other_work

dependent_kernels = sw.Predict(
    "Both go into one stream, with no sync between the launches. What will `y` be?",
    options={
        "42, every time": ("A stream starts a kernel only when the one before it has finished."),
        "1": "That would need `consume` to start before `produce` has finished.",
        "It depends on luck": "The order within a stream is guaranteed.",
    },
    answer="42, every time",
)

full_card = sw.Predict(
    "Two kernels of about 20 ms each, in two streams, and each fills the card. How "
    "long do they take together?",
    answer=40,
    unit="ms",
    within=6,
    explanation="The second finds no room until the first is ending.",
)

other_stream = sw.Predict(
    "`produce` is launched first, but `consume` goes into another stream. What happens?",
    options={
        "`y` is 42": "The order of the launches counts only within a stream.",
        "`y` is 1": ("`consume` starts at once, and reads `x` while `produce` is still napping."),
        "CUDA raises an error": "CUDA does not track which kernel uses which array.",
    },
    answer="`y` is 1",
)

no_nap = sw.Predict(
    "Does the race go away if `produce` takes no nap?",
    options={
        "Yes, and `y` is 42": "`y` will very likely be 42. But what guarantees it?",
        "No, and `y` is 1": (
            "`produce` is now over in microseconds, so `consume` will very likely come late enough."
        ),
        "No, but `y` is 42": ("The race is still there, and the right kernel happens to win it."),
    },
    answer="No, but `y` is 42",
)

forgotten = sw.Predict(
    "A long kernel in `first`, a tiny one in the default stream, and a long one in "
    "`second`. Can the long ones overlap?",
    options={
        "Yes": "They would, but for the kernel between them.",
        "No": "The tiny kernel waits for the first, and the last waits for the tiny one.",
    },
    answer="No",
)

plain_download = sw.Predict(
    "Does the plain download wait for `produce`, and get 41?",
    options={
        "With both kinds of stream": "It waits only for what the default stream waits for.",
        "Only with the blocking stream": (
            "The default stream waits for blocking streams, and ignores the others."
        ),
        "With neither": "The default stream does wait for earlier work in blocking streams.",
    },
    answer="Only with the blocking stream",
)


def begins_a_chain(launch):
    return launch.feeds and launch.step == 1


def follows_another(launch):
    return launch.feeds and launch.step > 1


def overwrites_x(work):
    if not any(0 in launch.writes for launch in work.launches):
        return "`x` itself has to be overwritten, once `consume` has read it."
    return None


join = sw.Exercise(
    "Join two streams",
    inputs=lambda: (filled(0), filled(0), other_work),
    expected=lambda: np.full(64, 82),
    kernels={"produce": begins_a_chain, "add": follows_another},
    overlap=[("produce", "produce"), ("produce", "other work", 2), ("add", "other work")],
    cases=[{}],
    hints={
        "race": [
            "`add` has to follow the kernel that fills `x`, which must keep a stream of its own. "
            "What lets one stream wait for another, while the host goes on?",
            "Record an event in `first` after its `produce`. Make `second` wait for it just "
            "before `add`.",
        ],
        "no-overlap": [
            "Each `produce` needs a stream of its own, and the host must not wait before "
            "`other_work`.",
            "Record an event in `first` after its `produce`. Make `second` wait for it just "
            "before `add`.",
        ],
    },
)

overwrite = sw.Exercise(
    "Not before it has been read",
    inputs=lambda seed: (cuda.to_device(drawn(seed)), filled(0), filled(0)),
    expected=lambda seed: (np.full(64, 41), drawn(seed) + 1, np.full(64, 41)),
    kernels={
        "consume": lambda launch: 1 in launch.feeds,
        "produce": lambda launch: 2 in launch.feeds,
    },
    demands=[overwrites_x],
    overlap=[("consume", "produce")],
    cases=[{}],
    hints={
        "race": [
            "The kernel that overwrites `x` has to follow `consume`.",
            "An event can do that. So can launching it in the stream that `consume` is in.",
        ],
        "no-overlap": [
            "The kernel that fills `z` should wait for nothing, in another stream than `consume`.",
        ],
    },
)

two_chains = sw.Exercise(
    "Two chains side by side",
    inputs=lambda: (filled(0), filled(0)),
    expected=lambda: (np.full(64, 42), np.full(64, 42)),
    kernels={"produce": begins_a_chain, "consume": follows_another},
    overlap=[("produce", "produce"), ("consume", "consume")],
    cases=[{}],
    hints={
        "needless-sync": [
            "What does a stream already promise about its own work?",
        ],
        "no-overlap": [
            "Count the items in each launch's brackets.",
            "Give each chain one stream, for both of its launches, and wait for nothing.",
        ],
        "race": [
            "Give each chain one stream, and keep it there.",
        ],
    },
)
