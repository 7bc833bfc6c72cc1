"""What the stand-in refuses, and that it offers nothing which CuPy lacks."""

import importlib
import sys

import pytest

from sync_widgets.common.errors import SimulatorError
from sync_widgets.course.replay.dependencies import wrapped_parts
from sync_widgets.sources.virtual.cupy_api.modules import MODULES
from sync_widgets.sources.virtual.gpu import memory
from sync_widgets.sources.virtual.gpu.driver import driver
from tests.helpers.support import succeed

KERNELS = [
    "cp.RawKernel('code', 'name', ('-dc',))",
    "cp.ElementwiseKernel('uint8 a, raw T b', 'complex64 c', 'c = a', loop_prep='x')",
    "cp.ReductionKernel('float32 v', 'int64 n', 'v', 'a + b', 'n = a', '0', 'total')",
]


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("cp.polyfit", "cupy.polyfit"),
        ("cp.cuda.texture", "cupy.cuda.texture"),
        ("cp.ones(1).toDlpack", "ndarray.toDlpack"),
        ("__import__('numpy').polyfit(cp.ones(2), cp.ones(2), 1)", "cupy.polyfit"),
        ("cp.RawModule(code='').get_function('f')", "RawModule"),
        *((f"{kernel}()", "CUDA C") for kernel in KERNELS),
    ],
)
def test_what_is_not_simulated_gets_two_lines_that_name_it(stand_in, code, named):
    with pytest.raises(SimulatorError, match=named) as refusal:
        eval(code, {"cp": stand_in})
    assert len(str(refusal.value).splitlines()) == 2


def test_cached_blocks_make_way_before_memory_is_refused(stand_in, monkeypatch):
    stand_in.get_default_memory_pool().free_all_blocks()
    monkeypatch.setenv(memory.LIMIT_VARIABLE, str((driver.memory.used("device") + 10e6) / 1e9))
    for size in (4, 6, 8):
        assert stand_in.ones(size * 10**6, "u1")[-1] == 1
    with pytest.raises(stand_in.cuda.memory.OutOfMemoryError, match=memory.LIMIT_VARIABLE):
        stand_in.empty(memory.limit() + 1, "u1")


def test_a_bad_address_is_refused(stand_in):
    array = stand_in.zeros(4)
    with pytest.raises(stand_in.cuda.runtime.CUDARuntimeError, match="one allocation"):
        stand_in.cuda.runtime.memset(array.data.ptr, 0, 1 << 30)


def test_every_name_is_one_of_cupys():
    pytest.importorskip("cupy")
    for path, module in MODULES.items():
        real = importlib.import_module(path)
        assert [name for name in module.__all__ if not hasattr(real, name)] == []


@pytest.mark.parametrize("code", KERNELS)
def test_a_cuda_c_kernel_matches_the_recordings_of_the_real_one(stand_in, code):
    real = eval(code, {"cp": pytest.importorskip("cupy")})
    assert wrapped_parts(eval(code, {"cp": stand_in})) == wrapped_parts(real)


def test_it_works_without_cupy():
    program = (
        "import sys; sys.modules['cupy'] = None\n"
        "from sync_widgets.sources.virtual.cupy_api.modules import MODULES\n"
        "assert MODULES['cupy'].arange(4).sum() == 6"
    )
    succeed(sys.executable, "-c", program)
