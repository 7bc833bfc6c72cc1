"""PyTorch's hooks, on tensors in host memory. Plain tensors stand in for pinned ones."""

import concurrent.futures
import contextlib
import functools
import itertools
import sys
import threading

import numpy as np
import pytest

from sync_widgets.libraries.guarded_hooks import GuardedHooks
from sync_widgets.sources.host.line_counter import LineCounter
from sync_widgets.sources.host.tracing import Tracer
from sync_widgets.sources.logwriter.operators import OperatorLog
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.log import empty_log
from tests.helpers.support import run_script, script_env

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("torch")]


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


class Backend:
    def __init__(self, log):
        self.hooks = GuardedHooks(log["adapter_notes"], only_imported=True)
        self.now = itertools.count(1).__next__
        self.handle_readers, self.array_readers = {}, self.hooks.array_readers
        self.listener, self.lines = None, LineCounter()

    def new_thread(self):
        self.hooks.watch_thread(self.listener)
        return threading.get_native_id()

    def describe_stream(self, handle, context):
        return None, None

    def calling_library(self, user):
        return "torch"


@contextlib.contextmanager
def watching(*pinned):
    log = empty_log({})
    backend = Backend(log)
    writer = LogWriter(log, sys._getframe(2), backend)
    for tensor in pinned:
        writer.host.watch_memory(tensor.data_ptr(), tensor.data_ptr() + tensor.nbytes, "pinned", 0)
    backend.listener = OperatorLog(writer, lambda address: 0, lambda *keywords: dict)
    with backend.hooks.patched(functools.partial(writer.span, "compile"), Tracer.skipping):
        backend.hooks.watch_thread(backend.listener)
        try:
            with writer.watching_host():
                yield log
        finally:
            backend.hooks.watch_thread(None)
    assert (log["adapter_notes"], log["failures"]) == ([], [])


def host_accesses(log, tensor):
    """Mode, first element and count of each certain one."""
    found = (access for event in log["host"] for access in event.get("accesses", ()))
    return [
        (a["mode"], (a["region"][0] - tensor.data_ptr()) // 4, a["region"][1] // 4)
        for a in found
        if a["certain"]
    ]


READ_ALL, WRITE_ALL = [("read", 0, 8)], [("write", 0, 8)]
HOST_LINES = [
    (lambda torch, h: h.sum(), READ_ALL),
    (lambda torch, h: h[2].item(), [("read", 2, 1)]),
    (lambda torch, h: h[4:].fill_(1), [("write", 4, 4)]),
    (lambda torch, h: torch.add(torch.ones(8), 1, out=h), WRITE_ALL),
    (lambda torch, h: h.tolist(), READ_ALL),
    (lambda torch, h: f"{h}", READ_ALL),
    (lambda torch, h: h.numpy().sum(), READ_ALL),
    (lambda torch, h: h[:4].detach().numpy().fill(2), [("write", 0, 4)]),
    (lambda torch, h: np.copyto(h.numpy()[:2], h.numpy()[6:]), [("read", 6, 2), ("write", 0, 2)]),
    (lambda torch, h: np.asarray(h)[3] + 1, [("read", 3, 1)]),
    (lambda torch, h: np.allclose(h, 0), READ_ALL),
    (lambda torch, h: h.numpy(), []),
    (lambda torch, h: h.view(2, 4).t()[1], []),
    (lambda torch, h: (torch.zeros_like(h), h.new_ones(3), h.shape, h.contiguous()), []),
]


@pytest.mark.parametrize("inference", [False, True])
@pytest.mark.parametrize(("line", "expected"), HOST_LINES)
def test_the_hosts_uses_of_a_tensor_are_seen(torch, line, expected, inference):
    h = torch.zeros(8)
    with torch.inference_mode(inference), watching(h) as log:
        line(torch, h)
    assert host_accesses(log, h) == expected


def operands(operator, *args, **kwargs):
    from sync_widgets.libraries.torch.schemas import operands_of, schema_of

    _, found = operands_of(schema_of(operator), args, kwargs, operator(*args, **kwargs))
    return [o.mode + " some" * (not o.whole) + " new" * o.is_new for o in found]


def test_operands_follow_the_schema_and_its_exceptions(torch):
    aten, x, y = torch.ops.aten, torch.ones(4, 4), torch.ones(4, 4)
    index, mean, variance = torch.tensor([1]), torch.zeros(4), torch.ones(4)
    assert operands(aten.mm.default, x, y) == ["read", "read", "write new"]
    assert operands(aten.mm.out, x, x, out=y) == ["read", "read", "write"]
    assert operands(aten._foreach_add_.List, [x], [y]) == ["write", "read"]
    assert operands(aten.embedding.default, x, index) == ["read some", "read", "write new"]
    assert operands(aten.index_add_.default, x, 0, index, y[:1]) == ["atomic some", "read", "read"]
    assert operands(aten.empty_like.default, x) == ["keep new"]
    assert operands(aten.nonzero.default, mean) == ["read"]  # its result is empty
    assert operands(aten._unsafe_view.default, x, [16]) == []
    assert operands(aten.mm.default, x.to_sparse(), y) == [*["read"] * 3, "write new"]
    norm = functools.partial(
        operands, aten.native_batch_norm.default, x, None, None, mean, variance
    )
    assert norm(True, 0.1, 1e-5)[:3] == ["read", "write", "write"]
    assert norm(False, 0.1, 1e-5)[:3] == ["read", "read", "read"]


def test_training_gives_the_same_numbers_and_nothing_stays_patched(torch):
    def train():
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))
        optimiser = torch.optim.Adam(model.parameters(), foreach=True)
        for _ in range(2):
            model(torch.rand(8, 4)).square().sum().backward()
            optimiser.step()
        return model[0].weight.tolist()

    before = dict(vars(torch.Tensor)), torch.autograd._engine_run_backward
    with watching() as log:
        watched = train()
    assert watched == train()
    assert len(log["helped_calls"]) == 2
    assert (dict(vars(torch.Tensor)), torch.autograd._engine_run_backward) == before
    assert torch._C._len_torch_dispatch_stack() == 0


def test_a_thread_that_outlives_the_capture_drops_its_mode(torch):
    def job(tensor):
        tensor.add_(1)
        return torch._C._len_torch_dispatch_stack()

    h = torch.zeros(8)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for _ in range(2):
            with watching(h) as log:
                assert pool.submit(job, h).result() == 1
            assert host_accesses(log, h) == WRITE_ALL
        assert pool.submit(job, h).result() == 0


def test_a_compiled_function_stays_compiled(torch):
    graphs, h = [], torch.zeros(8)

    @torch.compile(backend=lambda graph, inputs: graphs.append(graph) or graph)
    def step(x):
        y = x.sin()
        torch._dynamo.graph_break()
        return y + 1

    with watching(h) as log:
        step(h)
    assert len(graphs) == 2
    assert {span["name"] for span in log["spans"]} == {"compiling (torch.compile)"}
    step(h)
    with watching(h) as log:
        step(h)
    assert (len(graphs), host_accesses(log, h), log["host_blind_spot"]) == (2, READ_ALL, None)


def test_pytorch_is_adopted_if_the_captured_code_imports_it(torch, tmp_path):
    source = """
        import sys
        from tests.libraries.test_torch_operators import watching

        with watching():
            pass
        print("torch" in sys.modules)
        with watching() as log:
            import torch
            torch.ones(2, requires_grad=True).sum().backward()
        print(len(log["helped_calls"]), "torch._dynamo" in sys.modules)
    """
    assert run_script(tmp_path, source, env=script_env()).split() == ["False", "1", "False"]
