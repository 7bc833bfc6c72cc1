// Makes a finding's operations stand out: a ring round each side of a race, and the kernels' names.
/** @import {Finding} from "./types.js" */
/** @import {Painter} from "./draw_bars.js" */
import { font } from "./shapes.js";
import { textWidth } from "./sprites.js";

// As in view/stills/culprits.py.
const RING = { pad: 3, line: 3, glow: 9, glowAlpha: 0.25 };
const NAME = { gap: 12, pastCurve: 26, height: 15, above: 22 };
const NAME_FONT = font(12.5, 600);

/**
 * @param {Painter} painter
 * @param {Finding["culprits"][0]} culprit
 */
export function drawRing({ context, scale, theme }, [start, end, y, height]) {
  const mark = start === end ? height / 2 : 0;
  const left = Math.max(scale.x(start) - mark, scale.gutter - 20) - RING.pad;
  const right = Math.min(scale.x(end) + mark, scale.width + 20) + RING.pad;
  if (right < left) return;
  context.save();
  context.beginPath();
  context.roundRect(left, y - height / 2 - RING.pad, right - left, height + 2 * RING.pad, 4);
  context.strokeStyle = theme.styles.race.edge;
  context.lineWidth = RING.line;
  context.stroke();
  context.globalAlpha = RING.glowAlpha;
  context.lineWidth = RING.glow;
  context.stroke();
  context.restore();
}

/**
 * Beside each bar that is too short for its name, or above it if its neighbours are in the way.
 * @param {Painter} painter
 * @param {Finding[]} findings
 */
export function drawNames({ context, scale, theme }, findings) {
  /** @type {{x: number, y: number, width: number}[]} */
  const placed = [];
  context.font = NAME_FONT;
  context.textAlign = "left";
  const named = findings.flatMap(({ names, link }) => names.map((name) => ({ ...name, link })));
  for (const { text, start, end, y: barY, free, link } of named) {
    const [left, right] = [scale.x(start), scale.x(end)];
    const width = textWidth(context, NAME_FONT, text) + 4;
    if (right - left >= width || right < scale.gutter || left > scale.width) continue;
    const [least, most] = [
      Math.max(scale.x(free[0]), scale.gutter),
      Math.min(scale.x(free[1]), scale.width),
    ];
    const sides = [left - NAME.gap - width, right + (link ? NAME.pastCurve : NAME.gap)];
    const beside = sides.find((side) => side >= least && side + width <= most);
    const above = left + NAME.gap + width <= scale.width ? left + NAME.gap : sides[0];
    const x = beside ?? Math.max(above, scale.gutter);
    const y = beside === undefined ? barY - NAME.above : barY;
    if (placed.some((other) => other.y === y && x < other.x + other.width && other.x < x + width)) {
      continue;
    }
    placed.push({ x, y, width });
    context.fillStyle = theme.gpu;
    context.fillRect(x, y - NAME.height / 2, width, NAME.height);
    context.fillStyle = theme.ink;
    context.fillText(text, x + 2, y + 0.5);
  }
}
