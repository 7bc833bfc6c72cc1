"""The private parts of Numba and numba-cuda that we use still behave as we expect."""

import contextlib
import ctypes
import inspect
import logging
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from sync_widgets.libraries.kernels import KernelEntry
from sync_widgets.libraries.numba import NumbaAdapter
from sync_widgets.sources.ptx.parsing import parse_kernel
from sync_widgets.sources.rawlog.kernel_names import readable_name

ADDRESS = 0x7F00_0000_0000


def scale(factor, pair, matrix):
    matrix[0, 0] = factor.real * pair[0] * pair[1][0]


@pytest.fixture
def hooks():
    pytest.importorskip("numba_cuda", reason="needs the cu13 extra")
    return NumbaAdapter().hooks()


@pytest.fixture
def kernel(hooks, monkeypatch):
    """Compiled for a card that is not there, and never loaded."""
    from numba.cuda import dispatcher, types
    from numba.cuda.cudadrv import devices

    card = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: card)
    monkeypatch.setattr(devices, "get_context", lambda: SimpleNamespace(device=card))
    pair = types.Tuple([types.int64, types.float32[::1]])
    return lambda: dispatcher._Kernel(scale, (types.complex64, pair, types.float32[:, :]))


def device_array(shape, strides, address=ADDRESS):
    from cuda.bindings.driver import CUdeviceptr
    from numba.cuda.cudadrv import devicearray, driver

    memory = driver.MemoryPointer(None, CUdeviceptr(address), 4096)
    return devicearray.DeviceNDArray(shape, strides, np.dtype("f4"), gpu_data=memory)


def signature_of(hooks, compiled):
    entry = KernelEntry(function=1, module=None, symbol=compiled.entry_name)
    ((_, signature),) = hooks.signatures([entry], [object(), compiled])
    return signature


def test_a_compiled_kernel_gives_its_symbol_its_ptx_and_its_arrays(hooks, kernel):
    compiled = kernel()
    signature = signature_of(hooks, compiled)
    assert readable_name(compiled.entry_name) == "scale"
    assert parse_kernel(signature["ptx"], compiled.entry_name)
    assert [(a["position"], a["rank"]) for a in signature["arguments"]] == [(7, 1), (14, 2)]


def test_a_launch_spreads_an_array_over_the_parameters_that_we_decode(hooks, kernel, monkeypatch):
    from numba.cuda import dispatcher

    def as_launched(array):
        """What a launch makes of an array. The real conversion asks the driver about it."""
        layout = SimpleNamespace(strides_in_bytes=array.strides)
        view = SimpleNamespace(**vars(array), ptr=ADDRESS, _layout=layout)
        return SimpleNamespace(to_device=lambda *_: view)

    monkeypatch.setattr(dispatcher, "wrap_arg", as_launched)
    compiled, values = kernel(), []
    arguments = (1j, (2, device_array((7,), (4,))), device_array((3, 5), (40, 8)))
    for kind, value in zip(compiled.argument_types, arguments, strict=True):
        compiled._prepare_args(kind, value, 0, [], values)
    parameters = [bytes(ctypes.c_int64(v) if isinstance(v, int) else v) for v in values]
    layouts = [
        NumbaAdapter().array_layout(one, parameters, values[one["position"]])
        for one in signature_of(hooks, compiled)["arguments"]
    ]
    assert layouts == [(ADDRESS, 4, (7,), (4,)), (ADDRESS, 4, (3, 5), (40, 8))]


def test_the_compiler_announces_each_kernel(hooks, kernel):
    spans = []

    @contextlib.contextmanager
    def open_span(name):
        yield (span := {"name": name})
        spans.append(span["name"])

    with hooks.patched(open_span):
        kernel()
    assert "compiling scale" in spans


def test_the_launching_kernel_is_found_on_the_stack(hooks, kernel):
    found = []

    class Stop(Exception):
        pass

    def look():
        found.append(hooks.launcher(sys._getframe()))
        raise Stop

    compiled = kernel()
    compiled._codelibrary.get_cufunc = look
    with pytest.raises(Stop):
        compiled.launch((), (1, 1, 1), (1, 1, 1))
    assert found == [compiled]


def test_streams_events_and_arrays_give_their_handles(hooks):
    from cuda.bindings.driver import CUevent, CUstream
    from numba.cuda.cudadrv.driver import Event, Stream

    made = {Stream: Stream(CUstream(77)), Event: Event(CUevent(78))}
    handles = {kind: read(made[cls]) for cls, (kind, read) in hooks.handle_readers.items()}
    assert handles == {"stream": 77, "event": 78}
    ((cls, read),) = hooks.array_readers.items()
    assert isinstance(array := device_array((3, 5), (40, 8)), cls)
    assert read(array) == (ADDRESS, 4, (3, 5), (40, 8))


def test_a_configured_launch_is_the_hot_path_and_holds_its_shape(hooks):
    from numba import cuda

    jitted = cuda.jit(fastmath=True)(scale)
    launch = jitted[256, 64, 0, 16]
    assert [(cls, name in vars(cls)) for cls, name in hooks.hot_methods] == [(type(launch), True)]
    assert type(launch).__name__ == "_LaunchConfiguration"
    assert (launch.griddim, launch.blockdim, launch.sharedmem) == ((256, 1, 1), (64, 1, 1), 16)
    assert (launch.dispatcher.py_func, jitted.targetoptions["fastmath"]) == (scale, True)


def test_deferred_frees_can_be_flushed(hooks, monkeypatch):
    from numba.cuda.cudadrv import driver

    monkeypatch.setattr(driver, "_logger", logging.getLogger(), raising=False)  # set by cuInit
    manager, freed = driver.NumbaCUDAMemoryManager(context=None), []
    manager.deallocations.memory_capacity = 1 << 30
    manager.deallocations.add_item(freed.append, "a handle", 8)
    module = inspect.getmodule(hooks)
    monkeypatch.setattr(module, "current_context", lambda: SimpleNamespace(memory_manager=manager))
    monkeypatch.setattr(driver.driver, "is_initialized", True)
    monkeypatch.setattr(driver.driver, "initialization_error", None)
    assert freed == []
    hooks.free_dropped_arrays()
    assert freed == ["a handle"]
