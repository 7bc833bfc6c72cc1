// Draws the time axis and a measurement: their lines across the lanes, and their text on a strip.
/** @import {Painter} from "./draw_bars.js" */
/** @import {TimeScale} from "./time_scale.js" */
import { drawLine, font } from "./shapes.js";
import { textWidth } from "./sprites.js";
import { timeText } from "./time_scale.js";

/** @typedef {Pick<Painter, "context" | "scale" | "theme">} Pen */

export const AXIS_HEIGHT = 24;
const [TICK, TEXT_Y] = [4, 14];
const AXIS_FONT = font(12);
const UNTIMED = [
  "One possible order, from left to right. The lengths mean nothing.",
  "One possible order. Lengths mean nothing.",
];

/**
 * @param {Pen} pen
 * @param {number} height
 */
export function drawGrid({ context, scale, theme }, height) {
  context.fillStyle = theme.grid;
  for (const { time } of scale.ticks()) context.fillRect(Math.round(scale.x(time)), 0, 1, height);
}

/**
 * @param {Pen} pen
 * @param {[number, number] | null} measured
 * @param {number} left where there is room for text
 */
export function drawAxis(pen, measured, left) {
  const { context, scale, theme } = pen;
  drawGrid(pen, TICK);
  context.textAlign = "center";
  const taken = measured && drawMeasureLabel(pen, measured);
  context.font = AXIS_FONT;
  context.fillStyle = theme.muted;
  let free = left;
  for (const { time, text } of scale.ticks()) {
    const half = textWidth(context, AXIS_FONT, text) / 2;
    const x = Math.min(Math.max(scale.x(time), left + half), scale.width - half);
    if (x - half < free || (taken && Math.abs(x - taken.x) < half + taken.half + 4)) continue;
    context.fillText(text, x, TEXT_Y);
    free = x + half + 6;
  }
}

/** @param {Pen} pen */
export function drawUntimedAxis({ context, scale, theme }) {
  const text = UNTIMED[scale.isNarrow ? 1 : 0];
  context.font = AXIS_FONT;
  context.fillStyle = theme.muted;
  const left = Math.min(scale.gutter, scale.width - textWidth(context, AXIS_FONT, text));
  context.fillText(text, Math.max(left, 0), TEXT_Y, scale.width);
}

/**
 * @param {TimeScale} scale
 * @param {[number, number]} measured
 */
function edgesInView(scale, measured) {
  const [left, right] = measured.map((time) => scale.x(time)).sort((a, b) => a - b);
  return right < scale.gutter || left > scale.width ? null : { left, right };
}

/**
 * @param {Pen} pen
 * @param {number} height
 * @param {[number, number]} measured
 */
export function drawMeasure({ context, scale, theme }, height, measured) {
  const edges = edgesInView(scale, measured);
  if (!edges) return;
  context.fillStyle = context.strokeStyle = theme.ink;
  context.globalAlpha = 0.12;
  context.fillRect(edges.left, 0, edges.right - edges.left, height);
  context.globalAlpha = 1;
  for (const x of [edges.left, edges.right]) drawLine(context, [x, 0], [x, height], 0);
}

/**
 * @param {Pen} pen
 * @param {[number, number]} measured
 * @returns where the label stands
 */
function drawMeasureLabel({ context, scale, theme }, measured) {
  const edges = edgesInView(scale, measured);
  if (!edges) return null;
  const text = timeText(Math.abs(measured[1] - measured[0]), 1 / scale.pixelsPerNs);
  context.font = font(12.5, 600);
  const half = context.measureText(text).width / 2 + 6;
  const [left, right] = [Math.max(edges.left, scale.gutter), Math.min(edges.right, scale.width)];
  const x = Math.min(Math.max((left + right) / 2, scale.gutter + half), scale.width - half);
  context.fillStyle = theme.ink;
  context.fillRect(left, 0, right - left, 2);
  context.fillRect(x - half, TICK, 2 * half, AXIS_HEIGHT - TICK - 1);
  context.fillStyle = theme.paper;
  context.fillText(text, x, TEXT_Y);
  return { x, half };
}
