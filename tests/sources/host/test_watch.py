"""Host accesses, clocks and handoffs, with NumPy arrays standing in for pinned memory."""

import bdb
import concurrent.futures
import contextlib
import datetime
import gc
import itertools
import json
import linecache
import operator
import queue
import sys
import textwrap
import threading
import time
import timeit
import weakref

import numpy as np
import pytest

from sync_widgets.sources.host.call_sites import CallSites
from sync_widgets.sources.host.tracing import Tracer
from sync_widgets.sources.host.watch import HostWatch
from sync_widgets.sources.rawlog.host_operations import host_operations

pytestmark = pytest.mark.skipif(sys.gettrace() is not None, reason="another tracer is running")
MONITORING = sys.version_info >= (3, 12)
by_settrace = pytest.mark.skipif(MONITORING, reason="from 3.12 on, sys.monitoring is used")
by_monitoring = pytest.mark.skipif(not MONITORING, reason="needs sys.monitoring")
_cells = itertools.count()

FAKE_CUPY = """
class Device:
    def synchronize(self): note("sync")
    def set(self, host): note("upload", host)
    def get(self, out=None):
        note("download", out)
        return np.ones(4) if out is None else out
    def __getitem__(self, shape): return lambda *args: note("launch")
"""


class Program:
    """Runs source under a HostWatch. `gpu` makes pretend CUDA calls, and `h` is watched."""

    def __init__(self, source, *, in_function=True, watched=True, **variables):
        self.events, self.calls, self.steps = [], [], []
        self.h = np.zeros(8)
        self.ring = self.h.reshape(2, 4)
        clock = itertools.count()
        self._now = clock.__next__
        self.watch = HostWatch(
            self.events,
            CallSites(sys._getframe()),
            now=self._now,
            thread=threading.get_native_id,
            line_of=operator.attrgetter("f_lineno"),
        )
        library = {"__name__": "cupy", "note": self._note, "np": np}
        exec(compile(FAKE_CUPY, "/site-packages/cupy/fake.py", "exec"), library)
        self.variables = {
            "__name__": "__main__",
            "gpu": library["Device"](),
            "h": self.h,
            "ring": self.ring,
            "np": np,
            "time": time,
            "threading": threading,
            "watch": self.watch,
            **variables,
        }
        source = textwrap.dedent(source).strip() + "\n"
        if in_function:
            source = f"def main():\n{textwrap.indent(source, '    ')}result = main()\n"
        name = f"<cell {next(_cells)}>"
        linecache.cache[name] = (len(source), None, source.splitlines(True), name)
        code = compile(source, name, "exec")
        if watched:
            self._watch(self.h)
        with self.watch.watching():
            _start(code, self.variables)
        active = {call["thread"] for call in self.calls}
        self.ops = host_operations(json.loads(json.dumps(self.events)), active)

    def _watch(self, host):
        self.watch.watch_memory(host.ctypes.data, host.ctypes.data + host.nbytes, "pinned", 1)

    @property
    def story(self):
        told = []
        for op in sorted(self.ops + self.calls, key=lambda op: op["start"]):
            for access in op.get("accesses", ()):
                first = (access.region.address - self.h.ctypes.data) // 8
                last = (access.region.end - self.h.ctypes.data) // 8
                doubt = "" if access.certain or access.mode == "keep" else "?"
                told.append(f"{access.mode}{doubt} {first}:{last}")
            if "accesses" not in op:
                told.append("unchecked" if "unchecked" in op else op["name"])
        return ", ".join(told)


# The pretend driver must count as a library, as the real recorder does.
_recorder = {"__name__": "cupy", "threading": threading, "sys": sys}
exec(
    compile(
        """
def start(code, variables):
    exec(code, variables)

def note(self, name, host=None):
    self.steps.append(self.watch.note_call(sys._getframe()).step)
    if host is not None:
        self.watch.watch_memory(host.ctypes.data, host.ctypes.data + host.nbytes, "pinned", 1)
    self.calls.append({"name": name, "start": self._now(), "thread": threading.get_native_id()})
""",
        "/site-packages/cupy/recorder.py",
        "exec",
    ),
    _recorder,
)
Program._note, _start = _recorder["note"], _recorder["start"]


def run(source, **options):
    program = Program(source, **options)
    assert program.watch.blind_spot is None
    return program


