// The controls for what-if edits. Python says what is on offer, and carries it out.
/** @import {Offered, Panel} from "./types.js" */
import { button, element, prose } from "./dom.js";

/** @typedef {(action: string, details?: object) => void} Ask */

/**
 * @param {Offered} offered
 * @param {Ask} ask
 */
export function offerRows({ offers, line, note }, ask) {
  if (!offers.length) return note ? [element("div", "sw-muted", note)] : [];
  const wholeLine = element("input", "");
  wholeLine.type = "checkbox";
  const scope = line ? element("label", "sw-scope", wholeLine, `Apply to ${line}`) : "";
  /** @type {Map<string, HTMLElement>} */
  const rows = new Map();
  offers.forEach(([row, label], offer) => {
    const edit = () => ask("edit", { offer, wholeLine: wholeLine.checked });
    const control = button("", `${row} ${label.replaceAll("`", "")}`.trim(), edit);
    control.append(...prose(label));
    if (!rows.has(row)) rows.set(row, element("span", "sw-offer", row));
    rows.get(row)?.append(control);
  });
  return [element("b", "", "What if?"), scope, ...rows.values()];
}

/**
 * @param {Panel} panel
 * @param {Ask} ask
 */
export function editList({ role, edits }, ask) {
  if (role === "given") return "";
  const items = edits.map((edit) => element("li", "", ...prose(edit)));
  const buttons =
    role === "edited"
      ? [
          button("Undo", "Undo the last edit", () => ask("undo")),
          button("Reset", "Reset all edits", () => ask("reset")),
        ]
      : [button("Close", "Close this schedule", () => ask("close"))];
  const told = items.length
    ? element("ol", "", ...items)
    : element("span", "sw-muted", "The same calls, with one operation held up.");
  return element("div", "sw-edits", told, ...buttons);
}
