/** @import {Link, Panel, Row, Style, Theme} from "./types.js" */
/** @import {TimeScale} from "./time_scale.js" */
import { drawBox, drawLine, drawMark, font, shortened } from "./shapes.js";
import { firstAtLeast, GUTTER } from "./time_scale.js";

/**
 * @typedef {{context: CanvasRenderingContext2D, scale: TimeScale, theme: Theme,
 *   styleOf: (row: Row, bar: number) => Style}} Painter
 */

// As in still_lanes.py.
const CROWDED = 3;
const BUCKET = 4;
const LEAST_WIDTH = 2;
const MARK_ROOM = 20;
const LEAST_SHADE = 0.3;
export const LINK_SPACING = 7;

/**
 * @param {TimeScale} scale
 * @param {Row} row
 */
export function visibleRange(scale, row) {
  return [
    firstAtLeast(row.end, scale.time(GUTTER)),
    firstAtLeast(row.start, scale.time(scale.width)),
  ];
}

/**
 * Kept near the canvas, because a deep zoom makes bars millions of pixels wide.
 * @param {TimeScale} scale
 * @param {Row} row
 * @param {number} bar
 */
export function boxOf(scale, row, bar) {
  const x = Math.max(scale.x(row.start[bar]), GUTTER - 4);
  const right = Math.min(scale.x(row.end[bar]), scale.width + 4);
  return { x, y: row.top, width: right - x, height: row.height };
}

/**
 * A lone short bar gets a least width. A crowd of them is shaded by how much of the time it
 * fills, since painting each one would make a mostly idle lane look solid.
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {Row} row
 */
export function drawBars({ context, scale, styleOf }, panel, row) {
  const [first, last] = visibleRange(scale, row);
  const crowdNs = (2 * CROWDED) / scale.pixelsPerNs;
  /** @type {Map<number, Map<Style, number>>} */
  const buckets = new Map();
  const thin = [];
  for (let bar = first; bar < last; bar++) {
    const box = boxOf(scale, row, bar);
    const [style, start] = [styleOf(row, bar), row.start[bar]];
    if (box.width >= CROWDED) {
      drawBox(context, style, {
        ...box,
        y: box.y + style.inset,
        height: box.height - 2 * style.inset,
      });
      drawCaption(context, style, panel.captions[row.caption[bar]], box);
    } else if (start - row.start[bar - 2] < crowdNs || row.start[bar + 2] - start < crowdNs) {
      const bucket = Math.floor(box.x / BUCKET);
      const shares = buckets.get(bucket) ?? new Map();
      buckets.set(bucket, shares.set(style, (shares.get(style) ?? 0) + box.width / BUCKET));
    } else {
      thin.push({ x: box.x, style });
    }
  }
  /** @type {(style: Style, x: number, width: number) => void} */
  const stripe = ({ edge, inset }, x, width) => {
    context.fillStyle = edge;
    context.fillRect(x, row.top + inset, width, row.height - 2 * inset);
  };
  for (const [bucket, shares] of buckets) {
    const ranked = [...shares].sort((a, b) => b[1] - a[1]);
    const filled = ranked.reduce((sum, [, share]) => sum + share, 0);
    context.globalAlpha = LEAST_SHADE + (1 - LEAST_SHADE) * Math.min(1, filled);
    stripe(ranked[0][0], bucket * BUCKET, BUCKET);
  }
  context.globalAlpha = 1;
  for (const { x, style } of thin) stripe(style, Math.round(x), LEAST_WIDTH);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Style} style
 * @param {string[]} captions
 * @param {{x: number, y: number, width: number, height: number}} box
 */
export function drawCaption(context, style, captions, box) {
  if (box.width < 12) return;
  context.font = font(12.5);
  context.textAlign = "center";
  const room = box.width - 6;
  const choices = [...captions, style.brief]
    .filter(Boolean)
    .map((caption) => `${style.glyph} ${caption}`.trim());
  if (captions.length > 1) choices.push(...captions.slice(-1)); // a verdict says more than its glyph
  const fitting =
    choices.length > 1
      ? choices.find((choice) => context.measureText(choice).width <= room)
      : shortened(context, choices.join(""), room);
  const text = fitting || style.glyph;
  if (!text) return;
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  if (style.pattern) {
    const width = context.measureText(text).width + 6;
    context.fillStyle = style.fill;
    context.fillRect(x - width / 2, y - 8, width, 16);
  }
  context.fillStyle = style.text;
  context.fillText(text, x, y + 0.5);
}

/**
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {Row} row
 */
export function drawMarks({ context, scale, theme, styleOf }, panel, row) {
  const [first, last] = visibleRange(scale, row);
  const y = row.top + row.height / 2;
  let lastDrawn = GUTTER - LINK_SPACING;
  let labelLimit = lastDrawn;
  const areTicks = row.kind === "marks" && (last - first) * MARK_ROOM > scale.width - GUTTER;
  context.font = font(12);
  for (let bar = first; bar < last; bar++) {
    const x = scale.x(row.start[bar]);
    if (x - lastDrawn < (areTicks ? CROWDED : LINK_SPACING)) continue;
    if (areTicks) {
      context.fillStyle = styleOf(row, bar).edge;
      context.fillRect(Math.round(x), y - 4, 1, 8);
      lastDrawn = x;
      continue;
    }
    drawMark(context, styleOf(row, bar), x, y);
    const [name] = panel.captions[row.caption[bar]];
    context.fillStyle = theme.ink;
    const width = context.measureText(name).width + 18;
    if (x + width < (bar + 1 < last ? scale.x(row.start[bar + 1]) : scale.width)) {
      context.textAlign = "left";
      context.fillText(name, x + 10, y);
      labelLimit = x + width;
    } else if (x - width > Math.max(labelLimit, lastDrawn)) {
      context.textAlign = "right";
      context.fillText(name, x - 10, y);
    }
    lastDrawn = x;
  }
}

/**
 * Leaves out links that land beside the one before, which would paint the gap solid.
 * @param {Painter} painter
 * @param {Link[]} links
 * @param {{colour: string, width: number, alpha: number, headSize: number}} look
 */
export function drawLinks({ context, scale }, links, look) {
  context.save();
  context.strokeStyle = look.colour;
  context.lineWidth = look.width;
  context.globalAlpha = look.alpha;
  /** @type {Map<number, number>} */
  const lastX = new Map();
  for (const [, fromTime, fromY, toTime, toY] of links) {
    const [tail, head] = [scale.x(fromTime), scale.x(toTime)];
    // A link with neither end in sight joins nothing that the reader can see.
    if ((tail < GUTTER || tail > scale.width) && (head < GUTTER || head > scale.width)) continue;
    if (Math.abs(head - (lastX.get(toY) ?? -Infinity)) < LINK_SPACING) continue;
    lastX.set(toY, head);
    drawLine(context, [tail, fromY], [head, toY], look.headSize);
  }
  context.restore();
}