ACCESSES = {
    "x = h[2]": "read 2:3",
    "x = h[-1] + h[0]": "read 7:8, read 0:1",
    "n = 4\nx = h[n:].sum()": "read 4:8",
    "x = h[: len(h) // 2].copy()": "read 0:4",
    "x = h.reshape(4, 2)[1].max()": "read 2:4",
    "assert (h == 0).all(), h": "read 0:8",
    "x = np.dot(h, h)": "read 0:8",
    "x = np.stack([np.ones(4), ring[1]])": "read 4:8",
    "rows = list(ring)\nx = np.concatenate(rows)": "read 0:4, read 4:8",
    "x = f'{h[1]:.0f} {h[4:]}'": "read 1:2, read 4:8",
    "x = h[[1, 2]]": "read? 0:8",
    "for v in h:\n    pass": "read 0:1, read? 0:8",
    "x = memoryview(h)[3]": "read 3:4",
    "h[:] = 1": "write 0:8",
    "slot = 3\nring[slot % 2] = 1": "write 4:8",
    "ring[0] = ring[1]": "read 4:8, write 0:4",
    "v = h[2:4]\nv += 1": "write 2:4",
    "h[1] += 1": "write 1:2",
    "h.fill(1)": "write 0:8",
    "np.multiply(np.ones(8), 5, out=h)": "write 0:8",
    "np.add(1, 2, h)": "write 0:8",
    "np.copyto(ring[0], ring[1])": "read 4:8, write 0:4",
    "rng = np.random.default_rng(0)\nrng.random(out=h)": "write 0:8",
    "x = h.shape, len(h), h.dtype.itemsize, h[2:], h.T, h.reshape(2, 4), ring[0]": "",
    "assert isinstance(h, np.ndarray) and h is not None": "",
    "a, b = [], {}\na.append((1, h))\nb[0] = h\nx, y = a[0]": "",
    "for row, k in zip(ring, range(2), strict=True):\n    gpu.set(row)": "upload, upload",
    "x = np.zeros_like(h) + np.ones(8)": "",
    "gpu[1, 2](h)\ngpu.synchronize()\nx = gpu.get().sum()": "launch, sync, download",
    "x = gpu.get(out=h).sum()": "download, read 0:8",
    "gpu.set(h * 2)": "read 0:8, upload",
    "h[:4] = gpu.get()": "download, write 0:4",
    "x = (h[0], gpu.synchronize(), h[5])": "read 0:1, sync, read 5:6",
    "gpu.synchronize(); i = 3; x = h[i]": "sync, read 3:4",
    "x = max(\n    h[0],\n    gpu.get()[0],\n    h[5],\n)": "read 0:1, download, read 5:6",
    "ready = False\nx = h[0] if ready else h[1]\ny = ready and h[2]": "read 1:2",
    "x = gpu.synchronize() and h[0]": "sync, read? 0:1",
    "x = h[0] if gpu.get()[0] else 1": "download, read? 0:1",
    "x = [h[i] for i in (2,) if gpu.get()[0]]": "download, read? 2:3",
    "if gpu.get()[0]: x = h[0]": "download, read? 0:1",
    "for i in range(2): gpu.synchronize(); h[i] = 1": "sync, write 0:1, sync, write 1:2",
    "i = 7\nx = [float(h[i]) for i in range(0, 4, 2)]": "read 0:1, read 2:3",
    "x = [\n    h[i]\n    for i in (1, 5)\n]": "read 1:2, read 5:6",
    "x = [(gpu.synchronize(), h[i]) for i in (1, 5)]": "sync, read 1:2, sync, read 5:6",
    "x = [(h[i], gpu.synchronize()) for i in (1, 5)]": "read 1:2, sync, read 5:6, sync",
    "x = [\n (h[i], gpu.synchronize())\n for i in (1, 5)\n]": "read 1:2, sync, read 5:6, sync",
    "x = any(h[i] == 0 for i in (3, 5))": "read 3:4",
    "x = list((h[i], gpu.synchronize()) for i in (1, 5))": "read 1:2, sync, read 5:6, sync",
    "x = [row for row in ring]": "",
    "x = np.stack([row for row in ring])": "read? 0:8",
    "f = lambda a: a[1]\nf(h)": "read 1:2",
    "def peak(a):\n    return a[0]\nassert peak(h) == 0": "read 0:1",
    "def half():\n    return h[4:]\nx = half()\ngpu.set(half())": "upload",
    "def half():\n    return h[4:]\nx = half().sum()": "read? 4:8",
    "def wait():\n    gpu.synchronize()\nx = h[0], wait(), h[2]": "read 0:1, sync, read 2:3",
    "import queue\nq = queue.Queue()\nq.put(h)\nx = q.get().sum()": "unchecked",
    "stop = threading.Event()\nif not stop.is_set():\n    gpu.synchronize()": "sync",
    "import collections\nPair = collections.namedtuple('Pair', 'a b')\np = Pair(1, h)\np.b[1]": (
        "read 1:2"
    ),
    "import dataclasses\n@dataclasses.dataclass(slots=True)\nclass B:\n  a: object\nB(h).a": "",
    "class B:\n  __slots__ = ('a',)\nb = B()\nb.a = h\nb.a[2] = 1": "write 2:3",
    "def rows():\n  for row in ring:\n    yield row\nfor r in rows():\n  r.sum()": ("read 0:8"),
    "if np.ones(1)[0]:\n  x = 1\nelif h[0]:\n  x = h[1]\nelse:\n  x = h[2]": "",
    "if h[0]:\n  x = 1\nelif h[1]:\n  x = 2\nelse:\n  x = h[3]": "read 0:1, read 1:2, read 3:4",
    "x = [[float(ring[i, j]) for j in (0, 2)] for i in (1,)]": "read 4:5, read 6:7",
    "x = [v + 1 for v in [h[i] for i in (1, 3)]]": "read 1:2, read 3:4",
    "x = list([h[j] for j in (i,)] for i in (1, 3))": "read 1:2, read 3:4",
    "x = {i: h[i] for i in (1, 3) if i % 3}": "read 1:2",
    "x = [h[i] for i in ()]": "",
    "x = h.astype(float, copy=False)\ny = np.array(h, copy=False)": "keep 0:8, keep 0:8",
    "import copy\ncopy.deepcopy(h)": "unknown? 0:8",
    "import pickle\npickle.dumps(h)": "read 0:8",
    "import zlib\nzlib.crc32(memoryview(h[2:]))": "read 2:8",
    "import hashlib\nhashlib.sha256(h).hexdigest()": "read 0:8",
    "import io\nfile = io.BytesIO()\nfile.write(h)\nfile.readinto(ring[1])": "read 0:8, write 4:8",
    "np.copyto(src=ring[1], dst=ring[0])": "read 4:8, write 0:4",
    "part, items = b'abc', [0, 0]\nh[len(items) : len(part)] = 1": "write 2:3",
    "raw = memoryview(h).cast('B')\nraw[h.itemsize : 16] = bytes(8)": "write 1:2",
    "import contextlib\nwith contextlib.nullcontext(h[0]):\n    gpu.synchronize()": (
        "read 0:1, sync"
    ),
    "i = 0\nwhile h[i] + i < 1:\n    gpu.synchronize()\n    i += 1": "read 0:1, sync, read 1:2",
    "try:\n    h[0] = 1 / 0\nexcept ZeroDivisionError:\n    pass": "keep 0:1",
}


