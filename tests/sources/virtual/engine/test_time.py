"""Modelled time, against the recordings of the lessons' kernels."""

import numpy as np
import pytest
from numba import cuda, float32

from tests.sources.virtual.engine.running import prepare, run


def sweep(old, new):
    x, y = cuda.grid(2)
    rows, columns = old.shape
    if 0 < y < rows - 1 and 0 < x < columns - 1:
        new[y, x] = float32(0.25) * (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1])


def count_up(x, steps):
    i = cuda.grid(1)
    value = x[i]
    for _ in range(steps):
        value += float32(1)
    x[i] = value


def slow_store(out, ms):
    for _ in range(ms if cuda.blockIdx.x == 0 else 0):
        cuda.nanosleep(1_000_000)
    out[cuda.grid(1)] = 1


@pytest.mark.parametrize(
    ("shape", "recorded_ns"),
    [
        ((8, 32), 1_500),
        ((384, 512), 2_000),
        pytest.param((6144, 8192), 211_000, marks=pytest.mark.slow),
    ],
)
def test_a_sweep_takes_as_long_as_on_the_card(shape, recorded_ns):
    old, new = np.zeros((2, *shape), np.float32)
    launch = run(sweep, (shape[1] // 32, shape[0] // 8), (32, 8), old, new)
    assert launch.ns == pytest.approx(recorded_ns, rel=0.2)


def test_a_remembered_loop_is_charged_in_full():
    x = np.zeros(31_250 * 256, np.float32)
    assert run(count_up, 31_250, 256, x, 2200).ns == pytest.approx(769_000, rel=0.2)
    assert (x == 2200).all()


@pytest.mark.parametrize("steps", [0, 3, 300_000])
def test_a_loop_is_remembered_only_for_the_same_inputs(steps):
    start = np.random.default_rng(0).integers(3, size=256).astype(np.float32)
    x = start.copy()
    run(count_up, 2, 128, x, steps)
    assert np.array_equal(x, start + steps)


def test_a_sleeping_block_leaves_the_card_free_and_stores_late():
    out, now = np.zeros(4000 * 256), 0
    for stretch in prepare(slow_store, 4000, 256, out, 20).run():
        if stretch.ns > 500_000:
            assert stretch.share < 0.01
            assert not out[:256].any()
            assert out[256:].all()
        now += stretch.ns
    assert out.all()
    assert now == pytest.approx(20_900_000, rel=0.01)


def test_a_store_after_a_long_loop_lands_at_its_time():
    x, now = np.zeros(1, np.float32), 0
    for stretch in prepare(count_up, 1, 1, x, 1_000_000).run():
        stored_at = now
        now += stretch.ns
        if x[0]:
            break
    assert stored_at > 1_000_000


def test_a_launch_does_nothing_until_it_runs_and_can_run_again():
    x = np.zeros(1, np.float32)
    launch = prepare(count_up, 1, 1, x, 2)
    first = launch.run()
    assert x[0] == 0
    assert list(first) == list(launch.run())
    assert x[0] == 4
