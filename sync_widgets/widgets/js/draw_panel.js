// Draws one trace on the canvas: lanes, grid, bars, links, selection and findings.

/** @import {Panel, Row} from "./types.js" */
/** @import {Painter} from "./draw_bars.js" */
/** @import {Emphasis} from "./emphasis.js" */
import { indexesOf, isOps } from "./bar_lookup.js";
import { drawGrid, drawMeasure } from "./draw_axis.js";
import { drawBars, drawCrowd, drawMarks, LINK_SPACING, visibleRange } from "./draw_bars.js";
import { drawFindings } from "./draw_findings.js";
import { drawLinks, linksWorthDrawing, thinnedOut } from "./draw_links.js";
import { drawBand, drawBands, drawTimers } from "./draw_timers.js";
import { isMarks } from "./emphasis.js";
import { font, shortened } from "./shapes.js";
import { textWidth } from "./sprites.js";
import { stepOf } from "./steps.js";

// The strip that says CPU or GPU, where the names begin, and the size of its text.
const SIDES = { usual: [20, 28, 12], tiny: [13, 18, 10] };
const MOST_SQUEEZE = 1.25; // of a lane's name, before it is cut short
const LANE_FONTS = { wide: [font(13, 600), font(11.5)], narrow: [font(11, 600), font(9.5)] };

/**
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {Emphasis} emphasis
 * @param {[number, number] | null} measured
 */
export function drawPanel(painter, panel, emphasis, measured) {
  const { context, scale, theme } = painter;
  drawLanes(painter, panel);
  if (panel.timed) drawGrid(painter, panel.height);
  context.beginPath();
  context.rect(scale.gutter, 0, scale.width, panel.height);
  context.clip();
  context.fillStyle = theme.muted;
  for (const { active } of panel.lanes) {
    if (!active) continue;
    const left = Math.max(scale.x(active[0]), 0);
    context.fillRect(left, active[2] - 1, Math.min(scale.x(active[1]), scale.width) - left, 2);
  }
  const link = { colour: theme.styles.link.edge, width: 1, alpha: 0.35, headSize: 0 };
  const launches = thinnedOut(scale, panel.launches, linksWorthDrawing(scale, panel.launches));
  drawLinks(painter, panel.launches, launches, link);
  const timers = panel.rows.filter((row) => row.kind === "timers");
  for (const row of timers) drawBands(painter, panel, row);
  const rows = panel.rows.filter((row) => !isMarks(row) && row.kind !== "timers");
  const crowds = rows.map((row) => ({ row, crowd: drawBars(painter, panel, row) }));
  // Backwards, which puts a thread's overhead over its calls.
  for (const { row, crowd } of crowds.reverse()) drawCrowd(painter, row, crowd);
  // Again, over the bars: a line that came out from behind one would seem to start there.
  drawLinks(painter, panel.launches, launches, link);
  const arrow = { colour: theme.ink, width: 1.6, alpha: 1, headSize: 9 };
  drawLinks(painter, panel.arrows, linksWorthDrawing(scale, panel.arrows), arrow);
  for (const row of timers) drawTimers(painter, panel, row);
  for (const row of panel.rows.filter(isMarks)) drawMarks(painter, panel, row);
  if (emphasis.op !== null) drawSelection(painter, panel, emphasis.op);
  if (emphasis.finding !== null) outlineFinding(painter, panel, emphasis);
  drawFindings(painter, panel, emphasis.finding);
  if (measured && panel.timed) drawMeasure(painter, panel.height, measured);
}

/**
 * @param {Painter} painter
 * @param {Panel} panel
 */