@pytest.mark.parametrize("in_function", [True, False])
@pytest.mark.parametrize(("source", "story"), ACCESSES.items())
def test_what_a_line_does_to_watched_memory(source, story, in_function):
    assert run(source, in_function=in_function).story == story


def test_memory_is_watched_from_the_middle_of_the_line_that_first_uses_it():
    program = run("h[0] = 1\nx = gpu.get(out=h).sum()", watched=False)
    assert program.story == "download, read 0:8"


def test_forgotten_memory_is_not_reported():
    source = "a = h.__array_interface__['data'][0]\nwatch.forget_memory(a, a + 32)\nh[0], h[4]"
    assert run(source).story.endswith("keep 0:8, read 4:5")


def test_accesses_carry_the_users_spelling_and_run_no_user_code():
    program = run("""
        class Recorder:
            looks = 0
            def __init__(self):
                self.frames = [h]
            @property
            def latest(self):
                Recorder.looks += 1
                return 1
            def level(self):
                return self.frames[0][2:].mean() + self.latest
        Recorder().level()
        return Recorder.looks
    """)
    assert program.variables["result"] == 1
    [access] = program.ops[0]["accesses"]
    assert (access.name, access.memory, access.allocation) == ("self.frames[0]", "pinned", 1)
    assert program.story == "read 2:8"


def test_a_hot_loop_is_cut_short_and_stays_in_its_slot():
    program = run("for i in range(5000):\n    ring[1, i % 4] = i\ngpu.synchronize()\nh[0] = 1")
    assert program.story == "write 4:8, write? 4:8, unchecked, keep 0:8, sync, write 0:1"


def test_an_array_returned_to_a_library_is_kept():
    assert "keep 0:4" in run("import heapq\nheapq.nsmallest(2, [1], key=lambda _: ring[0])").story


