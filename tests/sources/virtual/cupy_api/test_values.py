"""Each expression gives NumPy's values, types and shapes."""

import copy
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sync_widgets.sources.virtual.cupy_api import catalogue
from sync_widgets.sources.virtual.cupy_api.modules import MODULES

EXPRESSIONS = """
xp.zeros((2, 3)); xp.ones(3, 'i2'); xp.full((2, 2), 1.5); xp.full(2, 7, 'f4'); xp.zeros(0)
xp.zeros_like(m); xp.ones_like(k, dtype='f4'); xp.full_like(m, 3); xp.empty_like(m.T).T.shape
xp.arange(5); xp.arange(1, 2, 0.25, dtype='f4'); xp.linspace(0, 1, 7); xp.eye(3, 4, 1)
xp.linspace(float(v.min()), float(v.max()), 4); xp.meshgrid(v, v[:2]); xp.tril(m); xp.diag(v)
xp.array([[1, 2], [3, 4]]); xp.asarray(2.5); xp.array(v, ndmin=3); xp.array([v, v + 1])
xp.asarray(np.arange(6).reshape(2, 3).T); xp.asarray(np.arange(9)[::2], 'f4'); xp.asarray([])
m + v; 2 - m; m * np.float64(2); np.float32(2) * m; k / 2; k // 3; k % 3; m**2; 2**k; -m; abs(-k)
k & 3; k << 1; ~k; m < v; np.float32(0.5) < m; k == 2; divmod(k, 3); m + k; m * 1j; v + v[0]
xp.exp(m); xp.sqrt(k); xp.maximum(m, 0.5); xp.add(1, 2); xp.add(k, 1, dtype='f8'); xp.modf(m)
np.sin(m); np.add(m, 1); np.sum(m, axis=0); np.concatenate([v, v]); np.linalg.norm(v); np.shape(m)
m.sum(); m.sum(axis=1, keepdims=True); k.sum(); k.mean(); m.std(0); m.var(ddof=1); m.max((0, 1))
m.argmax(); m.argmin(1); (k > 2).any(); (k > 2).all(); (k > 2).sum(); k.prod(); xp.ptp(v)
xp.count_nonzero(k, axis=0); xp.average(v, weights=v); xp.median(v); xp.percentile(d[0], 30)
xp.cumsum(k); m.cumsum(1); xp.diff(v); xp.sort(m); m.argsort(0); xp.searchsorted(xp.sort(v), v)
xp.where(m > 0.5, m, 0); xp.where(k > 2); m.clip(0.2, 0.6); m.clip(max=0.5); xp.clip(k, 1, 3)
m.round(1); xp.isclose(m, v); xp.allclose(m, m); xp.array_equal(k, k); xp.nan_to_num(m / 0 * 0)
xp.concatenate([m, m], 1); xp.stack([v, v]); xp.vstack((m, v)); xp.roll(m, 1, 0); xp.tile(v, 2)
xp.pad(m, 1); xp.repeat(v, 2); xp.outer(v, v); xp.convolve(v, v[:2]); xp.trace(d)
m @ v; v @ v; m.T @ m; m.dot(v); xp.einsum('ij,j->i', m, v); xp.tensordot(m, m, 2); k @ k.T
xp.linalg.solve(d, d[0]); xp.linalg.inv(d); xp.linalg.det(d); xp.linalg.cholesky(d @ d.T)
xp.linalg.svd(d)[1]; xp.linalg.eigvalsh(d @ d.T); xp.linalg.norm(m, axis=1)
xp.fft.fft(v); xp.fft.irfft2(xp.fft.rfft2(d)); xp.fft.fftfreq(4); xp.fft.fftshift(v)
xp.histogram(d, 4, (0, 3)); xp.histogram(d, np.linspace(0, 3, 4)); xp.bincount(k[0]); xp.unique(k)
xp.unique(k, return_counts=True); k.nonzero(); xp.argwhere(k > 2); xp.flatnonzero(k)
m[1]; m[1, 2]; m[::-1, 1:]; m[..., None]; m[:, k[0]]; m[[0, 2], [1, 3]]; m[np.array([2, 0])]
m[m > 0.5]; m[:, v > 0.5]; m[k[0, 0] % 3]; v[: k[0, 0]]; v[[]]; m.take(k[0], 1); list(m)
xp.take_along_axis(m, m.argsort(1), 1); m.T; m.reshape(5, 3); m.T.reshape(-1); m.T.ravel()
m.flatten(); m.transpose(1, 0); m[None].squeeze(); xp.flip(m, 0); xp.broadcast_to(v, (2, 5))
xp.split(v, [1, 3]); xp.atleast_2d(v); d.diagonal(); (m * 1j).imag; m.imag; m.view('i4'); m[:0].T
(9 * m).astype('i4'); m.T.copy(); xp.ascontiguousarray(m.T); copy.deepcopy(m); xp.add.reduce(k)
float(m[0, 0]); int(k[0, 1]); bool(k[0, 0] > 1); k.tolist(); m[1, 1].item(); len(m); m.T.strides
repr(k); str(m); f'{v[0]:.2f}'; (m.ndim, m.size, m.nbytes, m.itemsize); k.tobytes()
"""
STATEMENTS = """
m[0] = 1; m[:, 1] = v[:3]; m[...] = v; m[1, 2] = v[0]; m[1:] = m[:-1]; m[:1] = v[None, None]
m[m > 0.5] = 0; m[m > 0.5] *= 2; m[[0, 2]] = v; m[[0, 1], [1, 2]] = v[:2]; m[k > 2] = m[0, 0] + 0
m += v; m[1:] -= 1; m *= m[::-1]; m.fill(3); m.T.fill(0); m.sort(); m.shape = (5, 3); m.real = 2
xp.copyto(m, v); xp.copyto(m, 2); xp.copyto(m, v, where=k > 2); xp.copyto(m, k, 'unsafe')
xp.add(v, 1, out=m[0]); xp.multiply(m, 2, m); np.add(m, 1, out=m); xp.clip(m, 0.3, 0.6, m)
m.sum(0, out=v); xp.dot(m.T, m[:, 0], out=v); xp.add.at(v, k[0], 1); xp.fill_diagonal(m, 9)
m.reshape(-1)[3] = 9; m.T[0] = 9; xp.put(v, xp.arange(2), 5); xp.putmask(m, k > 2, 0)
"""
MISTAKES = {
    TypeError: "m + np.ones(5); np.ones(5) + m; m + [1]; np.asarray(m); xp.add(k, 0.5, out=k); "
    "xp.copyto(k, m); m.set(np.ones((3, 5))); xp.concatenate([v, np.ones(2)]); len(v[0])",
    ValueError: "m + v[:2]; m @ m; m.reshape(4); m[0] = np.ones(5); m[0] = v[:2]; bool(m); "
    "xp.add(m, 1, out=v); m[:0].max(); xp.zeros(-1); xp.asarray(['a']); m[m > -1] = v",
    IndexError: "m[3]; m[0, 0, 0]; m[v > 0]; m.sum(axis=2)",
}


