// Restyles bars by their happens-before relation to the selection, or to highlight a finding.

/** @import {Panel, Row, Style, Theme} from "./types.js" */
import { descriptionOf } from "./bar_lookup.js";
import { RELATIONS, relationsTo } from "./order.js";
import { MARKS } from "./shapes.js";
import { CALL_OFFSET, STEPS_PER_OP, stepOf, WORK_OFFSET } from "./steps.js";

/**
 * @typedef {object} Emphasis
 * @property {number | null} op the selected operation
 * @property {number | null} finding the index of the chosen finding
 * @property {Uint8Array | null} looks by step, an index into LOOKS
 */

const LOOKS = ["own", "faded", ...RELATIONS];

/** @type {Emphasis} */
export const NO_EMPHASIS = { op: null, finding: null, looks: null };

/**
 * @param {Panel} panel
 * @param {number} op
 * @returns {Emphasis}
 */
export function emphasiseOp(panel, op) {
  const { steps } = descriptionOf(panel, op);
  if (!steps || !panel.details) return { ...NO_EMPHASIS, op };
  const first = LOOKS.indexOf(RELATIONS[0]);
  const relations = relationsTo(panel.details.edges, stepOf(op, steps[0]));
  const looks = relations.map((index) => first + index);
  for (const offset of [WORK_OFFSET, CALL_OFFSET]) looks[stepOf(op, offset)] = 0;
  return { op, finding: null, looks };
}

/**
 * @param {Panel} panel
 * @param {number} finding
 * @returns {Emphasis}
 */
export function emphasiseFinding(panel, finding) {
  const { steps } = panel.findings[finding];
  if (!steps.length) return { ...NO_EMPHASIS, finding };
  const looks = new Uint8Array(STEPS_PER_OP * panel.ops.start.length).fill(LOOKS.indexOf("faded"));
  for (const step of steps) looks[step] = 0;
  return { op: null, finding, looks };
}

/**
 * Every style in every look, and which of them each bar has. It serves for many frames.
 * @param {Theme} theme
 * @param {Emphasis} emphasis
 */
export function styleChooser(theme, { looks }) {
  const own = Object.values(theme.styles);
  const styles = looks ? LOOKS.flatMap((look) => own.map((s) => restyled(theme, s, look))) : own;
  /** @type {Map<Row, Uint8Array>} */
  const chosen = new Map();
  const stylesIn = (/** @type {Row} */ row) => {
    let indexes = chosen.get(row);
    if (indexes) return indexes;
    indexes = new Uint8Array(row.style);
    if (looks && row.step !== null) {
      for (let bar = 0; bar < indexes.length; bar++) {
        indexes[bar] += own.length * looks[stepOf(row.op[bar], row.step)];
      }
    }
    chosen.set(row, indexes);
    return indexes;
  };
  return { styles, stylesIn };
}

/** @param {Row} row */
export function isMarks(row) {
  return row.kind === "marks" || row.kind === "events";
}

/**
 * @param {Theme} theme
 * @param {Style} own
 * @param {string} look
 * @returns {Style}
 */
function restyled(theme, own, look) {
  if (look === "own") return own;
  if (look === "faded") {
    return { ...own, fill: theme.paper, edge: `${theme.muted}55`, text: theme.muted };
  }
  const { fill, edge, text, pattern, inset } = theme.styles[look];
  return {
    ...own,
    fill,
    edge,
    text,
    inset,
    pattern: MARKS.includes(own.pattern) ? own.pattern : pattern,
  };
}
