// Turns the pointer, the wheel and the keyboard into actions on a timeline.
/** @import {Timeline} from "./timeline.js" */

import { barRefAt, neighbour } from "./bar_lookup.js";
import { keepKeysFromTheNotebook } from "./dom.js";
import { findingAt } from "./draw_findings.js";

const CLICK_SLOP = 4;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} panel
 * @param {Timeline} timeline
 */
export function listenToPointer(canvas, panel, timeline) {
  const { scale, view } = timeline;
  /** @type {{startX: number, lastX: number, measuring: boolean, moved: boolean} | null} */
  let drag = null;
  const pointOf = (/** @type {MouseEvent} */ event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };
  const timeAt = (/** @type {number} */ x) =>
    Math.min(Math.max(scale.time(Math.max(x, scale.gutter)), 0), scale.from + scale.span);

  // JupyterLab would take a shift-drag as a selection of cells.
  canvas.addEventListener("mousedown", (event) => {
    if (event.button === 0) event.stopPropagation();
  });
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const { x } = pointOf(event);
    const measuring = view.panels[panel].timed && (event.shiftKey || timeline.measuring);
    drag = { startX: x, lastX: x, measuring, moved: false };
    canvas.setPointerCapture(event.pointerId);
    event.preventDefault();
    timeline.plot.focus({ preventScroll: true });
    timeline.root.classList.remove("sw-keyboard");
  });
  canvas.addEventListener("pointermove", (event) => {
    const point = pointOf(event);
    if (!drag) {
      const onMarker = findingAt(scale, view.panels[panel], point) !== null;
      const ref = onMarker ? null : barRefAt(view.panels, panel, scale, point);
      const cursor = ref || onMarker ? "pointer" : "grab";
      canvas.style.cursor = timeline.measuring ? "col-resize" : cursor;
      timeline.hover(ref, event);
      return;
    }
    drag.moved ||= Math.abs(point.x - drag.startX) > CLICK_SLOP;
    if (!drag.moved) return;
    if (drag.measuring) timeline.measured = [timeAt(drag.startX), timeAt(point.x)];
    else scale.pan(drag.lastX - point.x);
    drag.lastX = point.x;
    timeline.hover(null, event);
    timeline.draw(true);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) {
      timeline.measured = null;
      const finding = findingAt(scale, view.panels[panel], pointOf(event));
      if (finding === null) {
        timeline.select(barRefAt(view.panels, panel, scale, pointOf(event)));
      } else {
        timeline.choose(panel, finding);
        timeline.panels[panel].findings.reveal(finding);
      }
    }
    drag = null;
  });
  canvas.addEventListener("pointercancel", () => {
    drag = null;
  });
  canvas.addEventListener("pointerleave", (event) => timeline.hover(null, event));
  canvas.addEventListener("dblclick", (event) => {
    if (timeline.selectedBar) timeline.zoomToSelection();
    else if (!timeline.chosen) scale.zoom(2, timeAt(pointOf(event).x));
    timeline.draw();
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      if (event.ctrlKey || event.metaKey) {
        scale.zoom(Math.exp(-event.deltaY * pixels * 0.004), timeAt(pointOf(event).x));
      } else if (Math.abs(event.deltaX) > 2 * Math.abs(event.deltaY)) {
        scale.pan(event.deltaX * pixels);
      } else {
        return; // the reader is scrolling the notebook
      }
      event.preventDefault();
      timeline.hover(null, event);
      timeline.draw(true);
    },
    { passive: false },
  );
}

/**
 * @param {HTMLElement} node
 * @returns {HTMLElement | null}
 */
function cellOf(node) {
  return node.closest(".jp-Cell");
}

/** @param {Timeline} timeline */
export function listenToKeys(timeline) {
  const { scale, view, plot } = timeline;
  /** @type {(bars: number, rows: number) => () => void} */
  const move = (bars, rows) => () => {
    timeline.select(neighbour(view.panels, timeline.selectedBar, bars, rows));
    timeline.revealSelection();
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    "+": () => timeline.zoom(2),
    "=": () => timeline.zoom(2),
    "-": () => timeline.zoom(0.5),
    0: () => timeline.fit(),
    ArrowLeft: move(-1, 0),
    ArrowRight: move(1, 0),
    ArrowUp: move(0, -1),
    ArrowDown: move(0, 1),
    "Shift ArrowLeft": () => scale.pan(-120),
    "Shift ArrowRight": () => scale.pan(120),
    Enter: () => timeline.zoomToSelection(),
    Escape: () => {
      if (!timeline.selectedBar && !timeline.chosen && !timeline.measured) cellOf(plot)?.focus();
      timeline.measured = null;
      timeline.select(null);
    },
  };
  keepKeysFromTheNotebook(timeline.root);
  plot.addEventListener("keyup", (event) => {
    // Also the Tab that brought the focus here.
    if (event.key === "Tab" || event.key in actions) timeline.root.classList.add("sw-keyboard");
  });
  plot.addEventListener("keydown", (event) => {
    const name = event.shiftKey && event.key.length > 1 ? `Shift ${event.key}` : event.key;
    if (event.ctrlKey || event.metaKey || event.altKey || !(name in actions)) return;
    if (name === "Enter" && event.target !== plot) return; // it presses a finding's button
    event.preventDefault();
    event.stopPropagation();
    actions[name]();
    timeline.draw();
  });
}
