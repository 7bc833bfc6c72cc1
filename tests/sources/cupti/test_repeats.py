"""A call that the native callback takes for a repeat is logged as if Python had read it."""

import itertools
import threading
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("cupti")

from sync_widgets.sources.cupti import callback
from sync_widgets.sources.cupti.call_recorder import CallRecorder
from sync_widgets.sources.cupti.native.layouts import MOST_RANGES
from sync_widgets.sources.rawlog.stacks import Stacks
from sync_widgets.trace.records import Source
from tests.helpers.fake_cupti import DEVICE, PINNED, SIZE, Array

A, B, C = (Array(DEVICE + n * SIZE) for n in range(3))
STREAM, EVENT = 0x5000, 0x6000


def story(log):
    """All that the conversion takes from the calls, with no index left in it."""
    sources = [Source(**source) for source in log["sources"]]
    stacks, groups, told = Stacks(log, sources), {}, []
    for call in log["calls"]:
        args, invocation = dict(call["args"]), log["invocations"][call["invocation"]]
        if "pointers" in args:
            args["pointers"] = [(*p[:3], log["allocations"][p[3]]) for p in args["pointers"]]
        stack = stacks.at(call["thread"], call["source"], call.get("stack_time", call["start"]))
        told.append(
            {
                "api": call["api"],
                "line": sources[call["source"]].text,
                "callers": [frame.source.text for frame in stack or ()],
                "args": {name: args[name] for name in args if name != "created"},
                "arrays": [log["arrays"][index][:2] for index in invocation.get("arrays", ())],
                "group": groups.setdefault(call["invocation"], len(groups)),
            }
        )
    return told


@pytest.fixture
def reads(gpu, monkeypatch):
    """Runs a program, and counts the calls that Python read. Its log is as if it read all."""
    count = []
    for recorder in CallRecorder.__subclasses__():
        counted = lambda *call, read=recorder._read: count.append(1) or read(*call)  # noqa: E731
        monkeypatch.setattr(recorder, "_read", counted)

    def reads(program, checks=True):
        stories = []
        for finds_repeats in (False, True):
            monkeypatch.setattr(callback.tables(), "finds_repeats", finds_repeats)
            count.clear()
            with gpu.recording(checks) as log:
                program()
            assert (log["failures"], log["host_blind_spot"]) == ([], None)
            stories.append(story(log))
        assert stories[0] == stories[1]
        reads.story = story(log)
        return len(count)

    return reads


def test_swapped_arrays_and_new_numbers_are_repeats(gpu, reads):
    def program():
        old, new = A, B
        for step in range(9):
            gpu.launch(old, new, step)
            old, new = new, old

    assert reads(program) == 1
    assert reads.story[1]["arrays"] == [("old", B.address), ("new", A.address)]


def test_a_new_view_is_a_repeat(gpu, reads):
    def program():
        for step in range(9):
            row = Array(DEVICE + 64 * step, length=step + 1)
            gpu.launch(row, row, grid=step + 1)

    assert reads(program) == 1


@pytest.mark.parametrize(
    ("arrays", "count"),
    [
        ([A, B, A, B], 2),  # B's allocation is not known at first
        ([A, Array(PINNED), Array(PINNED + 64), A, Array(PINNED)], 3),  # the host's is watched
        ([Array(0, 0), A, Array(0, 0)], 2),
    ],
)
def test_other_memory_is_read(gpu, reads, arrays, count):
    def program():
        for x in arrays:
            gpu.launch(x)

    assert reads(program) == count


def test_arrays_whose_names_may_change_are_read(gpu, reads):
    def program():
        buffers = [A, Array(DEVICE + 64)]
        for step in range(6):
            gpu.launch(buffers[step % 2])

    assert reads(program) == 2
    assert reads.story[5]["arrays"] == [("buffers[1]", DEVICE + 64)]


def test_one_array_under_two_names_does_not_stand_for_two(gpu, reads):
    def program():
        for x, y in [(A, A), (A, Array(DEVICE + 64)), (A, A)]:
            gpu.launch(x, y)

    assert reads(program) == 2


def test_an_operators_kernel_is_a_repeat_whatever_its_parameters(gpu, reads):
    gpu.library = "torch"

    def __torch_dispatch__(x, garbage):
        gpu.launch(x, Array(garbage), bare=True, grid=garbage % 7)

    def program():
        gpu.allocate(B.address)
        for address, garbage in [(DEVICE, 1), (DEVICE + 64, 2**40), (DEVICE, B.address)]:
            __torch_dispatch__(Array(address), garbage)

    assert reads(program) == 1 + 1
    assert [len(call["args"]["pointers"]) for call in reads.story[1:]] == [1, 1, 2]


