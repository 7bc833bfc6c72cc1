// Turns the mouse, the wheel and touches into actions on a timeline.
/** @import {Timeline} from "./timeline.js" */

import { barRefAt } from "./bar_lookup.js";
import { findingAt } from "./draw_findings.js";
import { tooltipContent } from "./op_details.js";

// In pixels: how far a click may move, and how far from a bar it may land.
const MOUSE_AIM = { slop: 4, reach: 6 };
const FINGER_AIM = { slop: 10, reach: 16 };

/** The pointers on one panel's picture. */
class Gestures {
  /**
   * @param {Timeline} timeline
   * @param {number} panel
   */
  constructor(timeline, panel) {
    this.timeline = timeline;
    this.panel = panel;
    this.canvas = timeline.panels[panel].canvas;
    /** @type {Map<number, number>} the x of each pointer that is down */
    this.down = new Map();
    this.aim = MOUSE_AIM;
    this.drag = { startX: 0, measuring: false, moved: false };
  }

  /** @param {MouseEvent} event */
  pointOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /** @param {number} x */
  timeAt(x) {
    const { scale } = this.timeline;
    return Math.min(Math.max(scale.time(Math.max(x, scale.gutter)), 0), scale.from + scale.span);
  }

  /** @param {MouseEvent} event */
  targetOf(event) {
    const [{ scale, shown }, point] = [this.timeline, this.pointOf(event)];
    const finding = findingAt(scale, shown[this.panel], point);
    const ref = finding === null ? barRefAt(shown, this.panel, scale, point, this.aim.reach) : null;
    return { finding, ref };
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button !== 0) return;
    const { timeline } = this;
    const { x } = this.pointOf(event);
    if (event.isPrimary) this.down.clear();
    this.down.set(event.pointerId, x);
    this.aim = event.pointerType === "touch" ? FINGER_AIM : MOUSE_AIM;
    const measuring = timeline.shown[this.panel].timed && (event.shiftKey || timeline.measuring);
    const isPinch = this.down.size > 1;
    this.drag = { startX: x, measuring: measuring && !isPinch, moved: isPinch };
    this.canvas.setPointerCapture(event.pointerId);
    event.preventDefault();
    timeline.tooltip.hide();
    timeline.plot.focus({ preventScroll: true });
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { timeline, drag, down } = this;
    const lastX = down.get(event.pointerId);
    if (lastX === undefined) return this.hover(event);
    const { x } = this.pointOf(event);
    drag.moved ||= Math.abs(x - drag.startX) > this.aim.slop;
    if (!drag.moved) return;
    const otherX = [...down].find(([id]) => id !== event.pointerId)?.[1];
    if (otherX !== undefined) {
      const apart = (/** @type {number} */ at) => Math.max(Math.abs(at - otherX), FINGER_AIM.reach);
      timeline.scale.zoom(apart(x) / apart(lastX), this.timeAt(otherX));
    } else if (drag.measuring) {
      timeline.measured = [this.timeAt(drag.startX), this.timeAt(x)];
    } else {
      timeline.scale.pan(lastX - x);
    }
    down.set(event.pointerId, x);
    timeline.draw(true);
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { finding, ref } = this.targetOf(event);
    const cursor = ref || finding !== null ? "pointer" : "grab";
    this.canvas.style.cursor = this.timeline.measuring ? "col-resize" : cursor;
    const { timeline } = this;
    if (!ref) return timeline.tooltip.hide();
    const content = tooltipContent(timeline.shown[ref.panel], timeline.barAt(ref).op);
    timeline.tooltip.show(content, event, timeline.toolbar.root);
  }

  /** @param {MouseEvent} event */
  click(event) {
    const { timeline, panel } = this;
    const { finding, ref } = this.targetOf(event);
    timeline.measured = null;
    if (finding === null) return timeline.select(ref);
    timeline.choose(panel, finding);
    timeline.panels[panel].findings.reveal(finding);
  }

  /** @param {MouseEvent} event */
  doubleClick(event) {
    const { timeline } = this;
    if (timeline.selectedBar) timeline.zoomToSelection();
    else if (!timeline.chosen) timeline.scale.zoom(2, this.timeAt(this.pointOf(event).x));
    timeline.draw();
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    const { scale, tooltip } = this.timeline;
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    tooltip.hide();
    if (event.ctrlKey || event.metaKey) {
      scale.zoom(Math.exp(-event.deltaY * pixels * 0.004), this.timeAt(this.pointOf(event).x));
    } else if (Math.abs(event.deltaX) > 2 * Math.abs(event.deltaY)) {
      scale.pan(event.deltaX * pixels);
    } else {
      return; // the reader is scrolling the notebook
    }
    event.preventDefault();
    this.timeline.draw(true);
  }
}

/** @param {Gestures} gestures */
function listenToCanvas(gestures) {
  const { canvas, timeline, down } = gestures;
  // JupyterLab would take a shift-drag as a selection of cells.
  canvas.addEventListener("mousedown", (event) => {
    if (event.button === 0) event.stopPropagation();
  });
  canvas.addEventListener("pointerdown", (event) => gestures.press(event));
  canvas.addEventListener("pointermove", (event) => gestures.move(event));
  canvas.addEventListener("lostpointercapture", ({ pointerId }) => down.delete(pointerId));
  canvas.addEventListener("pointerleave", () => timeline.tooltip.hide());
  canvas.addEventListener("wheel", (event) => gestures.wheel(event), { passive: false });
}

/** @param {Timeline} timeline */
export function listenToPointer(timeline) {
  const all = timeline.panels.map((_, panel) => new Gestures(timeline, panel));
  all.forEach(listenToCanvas);
  // A double click belongs to the picture that its first click was on. By the second, the details
  // may have opened under the pointer, and it must not press one of their buttons.
  /** @type {Gestures | undefined} */
  let clicked;
  const isRepeat = (/** @type {MouseEvent} */ event) => event.detail > 1 && clicked !== undefined;
  timeline.root.addEventListener("mousedown", (event) => isRepeat(event) && event.preventDefault());
  const onClick = (/** @type {MouseEvent} */ event) => {
    if (isRepeat(event)) {
      event.stopPropagation();
      event.preventDefault();
      return clicked?.doubleClick(event);
    }
    clicked = all.find(({ canvas, drag }) => canvas === event.target && !drag.moved);
    clicked?.click(event);
  };
  timeline.root.addEventListener("click", onClick, { capture: true });
}
