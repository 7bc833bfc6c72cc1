"""Finds PyTorch's autograd threads, and whose `backward()` they ran. No trace has that handoff."""

import collections

from sync_widgets.trace.records import DEVICE_WORK, Run
from sync_widgets.trace.thread_names import AUTOGRAD, process_of

_FOREIGN = "Dummy-"  # Python's name for a thread that it did not start


def backward_callers(run: Run) -> dict[int, int | None]:
    """By the GPU work of an autograd thread, the thread that it was for. None if unknown.

    That is the one in its process that launched the most kernels in the forward pass.
    """
    # A capture with checks gives that work to the caller itself. One without has only the name.
    has_torch = run.is_times_only and any(op.library == "torch" for op in run.ops)
    autograd = {
        thread.id
        for thread in run.threads
        if AUTOGRAD in thread.name or (has_torch and thread.name.startswith(_FOREIGN))
    }
    if not autograd:
        return {}
    process = {thread.id: process_of(thread) for thread in run.threads}
    launches: dict[int, collections.Counter[int]] = collections.defaultdict(collections.Counter)
    caller: dict[int, int] = {}  # by process
    callers = {}
    for op in run.ops:
        if not op.thread:
            continue
        own = process[op.thread.id]
        if op.thread.id not in autograd:
            if op.kind == "kernel":
                launches[own][op.thread.id] += 1
            continue
        # Until the caller launches again, it is the same backward pass.
        if launches[own] and (own not in caller or caller[own] in launches[own]):
            caller[own] = launches[own].most_common(1)[0][0]
        launches[own].clear()
        if op.kind in DEVICE_WORK:
            callers[op.id] = caller.get(own)
    return callers
