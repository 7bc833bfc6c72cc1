"""The parts of Numba's compiler that the virtual GPU's engine builds on behave as it expects."""

import ctypes
import inspect
import pickle
import re

import numba
import numpy as np
import pytest
from llvmlite import ir as llvm_ir
from numba import cuda
from numba.core import compiler, lowering, types, untyped_passes
from numba.core.registry import cpu_target
from numba.np import arrayobj

from sync_widgets.sources.virtual.engine.frontend.fingerprint import declared_signatures
from sync_widgets.sources.virtual.engine.frontend.inference import compiler_flags
from sync_widgets.sources.virtual.engine.launch import compile_kernel


@pytest.fixture
def context():
    cpu_target.target_context.refresh()
    return cpu_target.target_context


def field_names(context, numba_type):
    model = context.data_model_manager[numba_type]
    return [model._fields[position] for position in range(model.field_count)]


def test_the_untyped_pipeline_has_the_steps_that_we_add_to_or_drop():
    state = compiler.StateDict(func_ir=None, flags=compiler_flags())
    steps = [step for step, _ in compiler.DefaultPassBuilder.define_untyped_pipeline(state).passes]
    names = "WithLifting", "InlineClosureLikes", "MakeFunctionToJitFunction", "ReconstructSSA"
    positions = [steps.index(getattr(untyped_passes, name)) for name in names]
    assert positions == sorted(positions)


def test_a_loop_advances_one_iterator_variable_in_place():
    def loops(n):
        for _ in range(n):
            for _ in range(n):
                pass

    func_ir = compiler.run_frontend(loops)
    advanced = [
        each.value for block in func_ir.blocks.values() for each in block.find_exprs("iternext")
    ]
    assert len(advanced) == 2
    assert all(func_ir.get_definition(each).op == "getiter" for each in advanced)


def test_expressions_are_lowered_from_the_members_that_a_scope_has():
    given = {"context", "builder", "fndesc", "func_ir", "loc", "loadvar", "debug_print"}
    methods = "lower_expr", "lower_binop", "lower_getitem", "_lower_call_normal", "fold_call_args"
    for name in methods:
        source = inspect.getsource(getattr(lowering.Lower, name))
        members = re.findall(r"self\.(\w+)", source)
        assert all(each in given or hasattr(lowering.Lower, each) for each in members), name


def test_the_layout_of_arrays_and_ranges(context):
    array = field_names(context, types.float32[:, :])
    assert array == ["meminfo", "parent", "nitems", "itemsize", "data", "shape", "strides"]
    assert field_names(context, types.range_state64_type) == ["start", "stop", "step"]
    assert list(inspect.signature(arrayobj.basic_indexing).parameters)[2:6] == [
        "aryty",
        "ary",
        "index_types",
        "indices",
    ]


def test_an_exception_returns_a_status_and_its_pickled_class():
    @numba.njit
    def fails():
        raise IndexError("outside")

    fails.compile(())
    result = fails.overloads[()]
    address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    raised = ctypes.POINTER(ctypes.c_void_p)()
    entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)(address)
    assert entry(None, ctypes.addressof(raised)) != 0
    size = ctypes.cast(raised, ctypes.POINTER(ctypes.c_int32))[2]
    assert pickle.loads(ctypes.string_at(raised[0], size))[:2] == (IndexError, ("outside",))
    assert result.library._get_module_for_linking().get_function(result.fndesc.llvm_func_name)


def test_a_subtarget_keeps_its_options_to_itself(context):
    own = context.subtarget(cached_internal_func={}, cast=None)
    assert own.cached_internal_func is not context.cached_internal_func
    assert context.cast is not None
    assert isinstance(context.create_module("name"), llvm_ir.Module)


def test_a_dispatcher_shows_its_declared_signatures():
    assert declared_signatures(numba.njit("int32(int32)")(lambda x: x)) == (
        numba.int32(numba.int32),
    )
    assert declared_signatures(cuda.jit(device=True)(lambda x: x)) == ()


def test_real_compilation_still_works_beside_the_engine():
    pytest.importorskip("numba_cuda", reason="needs the cu13 extra")

    def kernel(x):
        x[cuda.grid(1)] = cuda.threadIdx.x
        cuda.syncthreads()

    compile_kernel(kernel, [np.zeros(1)])
    ptx, _ = cuda.compile_ptx(kernel, (numba.float64[::1],), cc=(9, 0))
    assert "bar.sync" in ptx
