"""`uses()`: certain only of the bytes that were touched."""

import numpy as np
import pytest
from numba import cuda

from sync_widgets.trace.array_layout import numpy_layout, region_of
from tests.sources.virtual.engine.running import run


def fill_where(out, wanted):
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1] and wanted[y, x]:
        out[y, x] = 1


def bytes_of(region):
    starts = np.array([region.address])
    for count, stride in region.steps:
        starts = np.add.outer(np.arange(count) * stride, starts).ravel()
    return set(np.add.outer(starts, np.arange(region.width)).ravel().tolist())


def certain(launch, mode):
    return [use.region for use in launch.uses() if use.certain and use.mode == mode]


@pytest.mark.parametrize("seed", range(40))
def test_small_arrays_are_exact(seed):
    rng = np.random.default_rng(seed)
    memory = np.zeros((24, 24), rng.choice(["u1", "u4", "u8"]))
    out = memory[:: rng.choice([1, 2, -1]), 1 :: rng.choice([1, 3])]
    out = out.T if seed % 2 else out
    wanted = np.outer(*(rng.random(n) < rng.choice([0.5, 0.9, 1]) for n in out.shape))
    launch = run(fill_where, 1, (24, 24), out, wanted, track=True)
    changed = np.flatnonzero(np.repeat(memory.ravel(), memory.itemsize)) + memory.ctypes.data
    assert set().union(*map(bytes_of, certain(launch, "write"))) == set(changed.tolist())
    uncertain = [(use.mode, use.region) for use in launch.uses() if not use.certain]
    assert uncertain == ([] if wanted.all() else [("keep", region_of(numpy_layout(out)))])
    assert {use.pointer for use in launch.uses()} == {out.ctypes.data, wanted.ctypes.data}


@pytest.mark.parametrize(
    "part", [np.s_[:], np.s_[:256], np.s_[:, ::2], np.s_[1:-1, 1:-1], np.s_[::2, 1:9:3]]
)
def test_a_regular_part_is_one_region(part):
    out, wanted = np.zeros((512, 512), np.float32), np.zeros((512, 512), bool)
    wanted[part] = True
    launch = run(fill_where, (16, 64), (32, 8), out, wanted, track=True)
    assert certain(launch, "write") == [region_of(numpy_layout(out[part]))]


def test_a_large_scatter_gets_few_regions_which_are_all_true():
    out = np.zeros((2048, 2048), np.uint8)
    wanted = np.random.default_rng(0).random(out.shape) < 0.5
    regions = certain(run(fill_where, (64, 256), (32, 8), out, wanted, track=True), "write")
    assert 0 < len(regions) <= 256
    assert out.ravel()[np.array([*set().union(*map(bytes_of, regions))]) - out.ctypes.data].all()


def test_arrays_that_swap_and_fields_of_records():
    def kernel(a, b, records):
        for i in range(2):
            b[i] = a[i]
            a, b = b, a
        cuda.atomic.add(a, 3, records[1].y)

    a, b, records = np.zeros(4), np.zeros(4), np.zeros(2, [("x", "i1"), ("y", "f8")])
    launch = run(kernel, 1, 1, a, b, records, track=True)
    parts = {"read": [a[:1], b[1:2], records["y"][1:]], "write": [a[1:2], b[:1]], "atomic": [a[3:]]}
    for mode, arrays in parts.items():
        assert certain(launch, mode) == [region_of(numpy_layout(each)) for each in arrays]


def test_an_untracked_launch_has_no_uses():
    assert run(fill_where, 1, 1, np.zeros((1, 1)), np.ones((1, 1), bool)).uses() == []
