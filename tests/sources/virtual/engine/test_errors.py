"""Kernels that are refused, and those that fail as they run."""

import re

import numpy as np
import pytest
from numba import cuda, float32
from numba.core.errors import TypingError

from sync_widgets.common.errors import SimulatorError
from sync_widgets.sources.virtual.engine.faults import (
    KernelDeadlockError,
    KernelIndexError,
    KernelRuntimeError,
)
from sync_widgets.sources.virtual.engine.launch import compile_kernel
from tests.sources.virtual.engine.running import device, run

TILE = 4


def plain(x):
    return x


@device
def misfit(x):
    return x[0, 0]


@device
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (lambda x: x[0], "cannot return a value"),
        (lambda x: print([1, 2][int(x[0])]), "cannot make a list"),
        (lambda x: print(np.zeros(3)[0]), "cannot call `np.zeros`"),
        (lambda x: print(np.random.rand()), "numba.cuda.random"),
        (lambda x: print((x + x)[0]), "whole arrays"),
        (lambda x: print(plain(1)), "device=True"),
        (lambda x: print(x[0.5]), r"getitem\(array\(float64, 1d, C\), float64\)"),
        (lambda x: print(undefined), "undefined"),  # noqa: F821
        (lambda x: print(cuda.threadidx.x), "no `cuda.threadidx`"),
        (lambda x: print(cuda.threadIdx.w), "'w'"),
        (lambda x: print(cuda.grid(4)), "1, 2 or 3"),
        (lambda x: cuda.syncthreads(1), "too many"),
        (lambda x: print(cuda.atomic.xor(x, 0, 1)), "`cuda.atomic.xor` cannot take"),
        (lambda x: print(cuda.shared.array(TILE + 1, float32)[0]), "must be constant"),
        (lambda x: print(cuda.local.array(1_000_000, float32)[0]), "at most"),
        (lambda x: misfit[1, 1](x), "cannot launch another"),
        (lambda x: print(x[x > 0][0]), "whole arrays"),
        (lambda x: print(x), "cannot print"),
        (lambda x: print(np.dot(x, x)), "cannot call `np.dot`"),
        (lambda x: print(x @ x), "cannot use `@`"),
    ],
)
def test_what_a_card_refuses_is_refused_in_two_lines(kernel, words):
    with pytest.raises(TypingError) as caught:
        compile_kernel(kernel, [np.zeros(4)])
    where, reason = str(caught.value).splitlines()
    assert re.search(words, reason)
    assert f"line {kernel.__code__.co_firstlineno}: `(lambda x:" in where
    assert isinstance(caught.value, SimulatorError)


def test_an_error_in_a_device_function_names_its_line():
    with pytest.raises(TypingError, match=r"^Cannot compile `misfit`.*`return x\[0, 0\]`\n.*$"):
        compile_kernel(lambda x: print(misfit(x)), [np.zeros(4)])


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        (lambda x: print(cuda.libdevice.j0(x[0])), "cuda.libdevice.j0"),
        (lambda x: print(cuda.float32x2(1, 2).x), "cuda.float32x2"),
        (lambda x: print(x.argmax()), "argmax"),
        (lambda x: print(factorial(x.size)), "recursive"),
    ],
)
def test_what_is_not_simulated_is_named(kernel, name):
    with pytest.raises(SimulatorError, match=name):
        compile_kernel(kernel, [np.zeros(4)])


@pytest.mark.parametrize("args", [[[1]], ["x"], [np.array([None])], [2**70], [], [1, 2]])
def test_bad_arguments(args):
    with pytest.raises(TypeError, match=r"cannot take|takes 1 argument"):
        compile_kernel(lambda x: None, args)


def test_a_bad_index_names_everything_and_touches_nothing():
    def fill(x):
        x[cuda.blockIdx.x, cuda.threadIdx.x + cuda.blockIdx.x] = 1

    memory = np.zeros((2, 5))
    with pytest.raises(KernelIndexError) as caught:
        run(fill, 2, 4, memory[:, :4])
    assert str(caught.value) == (
        "In `fill`, thread 3 of block 1 writes `x` at [1, 4], whose shape is (2, 4).\n"
        f"At line {fill.__code__.co_firstlineno + 1}: "
        "`x[cuda.blockIdx.x, cuda.threadIdx.x + cuda.blockIdx.x] = 1`"
    )
    assert not memory[:, 4].any()


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (lambda x, n: print(x[-n - 1, 0]), r"reads `x` at \[-5, 0\]"),
        (lambda x, n: print(x[:, n][0]), r"at \[:, 4\]"),
        (lambda x, n: print(x[1][n]), r"a view of `x` at \[4\]"),
        (lambda x, n: print(x[n:][0, 0]), r"shape is \(0, 4\)"),
        (lambda x, n: print(x[n:].max()), r"shape is \(0, 4\)"),
        (lambda x, n: print(x[0, n << 60]), "4611686018427387904"),
        (lambda x, n: print(cuda.atomic.add(x, (0, n), 1)), "updates `x`"),
        (lambda x, n: print(cuda.local.array(4, float32)[n]), "a local array"),
        (lambda x, n: print(cuda.shared.array(0, float32)[0]), "a shared array"),
        (lambda x, n: print(x.shape[n]), "tuple index"),
    ],
)
def test_every_index_is_checked(kernel, words):
    with pytest.raises(KernelIndexError, match=words) as caught:
        run(kernel, 1, 1, np.zeros((4, 4)), 4)
    assert f"line {kernel.__code__.co_firstlineno}:" in str(caught.value)


def test_shapes_must_match():
    def kernel(x, n):
        x[:n] = x.reshape((n, 2))[0]

    with pytest.raises(KernelRuntimeError, match="size of new array"):
        run(kernel, 1, 1, np.zeros(8), 3)
    with pytest.raises(KernelRuntimeError, match="shapes do not match"):
        run(kernel, 1, 1, np.zeros(8), 4)


def test_an_assertion_ends_its_thread_unless_debugging():
    def kernel(x):
        if cuda.grid(1) == 1:
            raise ValueError("odd")
        x[cuda.grid(1)] = 1

    x = np.zeros(3)
    run(kernel, 1, 3, x)
    assert x.tolist() == [1, 0, 1]
    with pytest.raises(KernelRuntimeError, match=r"thread 1 of block 0 raises ValueError\('odd'\)"):
        run(kernel, 1, 3, x, debug=True)


def test_barriers_that_wait_for_each_other():
    def kernel():
        if cuda.threadIdx.x < 48:
            cuda.syncwarp()
        cuda.syncthreads()

    with pytest.raises(KernelDeadlockError, match=r"thread 32 .*syncwarp.*thread 48 .*syncthreads"):
        run(kernel, 1, 64)


def test_a_grid_sync_needs_every_block_resident():
    def kernel():
        cuda.cg.this_grid().sync()

    with pytest.raises(SimulatorError, match="only 264 fit"):
        run(kernel, 265, 1024)
