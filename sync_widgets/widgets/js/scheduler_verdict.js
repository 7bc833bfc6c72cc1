// What sw.Scheduler says: the goal or the verdict above the board, and the outcome below it.

/** @import {GameVerdict, Turn} from "./scheduler_types.js" */
import { element, prose } from "./dom.js";

/**
 * @param {string} summary
 * @param {...(Node | string)} content
 */
function fold(summary, ...content) {
  return element("details", "", element("summary", "", summary), ...content);
}

/** @param {NonNullable<GameVerdict["finding"]>} finding */
function explanation({ message, fix }) {
  const paragraph = (/** @type {string} */ text) => element("div", "", ...prose(text));
  return [fold("Why?", paragraph(message)), ...(fix ? [fold("Hint", paragraph(fix))] : [])];
}

/** @param {GameVerdict} verdict */
export function verdictBox({ kind, headline, text, notes, finding }) {
  const sign = { safe: "✓ ", unsure: "! " }[kind] ?? "";
  const box = element(
    "div",
    "sw-game-verdict",
    element("b", "", sign + headline),
    ...prose(` ${text}`),
    ...notes.map((note) => element("div", "sw-muted", ...prose(note))),
    ...(finding && kind !== "breakable" ? explanation(finding) : []),
  );
  box.dataset.kind = kind;
  return box;
}

/**
 * @param {NonNullable<Turn["outcome"]>} outcome
 * @param {GameVerdict} verdict
 * @param {{wasShown: boolean, canEdit: boolean}} circumstances
 */
export function outcomeBox({ kind, text }, verdict, { wasShown, canEdit }) {
  const headline = { won: wasShown ? "This order breaks it." : "You broke it!", same: "Finished." };
  const next = {
    won: canEdit
      ? "Now edit the code and run its cell again, until no legal order can change the result."
      : "Which line would you add or move, so that no legal order can change the result?",
    same: verdict.kind === "breakable" ? "Undo, and let something later go first." : "",
  };
  const { finding } = verdict;
  const box = element(
    "div",
    "sw-game-verdict",
    element("b", "", headline[/** @type {"won"} */ (kind)] ?? "Stopped."),
    ...prose(` ${text} ${next[/** @type {"won"} */ (kind)] ?? ""}`),
    ...(kind === "won" && finding && verdict.kind === "breakable" ? explanation(finding) : []),
  );
  box.dataset.kind = kind;
  return box;
}
