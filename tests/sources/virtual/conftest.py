import warnings

import pytest
from numba import cuda

from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.install import virtual_gpu


@pytest.fixture
def virtual():
    with virtual_gpu():
        yield
        driver.abandon_work()


@pytest.fixture(params=["virtual", pytest.param("real", marks=pytest.mark.gpu)])
def either_gpu(request):
    """The same test on the virtual GPU, and on a card: where they differ, the model is wrong."""
    if request.param == "virtual":
        request.getfixturevalue("virtual")
    with warnings.catch_warnings(action="ignore"):  # Numba's, about small grids
        yield
    cuda.synchronize()
