// Chooses each bar's look: its own, or one that says how it relates to what the reader picked.
/** @import {Panel, Row, Style, Theme} from "./types.js" */
import { RELATIONS, relationsTo } from "./order.js";
import { descriptionOf } from "./places.js";

/**
 * @typedef {object} Emphasis
 * @property {number | null} op the selected operation
 * @property {number | null} finding the index of the chosen finding
 * @property {(step: number) => string} lookOf a style's name, "faded", or "" for the bar's own
 */

/** @type {Emphasis} */
export const NO_EMPHASIS = { op: null, finding: null, lookOf: () => "" };

/**
 * @param {Panel} panel
 * @param {number} op
 * @returns {Emphasis}
 */
export function emphasiseOp(panel, op) {
  const { steps } = descriptionOf(panel, op);
  if (!steps) return { ...NO_EMPHASIS, op };
  const relations = relationsTo(panel.edges, 2 * op + steps[0]);
  const lookOf = (/** @type {number} */ step) =>
    step >> 1 === op ? "" : RELATIONS[relations[step]];
  return { op, finding: null, lookOf };
}

/**
 * @param {Panel} panel
 * @param {number} finding
 * @returns {Emphasis}
 */
export function emphasiseFinding(panel, finding) {
  const steps = new Set(panel.findings[finding].steps);
  const lookOf = (/** @type {number} */ step) => (!steps.size || steps.has(step) ? "" : "faded");
  return { op: null, finding, lookOf };
}

/**
 * @param {Theme} theme
 * @param {Emphasis} emphasis
 * @returns {(row: Row, bar: number) => Style}
 */
export function styleChooser(theme, emphasis) {
  /** @type {Record<string, Record<string, Style>>} */
  const made = {};
  return (row, bar) => {
    const name = row.style[bar];
    const look = row.step === null ? "" : emphasis.lookOf(2 * row.op[bar] + row.step);
    if (!look) return theme.styles[name];
    made[look] ??= {};
    made[look][name] ??= restyled(theme, theme.styles[name], look, isMarks(row));
    return made[look][name];
  };
}

/** @param {Row} row */
export function isMarks(row) {
  return row.kind === "marks" || row.kind === "events";
}

/**
 * @param {Theme} theme
 * @param {Style} own
 * @param {string} look
 * @param {boolean} keepsShape
 * @returns {Style}
 */
function restyled(theme, own, look, keepsShape) {
  if (look === "faded") {
    return { ...own, fill: theme.paper, edge: `${theme.muted}55`, text: theme.muted };
  }
  const { fill, edge, text, pattern, inset } = theme.styles[look];
  return { ...own, fill, edge, text, inset, pattern: keepsShape ? own.pattern : pattern };
}
