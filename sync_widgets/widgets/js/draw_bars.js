// Draws a row's bars, captions and point marks on the canvas.

/** @import {Panel, Row, Style, Theme} from "./types.js" */
/** @import {TimeScale} from "./time_scale.js" */
import { Crowd } from "./crowd.js";
import { drawBox, drawMark, font, shortened } from "./shapes.js";
import { drawStripes, textWidth } from "./sprites.js";
import { firstAtLeast } from "./time_scale.js";

/**
 * @typedef {{context: CanvasRenderingContext2D, scale: TimeScale, theme: Theme,
 *   styles: Style[], stylesIn: (row: Row) => Uint8Array}} Painter `stylesIn` gives each bar's
 *   index into `styles`.
 */

// As in view/stills/lanes.py.
export const CROWDED = 3;
const BUCKET = 4;
const LEAST_WIDTH = 2;
const MARK_ROOM = 20;
const LEAST_SHADE = 0.3;
const LEAST_WORK = { shade: 0.6, thickness: 0.12 };
const [NARROW_LABEL, NARROW_LABEL_HEIGHT] = [36, 6];
export const LINK_SPACING = 7;

const CAPTION_FONT = font(12.5);
const MARK_FONT = font(12);

/**
 * @param {TimeScale} scale
 * @param {Row} row
 */
