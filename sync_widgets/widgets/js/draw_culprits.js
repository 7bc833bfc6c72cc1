// Makes a finding's operations stand out: a ring round each side of a race, and the kernels' names.
/** @import {Finding} from "./types.js" */
/** @import {Painter} from "./draw_bars.js" */
import { font, shortened } from "./shapes.js";
import { textWidth } from "./sprites.js";

// As in view/stills/culprits.py.
const RING = { pad: 3, line: 3, glow: 9, glowAlpha: 0.25 };
const NAME = { gap: 12, pastCurve: 26, height: 15, above: 22, pastMarker: 13 };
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
 * The nearest place in a name's row that no marker covers, or else the widest.
 * @param {{x: number, y: number}[]} markers
 * @param {{x: number, y: number, width: number}} name
 * @param {Painter["scale"]} scale
 */
function clearOf(markers, { x, y, width }, scale) {
  const near = markers.filter((marker) => Math.abs(marker.y - y) < NAME.height);
  const xs = near.map((marker) => marker.x).sort((a, b) => a - b);
  const starts = [scale.gutter, ...xs.map((at) => at + NAME.pastMarker)];
  const ends = [...xs.map((at) => at - NAME.pastMarker), scale.width];
  const places = starts.map((start, index) => {
    const room = Math.min(width, ends[index] - start);
    return { x: Math.min(Math.max(x, start), ends[index] - room), width: room };
  });
  return places.sort((a, b) => b.width - a.width || Math.abs(a.x - x) - Math.abs(b.x - x))[0];
}

/**
 * Beside each bar that is too short for its name, or above it if its neighbours are in the way.
 * @param {Painter} painter
 * @param {Finding[]} findings
 * @param {{x: number, y: number}[]} markers
 */
export function drawNames({ context, scale, theme }, findings, markers) {
  /** @type {{x: number, y: number, width: number}[]} */
  const placed = [];
  context.font = NAME_FONT;
  context.textAlign = "left";
  const named = findings.flatMap(({ names, link }) => names.map((name) => ({ ...name, link })));
  for (const { text, start, end, y: barY, free, link } of named) {
    const [left, right] = [scale.x(start), scale.x(end)];
    const whole = textWidth(context, NAME_FONT, text) + 4;
    if (right - left >= whole || right < scale.gutter || left > scale.width) continue;
    const [least, most] = [
      Math.max(scale.x(free[0]), scale.gutter),
      Math.min(scale.x(free[1]), scale.width),
    ];
    const sides = [left - NAME.gap - whole, right + (link ? NAME.pastCurve : NAME.gap)];
    const beside = sides.find((side) => side >= least && side + whole <= most);
    const above = left + NAME.gap + whole <= scale.width ? left + NAME.gap : sides[0];
    const y = beside === undefined ? barY - NAME.above : barY;
    const { x, width } = clearOf(markers, { x: beside ?? above, y, width: whole }, scale);
    const fitting = shortened(text, whole, width);
    if (!fitting) continue;
    if (placed.some((other) => other.y === y && x < other.x + other.width && other.x < x + width)) {
      continue;
    }
    placed.push({ x, y, width });
    context.fillStyle = theme.gpu;
    context.fillRect(x, y - NAME.height / 2, width, NAME.height);
    context.fillStyle = theme.ink;
    context.fillText(fitting, x + 2, y + 0.5, width - 4);
  }
}
