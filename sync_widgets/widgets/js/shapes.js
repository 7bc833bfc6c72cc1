// Canvas drawing primitives: boxes, marks, lines and brackets.

/** @import {Style} from "./types.js" */
import { drawSprite, drawStripes, snapped } from "./sprites.js";

const LEAST_DASHED = 12;
const MARK_SIZE = 16;
export const MARKS = ["diamond", "circle", "clock"];
export const RACE_DASHES = [5, 3];

/**
 * @param {number} size
 * @param {number} [weight]
 */
export function font(size, weight = 400) {
  return `${weight} ${size}px system-ui, "Segoe UI", "DejaVu Sans", sans-serif`;
}

/**
 * As much of the text as fits, or nothing when that would be too little to read.
 * @param {string} text
 * @param {number} width that of the whole text
 * @param {number} room
 */
export function shortened(text, width, room) {
  if (room < 12) return "";
  if (width <= room) return text;
  const kept = Math.floor((text.length * room) / width) - 2;
  return kept >= 5 ? `${text.slice(0, kept).trimEnd()}…` : "";
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Style} style
 * @param {{x: number, y: number, width: number, height: number}} box
 */
export function drawBox(context, style, box) {
  const { y, height } = box;
  const x = snapped(box.x);
  const width = snapped(box.x + box.width) - x;
  const isDashed = style.pattern === "dashes" && width >= LEAST_DASHED;
  context.fillStyle = isDashed ? style.fill : style.edge;
  context.fillRect(x, y, width, height);
  if (isDashed) return drawDashedEdge(context, style.edge, { x, y, width, height });
  context.fillStyle = style.fill;
  context.fillRect(x + 1, y + 1, width - 2, height - 2);
  if (style.pattern !== "hatch" && style.pattern !== "dots") return;
  context.save();
  context.strokeStyle = context.fillStyle = style.edge;
  context.beginPath();
  context.rect(x, y, width, height);
  context.clip();
  context.beginPath();
  if (style.pattern === "hatch") {
    for (let left = x - height; left < x + width; left += 8) {
      context.moveTo(left, y + height);
      context.lineTo(left + height, y);
    }
  } else {
    for (let left = x + 3; left < x + width; left += 7) {
      for (let top = y + 3; top < y + height; top += 6) context.fillRect(left, top, 2, 2);
    }
  }
  context.stroke();
  context.restore();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} colour
 * @param {{x: number, y: number, width: number, height: number}} box
 */
function drawDashedEdge(context, colour, { x, y, width, height }) {
  for (const top of [y, y + height - 1]) {
    drawStripes(context, { colour, on: 4, period: 7 }, { x, y: top, width, height: 1 });
  }
  context.fillStyle = colour;
  for (let top = 0; top < height; top += 7) {
    for (const left of [x, x + width - 1])
      context.fillRect(left, y + top, 1, Math.min(4, height - top));
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {{fill: string, edge: string}} colours
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 */
export function drawDisc(context, { fill, edge }, x, y, radius) {
  context.save();
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fillStyle = fill;
  context.strokeStyle = edge;
  context.lineWidth = 1.5;
  context.fill();
  context.stroke();
  context.restore();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Style} style
 * @param {number} left
 * @param {number} right
 * @param {number} y
 */
export function drawBracket(context, style, left, right, y) {
  context.fillStyle = style.edge;
  context.fillRect(left, y - 1, right - left, 2);
  for (const x of [left, right]) context.fillRect(x - 1, y - 1, 2, 8);
}

/**
 * Something that takes no time.
 * @param {CanvasRenderingContext2D} context
 * @param {Style} style
 * @param {number} x
 * @param {number} y
 */
export function drawMark(context, style, x, y) {
  const look = `${style.pattern} ${style.fill} ${style.edge} ${style.text}`;
  drawSprite(context, look, { x, y, size: MARK_SIZE }, (own) => {
    paintMark(own, style, MARK_SIZE / 2, MARK_SIZE / 2);
  });
}

/** @type {typeof drawMark} */
function paintMark(context, style, x, y) {
  if (style.pattern === "diamond") drawDiamond(context, style, x, y);
  else drawDisc(context, style, x, y, style.pattern === "clock" ? 6 : 5);
  if (style.pattern !== "clock") return;
  context.fillStyle = style.text;
  context.fillRect(x - 0.6, y - 4, 1.2, 4.6);
  context.fillRect(x, y - 0.6, 3.2, 1.2);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Style} style
 * @param {number} x
 * @param {number} y
 */
function drawDiamond(context, style, x, y) {
  context.beginPath();
  context.moveTo(x, y - 7);
  context.lineTo(x + 7, y);
  context.lineTo(x, y + 7);
  context.lineTo(x - 7, y);
  context.closePath();
  context.fillStyle = style.fill;
  context.strokeStyle = style.edge;
  context.fill();
  context.stroke();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {[number, number]} tail
 * @param {[number, number]} head
 * @param {number} headSize 0 for a plain line
 */
export function drawLine(context, tail, head, headSize) {
  context.beginPath();
  context.moveTo(...tail);
  context.lineTo(...head);
  context.stroke();
  if (!headSize) return;
  const angle = Math.atan2(head[1] - tail[1], head[0] - tail[0]);
  context.beginPath();
  context.moveTo(...head);
  for (const turn of [-0.45, 0.45]) {
    const [dx, dy] = [Math.cos(angle + turn), Math.sin(angle + turn)];
    context.lineTo(head[0] - headSize * dx, head[1] - headSize * dy);
  }
  context.fillStyle = context.strokeStyle;
  context.fill();
}
