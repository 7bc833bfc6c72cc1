"""The machine code that sees each driver call, called here as CUPTI calls it."""

import sys

import pytest

from tests.helpers.platforms import skip_module_unless_linux

skip_module_unless_linux()

# ruff: noqa: E402
from sync_widgets.sources.cupti import callback
from sync_widgets.sources.cupti.callback import DROP, KEEP, SEE_EXIT
from sync_widgets.sources.cupti.native.frame_layout import frame_layout
from sync_widgets.sources.rawlog.log import MOST_CALLS
from tests.helpers.support import run_script, script_env

SYNC = 17


class Handlers:
    def __init__(self):
        self.entries, self.exits, self.reply = [], [], KEEP

    def on_entry(self, *call):
        self.entries.append(call)
        return self.reply

    def on_exit(self, *call):
        self.exits.append(call)
        return DROP


@pytest.fixture
def python(gpu):
    callback.start_afresh({}, checks=True)
    gpu.connect(handlers := Handlers())
    return handlers


def test_times_and_result_are_kept_natively(gpu, python):
    gpu.call("cuCtxSynchronize", context=13, correlation=4_000_000_000, result=700)
    [(ticket, template, entry_point, _, _, context)], [row] = python.entries, callback.rows()
    assert (ticket, template, entry_point, context, python.exits) == (0, 0, SYNC, 13, [])
    assert (row.correlation, row.result) == (4_000_000_000, 700)
    assert 0 < row.entered < row.start < row.end == row.left
    callback.start_afresh({}, checks=True)
    assert callback.rows() == []


def test_a_handler_can_ask_to_see_the_exit(gpu, python):
    python.reply = KEEP | SEE_EXIT
    for result in (0, 700):
        gpu.call("cuCtxSynchronize", result=result)
    assert [call[:3] for call in python.exits] == [(0, 0, SYNC), (1, 700, SYNC)]


@pytest.mark.parametrize("kept", [0, 1, 2 * MOST_CALLS, 2**64 - 2])
def test_an_exit_whose_entry_came_before_the_capture_changes_nothing(gpu, python, kept):
    gpu.call("cuCtxSynchronize", sites=[0])
    gpu.call("cuCtxSynchronize", sites=[1], kept=kept)
    assert ([row.end for row in callback.rows()], python.exits) == ([0], [])


def test_a_dropped_call_has_no_start(gpu, python):
    python.reply = DROP
    gpu.call("cuCtxSynchronize")
    assert [row.start for row in callback.rows()] == [0]


def test_other_domains_and_late_calls_reach_no_handler(gpu, python):
    gpu.call("cuCtxSynchronize", domain=3)
    callback.disconnect()
    gpu.call("cuCtxSynchronize")
    assert python.entries == []


def test_calls_beyond_the_last_row_still_reach_python(gpu, python):
    callback.tables().shared["tickets"] = MOST_CALLS + 5
    python.reply = SEE_EXIT
    gpu.call("cuCtxSynchronize")
    assert python.entries[0][0] == python.exits[0][0] == MOST_CALLS + 5


def test_a_trace_function_does_not_see_the_handlers(gpu, python):
    seen, before = [], sys.gettrace()
    sys.settrace(lambda frame, *_: seen.append(frame.f_code.co_name))
    try:
        gpu.call("cuCtxSynchronize")
    finally:
        sys.settrace(before)
    assert ("call" in seen, "on_entry" in seen, len(python.entries)) == (True, False, 1)


def test_this_pythons_frames_can_be_read():
    assert frame_layout() is not None


@pytest.mark.slow
def test_it_compiles_with_numbas_jit_switched_off(tmp_path):
    source = (
        "from sync_widgets.sources.cupti.native import entry_point\nassert entry_point.address()"
    )
    env = script_env(NUMBA_DISABLE_JIT="1", NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    run_script(tmp_path, source, env=env)
    assert list((tmp_path / "cache").rglob("*.nbc"))