def test_steps_tell_rounds_apart_but_not_the_calls_of_one_line():
    steps = run("[gpu.synchronize() for _ in range(3)]\ngpu.get(), gpu.get()").steps
    assert steps[0] < steps[1] < steps[2] < steps[3] == steps[4]


CLOCKS = {
    "t = time.perf_counter()\ngpu[1]()\nx = time.perf_counter() - t": [(0, 1)],
    "from time import time_ns as now\na = now()\nb = now()\nc = now()\nc - b, b - a": [
        (0, 1),
        (1, 2),
    ],
    "ts = [time.time()]\ngpu[1]()\nts.append(time.time())\nts[1] - ts[0]": [(0, 1)],
    "def now():\n    return time.monotonic()\nt = now()\nx = now() - t": [(0, 1)],
    "t = datetime.now()\ngpu[1]()\nx = datetime.now() - t": [(0, 1)],
    "a = timeit.default_timer(); gpu[1](); b = timeit.default_timer(); x = b - a": [(0, 1)],
    "a = time.time()\nb = time.time()\nreturn\nprint(b - a)": [(0, 1)],
    "t = time.time()\nwhile time.time() - t < 0:\n    pass": [],
    "a = time.time()\nb = time.time()": [],
}


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize(("source", "pairs"), CLOCKS.items())
def test_clock_reads_are_paired_by_subtraction(source, pairs, watched):
    ops = run(source, watched=watched, datetime=datetime.datetime, timeit=timeit).ops
    assert len(ops) >= 2
    assert {op["kind"] for op in ops} == {"clock-read"}
    assert [(op["after"][0], i) for i, op in enumerate(ops) if "after" in op] == pairs


def test_clock_reads_fall_on_the_right_side_of_calls_in_their_line():
    story = run("x = time.time(), gpu.synchronize(), time.monotonic()").story
    assert story == "time, sync, monotonic"


def test_timeit_reads_a_clock_after_each_run():
    source = "timeit.timeit(lambda: gpu.synchronize(), number=2)"
    program = run(source, watched=False, timeit=timeit)
    assert program.story.startswith("timeit, sync, timeit")
    assert program.story.count("sync, timeit") == 2
    assert program.ops[-1]["after"] == (0,)


def edges(program):
    return [
        (program.ops[signal]["name"], op["name"])
        for op in program.ops
        if op["kind"] == "thread-resume"
        for signal in op["after"]
    ]


def test_start_and_join_order_a_threads_accesses():
    program = run("""
        gpu.synchronize()
        reader = threading.Thread(target=lambda: h.sum())
        reader.start()
        reader.join()
    """)
    assert program.story == "sync, thread start, thread start, read 0:8, thread end, join"


@pytest.mark.parametrize(
    "ask", ["job.result()", "futures.wait([job])", "list(futures.as_completed([job]))"]
)
def test_a_pool_that_was_already_running_is_adopted(ask):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        source = f"gpu.synchronize()\njob = pool.submit(lambda: h[1])\n{ask}"
        program = run(source, pool=pool, futures=concurrent.futures)
        assert pool.submit(lambda: sys.gettrace()).result() is None
    assert "read 1:2" in program.story
    assert edges(program) == [("submitted job",) * 2, ("job end", "future's result")]


def test_events_and_queues_hand_over():
    source = """
        ready = threading.Event()
        def work():
            mailbox.get()
            gpu.synchronize()
            ready.set()
        worker = threading.Thread(target=work)
        worker.start()
        gpu.synchronize()
        mailbox.put(1)
        ready.wait()
        worker.join()
    """
    found = edges(run(source, mailbox=queue.Queue()))
    assert found[1:3] == [("queue item",) * 2, ("threading event",) * 2]


def test_threads_that_order_nothing_are_left_out_but_relays_stay():
    source = """
        def run(job):
            thread = threading.Thread(target=job)
            thread.start()
            thread.join()
        gpu.synchronize()
        run(%s)
    """
    assert edges(run(source % "lambda: 1")) == []
    assert len(edges(run(source % "lambda: run(lambda: gpu.synchronize())"))) == 4


def test_everything_is_restored_even_after_an_error():
    before = (threading.Thread.start, queue.Queue._put, concurrent.futures.Future.result)
    with pytest.raises(KeyboardInterrupt):
        run("raise KeyboardInterrupt")
    assert before == (threading.Thread.start, queue.Queue._put, concurrent.futures.Future.result)
    assert (sys.gettrace(), threading.gettrace(), sys._getframe().f_trace) == (None, None, None)


