"""Times a large timeline's first paint and its frames, in JupyterLab in Chromium.

python -m benchmarks.timeline [operations] [rounds]
"""

import json
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
from IPython.display import display
from nbformat.v4 import new_code_cell, new_notebook

import sync_widgets as sw
from benchmarks.measuring import print_table, seconds, spread
from benchmarks.synthetic_runs import synthetic_run
from sync_widgets.analysis.observed.event_positions import event_positions
from sync_widgets.analysis.observed.summary import summarise
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.widgets.packing import packed

_ROOT = Path(__file__).parents[1]
_SHAPES = (
    "short kernels in the default stream",
    "independent streams",
    "streams chained by events",
    "a needless sync after every launch",
    "a timer around every launch",
)
_OVERHEAD_NS = 8_000
_FRAME_MS = 16
# The view model calls the last two, but event positions only for a run with events.
_ANALYSIS = ("order and findings", "summary", "event positions")
_PARTS = ("view model", "transfer", "browser", "first paint", "details", "still picture")

# The kernel and the browser share this machine's clock.
_WATCH_FIRST_PAINT = """() => {
    const now = () => Date.now() / 1000;
    const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
    window.times = { asked: now() };
    const onMessage = (_, { header }) => {
        if (header.msg_type !== "display_data") return;
        times.received = now();
        kernel.iopubMessage.disconnect(onMessage);
    };
    kernel.iopubMessage.connect(onMessage);
    const old = document.querySelector(".sw-canvas");
    const look = () => {
        const canvas = document.querySelector(".sw-canvas");
        if (!canvas || canvas === old) return requestAnimationFrame(look);
        setTimeout(() => { times.painted = now(); });  // a task runs once this frame is painted
    };
    look();
}"""
# Zooms from the whole run down to a few bars, and pans at every step. A frame's time runs from
# its event to the first task after its paint.
_TIME_FRAMES = """async (canvas) => {
    canvas.scrollIntoView();
    const { left, top, width } = canvas.getBoundingClientRect();
    const at = { clientX: left + width / 2, clientY: top + 30, cancelable: true };
    const costs = [];
    for (let step = 0; step < 60; step++) {
        for (const move of [{ deltaY: -40, ctrlKey: true }, { deltaX: step % 2 ? 25 : -25 }]) {
            await new Promise(requestAnimationFrame);
            const start = performance.now();
            canvas.dispatchEvent(new WheelEvent("wheel", { ...at, ...move }));
            await new Promise((done) => scheduler.postTask(done, { priority: "user-blocking" }));
            costs.push(performance.now() - start);
        }
    }
    return costs;
}"""


class TimedTimeline(sw.Timeline):
    """Runs in the kernel, and notes how long each of its own parts took."""

    def __init__(self, trace: sw.Trace) -> None:
        self.times: dict[str, float] = {}
        super().__init__(trace)

    def _fresh_view(self) -> dict[str, Any]:
        start, view = time.time(), super()._fresh_view()
        self.times |= {"built": time.time(), "view model": time.time() - start}
        return view

    def _send_deferred(self) -> None:
        self.times["details"] = self.times.get("details", 0) + seconds(super()._send_deferred)

    def _fallback(self) -> tuple[dict[str, Any], dict[str, Any]]:
        start, fallback = time.time(), super()._fallback()
        self.times["still picture"] = time.time() - start
        return fallback


def reviewed_trace(shape: str, operations: int) -> sw.Trace:
    """It poses as a capture with overhead, whose strips are as many bars again."""
    run = synthetic_run(shape, operations)
    ops = tuple(replace(op, overhead=_OVERHEAD_NS) for op in run.ops)
    trace = sw.Trace(replace(run, ops=ops, provenance=replace(run.provenance, origin="live")))
    review = seconds(trace.findings)
    with without_full_collections():  # as in the view model
        print(review, seconds(lambda: summarise(run)), seconds(lambda: event_positions(run)))
    return trace


def show(trace: sw.Trace) -> None:
    timeline = TimedTimeline(trace)
    display(timeline)
    parts = (part for view in (timeline._view, timeline._details) for part in packed(view).values())
    print(json.dumps(timeline.times | {"megabytes": sum(map(len, parts)) / 1e6}))


def _paint(tab: Any) -> dict[str, float]:
    tab.page.evaluate(_WATCH_FIRST_PAINT)
    printed = tab.run_cell(1).get_by_text("megabytes").inner_text()
    tab.page.wait_for_function("times.painted")
    times = json.loads(printed) | tab.page.evaluate("times")
    return times | {
        "transfer": times["received"] - times["built"],
        "browser": times["painted"] - times["received"],
        "first paint": times["painted"] - times["asked"],
    }


def _frames(tab: Any, rounds: int) -> list[str]:
    """The page's processor time is given too, since other programs hardly change it."""
    tools = tab.page.context.new_cdp_session(tab.page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    costs: list[float] = []
    for _ in range(rounds):
        tab.page.locator(".sw-plot").press("0")
        costs += tab.page.locator(".sw-canvas").evaluate(_TIME_FRAMES)
    metrics = {
        each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
    }
    late = statistics.mean(cost >= _FRAME_MS for cost in costs)
    return [spread(costs), f"{late:.0%}", f"{1000 * metrics['TaskDuration'] / len(costs):.1f}"]


def _measure(tab: Any, shape: str, operations: int, rounds: int) -> tuple[list[str], list[str]]:
    setup = (
        f"import sys; sys.path.insert(0, {str(_ROOT)!r})\n"
        "from benchmarks.timeline import reviewed_trace, show\n"
        f"trace = reviewed_trace({shape!r}, {operations})"
    )
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = new_notebook(cells=[*map(new_code_cell, (setup, "show(trace)"))], metadata=kernel)
    nbformat.write(notebook, tab.server.folder / "large.ipynb")
    tab.open("large.ipynb")
    analysis = tab.run_cell(0).get_by_text(".").inner_text().split()
    cold, *paints = (_paint(tab) for _ in range(1 + rounds))
    parts = [spread((paint[part] for paint in paints), 2) for part in _PARTS]
    extras = [f"{cold['first paint']:.2f}", f"{cold['megabytes']:.1f}"]
    extras += [f"{float(part):.2f}" for part in analysis]
    plain = _frames(tab, rounds)
    tab.page.locator(".sw-plot").press("ArrowRight")
    tab.page.locator(".sw-offers > b").wait_for()  # the kernel is idle again
    return [shape, *parts, *extras], [shape, *plain, *_frames(tab, rounds)]


def main(operations: int = 100_000, rounds: int = 5) -> None:
    sys.path.append(str(_ROOT))
    from tests.helpers.lab import Tab, chromium, jupyterlab

    results = []
    with tempfile.TemporaryDirectory() as home, jupyterlab(Path(home)) as server, chromium() as b:
        for shape in _SHAPES:
            tab = Tab(b, server)
            results.append(_measure(tab, shape, operations, rounds))
            tab.close()
    print_table(
        f"Seconds to show {operations:,} generated operations. The first paint is about the sum of "
        "the three before it, and needs order and findings first. Details and the still follow it.",
        ["Run", *_PARTS, "first paint in a new page", "MB sent", *_ANALYSIS],
        [paints for paints, _ in results],
    )
    cost = (f"over {_FRAME_MS}", "processor, mean")
    print_table(
        "Milliseconds for a frame while zooming and panning",
        ["Run", "nothing selected", *cost, "shaded around a selection", *cost],
        [frames for _, frames in results],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