def test_an_array_that_may_not_be_the_operand_does_not_follow_its_pointer(gpu):
    gpu.library = "torch"

    def __torch_dispatch__(usual, other, step):
        gpu.launch(other if step == 2 else usual, bare=True)

    with gpu.recording() as log:
        for step in range(3):
            __torch_dispatch__(A, Array(DEVICE + 64), step)
    first, _, last = (call["arrays"] for call in story(log))
    assert (("usual", DEVICE) in first, ("usual", DEVICE + 64) in last) == (True, False)


def test_a_pools_blocks_are_logged_with_their_statements(gpu):
    hooks = pytest.importorskip("cupy.cuda.memory_hook")
    with gpu.recording() as log:
        (hook,) = hooks.get_memory_hooks().values()
        hook.malloc_preprocess(device_id=0, size=8, mem_size=512)
        hook.malloc_postprocess(device_id=0, size=8, mem_size=512, mem_ptr=DEVICE, pmem_id=1)
        hook.malloc_postprocess(device_id=0, size=8, mem_size=512, mem_ptr=0, pmem_id=0)
        hook.free_postprocess(device_id=0, mem_size=512, mem_ptr=DEVICE, pmem_id=1)
    hook.malloc_postprocess(device_id=0, size=8, mem_size=512, mem_ptr=DEVICE, pmem_id=1)
    (began, thread, step, *block), (ended, _, later, *freed) = log["blocks"]
    assert (block, freed, thread) == ([DEVICE, 8], [DEVICE, 0], threading.get_native_id())
    assert (later - step, log["start"] < began < ended < log["end"]) == (2, True)


def test_a_pool_that_calls_in_a_new_way_is_owned_up_to(gpu):
    hooks = pytest.importorskip("cupy.cuda.memory_hook")
    with gpu.recording() as log:
        (hook,) = hooks.get_memory_hooks().values()
        hook.malloc_postprocess(pointer=DEVICE, size=8)
    assert (log["blocks"], "did not get the keywords" in log["failures"][0]) == ([], True)


@pytest.mark.parametrize("checks", [True, False])
def test_a_polling_loop_keeps_one_failure_in_fifty_microseconds(gpu, checks):
    gpu.now = itertools.count(time.time_ns(), 5_000).__next__
    with gpu.recording(checks) as log:
        for result in [*[600] * 500, 0, 0]:
            gpu.call("cuStreamQuery", 0, result=result)
    starts = [call["start"] for call in log["calls"]]
    assert [call.get("result") for call in log["calls"][-3:]] == ["600", None, None]
    assert len(starts) < 150
    assert max(later - earlier for earlier, later in itertools.pairwise(starts)) <= 100_000


def test_a_callers_pending_clock_read_does_not_send_each_launch_to_python(gpu, monkeypatch):
    def loop():
        for _ in range(20):
            gpu.launch(A)

    asked, on_entry = [], CallRecorder.on_entry
    monkeypatch.setattr(CallRecorder, "on_entry", lambda *call: asked.append(1) or on_entry(*call))
    with gpu.recording() as log:
        _ = loop(), time.time(), gpu.launch(A)
    (read,) = (event["time"] for event in log["host"] if event["kind"] == "clock-read")
    assert len(asked) < 6
    assert log["calls"][-2]["start"] < read < log["calls"][-1]["start"]


def test_beside_a_bare_pointer_a_size_or_a_grid_may_not_change(gpu, reads):
    def program():
        for length, grid, number in [(8, 1, 100), (8, 1, 101), (9, 1, 101), (9, 2, 101)]:
            x = Array(DEVICE, length)
            gpu.launch(x, length, number, grid=grid, bare=True)

    assert reads(program) == 3


@pytest.mark.parametrize("checks", [True, False])
def test_a_line_a_caller_a_stream_a_kernel_and_a_thread_each_tell_calls_apart(gpu, reads, checks):
    def helper(**options):
        gpu.launch(A, **options)

    def program():
        for _ in range(3):
            helper()
            helper()
            gpu.launch(A)
            for options in ({"stream": 1}, {"stream": 2}, {"function": 0x200}):
                helper(**options)
            thread = threading.Thread(target=helper)
            thread.start()
            thread.join()

    assert reads(program, checks) == (6 if checks else 5) + 3  # else streams are copied natively


def test_launch_attributes_tell_launches_apart(gpu, reads):
    def program():
        for attributes in 2 * [[], [(6, 0)], [(6, 1)], [(7, EVENT)]]:
            gpu.launch(A, attributes=attributes)

    assert reads(program) == 3 + 2
    assert ["programmatic" in call["args"] for call in reads.story[4:]] == [0, 0, 1, 0]


