"""The private parts of CuPy that we use still behave as we expect."""

import contextlib
import gc
import importlib
import inspect
import warnings
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from sync_widgets.libraries.cupy import CuPyAdapter
from sync_widgets.libraries.kernels import KernelEntry
from sync_widgets.sources.host.timers import is_timer
from sync_widgets.sources.ptx.parsing import parse_kernel

cupy = pytest.importorskip("cupy", reason="needs the cu13 extra")
ADDRESS = 0x7F00_0000_0000


class ArgInfo(NamedTuple):
    """CuPy's own cannot be made from Python."""

    type: type
    dtype: str = "f4"


@pytest.fixture
def hooks():
    return CuPyAdapter().hooks()


@pytest.fixture
def kernel_signatures():
    return importlib.import_module("sync_widgets.libraries.cupy.kernel_signatures")


def memoized(name):
    module, _, function = name.partition(".")
    return getattr(getattr(cupy._core, module), function)


def array_at(address, shape):
    memory = cupy.cuda.UnownedMemory(address, 4096, None, 0)
    return cupy.ndarray(shape, "f4", cupy.cuda.MemoryPointer(memory, 0))


def signature_of(hooks, function, *objects):
    entry = KernelEntry(function=function, module=None, symbol="fill")
    ((_, signature),) = hooks.signatures([entry], list(objects))
    return signature


def test_memoize_keeps_arguments_and_results_where_we_look(kernel_signatures):
    doubled = cupy.memoize()(lambda number: 2 * number)
    doubled(21)
    assert list(kernel_signatures._cached(doubled)) == [((21,), 42)]


@pytest.mark.parametrize(
    ("name", "positions"),
    [
        ("_kernel._get_elementwise_kernel", {"operation": 3, "arginfos": 0, "params": 2}),
        ("_reduction._SimpleReductionKernel_get_cached_function", {"params": 4, "arginfos": 5}),
        ("_reduction._ReductionKernel_get_cached_function", {"params": 2, "arginfos": 3}),
        ("_cub_reduction._SimpleCubReductionKernel_get_cached_function", {}),
        ("raw._get_raw_module", {"code": 0, "options": 2, "name_expressions": 7, "log_stream": 8}),
    ],
)
def test_each_kernel_cache_is_memoized_on_the_arguments_that_we_read(name, positions):
    function = memoized(name)
    assert dict in map(type, gc.get_referents(gc.get_referents(function)[0]))

    def is_among_the_first(count, parameter):
        # Cython keeps no signature, but objects to an argument that is given twice.
        with pytest.raises((TypeError, UnboundLocalError)) as raised:  # None fits no parameter
            function.__wrapped__(*[None] * count, **{parameter: None})
        return "multiple values" in str(raised.value)

    for parameter, position in positions.items():
        assert [is_among_the_first(position + n, parameter) for n in (0, 1)] == [False, True]


def test_parameters_say_what_is_read_and_what_is_raw(kernel_signatures):
    kernel = cupy.ElementwiseKernel("T x, raw T table", "T y", "y = x + table[0]")
    info = ArgInfo(cupy.ndarray)
    assert kernel_signatures._tuple_of("ParameterInfo", ("", kernel.params)) == kernel.params
    assert {"type", "dtype"} <= vars(cupy._core._kernel._ArgInfo).keys()
    arguments = kernel_signatures._declared(kernel.params[:3], [info] * 3, "")["arguments"]
    uses = [(one["mode"], one["whole"]) for one in arguments]
    assert uses == [("read", True), ("read", False), ("write", True)]


@pytest.mark.parametrize(
    ("masked", "modes"), [(False, ["read", "write"]), (True, ["read", "read", "write"])]
)
def test_a_ufunc_keeps_its_kernels_and_its_parameters(hooks, masked, modes):
    ufunc = cupy._core.create_ufunc("twice", ("f->f",), "out0 = 2 * in0")
    infos = (*[ArgInfo(cupy.ndarray)] * len(modes), ArgInfo(object))  # the last is the indexer
    ufunc._kernel_memo[0, None, infos, masked] = SimpleNamespace(ptr=5)
    assert [one["mode"] for one in signature_of(hooks, 5, ufunc)["arguments"]] == modes


