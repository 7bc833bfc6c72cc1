"""What makes a recording fit. These recordings are scratch files about code that needs no GPU."""

import gc
import itertools
import linecache
import sys
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import sync_widgets as sw
from sync_widgets.course.mode import MODE
from sync_widgets.course.replay import recordings, results
from sync_widgets.course.replay.experiment import _bound
from sync_widgets.trace import storage
from tests.api.stress.programs import handed_over
from tests.helpers.platforms import posix_only
from tests.helpers.support import raw_log, real_trace

CELL = """
    import functools
    import numpy as np
    from numba import cuda
    import sync_widgets as sw

    BLOCK = 64
    WEIGHTS = np.array([1.0, 2.0])
    UNUSED = 1

    @cuda.jit(device=True)
    def double(x):
        return 2 * x

    @cuda.jit
    def kernel(out):
        out[cuda.grid(1)] = double(1)

    @functools.cache
    def helper(n, scale=3):
        return [f"{i!r:>{BLOCK}} of {n}" for i in range(n * scale)]

    class Settings:
        def size(self):
            return 5

    @sw.experiment
    def trial(n=4, finish=None):
        import cupy
        kernel[1, BLOCK](WEIGHTS)
        return helper(n), Settings().size()
"""
_cell_numbers = itertools.count()


def define(old="", new=""):
    """Runs the cell as IPython would, and returns its experiment."""
    assert old in CELL
    source, filename = textwrap.dedent(CELL).replace(old, new), f"cell-{next(_cell_numbers)}"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    scope = {"__name__": "__main__"}
    exec(compile(source, filename, "exec"), scope)
    return scope["trial"]


def key_of(experiment, *args):
    function = experiment.__wrapped__
    return recordings.Key.of(function, _bound(function, args, {}))


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(MODE, "replay")
    folder = tmp_path / "data" / "mine"
    folder.mkdir(parents=True)
    recordings.save(folder, key_of(define()), raw_log("copies")["machine"], "printed\n", 42)
    return next(folder.iterdir())


def test_a_replay_returns_prints_and_says_why(no_driver, monkeypatch, capsys):
    monkeypatch.delenv(MODE)
    assert define()() == 42
    printed, said = capsys.readouterr()
    assert printed == "printed\n"
    assert said.startswith("Replayed from a run on NVIDIA")
    assert said.endswith("because this machine has no NVIDIA driver.\n")


def test_the_key_is_the_same_on_every_python():
    assert key_of(define()).digest == "c5a202c040e8"


def test_arguments_count_by_value_however_they_are_passed():
    trial = define()
    assert trial(4) == trial(finish=None, n=4) == 42
    with pytest.raises(sw.SyncWidgetsError, match=r"Recorded:\n  trial\(n=4, finish=None\)$"):
        trial(5)


@pytest.mark.parametrize(
    ("count", "last"), [(8, "trial(n=8, finish=None)"), (9, "and 1 more"), (30, "and 22 more")]
)
def test_a_long_list_of_recorded_calls_counts_those_left_out(recording, count, last):
    trial, machine = define(), raw_log("copies")["machine"]
    for n in range(1, count + 1):
        recordings.save(recording.parent, key_of(trial, n), machine, "", n)
    with pytest.raises(sw.SyncWidgetsError) as raised:
        trial(0)
    listed = str(raised.value).partition("Recorded:\n  ")[2].split("\n  ")
    assert (len(listed), listed[-1]) == (min(count, 9), last)


def test_functions_passed_together_are_named_in_the_call():
    assert key_of(define(), (np.sin, np.cos)).call == "trial(n=(sin, cos), finish=None)"


def test_different_arguments_have_different_keys():
    arrays = [np.zeros(2), np.zeros((1, 2)), np.zeros(2, np.int64), np.ones(2)]
    values = [1, 1.0, True, "1", b"1", (1,), [1], {1}, {1: 1}, np.float32, np.float64, *arrays]
    trial = define()
    assert len({key_of(trial, value).digest for value in values}) == len(values)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return 2 * x", "return (\n 2*x  # twice\n)"),
        ("def kernel(out):", 'def kernel(\n out,\n):\n    """Fills."""\n'),
        ('f"{i!r:>{BLOCK}} of {n}"', "f'{i!r:>{BLOCK}} ' f'of {n}'"),
        ("BLOCK = 64", "\n\nBLOCK = 0x40"),
        ("UNUSED = 1", "UNUSED = 2"),
    ],
)
def test_comments_layout_and_unused_code_do_not_count(old, new):
    assert define(old, new)() == 42


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("2 * x", "3 * x", "`double`"),
        ("double(1)", "double(1.0)", "`kernel`"),
        ("BLOCK = 64", "BLOCK = 32", "`BLOCK`"),
        ("[1.0, 2.0]", "[1.0, 2.5]", "`WEIGHTS`"),
        ("scale=3", "scale=2", "`helper`"),
        (" of {n}", " in {n}", "`helper`"),
        ("return 5", "return 6", "`size`"),
        ("@cuda.jit\n", "@cuda.jit(fastmath=True)\n", "`kernel`"),
        ("kernel[1,", "kernel[2,", "`trial`"),
    ],
)
def test_edited_code_gets_a_message_and_not_the_recording(old, new, named):
    with pytest.raises(sw.SyncWidgetsError, match=f"no longer fits: {named} changed"):
        define(old, new)()