def test_a_new_allocation_at_an_old_address_is_told_from_the_old(gpu, reads):
    def program():
        for _ in range(3):
            gpu.allocate(DEVICE)
            gpu.launch(A)
            gpu.call("cuMemFree_v2", DEVICE)

    with gpu.recording() as log:
        program()
    assert [call["args"]["pointers"][0][3] for call in log["calls"][1::3]] == [0, 1, 2]
    assert reads(program) == 3 + 1 + 3


def test_more_allocations_than_the_table_holds(gpu, reads):
    def program():
        for number in 2 * list(range(MOST_RANGES + 9)):
            x = Array(DEVICE + number * SIZE)
            gpu.launch(x)

    assert reads(program) > MOST_RANGES


def test_without_checks_only_the_first_round_is_read(gpu, reads):
    def program():
        for step in range(5):
            gpu.call("cuEventRecord", EVENT + step % 2, 0)
            gpu.call("cuMemcpyDtoHAsync_v2", 0x10_0000 + step, DEVICE, 8 * step, 0)
            gpu.call("cuStreamSynchronize", 0)
            gpu.call("cuEventDestroy_v2", EVENT + step % 2)

    assert reads(program, checks=False) == 4
    assert [call["args"]["event"] for call in reads.story[::4]] == list(range(5))
    assert [call["args"]["bytes"] for call in reads.story[1::4]] == [0, 8, 16, 24, 32]


def test_without_checks_a_library_call_ends_where_its_driver_calls_recur(gpu, reads):
    def program():
        for _ in range(3):
            list(map(gpu.call, ("cuMemcpyDtoHAsync_v2", "cuStreamSynchronize")))

    reads(program, checks=False)
    assert [call["group"] for call in reads.story] == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("checks", [True, False])
def test_a_stream_that_takes_an_old_handle_is_described_anew(gpu, checks):
    with gpu.recording(checks) as log:
        for gpu.generation in (0, 1, 0):  # which stands in for its flags
            for _ in range(3):
                gpu.launch(A, stream=STREAM)
            gpu.call("cuStreamDestroy_v2", STREAM)
    assert [stream["flags"] for stream in log["streams"]] == [0, 1, 0]
    streams = [call["args"].get("stream") for call in log["calls"]]
    assert streams == [0, 0, 0, None, 1, 1, 1, None, 2, 2, 2, None]


def test_the_hosts_accesses_and_clocks_fall_between_the_right_repeats(gpu):
    host = np.zeros(4)

    def read(index):
        return host[index] + 1

    def order(log):
        calls = [(call["start"], "launch") for call in log["calls"]]
        events = [(e["time"], e["name"]) for e in log["host"] if e["kind"] != "stack"]
        return [name for _, name in sorted(calls + events)]

    with gpu.recording() as log:
        for _ in range(4):
            gpu.launch(A, 0 * int(time.time()))
        [gpu.launch(A, 0 * int(time.time())) for _ in range(4)]
    assert order(log) == ["time", "launch"] * 8

    with gpu.recording() as log:
        for step in range(8):
            if step == 4:
                gpu.call("cuMemcpyDtoHAsync_v2", host.ctypes.data, DEVICE, 32, 0)
            read(1)
            gpu.launch(A)
    assert [name for name in order(log) if name in ("launch", "host read")] == [
        *["launch"] * 5,
        *["host read", "launch"] * 4,
    ]


ARRAYS = st.sampled_from([A, B, C, Array(DEVICE + 64, 3), Array(PINNED)])
STEPS = st.tuples(st.integers(0, 8), ARRAYS, ARRAYS, st.integers(0, 2))


@pytest.mark.parametrize("checks", [True, False])
def test_any_mix_of_calls(gpu, reads, checks):
    saved = []

    @settings(max_examples=25)
    @given(st.lists(STEPS, min_size=8, max_size=24))
    def check(steps):
        def program():
            for kind, x, y, n in 2 * steps:
                if kind < 2:
                    gpu.launch(x, y, n, stream=n, function=kind, bare=bool(kind))
                elif kind == 2:
                    gpu.call("cuMemcpyAsync", x.address, y.address, 8, n)
                elif kind == 3:
                    gpu.call("cuEventRecord", EVENT + n, 0)
                elif kind == 4:
                    gpu.call("cuEventDestroy_v2", EVENT + n)
                elif kind == 5:
                    gpu.call("cuMemFree_v2", x.address)
                    gpu.allocate(x.address)
                elif kind == 6:
                    gpu.call("cuStreamWaitEvent", n, EVENT + n, 0)
                else:
                    gpu.call("cuStreamSynchronize", n)

        saved.append(-reads(program, checks) + len(reads.story))

    check()
    assert max(saved) > 8