export function visibleRange(scale, row) {
  return [
    firstAtLeast(row.end, scale.time(scale.gutter)),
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
  const x = Math.max(scale.x(row.start[bar]), scale.gutter - 4);
  const right = Math.min(scale.x(row.end[bar]), scale.width + 4);
  return { x, y: row.top, width: right - x, height: row.height };
}

/**
 * A lone short bar gets a minimum width. A crowd of them is returned, for `drawCrowd`.
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {Row} row
 */
export function drawBars(painter, panel, row) {
  const { context, scale, styles, stylesIn } = painter;
  const [first, last] = visibleRange(scale, row);
  const { start, end } = row;
  const [styleOf, perNs, origin] = [stylesIn(row), scale.pixelsPerNs, scale.x(0)];
  const crowdNs = (2 * CROWDED) / perNs;
  const [crowd, thin] = [new Crowd(styles.length), /** @type {number[]} */ ([])];
  // This loop may run for 100,000 bars in a frame, so it allocates nothing for a crowded one.
  for (let bar = first; bar < last; bar++) {
    const width = (end[bar] - start[bar]) * perNs;
    if (width >= CROWDED && width < NARROW_LABEL && row.kind === "labels") {
      drawNarrowLabel(painter, panel, row, bar);
    } else if (width >= CROWDED) {
      const [style, box] = [styles[styleOf[bar]], boxOf(scale, row, bar)];
      drawBox(context, style, {
        ...box,
        y: box.y + style.inset,
        height: box.height - 2 * style.inset,
      });
      drawCaption(context, style, panel.captions[row.caption[bar]], box);
    } else if (
      (bar > 1 && start[bar] - start[bar - 2] < crowdNs) ||
      (bar + 2 < start.length && start[bar + 2] - start[bar] < crowdNs)
    ) {
      // A stream that only waits must not look busy.
      if (styles[row.style[bar]].pattern === "dashes") continue;
      crowd.add(Math.floor((origin + start[bar] * perNs) / BUCKET), styleOf[bar], width / BUCKET);
    } else {
      thin.push(bar);
    }
  }
  let colour = ""; // setting it anew for each bar takes longer than filling the bar
  for (const bar of thin) {
    const { edge, inset } = styles[styleOf[bar]];
    if (edge !== colour) context.fillStyle = colour = edge;
    const x = Math.round(origin + start[bar] * perNs);
    context.fillRect(x, row.top + inset, LEAST_WIDTH, row.height - 2 * inset);
  }
  return crowd;
}

/**
 * A low, solid bar with its name beside it, since a small empty box looks like a checkbox.
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {Row} row
 * @param {number} bar
 */
function drawNarrowLabel({ context, scale, styles, stylesIn }, panel, row, bar) {
  const [style, { x, width }] = [styles[stylesIn(row)[bar]], boxOf(scale, row, bar)];
  const y = row.top + row.height / 2;
  context.fillStyle = style.edge;
  context.fillRect(x, y - NARROW_LABEL_HEIGHT / 2, width - 1, NARROW_LABEL_HEIGHT);
  const next = Math.min(scale.x(row.start[bar + 1] ?? Infinity), scale.width);
  const [name = ""] = panel.captions[row.caption[bar]];
  Object.assign(context, { font: MARK_FONT, textAlign: "left" });
  const text = shortened(name, textWidth(context, MARK_FONT, name), next - x - width - 10);
  if (text) context.fillText(text, x + width + 3, y + 0.5);
}

/**
 * Shades it by how much of the time it fills, since painting each bar would make a mostly idle lane
 * look solid. The capture's overhead lies on top of such a shade, so its share is a thickness.
 * So is that of the GPU's work, where even a pale band of full height looks busy.
 * @param {Painter} painter
 * @param {Row} row
 * @param {Crowd} crowd
 */
export function drawCrowd({ context, styles }, row, crowd) {
  const [isBand, isWork] = [row.kind === "overhead", row.kind === "work"];
  for (const { from, to, style, filled } of crowd.runs()) {
    const strength = LEAST_SHADE + (1 - LEAST_SHADE) * filled;
    const { fill, edge, inset: ownInset } = styles[style];
    const thickness = isBand ? strength : isWork ? Math.max(filled, LEAST_WORK.thickness) : 1;
    const inset = Math.max(Math.round((row.height * (1 - thickness)) / 2), isBand ? 0 : ownInset);
    context.globalAlpha = isBand ? 1 : Math.max(strength, isWork ? LEAST_WORK.shade : 0);
    context.fillStyle = isBand ? fill : edge;
    context.fillRect(from * BUCKET, row.top + inset, (to - from) * BUCKET, row.height - 2 * inset);
  }
  context.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Style} style
 * @param {string[]} captions
 * @param {{x: number, y: number, width: number, height: number}} box
 */
export function drawCaption(context, style, captions, box) {
  if (box.width < 12) return;
  context.font = CAPTION_FONT;
  context.textAlign = "center";
  const room = box.width - 6;
  const widthOf = (/** @type {string} */ text) => textWidth(context, CAPTION_FONT, text);
  const choices = [...captions, style.brief]
    .filter(Boolean)
    .map((caption) => `${style.glyph} ${caption}`.trim());
  if (captions.length > 1) choices.push(...captions.slice(-1)); // a verdict says more than its glyph
  const fitting =
    choices.length > 1
      ? choices.find((choice) => widthOf(choice) <= room)
      : shortened(choices.join(""), widthOf(choices.join("")), room);
  const text = fitting || style.glyph;
  if (!text) return;
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  if (style.pattern) {
    const width = widthOf(text) + 6;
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
export function drawMarks(painter, panel, row) {
  const { context, scale, theme, styles } = painter;
  const [first, last] = visibleRange(scale, row);
  if ((last - first) * MARK_ROOM > scale.width - scale.gutter) return drawTicks(painter, row);
  const [styleOf, y] = [painter.stylesIn(row), row.top + row.height / 2];
  let lastDrawn = scale.gutter - LINK_SPACING;
  let labelLimit = lastDrawn;
  context.font = MARK_FONT;
  for (let bar = first; bar < last; bar++) {
    const x = scale.x(row.start[bar]);
    if (x - lastDrawn < LINK_SPACING) continue;
    drawMark(context, styles[styleOf[bar]], x, y);
    const [name] = panel.captions[row.caption[bar]];
    context.fillStyle = theme.ink;
    const width = textWidth(context, MARK_FONT, name) + 18;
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
 * Marks that are too crowded for their shapes.
 * @param {Painter} painter
 * @param {Row} row
 */
function drawTicks({ context, scale, theme, styles, stylesIn }, row) {
  const [first, last] = visibleRange(scale, row);
  const [styleOf, perNs, origin] = [stylesIn(row), scale.pixelsPerNs, scale.x(0)];
  const crowd = new Crowd(styles.length);
  for (let bar = first; bar < last; bar++) {
    crowd.add(Math.floor((origin + row.start[bar] * perNs) / CROWDED), styleOf[bar], 1);
  }
  const y = row.top + row.height / 2 - 4;
  for (const { from, to, style } of crowd.runs()) {
    const { fill, edge } = styles[style];
    const colour = edge === theme.paper ? fill : edge;
    const box = { x: from * CROWDED, y, width: (to - from) * CROWDED, height: 8 };
    drawStripes(context, { colour, on: 1, period: CROWDED }, box);
  }
}