def test_a_jitted_kernel_keeps_its_source_and_nvrtc_turns_that_into_ptx(hooks):
    from cupyx import jit
    from cupyx.jit import _compile, _cuda_types

    with warnings.catch_warnings(action="ignore", category=FutureWarning):

        @jit.rawkernel()
        def fill(numbers):
            numbers[0] = 1

    types = (_cuda_types.CArray.from_ndarray(array_at(ADDRESS, (3,))),)
    built = _compile.transpile(
        fill._func, ['extern "C"', "__global__"], "cuda", types, _cuda_types.void
    )
    # Only a launch fills these, so its source has to show that they are filled this way.
    launch = inspect.getsource(type(fill).__call__)
    assert "self._cached_codes[in_types] = result" in launch
    assert "self._cache[(in_types, device_id)] = (kern, enable_cg)" in launch
    fill._cached_codes[types], fill._cache[types, 0] = built, (SimpleNamespace(ptr=6), False)
    signature = signature_of(hooks, 6, fill)
    assert signature["arguments"] == [{"position": 0, "layout": "cupy", "item_size": 4}]
    assert parse_kernel(signature["ptx"], built.func_name)


def test_a_parameter_prints_as_it_did_when_recordings_were_keyed_by_that():
    (parameter,) = cupy.ElementwiseKernel("T x", "T y", "y = x").in_params
    assert (
        repr(parameter) == "<ParameterInfo(name='x' dtype=None ctype='T' raw=False is_const=True)>"
    )


def test_code_that_does_not_compile_gives_no_ptx(kernel_signatures):
    assert kernel_signatures._ptx("not C++", (), ()) is None


def test_compiling_passes_through_the_function_that_we_time(hooks):
    class Timed(Exception):
        pass

    def open_span(name):
        raise Timed(name)

    with hooks.patched(open_span), pytest.raises(Timed, match="compiling"):
        cupy._core.core.compile_with_cache("")


def test_streams_arrays_and_graphs_give_their_handles(hooks):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        stream = cupy.cuda.ExternalStream(77)
    assert hooks.handle_readers[type(stream)][1](stream) == 77
    assert hooks.handle_readers[cupy.cuda.Stream][1](cupy.cuda.Stream.ptds) == 2
    read = hooks.array_readers[cupy.ndarray]
    assert read(array_at(ADDRESS, (3, 5))) == (ADDRESS, 4, (3, 5), (20, 4))
    graph = cupy.cuda.Graph.__new__(cupy.cuda.Graph)
    assert hooks.graph_readers[cupy.cuda.Graph](graph) == (0, 0)


def test_the_pool_hook_is_installed_on_this_thread(hooks):
    from cupy.cuda.memory_hook import get_memory_hooks

    with contextlib.ExitStack() as stack:
        stack.callback(hooks.watch_thread, None)
        hooks.watch_thread(SimpleNamespace(block_callback=lambda *keywords: keywords))
        (hook,) = get_memory_hooks().values()
        for name in ("malloc_postprocess", "free_postprocess"):
            documented = getattr(cupy.cuda.MemoryHook, name).__doc__
            assert all(
                f"{keyword}(int)" in documented for keyword in getattr(hook, name) if keyword
            )
        assert (hook.malloc_postprocess, hook.free_postprocess[0]) == (
            ("mem_ptr", "size"),
            "mem_ptr",
        )
    assert vars(hook) == {}
    assert not get_memory_hooks()


def test_the_benchmark_times_in_the_function_that_we_watch():
    from cupyx.profiler import _time

    assert is_timer(_time._repeat.__code__)
