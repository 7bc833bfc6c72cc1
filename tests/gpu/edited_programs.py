"""Programs with and without one edit, to check predictions against.

To take their logs again, on a GPU: python -m tests.gpu.edited_programs
"""

import time
import warnings
from types import SimpleNamespace

import cupy as cp
import numpy as np
from numba import cuda, float32

from tests.gpu.record_cases import run_captured
from tests.gpu.record_raw_logs import FOLDER, saver

SIZE = 16_000_000
FULL, TINY = (SIZE // 256, 256), (1, 64)


@cuda.jit
def grind(x, steps):
    i = cuda.grid(1)
    value = x[i]
    for _ in range(steps):
        value += float32(1)
    x[i] = value


def two_kernels(first_shape, second_shape):
    def program(m, edited):
        for shape, x, stream in (first_shape, m.x[0], m.s[0]), (second_shape, m.x[1], m.s[edited]):
            grind[(*shape, stream)](x, 2000 if shape == FULL else 2_000_000)
        cuda.synchronize()

    return program


def two_uploads(m, edited):
    m.x[0].copy_to_device(m.host[0], stream=m.s[0])
    m.x[1].copy_to_device(m.host[1], stream=m.s[edited])
    cuda.synchronize()


def upload_and_download(m, edited):
    for _ in range(4):
        m.x[0].copy_to_device(m.host[0], stream=m.s[0])
        m.x[1].copy_to_host(m.host[1], stream=m.s[edited])
    cuda.synchronize()


def pipeline(m, edited):
    for chunk, (x, host) in enumerate(zip(m.x, m.host, strict=True)):
        stream = m.s[chunk * edited]
        x.copy_to_device(host, stream=stream)
        grind[(*FULL, stream)](x, 400)
        x.copy_to_host(host, stream=stream)
    cuda.synchronize()


def host_work(m, edited):
    for _ in range(4):
        grind[(*FULL, m.s[0])](m.x[0], 1000)
        if not edited:
            m.s[0].synchronize()
        time.sleep(0.004)
    cuda.synchronize()


def narrowed(m, edited):
    grind[(*TINY, m.s[0])](m.x[0], 10_000_000)
    for _ in range(4):
        grind[(*TINY, m.s[1])](m.x[1], 2_000_000)
        (m.s[1] if edited else cuda).synchronize()
    cuda.synchronize()


def non_blocking(m, edited):
    grind[(*TINY, m.free if edited else m.s[0])](m.x[0], 4_000_000)
    grind[TINY](m.x[1], 4_000_000)
    cuda.synchronize()


PROGRAMS = {
    "two_full_kernels": two_kernels(FULL, FULL),
    "tiny_then_full": two_kernels(TINY, FULL),
    "full_then_tiny": two_kernels(FULL, TINY),
    "two_half_kernels": two_kernels((256, 256), (256, 256)),
    **{
        program.__name__: program
        for program in (
            two_uploads,
            upload_and_download,
            pipeline,
            host_work,
            narrowed,
            non_blocking,
        )
    },
}


def main():
    warnings.simplefilter("ignore")
    owner = cp.cuda.Stream(non_blocking=True)
    m = SimpleNamespace(
        x=[cuda.to_device(np.zeros(SIZE, np.float32)) for _ in range(4)],
        host=[cuda.pinned_array(SIZE, np.float32) for _ in range(4)],
        s=[cuda.stream() for _ in range(4)],
        free=cuda.external_stream(owner.ptr),
    )
    folder = FOLDER.with_name("edit_logs")
    folder.mkdir(exist_ok=True)
    for name, program in PROGRAMS.items():
        for edited, version in enumerate(("before", "after")):
            run = SimpleNamespace(run=lambda p=program, e=edited: p(m, e), expected=None)
            run_captured(run, lambda log: None)  # the first capture of a line is the slowest
            run_captured(run, saver(folder / f"{name}.{version}.json.gz"))


if __name__ == "__main__":
    main()
