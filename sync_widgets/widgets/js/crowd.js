// Level of detail: aggregates bars that are too thin to draw one by one.

const SHADES = 16;

/** Adds up bars that are too thin to draw, from left to right, in buckets of equal width. */
export class Crowd {
  /** @param {number} styleCount */
  constructor(styleCount) {
    this.shares = new Float64Array(styleCount);
    this.bucket = -1;
    this.filled = 0;
    this.leader = -1; // the style with the largest share of this bucket, if it has any bar
    /** @type {{from: number, to: number, style: number, filled: number}[]} */
    this.finished = [];
  }

  /**
   * @param {number} bucket
   * @param {number} style
   * @param {number} share how much of the bucket the bar fills
   */
  add(bucket, style, share) {
    if (bucket !== this.bucket) {
      this.closeBucket();
      this.bucket = bucket;
    }
    this.filled += share;
    this.shares[style] += share;
    if (this.leader < 0 || this.shares[style] > this.shares[this.leader]) this.leader = style;
  }

  /** Run-length encoded: neighbouring buckets that look alike are merged. */
  runs() {
    this.closeBucket();
    return this.finished;
  }

  closeBucket() {
    const { bucket, leader: style } = this;
    if (style < 0) return;
    const filled = Math.round(Math.min(1, this.filled) * SHADES) / SHADES;
    const last = this.finished.at(-1);
    if (last?.to === bucket && last.style === style && last.filled === filled) last.to++;
    else this.finished.push({ from: bucket, to: bucket + 1, style, filled });
    this.shares.fill(0);
    this.filled = 0;
    this.leader = -1;
  }
}