def test_a_recording_outlives_a_new_capture_version(monkeypatch):
    monkeypatch.setattr(recordings, "CAPTURE_VERSION", recordings.CAPTURE_VERSION + 1)
    assert define()() == 42


def test_a_recording_from_before_the_first_release_is_stale(recording):
    storage.write_json(recording, storage.read_json(recording) | {"capture_version": 1})
    with pytest.raises(sw.SyncWidgetsError, match="from another release"):
        define()()


def test_an_experiment_that_was_never_recorded(recording):
    recording.unlink()
    with pytest.raises(sw.SyncWidgetsError, match=r"no recording.*sync-widgets record"):
        define()()


@pytest.mark.parametrize("content", [b"{}", b"[]", b"\x1f\x8b"])
def test_a_damaged_recording_is_reported(recording, content):
    recording.write_bytes(content)
    with pytest.raises(sw.SyncWidgetsError, match="damaged"):
        define()()


def test_outside_state_that_cannot_be_keyed_is_named():
    with pytest.raises(sw.SyncWidgetsError, match="`WEIGHTS`, a Generator made outside"):
        define("np.array([1.0, 2.0])", "np.random.default_rng()")()


@pytest.mark.parametrize(("mode", "message"), [("live", "no NVIDIA driver"), ("on", "auto, live")])
def test_a_forced_or_mistyped_mode_never_replays(no_driver, monkeypatch, mode, message):
    monkeypatch.setenv(MODE, mode)
    with pytest.raises(sw.SyncWidgetsError, match=message):
        define()()


def test_results_come_back_with_their_types(recording):
    value = {(1, "a"): [np.float32(0.1), 2j, None, float("inf")], "tuple": np.eye(3, 2).T}
    trace = real_trace("graph")
    machine = raw_log("graph")["machine"]
    recordings.save(recording.parent, key_of(define()), machine, "", (value, trace))
    replayed_value, replayed_trace = define()()
    assert repr(replayed_value) == repr(value)
    assert replayed_trace.ops == trace.ops
    assert (trace.provenance.origin, replayed_trace.provenance.origin) == ("live", "recorded")


@pytest.mark.parametrize(
    ("value", "message"), [(np.zeros(2**20), "Return a slice"), ([object()], "may return traces")]
)
def test_a_result_that_cannot_be_recorded_is_explained(value, message):
    with pytest.raises(sw.SyncWidgetsError, match=message):
        results.encode(value)


@pytest.mark.parametrize(
    ("piece", "cause"),
    [("nvcc", "nvcc is not on the PATH"), ("libcudadevrt.a", "does not find the toolkit's libcu")],
)
@posix_only
def test_a_missing_toolkit_piece_is_named_and_replayed(piece, cause, monkeypatch, tmp_path, capsys):
    trial = sw.experiment(needs=[piece])(define().__wrapped__)
    monkeypatch.setattr("sync_widgets.course.mode.check_capture_works", lambda: None)
    monkeypatch.setattr("sync_widgets.course.replay.experiment.free_dropped_arrays", lambda: None)
    monkeypatch.setitem(sys.modules, "cupy.cuda", SimpleNamespace(get_cuda_path=lambda: tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(MODE, "auto")
    assert trial() == 42
    assert cause in capsys.readouterr().err
    monkeypatch.setenv(MODE, "live")
    with pytest.raises(sw.SyncWidgetsError, match=f"{cause}.*CUDA toolkit"):
        trial()
    (tmp_path / "lib").mkdir()
    (tmp_path / piece.replace("lib", "lib/lib")).touch(0o755)
    assert sw.experiment(needs=[piece])(lambda: "live")() == "live"


def test_a_live_experiment_is_not_stopped_by_a_full_collection(monkeypatch):
    monkeypatch.setattr("sync_widgets.course.mode.check_capture_works", lambda: None)
    monkeypatch.setenv(MODE, "live")
    thresholds = gc.get_threshold()

    def full_collections_while_allocating():
        before = gc.get_stats()[2]["collections"]
        kept = [[] for _ in range(len(gc.get_objects()) + 500_000)]
        return gc.get_stats()[2]["collections"] - before, len(kept)

    assert sw.experiment(full_collections_while_allocating)()[0] == 0
    assert gc.get_threshold() == thresholds


@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_stress_result_comes_back_whole_and_never_as_live(either_gpu, recording, is_fixed):
    result = sw.stress(handed_over, is_fixed)
    recordings.save(recording.parent, key_of(define()), {"card": "a card"}, "", result)
    replayed = define()()
    assert replayed.differs == (not is_fixed)
    assert repr(replayed) == repr(result).replace("(live on", "(recorded on")
    assert replayed.trace is None if is_fixed else replayed.trace.ops == result.trace.ops
