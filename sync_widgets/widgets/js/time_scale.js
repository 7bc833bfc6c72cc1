// The mapping between time and pixels, with zoom, pan and axis ticks.

const [GUTTER, NARROW_GUTTER, TINY_GUTTER] = [160, 106, 76];
const [NARROW, TINY] = [520, 330];
const MARGIN = 8;
// An axis label needs room for its digits, and for its unit and a gap.
const [DIGIT, LABEL_REST, NARROW_LABEL_REST] = [7, 59, 32];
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
 * With the digits that tell it from a time that is `resolution` away, and at least three.
 * @param {number} ns
 * @param {number} resolution
 */
export function timeText(ns, resolution) {
  const step = 10 ** Math.floor(Math.log10(Math.max(resolution, 1)));
  const rounded = Math.round(ns / step) * step;
  if (Math.abs(rounded) < 1000 * step) return durationText(ns);
  const [size, unit] = unitFor(rounded);
  return `${(rounded / size).toFixed(Math.max(0, Math.round(Math.log10(size / step))))} ${unit}`;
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

  get isTiny() {
    return this.width < TINY;
  }

  /** The width of the lanes' names, which would take half of a phone's screen. */
  get gutter() {
    if (this.isTiny) return TINY_GUTTER;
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

  /**
   * @param {number} start
   * @param {number} end
   * @param {number} span to show around them
   */
  centre(start, end, span) {
    this.show((start + end - this.allowed(span)) / 2, span);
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

  /**
   * Pans as little as shows this time with some room around it, or much of it if it is long.
   * @param {number} start
   * @param {number} end
   */
  include(start, end) {
    const { from, span } = this;
    const [margin, seen] = [span / 10, Math.min(end - start, span / 2)];
    const [earliest, latest] = [start + seen + margin - span, end - seen - margin];
    this.show(Math.min(Math.max(from, earliest), latest), span);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.from + pixels / this.pixelsPerNs, this.span);
  }

  ticks() {
    const digits = Math.max(3, Math.log10((this.from + this.span) / this.span) + 2);
    const room = DIGIT * digits + (this.isNarrow ? NARROW_LABEL_REST : LABEL_REST);
    const least = Math.min(room / this.pixelsPerNs, this.span / 5); // at least two ticks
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
