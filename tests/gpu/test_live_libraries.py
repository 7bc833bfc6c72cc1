"""Each call is attributed to its own library, and a broken library costs only itself."""

import json

import pytest

import sync_widgets as sw
from tests.helpers.support import run_script

pytestmark = pytest.mark.gpu

TWO_RACES = """
    import json
    import cupy
    from numba import cuda
    import sync_widgets as sw

    @cuda.jit
    def add_one(numbers):
        numbers[cuda.grid(1)] += 1

    ours, theirs = cuda.device_array(1 << 16), cupy.zeros(1 << 16)
    streams = [(cuda.stream(), cupy.cuda.Stream()) for _ in range(2)]
    add_one[256, 256](ours)
    theirs += 1
    {damage}
    for _ in range(2):
        with sw.capture() as trace:
            for numbas, cupys in streams:
                add_one[256, 256, numbas](ours)
                with cupys:
                    theirs += 1
        races = sorted(f.ops[0].library for f in trace.findings() if f.kind == "race")
        print(json.dumps([races, sorted({{note.split()[1] for note in trace.notes}})]))
"""


@pytest.mark.parametrize(
    ("damage", "races", "named"),
    [
        ("pass", ["cupy", "numba"], []),
        ("del cupy.cuda.compiler._compile_module_with_cache", ["cupy", "numba"], ["CuPy"]),
        ("del cupy._core._reduction._ReductionKernel_get_cached_function", ["numba"], ["CuPy"]),
        ("del cupy.cuda.ExternalStream", ["numba"], ["CuPy"]),
        ("from numba.cuda.core import event; del event.Listener", ["cupy"], ["Numba"]),
        ("[*add_one.overloads.values()][0]._codelibrary._ptx_cache.clear()", ["cupy"], ["Numba"]),
    ],
)
def test_a_broken_library_loses_only_its_own_races_and_says_so(tmp_path, damage, races, named):
    printed = run_script(tmp_path, TWO_RACES.format(damage=damage))
    assert list(map(json.loads, printed.splitlines())) == [[races, named]] * 2


def test_each_call_gets_its_own_library(tmp_path):
    pytest.importorskip("torch")
    source = """
        import cupy, torch
        from cuda.bindings import driver
        from numba import cuda
        import sync_widgets as sw

        array, tensor = cupy.ones((64, 64)), torch.ones(64, 64, device="cuda")
        with sw.capture() as trace:
            array + array  # cupy
            array @ array  # cupy
            array.get()  # cupy
            cupy.cuda.Device().synchronize()  # cupy
            tensor + tensor  # torch
            tensor @ tensor  # torch
            tensor.cpu()  # torch
            torch.cuda.synchronize()  # torch
            cuda.synchronize()  # numba
            driver.cuCtxSynchronize()  # None
        for line, library in dict.fromkeys((op.source, op.library) for op in trace.ops if op.api):
            print(line.text.rpartition("# ")[2], library)
    """
    pairs = [line.split() for line in run_script(tmp_path, source).splitlines()]
    assert pairs == [[name] * 2 for name in [*["cupy"] * 4, *["torch"] * 4, "numba", "None"]]


def test_a_script_that_imports_and_compiles_with_pytorch_is_checked(tmp_path):
    pytest.importorskip("torch")
    source = """
        import json
        import sync_widgets as sw

        with sw.capture() as trace:
            import torch

            halve = torch.compile(lambda x: x.mul_(0.5).add_(1))
            values, side = torch.ones(4096, device="cuda"), torch.cuda.Stream()
            halve(values)
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                halve(values)
            total = values.sum()
            try:
                torch.profiler.profile().start()
            except sw.SyncWidgetsError:
                print("refused")
        races = [[op.name[:6] for op in f.ops] for f in trace.findings() if "race" in f.kind]
        print(json.dumps([races, trace.notes, [op.name for op in trace.ops if op.unchecked]]))
    """
    refused, told = run_script(tmp_path, source).splitlines()
    assert (refused, json.loads(told)) == ("refused", [[["triton", "sum"]], [], []])


def test_a_kept_graph_from_before_the_capture_has_known_pointers(tmp_path):
    pytest.importorskip("torch")
    source = """
        import torch
        import sync_widgets as sw

        given, result = torch.ones(2, 64, device="cuda")
        graph, side = torch.cuda.CUDAGraph(keep_graph=True), torch.cuda.Stream()
        with torch.cuda.graph(graph):
            torch.mul(given, 2, out=result)
        graph.instantiate()
        for waits in (False, True):
            with sw.capture() as trace:
                graph.replay()
                if waits:
                    side.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(side):
                    result.sum()
            print([finding.kind for finding in trace.findings()])
    """
    assert run_script(tmp_path, source).splitlines() == ["['possible-race']", "[]"]


@pytest.mark.parametrize("check", [True, False])
def test_cupys_and_pytorchs_nvtx_ranges_are_labels(check):
    import cupy as cp
    from cupyx.profiler import time_range

    torch = pytest.importorskip("torch")
    with sw.capture(check=check) as trace:
        with time_range("CuPy's"):
            cp.ones(8)
        with torch.cuda.nvtx.range("PyTorch's"):
            torch.ones(8, device="cuda")
    assert [op.name for op in trace.ops if op.kind == "label"] == ["CuPy's", "PyTorch's"]
    assert [op.library for op in trace.ops if op.kind == "kernel"] == ["cupy", "torch"]
