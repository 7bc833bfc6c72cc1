"""A library is one adapter, and its failure costs no other library anything."""

import contextlib
import dataclasses
import importlib
import string
import sys

import pytest

import sync_widgets as sw
from sync_widgets.libraries import ADAPTERS, guarded_hooks
from sync_widgets.libraries.adapter import Adapter
from sync_widgets.libraries.guarded_hooks import GuardedHooks
from sync_widgets.libraries.hooks import Hooks
from sync_widgets.libraries.wording import Wording
from tests.helpers.support import CASE_LOGS, case_trace, raw_log, trace_from

CASES = sorted(path.name.removesuffix(".json.gz") for path in CASE_LOGS.iterdir())
DAMAGE = {
    "ptx": lambda signature: "ptx" in signature and signature.update(ptx=""),
    "arguments": lambda signature: signature["arguments"].clear(),
    "rank": lambda signature: [one.pop("rank", None) for one in signature["arguments"]],
    "layout": lambda signature: [
        one.pop("item_size", None) or one.update(rank=99) for one in signature["arguments"]
    ],
}
KERNEL = {"function": 1, "module": None, "symbol": "fill"}


class Working(Hooks):
    """Answers with its library's name."""

    def __init__(self, name, cls):
        self.name, self.calls = name, []
        self.handle_readers = {cls: ("stream", lambda _: self.answer("handle"))}
        self.array_readers = {cls: lambda _: self.answer("array")}
        self.graph_readers = {cls: lambda _: self.answer("graph")}

    def answer(self, hook):
        self.calls.append(hook)
        return self.name

    def patched(self, open_compile_span):
        return contextlib.nullcontext(self.answer("patched"))

    def watch_thread(self, listener):
        self.answer("pool")

    def launcher(self, frame):
        return self.answer("launcher")

    def signatures(self, kernels, objects):
        yield KERNEL, self.answer("signatures")


class Failing(Working):
    failing_hook = None

    def answer(self, hook):
        if hook == self.failing_hook:
            raise AttributeError("no attribute '_renamed'")
        return super().answer(hook)


def adapter_with(title, load, package="json"):
    members = {"name": title.lower(), "title": title, "packages": (package,)}
    return type(title, (Adapter,), members | {"hooks": lambda _: load()})()


def use_every_hook(hooks):
    """Twice, as a capture does many times."""
    for _ in range(2):
        with hooks.patched(None, None):
            hooks.watch_thread(None)
            hooks.launchers(sys._getframe())
            readers = [read for _, read in hooks.handle_readers.values()]
            for read in (*readers, *hooks.array_readers.values(), *hooks.graph_readers.values()):
                read(None)
        described = hooks.signatures([KERNEL], [])
    return [signature for _, signature in described]


HOOKS = ["patched", "pool", "launcher", "handle", "array", "graph", "signatures"]


@pytest.mark.parametrize("hook", HOOKS)
def test_a_failing_hook_costs_only_itself_and_is_told_once(hook, monkeypatch):
    broken, sound, notes = Failing("broken", int), Working("sound", str), []
    broken.failing_hook = hook
    adapters = [adapter_with("Broken", lambda: broken), adapter_with("Sound", lambda: sound)]
    monkeypatch.setattr(guarded_hooks, "ADAPTERS", adapters)
    assert use_every_hook(GuardedHooks(notes))[-1] == "sound"
    assert sound.calls == HOOKS * 2
    assert broken.calls == [other for other in HOOKS * 2 if other != hook]
    (note,) = notes
    assert note.startswith("The Broken adapter failed (AttributeError: no attribute '_renamed')")


def test_a_patch_that_cannot_be_undone_is_told_and_hides_no_error_of_the_users(monkeypatch):
    class Stuck(Hooks):
        @contextlib.contextmanager
        def patched(self, open_compile_span):
            yield
            raise AttributeError("stuck")

    monkeypatch.setattr(guarded_hooks, "ADAPTERS", [adapter_with("Broken", Stuck)])
    with pytest.raises(KeyError), GuardedHooks(notes := []).patched(None, None):
        raise KeyError
    assert ["AttributeError: stuck" in note for note in notes] == [True]


def test_a_callback_that_its_library_calls_in_a_new_way_reports_and_does_not_raise():
    pytest.importorskip("cupy", reason="needs the cu13 extra")
    from numba.cuda.core import event

    hooks = GuardedHooks(notes := [])
    with (
        hooks.patched(
            lambda name: contextlib.nullcontext({"name": name}), lambda *_: contextlib.nullcontext()
        ),
        event.trigger_event("numba-cuda:compiler_lock"),
        event.trigger_event("numba-cuda:run_pass", data={}),
    ):
        pass
    assert [note.partition(",")[0] for note in notes] == [
        "The Numba adapter failed (KeyError: 'qualname')",
    ]


