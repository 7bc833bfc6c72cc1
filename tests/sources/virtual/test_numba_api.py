"""The spellings of the usual tutorials give what they give on a card."""

import math

import numba
import numpy as np
import pytest
from numba import cuda, float32, guvectorize, vectorize
from numba.cuda import (  # imported before the virtual GPU is on
    device_array_like,
    to_device,
)
from numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float32

import sync_widgets as sw
from tests.sources.virtual.kernels import produce, zeros

pytestmark = pytest.mark.usefixtures("either_gpu")


def scale(x, factor):
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= factor


@pytest.mark.parametrize(
    "signature",
    ["void(int64[:], int32)", "(int64[::1], int32)", ["void(f4[:], f4)", "void(i8[:], i4)"]],
)
def test_a_signature_casts_scalars_and_refuses_other_arrays(signature):
    kernel, x = cuda.jit(signature)(scale), to_device(np.arange(4))
    kernel[1, 4](x, np.int16(3))
    assert x.copy_to_host().tolist() == [0, 3, 6, 9]
    assert device_array_like(x).shape == (4,)


def test_numpy_arguments_are_copied_both_ways_unless_marked():
    kernel, both, only_in = cuda.jit(scale), np.arange(4), np.arange(4)
    with sw.capture() as trace:
        kernel[1, 4](both, 2)
    kernel[1, 4](cuda.In(only_in), 2)
    assert (both.tolist(), only_in.tolist()) == ([0, 2, 4, 6], [0, 1, 2, 3])
    work = [op.name for op in trace.ops if op.kind in ("kernel", "copy")]
    assert work == ["upload", "scale", "download"]


def test_forall_takes_the_largest_block():
    x = zeros(3000)
    with sw.capture() as trace:
        produce.forall(x.size)(x, 0)
    (launch,) = (op for op in trace.ops if op.kind == "kernel")
    assert (launch.grid, launch.block) == ((3, 1, 1), (1024, 1, 1))


def test_views_and_assignment():
    values = np.arange(12.0).reshape(3, 4)
    x = cuda.to_device(values)
    x[0, 0], x[1], x[2, 2:] = 7, np.ones(4), -1
    values[0, 0], values[1], values[2, 2:] = 7, 1, -1
    assert x[0, 0] == 7
    for view in (lambda a: a, lambda a: a[1:], lambda a: a[:, 1], lambda a: a.ravel()[::5]):
        assert np.array_equal(view(x).copy_to_host(), view(values))
    assert np.array_equal(x.reshape(2, 6).copy_to_host(), values.reshape(2, 6))
    assert isinstance(x, cuda.cudadrv.devicearray.DeviceNDArray)


def test_fortran_order_survives_a_round_trip():
    values = np.asfortranarray(np.arange(6).reshape(2, 3))
    x = cuda.to_device(values)
    assert np.array_equal(x.copy_to_host(), values)
    x.copy_to_device(np.ascontiguousarray(values + 1))
    assert np.array_equal(x.copy_to_host(), values + 1)


@pytest.mark.parametrize("size", [5, 1000, 100_000])
def test_reduce(size):
    assert cuda.reduce(_add)(np.arange(size), init=3) == size * (size - 1) // 2 + 3


def _add(a, b):
    return a + b


def test_vectorize_and_guvectorize():
    @vectorize(["float32(float32, float32)"], target="cuda")
    def length(x, y):
        return math.sqrt(x * x + y * y)

    @guvectorize([(float32[:], float32[:])], "(n)->()", target="cuda")
    def total(row, out):
        out[0] = 0
        for value in row:
            out[0] += value

    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    assert np.allclose(length(x, x), np.hypot(x, x))
    on_gpu = length(cuda.to_device(x[0]), np.float32(2))
    assert np.allclose(on_gpu.copy_to_host(), np.hypot(x[0], 2))
    assert np.array_equal(total(x), x.sum(axis=1))


def test_random_numbers_are_numbas_own():
    @cuda.jit
    def draw(states, out):
        out[cuda.grid(1)] = xoroshiro128p_uniform_float32(states, cuda.grid(1))

    out = cuda.device_array(2048, np.float32)
    draw[8, 256](create_xoroshiro128p_states(out.size, seed=1), out)
    drawn = out.copy_to_host()
    assert len(set(drawn)) > 2000
    assert abs(drawn.mean() - 0.5) < 0.03


def test_registered_memory_is_pinned_only_inside_the_block():
    x, host, stream = zeros(), np.zeros(64, np.int32), cuda.stream()
    with sw.capture() as trace:
        with cuda.pinned(host), stream.auto_synchronize():
            x.copy_to_host(host, stream=stream)
        x.copy_to_host(host)
    assert [op.memory for op in trace.ops if op.kind == "copy"] == ["pinned", "pageable"]
    with cuda.mapped(host) as on_gpu:
        produce[1, 64](on_gpu, 0)
        cuda.synchronize()
    assert host[0] == 41


@pytest.mark.parametrize("launch", [(1, 2048), (0, 32), ((1, 70_000), 32), (1, 32, 0, 100_000)])
def test_an_impossible_launch_is_refused_and_spoils_nothing(launch):
    x = zeros()
    with pytest.raises(Exception, match=r"INVALID_VALUE|positive|at least|>= ?1"):
        produce[launch](x, 0)
    produce[1, 64](x, 0)
    assert x[0] == 41


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda x: x.copy_to_device(np.zeros(64)), TypeError),
        (lambda x: x.copy_to_host(np.zeros(63, np.int32)), ValueError),
        (lambda x: cuda.to_device(np.zeros((4, 4))[:, 1]), ValueError),
        (lambda x: produce[1, 64, "stream"](x, 0), TypeError),
        (lambda x: produce[64](x, 0), (ValueError, TypeError)),
        (lambda x: produce[1.5, 64](x, 0), TypeError),
        (lambda x: produce[1, 64](x), (TypeError, numba.TypingError)),
        (lambda x: x[64], IndexError),
    ],
)
def test_mistakes_raise_numbas_classes(mistake, error):
    with pytest.raises(error):
        mistake(zeros())
