"""Every labelled program is judged right, from its real log and, given a GPU, live."""

import pytest

import sync_widgets as sw
from sync_widgets.sources.rawlog.accesses.unread_graphs import UNREAD_GRAPH
from sync_widgets.trace.records import DEVICE_WORK
from tests.gpu.case_list import PROGRAMS
from tests.helpers.support import CASE_LOGS, case_trace, trace_from


def each(programs):
    return pytest.mark.parametrize("program", programs, ids=lambda program: program.name)


def test_every_log_has_its_program():
    names = {path.name.removesuffix(".json.gz") for path in CASE_LOGS.iterdir()}
    assert sorted(names) == sorted(program.name for program in PROGRAMS)


@each(PROGRAMS)
def test_from_the_log_and_after_saving(program, tmp_path):
    trace = case_trace(program.name)
    assert program.complaints(trace.findings()) == []
    trace.save(tmp_path / "run.json.gz")
    assert sw.load(tmp_path / "run.json.gz").findings() == trace.findings()


# Besides these, only a graph from before the capture and a host function are out of reach.
UNKNOWN_PART = "HandoverOrdersEarlierWork.fixed"
WITH_A_HIDDEN_KERNEL = ("KernelWithNoSourceReadTooSoon", "LstmLearnsASequence", UNKNOWN_PART)


def test_a_reduction_over_an_unknown_part_of_an_array_is_owned_up_to():
    (op,) = (op for op in case_trace(UNKNOWN_PART).ops if op.stream and op.unchecked)
    assert ("Reduce" in op.name, "size of an array" in op.unchecked) == (True, True)


@each([program for program in PROGRAMS if not program.name.startswith(WITH_A_HIDDEN_KERNEL)])
def test_no_work_is_left_unchecked(program):
    work = (op for op in case_trace(program.name).ops if op.kind in DEVICE_WORK)
    assert [op for op in work if op.unchecked not in (None, UNREAD_GRAPH)] == []


@pytest.mark.gpu
@pytest.mark.filterwarnings("ignore")
@each([program for program in PROGRAMS if program.topic == "reported"])
def test_live(program):
    from tests.gpu.record_cases import run_captured

    if not program.can_run:
        pytest.skip("needs PyTorch")
    logs = []
    run_captured(program, logs.append)
    assert logs[0]["failures"] == []
    assert program.complaints(trace_from(logs[0]).findings()) == []
