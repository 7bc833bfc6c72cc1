"""The verdict, its timeline, and the errors."""

import json
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from numba import cuda

import sync_widgets as sw
from sync_widgets.api.trace import run_of
from sync_widgets.trace import file_format
from sync_widgets.view.palette import STYLE_NAMES
from tests.api.stress.programs import hand_over, handed_over
from tests.gpu.lucky.with_numba import LAUNCH, fill, zeros
from tests.helpers.support import ROOT, script_env


def test_the_bad_runs_timeline_marks_the_delay_and_does_not_count_it(either_gpu, tmp_path):
    trace = sw.stress(handed_over, False).trace
    producing, consuming = kernels = [op for op in trace.ops if op.kind == "kernel"]
    assert [op.name for op in kernels] == ["fill", "add_to"]
    assert consuming.end <= producing.start
    (delay,) = run_of(trace).delays
    assert delay.op == producing.id
    assert delay.start < consuming.start < delay.end <= producing.start
    assert [finding.kind for finding in trace.findings()] == ["race"]
    assert not any(op.unchecked for op in trace.ops)
    rows = sw.Timeline(trace)._view["panels"][0]["rows"]
    assert [row["start"][0] for row in rows if STYLE_NAMES.index("delay") in row["style"]] == [
        delay.start
    ]
    trace.save(tmp_path / "bad.json.gz")
    assert run_of(sw.load(tmp_path / "bad.json.gz")).delays == (delay,)
    assert json.loads(json.dumps(file_format.encode(run_of(trace))))["version"] == 2
    assert not run_of(sw.WhatIf(trace).predicted).delays


def test_a_delay_makes_no_wait_look_wasteful(either_gpu):
    def wide_wait():
        unrelated, own, other, values = cuda.stream(), cuda.stream(), zeros(), zeros()
        fill[*LAUNCH, unrelated](other, 1)
        fill[*LAUNCH, own](other, 2)
        fill[*LAUNCH, own](values, 1)
        cuda.synchronize()
        values.copy_to_host(stream=own)
        return other

    assert {finding.kind for finding in sw.stress(wide_wait).trace.findings()} == {"race"}


def test_a_pass_says_what_was_tried_and_promises_nothing(either_gpu):
    result = sw.stress(handed_over, True)
    assert result.differs is False
    assert result.trace is None
    assert "delayed the default stream, `producer` and `consumer`" in repr(result)
    assert "not a proof" in repr(result)
    with pytest.raises(TypeError, match="differs"):
        bool(result)


@pytest.mark.parametrize("check", [np.testing.assert_equal, pytest.fail])
def test_a_check_that_fails_only_under_delay_is_a_difference(virtual, check):
    def checked(is_fixed):
        if (value := handed_over(is_fixed)[0]) != 3:
            check(*[str(value), "3"][: 2 - (check is pytest.fail)])

    result = sw.stress(checked, False)
    assert result.differs
    assert re.search(
        r"`checked` raises an error when `producer`.*in line \d+ \(`check", repr(result), re.S
    )


def test_a_function_that_only_asserts_can_pass(either_gpu):
    def checked(is_fixed):
        assert handed_over(is_fixed)[0] == 3

    assert sw.stress(checked, False).differs
    assert "own checks passed" in repr(sw.stress(checked, True))


def test_an_error_of_every_run_is_raised_with_the_arguments_put_back(either_gpu):
    def broken(total):
        hand_over(True, total)
        raise KeyError("no race")

    total = zeros()
    with pytest.raises(KeyError, match="no race"):
        sw.stress(broken, total)
    assert not total.copy_to_host().any()


def test_an_error_of_the_plain_run_alone_is_not_swallowed(virtual):
    calls = iter(range(1000))
    result = sw.stress(lambda: (1 / next(calls) > 0, handed_over(True)))
    assert repr(result).startswith("<Stress: No verdict")
    assert "ZeroDivisionError" in repr(result)


def test_with_nothing_to_see_it_does_not_pass(either_gpu):
    def silent():
        hand_over(False)

    with pytest.raises(sw.SyncWidgetsError, match="`silent` returns nothing"):
        sw.stress(silent)
    with pytest.raises(sw.SyncWidgetsError, match=r"only `result` \(a object\)"):
        sw.stress(lambda: silent() or object())
    with pytest.raises(sw.SyncWidgetsError, match="queued no GPU work"):
        sw.stress(np.sum, [1, 2])


def test_misuse_is_named(either_gpu):
    with pytest.raises(TypeError, match=r"not sw\.stress\(solve\(grid\)\)"):
        sw.stress(handed_over(True))
    with pytest.raises(TypeError, match=r"cannot call `handed_over`: missing .* 'is_fixed'"):
        sw.stress(handed_over)
    with sw.capture(), pytest.raises(sw.SyncWidgetsError, match="inside a capture"):
        sw.stress(handed_over, True)


def test_with_no_gpu_it_points_to_the_virtual_one(no_driver):
    with pytest.raises(sw.SyncWidgetsError, match=r"sw\.simulate\(\)"):
        sw.stress(pytest.fail)


def test_findings_that_the_text_leaves_out_are_counted(either_gpu, monkeypatch):
    monkeypatch.setattr("sync_widgets.api.stress.stress._MOST_FINDINGS", 0)
    result = sw.stress(handed_over, False)
    assert repr(result).endswith(f"\n  and {len(result.trace.findings())} more>")


@pytest.mark.parametrize("stopped_run", [0, 1, 3])
def test_ctrl_c_leaves_the_arguments_and_the_gpu_as_they_were(either_gpu, stopped_run):
    calls, handler = iter(range(1000)), signal.getsignal(signal.SIGINT)

    def stopped(total):
        hand_over(True, total)
        fill[*LAUNCH, cuda.stream()](total, 9)
        if next(calls) == stopped_run:
            signal.raise_signal(signal.SIGINT)
        cuda.synchronize()

    total = zeros()
    with pytest.raises(KeyboardInterrupt):
        sw.stress(stopped, total)
    assert not total.copy_to_host().any()
    assert signal.getsignal(signal.SIGINT) is handler
    assert sw.stress(handed_over, False).differs


def test_values_stay_text_in_the_page(virtual):
    result = sw.stress(lambda: {"<b>": f"<img src=x>\x1b{handed_over(False)[0]}"})
    assert "&lt;img" in result._report.html("")
    assert "<img" not in result._report.html("")
    assert "\x1b" not in repr(result)


@pytest.mark.slow
def test_the_manuals_test_passes_and_fails_helpfully_without_its_wait(tmp_path):
    sample = re.search(r"```python\n(# test_.*?)```", (ROOT / "docs/stress.md").read_text(), re.S)[
        1
    ]
    broken = re.sub(r" *done\.wait.*\n", "", sample)
    (tmp_path / "test_fixed.py").write_text(sample)
    (tmp_path / "test_broken.py").write_text(broken)
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-rA", str(tmp_path)]
    output = subprocess.run(command, cwd=tmp_path, env=script_env(), capture_output=True, text=True)
    assert "PASSED test_fixed.py" in output.stdout
    assert "FAILED test_broken.py" in output.stdout
    assert "changes when `producer` is delayed" in output.stdout
    assert "result[0] is 1.0, not 4.0" in output.stdout
