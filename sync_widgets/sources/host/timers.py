"""Infers the clock reads of timeit, %time, %timeit and CuPy's benchmark, which are library code."""

from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from sync_widgets.sources.host.journal import Journal

_GENERATED = {
    "<timeit-src>": "timeit",
    "<magic-timeit>": "%timeit",
    "<timed exec>": "%time",
    "<timed eval>": "%time",
}
BENCHMARK_FILE = "cupyx/profiler/_time.py"


def is_timer(code: CodeType) -> bool:
    filename = code.co_filename
    if filename in _GENERATED:
        return code.co_name == ("<module>" if _GENERATED[filename] == "%time" else "inner")
    return code.co_name == "_repeat" and filename.endswith(BENCHMARK_FILE)


def timer_name(code: CodeType) -> str:
    return _GENERATED.get(code.co_filename, "benchmark")


def trace_timer(
    frame: FrameType, journal: Journal, source: int | None
) -> Callable[[FrameType, str, Any], None]:
    """Reads a clock as the frame begins and ends, and after each line that made CUDA calls."""
    state, name = journal.state(), timer_name(frame.f_code)
    began = journal.clock_read(state, source, name)
    timed = frame.f_code.co_filename in _GENERATED  # benchmark() uses events, and gets it right
    marker = object()
    state.runs_in_epoch[marker] = 1
    journal.set_busy(state, marker, True)

    def trace(_frame: FrameType, event: str, _arg: Any) -> None:
        try:
            state.steps[0] += 1
            if event == "return":
                journal.set_busy(state, marker, False)
            if event == "return" or marker not in state.runs_in_epoch:
                state.runs_in_epoch[marker] = 1
                if timed:
                    journal.unchecked(state, source, f"the code that {name} runs has no source")
                ended = journal.clock_read(state, source, name)
                if timed and event == "return":
                    journal.interval(state, began, ended)
        except Exception as error:
            journal.note_error(error)

    return trace
