// Findings on the picture: a numbered marker for each, and a curve between two racing operations.
/** @import {Finding, Panel} from "./types.js" */
/** @import {Painter} from "./draw_bars.js" */
/** @import {TimeScale} from "./time_scale.js" */
import { drawNames, drawRing } from "./draw_culprits.js";
import { drawDisc, font, RACE_DASHES } from "./shapes.js";

// As in view/stills/lanes.py.
const RADIUS = 9;
const BOW = 30;

/**
 * Keeps off the bars: a long one runs between their rows, and a short one bows aside.
 * @param {TimeScale} scale
 * @param {NonNullable<Finding["link"]>} link
 */
function curveOf(scale, [fromTime, fromY, toTime, toY]) {
  const [fromX, toX] = [scale.x(fromTime), scale.x(toTime)];
  const isLong = fromY !== toY && Math.abs(toX - fromX) > 2 * BOW;
  const aside = Math.max(fromX, toX) + BOW < scale.width ? BOW : -BOW;
  const [dx, dy] = isLong ? [0, 0] : fromY === toY ? [0, -BOW] : [aside, 0];
  const [y1, y2] = isLong ? [toY, fromY] : [fromY + dy, toY + dy];
  return {
    from: { x: fromX, y: fromY },
    to: { x: toX, y: toY },
    controls: /** @type {const} */ ([fromX + dx, y1, toX + dx, y2]),
    middle: { x: (fromX + toX) / 2 + 0.75 * dx, y: (fromY + toY) / 2 + 0.75 * dy },
  };
}

/**
 * On a race's curve, or else at the first of the finding's operations that is in view.
 * @param {TimeScale} scale
 * @param {Finding} finding
 */
function markerPoint(scale, { link, spots }) {
  const middle = link && curveOf(scale, link).middle;
  if (middle && middle.x > scale.gutter && middle.x < scale.width) return middle;
  const spot = spots.find(
    ([start, end]) => scale.x(end) >= scale.gutter && scale.x(start) < scale.width,
  );
  return spot && { x: Math.max(scale.x(spot[0]) + spot[3], scale.gutter + RADIUS + 2), y: spot[2] };
}

/**
 * @param {TimeScale} scale
 * @param {Panel} panel
 */
function markers(scale, panel) {
  /** @type {{finding: number, x: number, y: number}[]} */
  const placed = [];
  panel.findings.forEach((each, finding) => {
    const point = markerPoint(scale, each);
    if (!point) return;
    let x = Math.min(point.x, scale.width - RADIUS - 2);
    const y = Math.max(point.y, RADIUS + 1);
    const aside = x < scale.width - 100 ? RADIUS : -RADIUS;
    while (placed.some((other) => Math.hypot(other.x - x, other.y - y) < 2 * RADIUS)) x += aside;
    placed.push({ finding, x, y });
  });
  return placed;
}

/**
 * @param {TimeScale} scale
 * @param {Panel} panel
 * @param {{x: number, y: number}} point
 */
export function findingAt(scale, panel, { x, y }) {
  const hit = markers(scale, panel).find((at) => Math.hypot(at.x - x, at.y - y) <= RADIUS + 1);
  return hit?.finding ?? null;
}

/**
 * @param {Painter} painter
 * @param {Panel} panel
 * @param {number | null} chosen
 */
export function drawFindings(painter, panel, chosen) {
  const { context, scale, theme } = painter;
  const shown = panel.findings.filter((_, finding) => (chosen ?? finding) === finding);
  for (const { culprits, link } of shown) {
    for (const culprit of culprits) drawRing(painter, culprit);
    if (link) drawRace(painter, curveOf(scale, link));
  }
  const placed = markers(scale, panel);
  drawNames(painter, shown, placed);
  context.font = font(12, 700);
  context.textAlign = "center";
  for (const { finding, x, y } of placed) {
    const style = theme.styles[panel.findings[finding].tone];
    const ring = finding === chosen ? theme.ink : theme.paper;
    drawDisc(context, { fill: theme.paper, edge: ring }, x, y, RADIUS + 1.5);
    drawDisc(context, style, x, y, RADIUS - 0.5);
    context.fillStyle = style.text;
    context.fillText(String(finding + 1), x, y + 1);
  }
}

/**
 * @param {Painter} painter
 * @param {ReturnType<typeof curveOf>} curve
 */
function drawRace({ context, scale, theme }, { from, to, controls }) {
  // A deep zoom makes the curve millions of pixels long, and each of its dashes would be drawn.
  if (Math.abs(to.x - from.x) > 20 * scale.width) return;
  const { edge } = theme.styles.race;
  context.save();
  context.beginPath();
  context.moveTo(from.x, from.y);
  context.bezierCurveTo(...controls, to.x, to.y);
  context.strokeStyle = theme.paper;
  context.lineWidth = 4.5;
  context.stroke();
  context.strokeStyle = edge;
  context.lineWidth = 2.2;
  context.setLineDash(RACE_DASHES);
  context.stroke();
  context.restore();
  for (const { x, y } of [from, to]) drawDisc(context, { fill: edge, edge: theme.paper }, x, y, 4);
}
