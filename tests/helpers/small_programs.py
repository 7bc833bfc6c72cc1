"""Captures a few lines of source, beside some kernels and arrays."""

import textwrap
import threading

import numpy as np
from numba import cuda

import sync_widgets as sw
from tests.helpers.literal_fixes import as_a_cell


def add_one(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] += 1


def side_by_side(*jobs):
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def main_of(body):
    return f"def main():\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n"


def captured(source, **given):
    """Of the source's `main`. An error in one of its threads fails the test, as a warning."""
    kernel, (x, y) = cuda.jit(add_one), (cuda.to_device(np.zeros(32)) for _ in range(2))
    kernel[1, 32](x)
    names = {"__name__": "__main__", "cuda": cuda, "np": np, "threading": threading}
    names |= {"add_one": kernel, "x": x, "y": y, "side_by_side": side_by_side}
    names |= {"host": cuda.pinned_array(32), "rows": cuda.pinned_array((4, 32)), **given}
    exec(compile(source, as_a_cell(source), "exec"), names)
    with cuda.defer_cleanup(), sw.capture() as trace:
        names["main"]()
    assert trace.notes == ()
    return trace


def races(trace):
    return [finding for finding in trace.findings() if finding.kind.endswith("race")]
