// The user's own timers: a bracket with its duration, and a band over what ran meanwhile.
/** @import {Panel, Row} from "./types.js" */
/** @import {Painter} from "./draw_bars.js" */
import { boxOf, LINK_SPACING, visibleRange } from "./draw_bars.js";
import { drawBracket, drawLine, font } from "./shapes.js";
import { durationText } from "./time_scale.js";

// As in view/stills/lanes.py.
const LEAST_BAND = 6;
const MOST_BANDS = 12;

/**
 * @param {Panel} panel
 * @param {Row} row
 */
function laneOf(panel, row) {
  return panel.lanes.findLast((lane) => lane.top <= row.top) ?? panel.lanes[0];
}

/**
 * @param {Painter} painter
 * @param {{x: number, y: number, width: number, height: number}} box
 */
export function drawBand({ context, theme }, { x, y, width, height }) {
  context.save();
  context.fillStyle = context.strokeStyle = theme.styles.timer.edge;
  context.setLineDash([2, 3]);
  for (const edge of [x, x + width]) drawLine(context, [edge, y], [edge, y + height], 0);
  context.globalAlpha = 0.09;
  context.fillRect(x, y, width, height);
  context.restore();
}

/**
 * A host clock spans every lane below it, and an event pair only its own stream.
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {Row} row
 */
export function drawBands(painter, panel, row) {
  const [first, last] = visibleRange(painter.scale, row);
  if (last - first > MOST_BANDS) return;
  const lane = laneOf(panel, row);
  const y = row.top + row.height / 2;
  const height = (lane.side === "CPU" ? panel.height : lane.top + lane.height) - y;
  for (let bar = first; bar < last; bar++) {
    const { x, width } = boxOf(painter.scale, row, bar);
    if (width >= LEAST_BAND) drawBand(painter, { x, y, width, height });
  }
}

/**
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {Row} row
 */
export function drawTimers({ context, scale, theme }, panel, row) {
  const [first, last] = visibleRange(scale, row);
  const style = theme.styles.timer;
  const y = row.top + row.height / 2;
  const backing = laneOf(panel, row).side === "CPU" ? theme.host : theme.gpu;
  let lastDrawn = -Infinity;
  context.font = font(12, 600);
  context.textAlign = "left";
  const [perNs, origin] = [scale.pixelsPerNs, scale.x(0)];
  let linedUntil = -Infinity;
  for (let bar = first; bar < last; bar++) {
    const until = Math.min(origin + row.end[bar] * perNs, scale.width + 4);
    if (until - lastDrawn < LINK_SPACING && until < linedUntil + 1) continue;
    const { x, width } = boxOf(scale, row, bar);
    const right = x + width;
    const isAlone = x - lastDrawn > LINK_SPACING;
    linedUntil = right;
    if (right - lastDrawn < LINK_SPACING) {
      context.fillStyle = style.edge;
      context.fillRect(x, y - 1, Math.max(width, 1), 2);
      continue;
    }
    lastDrawn = right;
    drawBracket(context, style, x, right, y);
    const text = panel.captions[row.caption[bar]][0] + durationText(row.end[bar] - row.start[bar]);
    const needed = context.measureText(text).width;
    const following = bar + 1 < last ? scale.x(row.start[bar + 1]) : scale.width;
    const isInside = needed + 14 < width;
    // Beside the last of a series, a duration would read as the sum of them all.
    if (!isInside && (!isAlone || right + needed + 12 > following)) continue;
    const left = isInside ? x + (width - needed) / 2 : right + 6;
    context.fillStyle = backing;
    context.fillRect(left - 3, row.top, needed + 6, row.height);
    context.fillStyle = style.text;
    context.fillText(text, left, y + 0.5);
  }
}
