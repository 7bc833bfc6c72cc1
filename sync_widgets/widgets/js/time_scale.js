// The mapping between time and pixels, with zoom, pan and axis ticks.

const [GUTTER, NARROW_GUTTER, NARROW] = [160, 106, 520];
const MARGIN = 8;
const SHORTEST_SPAN = 200;
/** @type {[number, string][]} */
const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

/** @param {number} ns */
function unitFor(ns) {
  return UNITS.find(([size]) => Math.abs(ns) >= size) ?? UNITS[UNITS.length - 1];
}

/** @param {number} ns */
export function durationText(ns) {
  const rounded = Number(ns.toPrecision(3));
  const [size, unit] = unitFor(rounded);
  return `${Number((rounded / size).toPrecision(3))} ${unit}`;
}

/**
 * The index of the first value that is at least `wanted`.
 * @param {Float64Array} sorted
 * @param {number} wanted
 */
export function firstAtLeast(sorted, wanted) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The visible time range, which all panels share. */
export class TimeScale {
  /** @param {number} end */
  constructor(end) {
    this.end = end;
    this.from = 0;
    this.span = end;
    this.width = 900;
  }

  get isNarrow() {
    return this.width < NARROW;
  }

  /** The width of the lanes' names, which would take half of a phone's screen. */
  get gutter() {
    return this.isNarrow ? NARROW_GUTTER : GUTTER;
  }

  get pixelsPerNs() {
    return Math.max(this.width - this.gutter - 2 * MARGIN, 1) / this.span;
  }

  /** @param {number} time */
  x(time) {
    return this.gutter + MARGIN + (time - this.from) * this.pixelsPerNs;
  }

  /** @param {number} x */
  time(x) {
    return this.from + (x - this.gutter - MARGIN) / this.pixelsPerNs;
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  show(from, span) {
    this.span = this.allowed(span);
    this.from = Math.min(Math.max(from, 0), this.end - this.span);
  }

  /** @param {number} span */
  allowed(span) {
    return Math.min(Math.max(span, SHORTEST_SPAN), this.end);
  }

  /**
   * @param {number} factor above 1 zooms in
   * @param {number} anchor the time that stays where it is
   */
  zoom(factor, anchor) {
    const span = this.allowed(this.span / factor);
    this.show(anchor - ((anchor - this.from) * span) / this.span, span);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.from + pixels / this.pixelsPerNs, this.span);
  }

  ticks() {
    const least = 80 / this.pixelsPerNs;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const [size, unit] = unitFor(this.from + this.span);
    const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    const ticks = [];
    for (let n = Math.ceil(this.from / step); n * step <= this.from + this.span; n++) {
      ticks.push({ time: n * step, text: `${((n * step) / size).toFixed(decimals)} ${unit}` });
    }
    return ticks;
  }
}