@pytest.mark.parametrize("error", [ImportError, AttributeError, OSError])
def test_an_adapter_that_does_not_load_is_named_unless_its_library_is_absent(error, monkeypatch):
    def load():
        raise error("gone")

    adapters = [
        adapter_with("Absent", load, package="not_installed"),
        adapter_with("Broken", load),
        adapter_with("Sound", lambda: Working("sound", str)),
    ]
    monkeypatch.setattr(guarded_hooks, "ADAPTERS", adapters)
    assert use_every_hook(GuardedHooks(notes := [])) == ["sound"]
    assert [note.partition(",")[0] for note in notes] == [
        f"The Broken adapter failed ({error.__name__}: gone)"
    ]


@pytest.mark.parametrize(
    ("module", "name", "loss"),
    [
        ("cupy.cuda.compiler", "_compile_module_with_cache", "compile time"),
        ("cupy._core._kernel", "_get_elementwise_kernel", "races with its kernels"),
    ],
)
def test_a_private_function_that_cupy_renames_leaves_numba_alone(module, name, loss, monkeypatch):
    pytest.importorskip("cupy", reason="needs the cu13 extra")
    monkeypatch.delattr(importlib.import_module(module), name)
    monkeypatch.delitem(sys.modules, "sync_widgets.libraries.cupy.kernel_signatures", raising=False)
    hooks = GuardedHooks(notes := [])
    with hooks.patched(None, lambda *_: contextlib.nullcontext()):
        hooks.signatures([KERNEL], [])
    assert any(cls.__module__.startswith("numba") for cls in hooks.array_readers)
    (note,) = notes
    assert note.startswith("The CuPy adapter failed")
    assert name in note
    assert loss in note


def test_an_adapters_note_reaches_the_trace_and_its_file(tmp_path):
    log = raw_log("copies") | {"adapter_notes": ["The CuPy adapter failed."]}
    trace_from(log).save(tmp_path / "run.json.gz")
    assert sw.load(tmp_path / "run.json.gz").notes == ("The CuPy adapter failed.",)


@pytest.mark.parametrize("loss", ["signature", "ptx", "arguments", "layout", "rank"])
@pytest.mark.slow
def test_no_labelled_race_vanishes_without_a_note(loss):
    vanished = []
    for name in (case for case in CASES if case.endswith(".broken")):
        log = raw_log(name, CASE_LOGS)
        whole = trace_from(log)
        assert not [note for note in whole.notes if "adapter" in note]
        if "race" not in {finding.kind for finding in whole.findings()}:
            continue
        for kernel in log["kernels"]:
            if loss == "signature":
                kernel.pop("signature", None)
            elif signature := kernel.get("signature"):
                DAMAGE[loss](signature)
        blind = trace_from(log)
        if "race" not in {finding.kind for finding in blind.findings()}:
            vanished.append(name)
            unchecked = {op.library for op in blind.ops if op.kind == "kernel" and op.unchecked}
            # These libraries' kernels may have no PTX, and the report then leads with that.
            is_told = not unchecked.isdisjoint({"torch", "triton", "cuda.core"})
            assert is_told or any("could not read the arguments of `" in n for n in blind.notes), (
                name
            )
    assert len(vanished) > 10


def placeholders(template):
    return {field for _, field, _, _ in string.Formatter().parse(template) if field}


@pytest.mark.parametrize("adapter", ADAPTERS, ids=lambda adapter: adapter.name)
def test_an_adapters_wording_fits_the_templates(adapter):
    own = {name for name in vars(type(adapter.wording)) if not name.startswith("_")}
    assert own <= vars(Wording).keys()
    for name in own:
        if isinstance(default := getattr(Wording, name), str):
            assert placeholders(getattr(adapter.wording, name)) == placeholders(default), name


@pytest.mark.parametrize(
    ("library", "code"),
    [
        ("numba", "done.wait("),
        ("cupy", ".wait_event(done)"),
        ("torch", ".wait_stream("),
        (None, "cudaStreamWaitEvent("),
        ("one from a later release", "cudaStreamWaitEvent("),
    ],
)
def test_a_fix_is_in_the_words_of_the_library_that_made_the_call(library, code, tmp_path):
    run = case_trace("TwoBlockingStreams.broken")._run
    ops = tuple(dataclasses.replace(op, library=library) for op in run.ops)
    sw.Trace(dataclasses.replace(run, ops=ops)).save(tmp_path / "run.json.gz")
    (race,) = sw.load(tmp_path / "run.json.gz").findings()
    assert code in race.fix