def each(table):
    return [code.strip() for line in table.strip().splitlines() for code in line.split(";")]


def variables(xp):
    rng = np.random.default_rng(0)
    host = {"m": rng.random((3, 5), "f4"), "v": rng.random(5, "f4")}
    host |= {"k": rng.integers(0, 5, (3, 5), "i4"), "d": rng.random((4, 4)) + 2 * np.eye(4)}
    return {name: xp.asarray(a) for name, a in host.items()} | {"xp": xp, "np": np, "copy": copy}


def assert_same(cp, actual, expected):
    if isinstance(actual, cp.ndarray):
        np.testing.assert_allclose(actual.get(), expected, 1e-4, 1e-6, strict=True)
    elif isinstance(actual, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(cp, *pair)
    else:
        assert not isinstance(actual, np.ndarray | np.generic)
        assert actual == expected


@pytest.mark.parametrize("code", each(EXPRESSIONS))
def test_an_expression_gives_numpys_result(cp, code):
    with np.errstate(all="ignore"):
        expected = eval(code, variables(np))
    assert_same(cp, eval(code, variables(cp)), expected)


@pytest.mark.parametrize("code", each(STATEMENTS))
def test_a_statement_changes_what_numpys_does(cp, code):
    actual, expected = variables(cp), variables(np)
    exec(code, actual)
    exec(code, expected)
    assert_same(cp, [actual[name] for name in "mvk"], [expected[name] for name in "mvk"])


@pytest.mark.parametrize(
    ("error", "code"), [(error, code) for error, table in MISTAKES.items() for code in each(table)]
)
def test_a_mistake_raises_at_the_call(cp, error, code):
    with pytest.raises(error):
        exec(code, variables(cp))


def test_an_index_array_wraps_around(cp):
    a = cp.arange(3)
    assert a[cp.asarray([4, -5])].tolist() == [1, 1]
    a[[1, 3]] = 10
    assert a.tolist() == [10, 10, 2]


def test_a_fused_function_gives_its_steps_result(cp):
    @cp.fuse()
    def step(x, y):
        y[...] = x * x
        return cp.maximum(y, 2) + x

    x, y = cp.arange(3.0), cp.zeros(3)
    assert (step(x, y).tolist(), y.tolist()) == ([2, 3, 6], [0, 1, 4])


def test_random_numbers_follow_their_seed_and_distribution(cp):
    def draw(seed):
        cp.random.seed(seed)
        rng = cp.random.default_rng(seed)
        return [cp.random.rand(9000, dtype="f4"), rng.standard_normal(9000), rng.integers(2, 5, 99)]

    uniform, normal, integers = draw(1)
    assert_same(cp, draw(1), [uniform.get(), normal.get(), integers.get()])
    assert not (draw(2)[0] == uniform).all()
    assert (uniform.dtype, normal.dtype, integers.dtype) == ("f4", "f8", "i8")
    assert np.allclose([float(uniform.mean()), float(normal.std())], [0.5, 1], atol=0.05)
    assert set(integers.tolist()) == {2, 3, 4}
    assert set(cp.random.choice(3, 50, p=cp.asarray([0.5, 0, 0.5])).tolist()) == {0, 2}
    cp.random.shuffle(deck := cp.arange(50))
    assert deck.tolist() != sorted(deck.tolist()) == list(range(50))


def test_get_keeps_values_whatever_the_order_in_memory(cp):
    host = np.arange(6.0).reshape(2, 3)
    device = cp.empty((2, 3), order="F")
    device.set(host)
    for order in "CF":
        assert (device.get(out=np.empty((2, 3), order=order)) == host).all()


def test_a_count_may_lie_on_the_gpu(stand_in):
    three = stand_in.asarray(3)
    made = [stand_in.arange(three), stand_in.linspace(0, 1, three), stand_in.random.rand(three)]
    assert [array.get().shape for array in made] == [(3,)] * 3


def test_an_array_can_be_pickled(stand_in, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", stand_in)
    assert pickle.loads(pickle.dumps(stand_in.arange(3))).tolist() == [0, 1, 2]


UFUNCS = sorted(name for name, f in catalogue.FUNCTIONS.items() if hasattr(f, "nin"))
TYPES = st.sampled_from(["?", "u1", "i4", "i8", "f4", "f8", "c8"])


@given(st.sampled_from(UFUNCS), arrays.mutually_broadcastable_shapes(num_shapes=2), st.data())
def test_any_ufunc_agrees_with_numpy(name, shapes, data):
    cp, function, rng = MODULES["cupy"], getattr(np, name), np.random.default_rng(0)
    hosts = [np.asarray(rng.random(s) * 5).astype(data.draw(TYPES)) for s in shapes.input_shapes]
    hosts = hosts[: function.nin]
    try:
        with np.errstate(all="ignore"):
            expected = function(*hosts)
    except TypeError:
        with pytest.raises(TypeError):
            getattr(cp, name)(*map(cp.asarray, hosts))
    else:
        assert_same(cp, getattr(cp, name)(*map(cp.asarray, hosts)), expected)


@given(arrays.basic_indices((3, 4, 2), allow_newaxis=True))
def test_any_basic_index_is_a_view(index):
    host = np.arange(24).reshape(3, 4, 2)
    device = MODULES["cupy"].asarray(host)
    view = device[index]
    view += 100
    host[index] += 100
    assert_same(MODULES["cupy"], [view, device], [host[index], host])
