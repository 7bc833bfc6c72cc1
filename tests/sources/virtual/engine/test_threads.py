"""Threads that wait for each other, and races that give wrong values."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba import cuda, int64
from numba.cuda import cg
from numba.cuda import syncthreads as barrier

from sync_widgets.sources.virtual.engine.launch import compile_kernel
from tests.sources.virtual.engine.running import device, prepare, run

FULL = 0xFFFF_FFFF


@device
def warp_sum(value):
    for step in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(FULL, value, step)
    return value


def block_sums(x, out, is_synchronised):
    part, t = cuda.shared.array(128, int64), cuda.threadIdx.x
    part[t] = x[cuda.grid(1)]
    half = 64
    while half >= 32:
        if is_synchronised:
            barrier()
        if t < half:
            part[t] += part[t + half]
        half //= 2
    if t < 32:
        total = warp_sum(part[t])
        if t == 0:
            out[cuda.blockIdx.x] = total


def test_a_reduction_over_several_waves_needs_its_barriers():
    x = np.random.default_rng(0).integers(100, size=(5000, 128))
    out = np.zeros(len(x), int)
    run(block_sums, len(x), 128, x.ravel(), out, True)
    assert np.array_equal(out, x.sum(axis=1))
    run(block_sums, 1, 128, x.ravel(), out, False)
    assert out[0] != x[0].sum()


def test_launches_of_one_kernel_interleave_on_any_host_thread():
    inputs, outs = np.arange(512).reshape(2, 256), np.zeros((2, 2), int)
    works = [
        prepare(block_sums, 2, 128, *pair, True).run() for pair in zip(inputs, outs, strict=True)
    ]
    for work in itertools.islice(itertools.cycle(works), 40):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(next, work, None).result()
    assert np.array_equal(outs, inputs.reshape(2, 2, 128).sum(axis=2))


def test_exited_threads_hold_no_barrier_up():
    def kernel(out):
        t = cuda.threadIdx.x
        if t >= len(out):
            return
        out[t] = cuda.syncthreads_count(t % 2), cuda.syncthreads_and(t), cuda.syncthreads_or(t)

    out = np.zeros((50, 3), int)
    run(kernel, 1, 70, out)
    assert (out == (25, 0, 1)).all()


def test_warp_collectives():
    def kernel(out):
        t = cuda.threadIdx.x
        row, half = out[t], 0xFFFF << (cuda.laneid & 16)
        row[0] = cuda.shfl_sync(FULL, t * 0.5, 35)
        row[1] = cuda.shfl_up_sync(FULL, -t, 2)
        row[2] = cuda.shfl_xor_sync(half, np.float32(t), 1)
        row[3] = cuda.ballot_sync(half, t % 16 == 1)
        row[4] = cuda.all_sync(FULL, t < 33) + 2 * cuda.any_sync(FULL, t == 33)
        row[5] = cuda.eq_sync(FULL, t > 40)
        row[6] = cuda.popc(cuda.match_any_sync(FULL, t // 4) & cuda.lanemask_lt())
        mask, is_same = cuda.match_all_sync(FULL, t // 40)
        row[7] = mask + 10 * is_same
        row[8] = cuda.activemask() if t % 2 else cuda.activemask()  # noqa: RUF034

    out, t = np.zeros((64, 9)), np.arange(64)
    run(kernel, 1, 64, out)
    expected = [
        (t // 32 * 32 + 3) / 2,
        -np.where(t % 32 < 2, t, t - 2),
        t ^ 1,
        2 << (t & 16),
        1 + t // 32,
        t < 32,
        t % 4,
        9 * (t < 32),
        0x5555_5555 << t % 2,
    ]
    assert np.array_equal(out.T, expected)


def reverse(x, board, level):
    group, i = cg.this_grid(), cuda.grid(1)
    if i >= x.size - 32:
        cuda.nanosleep(1_000_000)
    board[i] = x[i]
    if level == 1:
        cuda.syncthreads()
    elif level == 2:
        group.sync()
    x[i] = board[x.size - 1 - i]


@pytest.mark.parametrize(
    ("blocks", "level", "stale_warps"), [(1, 0, [0, 2]), (1, 1, []), (4, 2, [])]
)
def test_a_late_warp_gives_the_stale_reads_that_the_card_gave(blocks, level, stale_warps):
    values = np.arange(1, 128 * blocks + 1)
    x = values.copy()
    run(reverse, blocks, 128, x, np.zeros_like(x), level)
    assert np.unique(np.flatnonzero(x != values[::-1]) // 32).tolist() == stale_warps
    assert compile_kernel(reverse, [x, x, level]).is_cooperative


@pytest.mark.parametrize("blocks", [1, 8192])
def test_plain_increments_lose_updates(blocks):
    def kernel(counters):
        counters[0] += 1
        cuda.atomic.add(counters, 1, 1)

    counters = np.zeros(2, int)
    run(kernel, blocks, 128, counters)
    assert counters.tolist() == [4 * blocks, 128 * blocks]


def test_lanes_stay_in_step_through_a_loop():
    def rotate(x, rounds):
        for _ in range(rounds):
            x[cuda.laneid] = x[cuda.laneid - 1]

    x = np.arange(32)
    run(rotate, 1, 32, x, 5)
    assert np.array_equal(x, np.roll(np.arange(32), 5))


def test_a_sweep_in_place_is_wrong_and_depends_on_the_seed():
    def sweep(old, new):
        x, y = cuda.grid(2)
        if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
            new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4

    def swept(seed, is_in_place):
        old = np.random.default_rng(0).random((64, 64))
        new = old if is_in_place else old.copy()
        run(sweep, (2, 8), (32, 8), old, new, seed=seed)
        return new.tobytes()

    assert swept(1, False) == swept(2, False)
    assert swept(1, True) == swept(1, True)
    assert len({swept(1, False), swept(1, True), swept(2, True)}) == 3


def locked_increment(lock, total):
    while cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    cuda.threadfence()
    total[0] += 1
    cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)


def test_blocks_that_add_to_one_total_without_an_atomic_lose_updates():
    def kernel(total):
        if cuda.threadIdx.x == 0:
            total[0] += 1

    total = np.zeros(1, int)
    run(kernel, 100, 64, total)
    assert 1 <= total[0] < 10


def test_a_spin_lock_loses_nothing():
    total = np.zeros(1, int)
    run(locked_increment, 4, 64, np.zeros(1, np.int32), total)
    assert total[0] == 256


def test_a_kernel_can_wait_for_the_host():
    def kernel(flag, out):
        while flag[0] == 0:
            pass
        out[cuda.grid(1)] = flag[0]

    flag, out = np.zeros(1, int), np.zeros(64, int)
    work = prepare(kernel, 2, 32, flag, out).run()
    assert len(list(itertools.islice(work, 200))) == 200
    flag[0] = 7
    list(work)
    assert (out == 7).all()


def spins(x):
    while True:
        pass


def counts(x):
    value = 1.0
    while value > 0:
        value += 1
    x[0] = value


def stores(x):
    while True:
        x[0] += 1
        cuda.syncthreads()


@pytest.mark.parametrize("kernel", [spins, counts, stores])
def test_an_endless_kernel_keeps_returning_to_the_scheduler(kernel):
    stretches = list(itertools.islice(prepare(kernel, 2000, 256, np.zeros(1)).run(), 10))
    assert len(stretches) == 10
    assert sum(stretch.ns for stretch in stretches) > 0