function drawLanes({ context, scale, theme }, panel) {
  context.textAlign = "left";
  const [nameFont, noteFont] = LANE_FONTS[scale.isNarrow ? "narrow" : "wide"];
  const [strip, left, sideSize] = SIDES[scale.isTiny ? "tiny" : "usual"];
  const room = scale.gutter - left - 2;
  /** @type {(text: string, inFont: string, y: number) => void} */
  const write = (text, inFont, y) => {
    context.font = inFont;
    const fitting = shortened(text, textWidth(context, inFont, text), MOST_SQUEEZE * room);
    context.fillText(fitting, left, y, room);
  };
  for (const lane of panel.lanes) {
    const middle = lane.top + lane.height / 2;
    context.fillStyle = lane.side === "CPU" ? theme.host : theme.gpu;
    context.fillRect(strip + 2, lane.top, scale.width, lane.height);
    context.fillStyle = theme.ink;
    context.font = nameFont;
    const [first, ...rest] = lane.name.split(" ");
    const fits = textWidth(context, nameFont, lane.name) <= MOST_SQUEEZE * room;
    // The name matters more than the note, and takes its line too.
    if (scale.isTiny && rest.length && !fits) {
      write(first, nameFont, middle - 7);
      write(rest.join(" "), nameFont, middle + 7);
      continue;
    }
    write(lane.name, nameFont, middle - 7);
    context.fillStyle = theme.muted;
    write(lane.note, noteFont, middle + 9);
  }
  const { lanes } = panel;
  for (const [index, { side, top }] of lanes.entries()) {
    if (side === lanes[index - 1]?.side) continue;
    const next = lanes.findIndex((lane, later) => later > index && lane.side !== side);
    const last = lanes[(next < 0 ? lanes.length : next) - 1];
    const height = last.top + last.height - top;
    context.save();
    context.fillStyle = theme.grid;
    context.fillRect(0, top, strip, height);
    context.translate(strip / 2 + 1, top + height / 2);
    context.rotate(-Math.PI / 2);
    context.fillStyle = theme.ink;
    context.font = font(sideSize, 600);
    context.textAlign = "center";
    context.fillText(side, 0, 0);
    context.restore();
  }
}

/**
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {number} op
 */
function drawSelection(painter, panel, op) {
  const { scale, theme } = painter;
  for (const timer of indexesOf(panel.timers.reading, op)) {
    const [start, end] = [panel.timers.start[timer], panel.timers.end[timer]];
    const [x, right] = [Math.max(scale.x(start), 0), Math.min(scale.x(end), scale.width + 4)];
    if (right >= x) drawBand(painter, { x, y: 0, width: right - x, height: panel.height });
  }
  const look = { colour: theme.ink, width: 2, alpha: 1, headSize: 9 };
  for (const links of [panel.launches, panel.arrows]) {
    drawLinks(painter, links, indexesOf(links.op, op), look);
  }
  for (const row of panel.rows) {
    if (isOps(row)) outline(painter, row, (bar) => row.op[bar] === op);
  }
}

/**
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {Emphasis} emphasis
 */
function outlineFinding(painter, panel, { looks }) {
  if (!looks) return;
  for (const row of panel.rows) {
    const { step } = row;
    if (step !== null) outline(painter, row, (bar) => !looks[stepOf(row.op[bar], step)]);
  }
}

/**
 * Bars that crowd together share one outline.
 * @param {Painter} painter
 * @param {Row} row
 * @param {(bar: number) => boolean} isWanted
 */
function outline({ context, scale, theme }, row, isWanted) {
  const [pad, leastWidth] = isMarks(row) ? [9, 0] : [2, 2];
  const [first, last] = visibleRange(scale, row);
  const [perNs, origin] = [scale.pixelsPerNs, scale.x(0)];
  /** @type {{left: number, right: number}[]} */
  const spans = [];
  for (let bar = first; bar < last; bar++) {
    if (!isWanted(bar)) continue;
    const x = Math.max(origin + row.start[bar] * perNs, scale.gutter - 4);
    const end = Math.min(origin + row.end[bar] * perNs, scale.width + 4);
    const right = Math.max(end, x + leastWidth) + pad;
    const previous = spans.length ? spans[spans.length - 1] : null;
    if (previous && x - pad - previous.right < LINK_SPACING) previous.right = right;
    else spans.push({ left: x - pad, right });
  }
  context.save();
  context.strokeStyle = theme.ink;
  context.lineWidth = 2.5;
  for (const { left, right } of spans) {
    context.strokeRect(left, row.top - 2, right - left, row.height + 4);
  }
  context.restore();
}
