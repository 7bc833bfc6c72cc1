"""What a kernel may say, however it is spelled, and the values that it computes."""

import cmath
import collections
import enum
import math
import operator
import types

import numba
import numpy as np
import pytest
from numba import cuda, float32, int32
from numba.cuda import grid as position
from numba.cuda import laneid, libdevice, random, threadIdx

from sync_widgets.sources.virtual.engine.launch import compile_for_types, compile_kernel
from tests.sources.virtual.engine.running import device, run

TABLE = np.array([3, 1, 4, 1, 5])
SHAPE = (2, 3)
PARTICLE = np.dtype([("id", np.int8), ("mass", np.float64), ("at", np.float32, (2,))])
Pair = collections.namedtuple("Pair", "array scale")


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 2


def test_each_spelling_of_a_threads_position():
    x_of = device(lambda register: register.x)

    def kernel(out):
        x, y, z = numba.cuda.grid(3)
        tid, module = cuda.threadIdx, cuda
        out[z, y, x] = (
            position(1),
            x_of(tid) + threadIdx.y * 10 + module.blockIdx.z * 100,
            laneid + cuda.warpsize,
            cuda.gridsize(2)[1] + cuda.blockDim.x * cuda.gridDim.x,
        )

    out = np.zeros((4, 6, 10, 4), int)
    run(kernel, (2, 3, 2), (5, 2, 2), out)
    z, y, x = np.indices(out.shape[:3])
    lane = x % 5 + y % 2 * 5 + z % 2 * 10
    expected = x, x % 5 + y % 2 * 10 + z // 2 * 100, lane + 32, np.full_like(x, 16)
    assert np.array_equal(out, np.stack(expected, axis=-1))