def test_another_tracer_is_left_alone():
    def debugger(frame, event, arg):
        return None

    sys.settrace(debugger)
    try:
        program = Program("h[0]")
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(None)
    if MONITORING:
        assert (program.story, program.watch.blind_spot) == ("read 0:1", None)
    else:
        assert "debugger" in program.watch.blind_spot


def test_a_debugger_that_starts_midway_works_and_nothing_is_lost_silently():
    lines = []

    class Debugger(bdb.Bdb):
        def user_line(self, frame):
            lines.append(frame.f_lineno)
            self.set_continue() if len(lines) == 2 else self.set_next(frame)

    program = Program("debugger.set_trace()\nh[0]\nh[1]\nh[2]", debugger=Debugger())
    assert len(lines) == 2
    if MONITORING:
        assert (program.story, program.watch.blind_spot) == ("read 0:1, read 1:2, read 2:3", None)
    else:
        assert "switched off" in program.watch.blind_spot


@by_monitoring
def test_monitoring_is_given_back_and_a_lack_of_it_is_owned_up_to():
    run("h[0]")
    for tool in (3, 4):
        sys.monitoring.use_tool_id(tool, "another tool")
    try:
        assert "debugger" in Program("h[0]").watch.blind_spot
        assert [sys.monitoring.get_events(tool) for tool in (3, 4)] == [0, 0]
    finally:
        for tool in (3, 4):
            sys.monitoring.free_tool_id(tool)


@by_settrace
def test_being_displaced_is_owned_up_to():
    assert "switched off" in Program("import sys\nsys.settrace(None)").watch.blind_spot


def test_cuda_calls_from_code_without_source_are_owned_up_to():
    program = Program("exec('gpu.synchronize()\\nh[0]')")
    assert "no source" in program.watch.blind_spot
    assert program.story.endswith("sync, keep 0:8")


def test_nothing_is_seen_while_suspended():
    source = """
        with watch.suspended():
            with watch.suspended():
                gpu.synchronize()
            h[0]
        h[1]
    """
    assert run(source).story.replace("unchecked, ", "") == "sync, read 1:2"


@contextlib.contextmanager
def no_collector():
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@pytest.mark.parametrize("in_function", [True, False])
def test_deleted_arrays_die_at_once(in_function):
    source = """
        def helper(a):
            return [a[i] for i in range(2)]
        x = np.ones(4)
        alive = weakref.ref(x)
        gpu.set(x)
        y = x.sum() + helper(x)[0]
        del x; assert alive() is None
        assert y == 5
    """
    with no_collector():
        run(source, in_function=in_function, weakref=weakref)


@pytest.mark.parametrize("in_function", [True, False])
def test_variables_keep_their_values(in_function):
    source = """
        i = 7
        assert [i + h[i] for i in range(3)] == [0, 1, 2]
        assert [k + h[k] for k in range(3)] == [0, 1, 2]
        seen = locals()
        h[0] = i
        assert seen["i"] == i == 7
        class Inner:
            size = len(h)
            first = h[0]
        assert (Inner.size, Inner.first) == (8, 7)
    """
    run(source, in_function=in_function)


def test_a_variable_shared_between_threads_is_never_written_back():
    source = """
        count, done = 0, False
        def spin():
            while not done:
                h[0], count
                gpu.synchronize()
        spinner = threading.Thread(target=spin)
        spinner.start()
        for _ in range(20_000):
            count += 1
        done = True
        spinner.join()
        return count
    """
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        assert run(source).variables["result"] == 20_000
    finally:
        sys.setswitchinterval(interval)


def test_an_event_can_be_set_by_a_thread_with_no_python_frames():
    source = """
        import _thread
        arrived = threading.Event()
        _thread.start_new_thread(threading.Event.set, (arrived,))
        assert arrived.wait(60)
        gpu.synchronize()
    """
    assert run(source).story.endswith("sync")


@by_settrace
def test_a_hot_method_is_not_traced_and_what_follows_it_is():
    class Launcher:
        def __call__(self, h):
            return h[0] / len(h[1:])

    original = Launcher.__call__
    with Tracer.skipping(Launcher, "__call__"):
        program = run("launch(h)\nx = h[3]", launch=Launcher())
        with pytest.raises(TypeError):
            Launcher()(None)
    assert "read 0:1" not in program.story
    assert program.story.endswith("read 3:4")
    assert Launcher.__call__ is original
    assert run("x = h[1]").story == "read 1:2"


def test_a_capture_that_python_will_not_trace_says_so():
    programs = []
    sys.setprofile(lambda *_: programs or programs.append(Program("x = h[1]")))
    sys.setprofile(None)
    assert "switched off" in programs[0].watch.blind_spot
