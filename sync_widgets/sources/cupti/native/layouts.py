"""The structures that the native callback shares with CUPTI and with Python."""

from typing import Any, TypeAlias

import numpy as np

MOST_TEMPLATES = 1 << 14
MOST_RANGES = 256
MOST_BLOCKS = 1 << 22
MOST_ARGUMENT_WORDS = 8
SLOTS = 4 * MOST_TEMPLATES
LINE_SLOTS, STREAM_SLOTS = 8191, 1021
PAYLOAD_BYTES = 1 << 28

# A form's kind.
NEVER_REPEATED, FLAT, LAUNCH, CONFIGURED_LAUNCH = range(4)
# The flags in a handler's reply. Above them is the number of a new template.
KEEP, SEE_EXIT, TEMPLATE_SHIFT = 1, 2, 2


def _words(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names])


# CUpti_CallbackData. `kept` points to a word that CUPTI keeps for us from entry to exit.
CALL = np.dtype(
    [
        ("is_exit", np.int32),
        *((name, np.int64) for name in ("name", "arguments", "result", "symbol", "context")),
        ("context_id", np.uint32),
        ("kept", np.int64),
        ("correlation", np.uint32),
    ],
    align=True,
)
# One call. One more row than `row_count` takes all the calls beyond them.
# A row with no start was dropped. The callback ran from `entered` to `start`, and from
# `end` to `left`. Without checks, a launch's payload is its stream.
ROW = _words(
    "correlation", "entered", "start", "end", "left", "result", "template", "step", "payload"
)
# An entry point. `masks` has the bits of each word of its arguments that tell two calls apart.
FORM = _words("kind", "size", "masks", "uses_events", "stream_offset", "is_query")
# A call that Python has read, and that later ones may repeat.
TEMPLATE = _words(
    "head",  # the hash of its thread, Python stack, entry point and handles
    "key",  # the same with its kernel's parameters
    "parameters",  # each one's size, negative if its numbers may differ; then a zero
    "parameter_bytes",
    "pointers",  # how many, or -1 if its parameters are only copied
    "pointers_may_differ",
    "grid_may_differ",
    "pending",  # a dict that is not empty while its thread's next call has to reach Python, or 0
    "last_step",
)
RANGE = _words("start", "end", "allocation", "is_device")
# One for each thread. While it polls, it uses its last row again until `polls_until`.
THREAD = _words("steps", "poll_ticket", "polls_until")
BLOCK = _words("time", "thread", "step", "address", "bytes")  # a thread is its step counter
SHARED = _words(
    *("tickets", "payload_used"),
    *("clock", "on_entry", "on_exit", "thread_key"),
    *("rows", "row_count", "forms", "templates", "slots", "ranges", "range_count", "payloads"),
    *("blocks", "block_count"),
    "plain_lines",  # the addresses of instructions at which a line of no interest begins
    "known_streams",  # without checks, the handles of those that Python has described
    *("epoch", "event_epoch"),  # raising one forgets all templates, or those with events
    *("checks", "always_asks", "finds_repeats"),
    "may_lose_lines",  # whether a thread's line events can be switched off behind our back
    *("watched", "busy"),  # a list and a dict: see `host.journal`
    *("frame_offset", "inner_frame_offset", "caller_offset", "instruction_offset"),
)
# Where the counters are in it, for atomic additions.
TICKETS, PAYLOAD_USED = 0, 8

# Numba's records of these layouts, whose fields are attributes.
Call: TypeAlias = Any
Row: TypeAlias = Any
Form: TypeAlias = Any
Template: TypeAlias = Any
Shared: TypeAlias = Any
