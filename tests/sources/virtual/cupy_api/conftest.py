"""A test that takes `cp` runs on the stand-in, and under `-m gpu` on the real CuPy too."""

import importlib

import pytest

from sync_widgets.sources.virtual.cupy_api.modules import MODULES
from sync_widgets.sources.virtual.gpu import operations, streams
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.gpu.work import Stretch

_SLEEP = 'extern "C" __global__ void doze() { for (int k = 0; k < 200; ++k) __nanosleep(1000000); }'


@pytest.fixture(params=["virtual", pytest.param("real", marks=pytest.mark.gpu)])
def load(request):
    return MODULES.get if request.param == "virtual" else importlib.import_module


@pytest.fixture
def cp(load):
    yield load("cupy")
    load("cupy").cuda.Device().synchronize()


@pytest.fixture
def cupyx(load):
    load("cupyx.profiler")
    return load("cupyx")


@pytest.fixture
def stand_in():
    """For what only the stand-in does."""
    return MODULES["cupy"]


@pytest.fixture
def hold_up(cp):
    """Queues one thread that sleeps for about 0.2 s."""

    def doze(_):
        yield Stretch(200_000_000)

    def queue(stream):
        if cp is MODULES["cupy"]:
            with driver.entered():
                work = operations.kernel("doze", (1, 1, 1), (1, 1, 1), (), doze)
                streams.stream_with(stream.ptr).submit("cuLaunchKernel", work)
        else:
            with stream:
                cp.RawKernel(_SLEEP, "doze")((1,), (1,), ())

    return queue


@pytest.fixture
def warm(cp):
    """Gives a program's result. A card's first run loads kernels and allocates, which may wait."""

    def run(program):
        if cp is not MODULES["cupy"]:
            program()
            cp.cuda.Device().synchronize()
        return program()

    return run
