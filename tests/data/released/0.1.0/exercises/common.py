"""What several lessons' exercises hand to the learner's function."""

import time

import numpy as np
from numba import cuda

import sync_widgets as sw


def other_work():
    with sw.label("other work"):
        time.sleep(0.002)


def filled(value, size=64, dtype=np.int32):
    return cuda.to_device(np.full(size, value, dtype))


def counting(size=64, dtype=np.int32):
    return cuda.to_device(np.arange(size, dtype=dtype))
