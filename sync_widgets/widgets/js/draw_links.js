// The lines from calls to their work, and the arrows from events to their waits.
/** @import {Links} from "./types.js" */
/** @import {Painter} from "./draw_bars.js" */
/** @import {TimeScale} from "./time_scale.js" */
import { LINK_SPACING } from "./draw_bars.js";
import { drawLine } from "./shapes.js";

// As in view/stills/links.py.
const MOST_LINKS = 300;
const ROOM_PER_LINK = 32;

/**
 * Leaves out links that land beside the one before, and all of them if they are still too many to
 * follow. They would paint the lanes solid.
 * @param {TimeScale} scale
 * @param {Links} links
 */
export function linksWorthDrawing(scale, { from_time, to_time, to_y }) {
  const [from, to] = [scale.time(scale.gutter), scale.time(scale.width)];
  const spacing = LINK_SPACING / scale.pixelsPerNs;
  /** @type {Map<number, number>} */
  const lastHead = new Map();
  const kept = [];
  for (let link = 0; link < to_y.length; link++) {
    const tail = from_time[link];
    const head = to_time[link];
    // A link with neither end in sight joins nothing that the reader can see.
    if ((tail < from || tail > to) && (head < from || head > to)) continue;
    if (Math.abs(head - (lastHead.get(to_y[link] | 0) ?? -Infinity)) < spacing) continue;
    lastHead.set(to_y[link] | 0, head);
    if (kept.push(link) > MOST_LINKS) return [];
  }
  return kept;
}

/**
 * Spaces each lane's links further and further apart, until they no longer crowd the picture.
 * A link that stands alone stays.
 * @param {TimeScale} scale
 * @param {Links} links
 * @param {number[]} chosen indexes into them
 */
export function thinnedOut(scale, { to_time, to_y }, chosen) {
  const room = scale.width - scale.gutter;
  let kept = chosen;
  for (let gap = 2 * LINK_SPACING; kept.length > room / ROOM_PER_LINK && gap < room; gap *= 2) {
    // Cells of time, not of the screen, so that the same links stay during a pan.
    const taken = new Set();
    kept = kept.filter((link) => {
      const cell = `${to_y[link]} ${Math.floor((to_time[link] * scale.pixelsPerNs) / gap)}`;
      return !taken.has(cell) && taken.add(cell);
    });
  }
  return kept;
}

/**
 * @param {Painter} painter
 * @param {Links} links
 * @param {number[]} chosen indexes into them
 * @param {{colour: string, width: number, alpha: number, headSize: number}} look
 */
export function drawLinks({ context, scale }, links, chosen, look) {
  context.save();
  context.strokeStyle = look.colour;
  context.lineWidth = look.width;
  context.globalAlpha = look.alpha;
  for (const link of chosen) {
    const [tail, head] = [scale.x(links.from_time[link]), scale.x(links.to_time[link])];
    drawLine(context, [tail, links.from_y[link]], [head, links.to_y[link]], look.headSize);
  }
  context.restore();
}
