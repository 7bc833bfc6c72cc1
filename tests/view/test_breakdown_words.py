import pytest

from tests.analysis.observed.breakdown.sketches import call, sketch, spent, work


def test_long_names_that_start_alike_show_where_they_differ():
    start, middle = "Cijk_" + "AFC1_" * 20, "GRO0_" * 20
    names = [f"{start}A512_{middle}U0", f"{start}A1024_{middle}U0", f"{start}A1024_{middle}U1"]
    calls = (work(name, 100 * n, 100 * n + 10, 100 * n + 90 - n) for n, name in enumerate(names))
    rows = repr(sketch(*calls).breakdown()).partition("Longest kernels")[2].strip().splitlines()
    assert [row.split("…")[1][:4] for row in rows] == ["A512", "U0`", "U1`"]


def test_a_trace_with_no_work_blames_nobody():
    text = repr(sketch(end=100).breakdown())
    assert "none went to GPU work" in text
    assert "Idle" not in text
    assert "stalls" not in text


def test_a_tiny_copy_alone():
    trace = sketch(work("upload", 0, 10, 11, kind="copy"), end=1000, origin="imported")
    assert "the GPU did no computing." in repr(trace.breakdown())
    assert "GPU busy 1 µs (<1%)" in repr(trace)


@pytest.mark.parametrize(
    ("name", "symbol", "kind"),
    [
        ("allreduce8", "void mscclpp::allreduce8<float>(float*)", "communication"),
        ("allreduce8", "_ZN7mscclpp10allreduce8Ev", "communication"),
        ("scale", "void scale(ncclComm*)", "compute"),
        ("__amd_rocclr_copyBuffer", None, "copy"),
        ("__amd_rocclr_fillBufferAligned", None, "copy"),
    ],
)
def test_what_a_kernel_counts_as(name, symbol, kind):
    assert spent(sketch(work(name, 0, 10, 110, symbol=symbol)).breakdown())[kind] == 100


def test_an_imported_host_function_is_other_work():
    function = call("other", 10, 15, "cudaLaunchHostFunc", unchecked="it runs on the host")
    calls = work("a", 0, 10, 1000), function, work("b", 20, 6000, 7000)
    assert "seems to have waited for `cudaLaunchHostFunc`" in repr(
        sketch(*calls, origin="imported").breakdown()
    )
