// Draws the critical path as a line under the bars that are on it, and shades a chosen time.

/** @import {Pen} from "./draw_axis.js" */
/** @import {PathLine} from "./breakdown_types.js" */
import { firstAtLeast } from "./time_scale.js";

export const [KNOWN_LINK, INFERRED_LINK] = [1, 2]; // as in view/breakdown/path_line.py
const PATH_LINK_SPACING = 6; // pixels: closer links would hide the bars
const PATH_DROP = 1.5;

/**
 * @param {Pen} pen
 * @param {PathLine} path
 */
export function drawCriticalPath({ context, scale, theme }, { start, end, y, link }) {
  const [along, known, inferred] = [new Path2D(), new Path2D(), new Path2D()];
  const x = (/** @type {number} */ time) => scale.x(time);
  /** @type {Map<number, [number, number]>} */
  const pending = new Map(); // by row: stretches that share a pixel are drawn as one
  /** @type {(pixels: [number, number], height: number) => void} */
  const flush = ([left, right], height) => {
    along.moveTo(Math.max(left, 0), height + PATH_DROP);
    along.lineTo(Math.min(Math.max(right, left + 1), scale.width), height + PATH_DROP);
  };
  let lastLink = -Infinity;
  const first = Math.max(firstAtLeast(end, scale.from) - 1, 0);
  for (let at = first; at < start.length && x(start[at]) < scale.width; at++) {
    const [left, right] = [x(start[at]), x(end[at])];
    const open = pending.get(y[at]);
    if (open && left - open[1] < 1) open[1] = right;
    else if (right > 0) {
      if (open) flush(open, y[at]);
      pending.set(y[at], [left, right]);
    }
    if (link[at] < KNOWN_LINK) continue;
    const next = x(start[at + 1]);
    // Between specks, a sample of the links would show a pattern that is not there.
    const reach = x(end[at + 1]) - left;
    if (reach < PATH_LINK_SPACING / 2 || next - lastLink < PATH_LINK_SPACING) continue;
    const links = link[at] === INFERRED_LINK ? inferred : known;
    links.moveTo(Math.max(right, -scale.width), y[at] + PATH_DROP);
    links.lineTo(Math.min(next, 2 * scale.width), y[at + 1] + PATH_DROP);
    lastLink = next;
  }
  pending.forEach(flush);
  context.save();
  /** @type {(line: Path2D, colour: string, width: number) => void} */
  const stroke = (line, colour, width) => {
    Object.assign(context, { strokeStyle: colour, lineWidth: width });
    context.stroke(line);
  };
  const colour = theme.styles.critical.edge;
  stroke(along, theme.paper, 6);
  stroke(along, colour, 4);
  stroke(known, colour, 1.5);
  context.setLineDash([4, 3]);
  stroke(inferred, colour, 1.5);
  context.restore();
}

/**
 * @param {Pen} pen
 * @param {number} height
 * @param {[number, number]} time
 */
export function shadeTime({ context, scale, theme }, height, [start, end]) {
  const [left, right] = [Math.max(scale.x(start), 0), Math.min(scale.x(end), scale.width)];
  if (right < left) return;
  context.save();
  Object.assign(context, { fillStyle: theme.styles.critical.edge, globalAlpha: 0.14 });
  context.fillRect(left, 0, Math.max(right - left, 1), height);
  context.restore();
}
