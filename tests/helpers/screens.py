"""Small screens, and what a reader can see on them."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image, ImageColor

import sync_widgets as sw
from benchmarks.synthetic_runs import synthetic_run
from sync_widgets.trace.records import Op
from sync_widgets.view.palette import LIGHT

SCREENS = {
    "projector": {"viewport": {"width": 1280, "height": 720}},
    "narrow": {"viewport": {"width": 800, "height": 720}},  # 368 px beside the file browser
    "phone": {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True},
}
TALL = sw.Trace(synthetic_run("independent streams", 64))

_IS_SEEN = """(node) => {
    const { left, right, top, bottom } = node.getBoundingClientRect();
    const isOnTop = (y) => node.contains(document.elementFromPoint((left + right) / 2, y));
    return left >= 0 && right <= innerWidth && [top + 2, bottom - 2].every(isOnTop);
}"""
# The selection's outline is the only long, level stroke of ink right of the lanes' names.
_SELECTION_IS_SEEN = """(canvas, ink) => {
    const { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
    const isInk = (x, y) => ink.every((part, i) => data[4 * (y * width + x) + i] === part);
    const box = canvas.getBoundingClientRect();
    for (let y = height - 1; y >= 0; y--) {
        for (let x = width < 330 ? 76 : width < 520 ? 106 : 160, run = 0; x < width; x++) {
            run = isInk(x, y) ? run + 1 : 0;
            const isOnTop = (up) => document.elementFromPoint(box.x + x, box.y + y - up) === canvas;
            if (run > 8) return isOnTop(0) && isOnTop(26);
        }
    }
    return false;
}"""
_CLIPPED = """(root) => {
    const { left, right } = root.getBoundingClientRect();
    return [root, ...root.querySelectorAll("*")].filter((node) => {
        if (!node.checkVisibility() || node.closest("svg, pre")) return false;
        const box = node.getBoundingClientRect();
        const sticksOut = box.width && (box.left < left - 1 || box.right > right + 1);
        const cuts = getComputedStyle(node).overflowX !== "visible";
        return sticksOut || (cuts && node.scrollWidth > node.clientWidth + 1);
    }).map((node) => `${node.localName}.${node.className}: ${node.textContent.slice(0, 40)}`);
}"""


def with_compile_first(trace, ns):
    """A copy in which the first call is a compilation that takes this long."""
    run, first = trace._run, trace.ops[0]
    times = {"call_start": 0, "call_end": ns}
    compiling = Op(id=0, kind="compile", name="compile", thread=first.thread, **times)
    return sw.Trace(replace(run, ops=(compiling, *run.ops[1:])))


def is_seen(locator):
    """Whether it is on the screen, with nothing over it."""
    return locator.evaluate(_IS_SEEN)


def selection_is_seen(panel):
    """Of a selected bar's two outlines, the lower: that of its work."""
    return panel.locator(".sw-canvas").evaluate(_SELECTION_IS_SEEN, ImageColor.getrgb(LIGHT.ink))


def lowest_kernel(page):
    """A point in the lowest kernel on the screen, found from the pixels as a reader would."""
    pixels = np.asarray(Image.open(io.BytesIO(page.screenshot())))[..., :3]
    is_kernel = (pixels == ImageColor.getrgb(LIGHT.styles["kernel"].fill)).all(axis=2)
    ys, xs = np.nonzero(is_kernel[:-20] & is_kernel[20:] & is_kernel[10:-10])
    return int(np.median(xs[ys == ys[-1]])), int(ys[-1]) + 10


def assert_controls_stay_in_view(widget):
    canvas = widget.locator(".sw-canvas")
    assert canvas.bounding_box()["height"] > 1.5 * widget.page.viewport_size["height"]
    for place in ("start", "center"):
        canvas.evaluate("(canvas, block) => canvas.scrollIntoView({ block })", place)
        widget.get_by_label("Zoom in").dispatch_event("click")  # a real one would scroll to it
        for part in (".sw-axis", ".sw-readout", ".sw-footer .sw-toolbar"):
            widget.page.wait_for_function(_IS_SEEN, arg=widget.locator(part).element_handle())
    widget.get_by_label("Fit the whole trace").click()


def clipped(locator):
    """The parts of it that stick out sideways, or that cut off their own content."""
    return locator.evaluate(_CLIPPED)
