// Caches of pre-rendered sprites and text widths, because a frame may need thousands of each.

const LONGEST_STRIPES = 168; // a multiple of every period
const FEW_STRIPES = 6; // up to here, a box for each is quicker
const MOST_WIDTHS = 5000;
/** @type {Map<string, OffscreenCanvas>} */
const sprites = new Map();
/** @type {Map<string, number>} */
const textWidths = new Map();
let density = 1;

/** Reading it from the window for each bar would take longer than drawing the bar. */
export function readPixelDensity() {
  density = devicePixelRatio;
  return density;
}

/**
 * The nearest edge of a screen pixel. A box that ends on such edges is sharp, and quick to fill.
 * @param {number} x
 */
export function snapped(x) {
  return Math.round(x * density) / density;
}

/**
 * @param {string} look the cache key: all that the picture depends on
 * @param {number} size of its square
 * @param {(context: CanvasRenderingContext2D) => void} paint
 */
function spriteOf(look, size, paint) {
  const key = `${density} ${look}`;
  let sprite = sprites.get(key);
  if (!sprite) {
    const pixels = Math.round(size * density);
    sprite = new OffscreenCanvas(pixels, pixels);
    const context = /** @type {any} */ (sprite.getContext("2d"));
    context.scale(pixels / size, pixels / size);
    paint(context);
    sprites.set(key, sprite);
  }
  return sprite;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} look the cache key: all that the picture depends on
 * @param {{x: number, y: number, size: number}} square by its middle
 * @param {(context: CanvasRenderingContext2D) => void} paint
 */
export function drawSprite(context, look, { x, y, size }, paint) {
  const sprite = spriteOf(look, size, paint);
  const side = sprite.width / density;
  context.drawImage(sprite, snapped(x - side / 2), snapped(y - side / 2), side, side);
}

/**
 * Fills a box with upright stripes: a row of ticks, or if it is low enough, a dashed line.
 * @param {CanvasRenderingContext2D} context
 * @param {{colour: string, on: number, period: number}} stripes
 * @param {{x: number, y: number, width: number, height: number}} box
 */
export function drawStripes(context, { colour, on, period }, { x, y, width, height }) {
  if (width <= FEW_STRIPES * period) {
    context.fillStyle = colour;
    for (let left = 0; left < width; left += period)
      context.fillRect(x + left, y, Math.min(on, width - left), height);
    return;
  }
  const sprite = spriteOf(`stripes ${colour} ${on} ${period}`, LONGEST_STRIPES, (own) => {
    own.fillStyle = colour;
    for (let left = 0; left < LONGEST_STRIPES; left += period)
      own.fillRect(left, 0, on, LONGEST_STRIPES);
  });
  const ratio = sprite.width / LONGEST_STRIPES;
  for (let done = 0; done < width; done += LONGEST_STRIPES) {
    const part = Math.min(width - done, LONGEST_STRIPES);
    context.drawImage(sprite, 0, 0, part * ratio, height * ratio, x + done, y, part, height);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} font the context's own, which is slow to read back
 * @param {string} text
 */
export function textWidth(context, font, text) {
  let width = textWidths.get(font + text);
  if (width === undefined) {
    if (textWidths.size > MOST_WIDTHS) textWidths.clear();
    width = context.measureText(text).width;
    textWidths.set(font + text, width);
  }
  return width;
}
