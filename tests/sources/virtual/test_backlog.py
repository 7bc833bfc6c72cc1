"""Lazy evaluation changes no value, and skips what nobody can see."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import cuda

from sync_widgets.sources.virtual.engine.launch import CompiledKernel
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.install import virtual_gpu

SIZE = 65_536


@cuda.jit
def mix(source, out, k):
    i = cuda.grid(1)
    out[i] = 3 * out[i] + source[i] + k


def outcome(steps, lazily):
    import cupy as cp

    arrays, seen = [cuda.to_device(np.full(SIZE, n)) for n in range(3)], []
    with driver.evaluating_lazily() if lazily else contextlib.nullcontext():
        for action, a, b in steps:
            if action == "launch":
                mix.forall(SIZE)(arrays[a], arrays[b], a % 2)
            elif action == "copy":
                arrays[b].copy_to_device(arrays[a])
            elif action == "replace":
                arrays[a] = cuda.to_device(np.full(SIZE, b))
            else:
                seen.append(int(arrays[a][7] if b else cp.asarray(arrays[a])[7]))
            cuda.synchronize()
    return seen, [array[-1] for array in arrays]


actions = st.sampled_from(["launch"] * 4 + ["copy", "copy", "replace", "read"])


@settings(max_examples=30)
@given(st.lists(st.tuples(actions, st.integers(0, 2), st.integers(0, 2)), min_size=8, max_size=20))
def test_values_are_those_of_eager_evaluation(steps):
    with virtual_gpu():
        assert outcome(steps, lazily=True) == outcome(steps, lazily=False)


@pytest.mark.parametrize(("is_kept", "runs"), [(True, 50), (False, 1)])
def test_only_a_result_that_is_kept_is_computed(virtual, monkeypatch, is_kept, runs):
    launches, launch = [], CompiledKernel.launch
    monkeypatch.setattr(
        CompiledKernel, "launch", lambda *a, **k: launches.append(1) or launch(*a, **k)
    )
    with driver.evaluating_lazily():
        x = cuda.to_device(np.zeros(SIZE, int))
        for _ in range(50):
            mix.forall(SIZE)(x, x, 0)
        cuda.synchronize()
        assert len(launches) == 1
        if not is_kept:
            del x
    assert len(launches) == runs