@pytest.mark.parametrize(
    ("expression", "given", "expected"),
    [
        (lambda x: 1 / x, 0.0, math.inf),
        (lambda x: 7 // x + 7 % x, 0, 0),
        (lambda x: int32(x), 1e30, 2**31 - 1),
        (lambda x: math.floor(x) / 0, 1e300, math.inf),
        (lambda x: math.ceil(x) + math.trunc(-x) + round(x), 2.5, 3),
        (lambda x: max(math.nan, x) + min(x, 1, 2.5) + max((x, 7)) + abs(-x), 3, 14),
        (lambda x: float32(x) + np.float32(1) - float32(x), 2**24, 0),
        (lambda x: abs(cmath.sqrt(x + 0j)) + operator.mul(x, x) + x**2, -4.0, 34),
        (lambda x: math.log2(x) + math.fmod(x, 3) + math.remainder(x, 3) + cuda.cbrt(x), 8.0, 6),
        (lambda x: math.modf(x)[0] + math.hypot(3, 4) + math.exp2(2), 2.5, 9.5),
        (lambda x: cuda.popc(x) + cuda.clz(int32(x)) * 10 + cuda.ffs(x) * 1000, 12, 3282),
        (
            lambda x: cuda.brev(np.uint32(x)) + cuda.selp(x > 0, 1, 2) + cuda.fma(x, 2, 3),
            2,
            2**30 + 8,
        ),
        (lambda x: libdevice.rsqrtf(x) + libdevice.fast_expf(0) + libdevice.round(2.5), 4, 4.5),
        (lambda x: libdevice.sincos(x)[1] + libdevice.saturatef(9) + libdevice.max(1, 2), 0, 4),
        (lambda x: TABLE[x] + cuda.const.array_like(TABLE)[-1] + len(TABLE) + SHAPE[1], 2, 17),
        (lambda x: (x == Colour.BLUE) + (x in (1, 2)) + divmod(7, x)[0] + math.pi, 2, 5 + math.pi),
        (
            lambda x: TABLE.sum() + max(TABLE) + np.min(TABLE) + sum(TABLE[x:]) + TABLE.mean(),
            3,
            28.8,
        ),
        (lambda x: sum(range(x, -3, -2)) + len(range(x)), 5, 13),
    ],
)
def test_arithmetic_is_a_gpus(expression, given, expected):
    function = device(expression)

    def kernel(out, x):
        out[0] = function(x)

    out = np.zeros(1)
    run(kernel, 1, 1, out, given)
    assert out[0] == pytest.approx(expected, abs=1e-6)


def test_views_and_loops_match_numpy_across_suspensions():
    def body(a, out, pause):
        out[0, :] = a[1, ::-1]
        out[1] = 7
        out[2:, 1:3] = a[0, :2]
        for i, (row, weight) in enumerate(zip(a, (2, 3, 5)), 1):  # noqa: B905
            for value in row:
                pause()
                out[i, -1] += value * weight
        first, second = a[..., 1][:2]
        out[3, 0] = first * second + a.T[2, 1] + a[None, 1][0, 2] + out.reshape(16)[1]
        np.add(a[0], 2, a[2])

    inner, sleep = device(body), device(lambda: cuda.nanosleep(10))

    def kernel(a, out):
        inner(a, out, sleep)

    ours, numpys = ((np.arange(24.0).reshape(3, 8)[:, ::2], np.zeros((4, 4))) for _ in range(2))
    run(kernel, 1, 1, *ours)
    body(*numpys, lambda: None)
    assert all(map(np.array_equal, ours, numpys))


def test_records_tuples_and_scalars_as_arguments():
    def kernel(particles, model, pair, flag, z):
        i = cuda.grid(1)
        particle = particles[i]
        particles[i] = model
        particle.mass += pair.array[i] * pair.scale
        particle["id"] = flag + i
        particle.at[1] = z.imag
        particles["mass"][i] += particles.id[i]

    particles, model = np.zeros(2, PARTICLE), np.array([(0, 10, (1, 2))], PARTICLE)[0]
    run(kernel, 1, 2, particles, model, Pair(np.arange(2), np.float32(0.5)), True, 3j)
    assert particles["mass"].tolist() == [11, 12.5]
    assert particles["at"].tolist() == [[1, 3]] * 2


def test_device_functions_of_every_kind():
    helpers = types.ModuleType("helpers")
    helpers.twice = numba.njit(lambda x: 2 * x)
    truncated = device(lambda x: x, ((int32,), None))
    flexible = device(lambda a, b=10, c=100: a + b + c)
    total = device(lambda *parts: parts[0] + parts[1])

    @device
    def row_or_none(a, i):
        if i < len(a):
            return a[i]
        return None

    @device
    def with_closure(y):
        def closure(x):
            return x + y + cuda.blockDim.x

        return closure(0)

    def kernel(out):
        out[0, 0] = (
            helpers.twice(1) + truncated(2.9) + flexible(1, c=0) + total(*(1, 2)) + with_closure(0)
        )
        for i in range(5):
            row = row_or_none(out, i)
            if row is not None:
                row[1] = i + 1

    out = np.zeros((2, 2))
    run(kernel, 1, 1, out)
    assert out.tolist() == [[19, 1], [0, 2]]


def test_shared_and_local_arrays():
    @device
    def exchange(value):
        cell = cuda.shared.array(1, np.int32)
        old, cell[0] = cell[0], value
        return old

    def kernel(out):
        i = cuda.threadIdx.x
        own = cuda.local.array(SHAPE, dtype=out.dtype)
        dynamic, same = cuda.shared.array(0, int32), cuda.shared.array(shape=0, dtype=np.uint32)
        out[i, 0] = exchange(5)
        own[1, 2], dynamic[i] = i, i * 2
        cuda.syncthreads()
        out[i, 1:] = own[1, 2], np.int64(same[3 - i]), dynamic.size, np.int64(exchange(5))

    out = np.zeros((4, 5), int)
    run(kernel, 1, 4, out, shared=18)
    assert out[:, 0].all()
    assert out[:, 1:].tolist() == [[i, 6 - 2 * i, 4, 5] for i in range(4)]
    assert compile_kernel(kernel, [out]).shared_bytes == 4


def test_every_atomic():
    def kernel(real, whole, olds):
        i = cuda.grid(1)
        olds[i] = cuda.atomic.add(real, (0, 0), 1)
        cuda.atomic.sub(real, (0, 1), i)
        cuda.atomic.max(real, (0, 2), i)
        cuda.atomic.min(real, (1, 0), -i)
        cuda.atomic.nanmax(real, (1, 1), i)
        cuda.atomic.nanmin(real, (1, 2), i)
        cuda.atomic.compare_and_swap(whole, 7, 8)
        cuda.atomic.cas(whole, 1, 0, i)
        cuda.atomic.inc(whole, 2, 9)
        cuda.atomic.dec(whole, 3, 9)
        cuda.atomic.and_(whole, 4, 5)
        cuda.atomic.or_(whole, 5, i)
        cuda.atomic.xor(whole, 6, i)
        cuda.atomic.exch(whole, -1, 3)

    real = np.array([[0, 0, 0], [0, np.nan, np.nan]], np.float32)
    whole, olds = np.full(8, 7, np.uint32), np.zeros(64)
    run(kernel, 2, 32, real, whole, olds)
    assert real.tolist() == [[64, -2016, 63], [-63, 63, 0]]
    assert whole.tolist() == [8, 7, 1, 3, 5, 63, 7, 3]
    assert sorted(olds) == list(range(64))


@pytest.mark.slow
def test_random_numbers_match_numbas_on_the_host():
    def kernel(states, out):
        i = cuda.grid(1)
        out[i, 0] = random.xoroshiro128p_uniform_float32(states, i)
        out[i, 1] = random.xoroshiro128p_normal_float64(states, i)

    states, out = np.zeros(4, random.xoroshiro128p_dtype), np.zeros((4, 2))
    random.init_xoroshiro128p_states_cpu(states, 1, 0)
    run(kernel, 1, 4, states.copy(), out)
    draws = random.xoroshiro128p_uniform_float32, random.xoroshiro128p_normal_float64
    assert np.allclose(out, [[draw(states, i) for draw in draws] for i in range(4)])


def test_print_has_a_cards_formats(capsys):
    def kernel(x):
        print("{thread}", cuda.threadIdx.x, x[0], x[0] > 0, (1, np.uint64(-1)), cuda.blockDim)
        print()

    run(kernel, 1, 2, np.array([0.5], np.float32))
    line = "{{thread}} {} 0.500000 True (1, 18446744073709551615) (2, 1, 1)\n\n"
    assert capsys.readouterr().out == line.format(0) + line.format(1)


def test_a_signature_casts_scalars_and_refuses_other_arrays():
    def kernel(out, x):
        out[0] = x

    out, signature = np.zeros(1), (numba.float64[:], int32)
    run(kernel, 1, 1, out, 2.9, signature=signature)
    assert out[0] == 2
    assert not compile_for_types(kernel, signature).accepts([out.astype(int), 1])
    with pytest.raises(TypeError, match="`kernel` takes"):
        run(kernel, 1, 1, np.zeros((1, 1)), 2, signature=signature)


def test_globals_are_frozen_and_equal_kernels_share_their_code():
    def define(amount):
        names = {"AMOUNT": amount}
        exec("def kernel(x):\n    x[0] += AMOUNT", names)
        return names["kernel"]

    x, first = np.zeros(1), define(1)
    run(first, 1, 1, x)
    first.__globals__["AMOUNT"] = 1000
    run(first, 1, 1, x)
    run(define(10), 1, 1, x)
    assert x[0] == 12
    assert compile_kernel(define(1), [x]) is compile_kernel(first, [x])


def test_the_users_own_compiled_code_is_unaffected():
    def body(x):
        x[0] = math.floor(x[0]) // 0

    run(body, 1, 1, np.ones(1))
    with pytest.raises(ZeroDivisionError):
        numba.njit(body)(np.ones(1))
