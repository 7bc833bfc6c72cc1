// The types of what view/breakdown/panel.py sends.

/**
 * @typedef {number | null} Limit
 * @typedef {[label: Limit, occurrence: Limit, start: Limit, end: Limit, gpu: Limit]} Scope
 *   A label is its place in `Choices`.
 * @typedef {{labels: [name: string, occurrences: number][], gpus: number[]}} Choices
 * @typedef {Record<"start" | "end" | "y" | "link", Float64Array>} PathLine
 * @typedef {{duration: string, share: string, fraction: number, text: string, op: number | null,
 *   focus: [start: number, end: number] | null}} BreakdownRow
 *
 * @typedef {object} Breakdown
 * @property {Scope} scope
 * @property {Choices | null} choices They come with the whole trace's.
 * @property {string} headline
 * @property {{title: string, rows: BreakdownRow[]}[]} sections
 * @property {string[]} notes
 * @property {PathLine} path
 * @property {[start: number, end: number] | null} extent
 */

export {};
