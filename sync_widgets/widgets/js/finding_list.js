// The findings under a panel's picture.
/** @import {Finding, Panel} from "./types.js" */
/** @import {Ask} from "./what_if.js" */
import { button, element, prose } from "./dom.js";
import { threadDiagram } from "./thread_diagram.js";

const UNFOLDED = 2;

/**
 * @param {Finding} finding
 * @param {number} index
 */
export function findingName({ tone, kind }, index) {
  return [element("span", `sw-number sw-${tone}`, String(index + 1)), element("b", "", kind)];
}

/**
 * A button that shows and hides `content`, which starts hidden.
 * @param {string} text
 * @param {HTMLElement} content
 */
function opener(text, content) {
  const control = button(text, text, () => {
    content.hidden = !content.hidden;
    control.ariaExpanded = String(!content.hidden);
  });
  control.classList.add("sw-opener", "sw-once");
  control.ariaExpanded = "false";
  content.hidden = true;
  return control;
}

/**
 * @param {Finding} finding
 * @param {number} index
 * @param {() => void} choose
 * @param {(() => void) | null} goWrong
 */
function findingItem(finding, index, choose, goWrong) {
  const name = element("button", "sw-finding-name", ...findingName(finding, index));
  name.type = "button";
  name.title = "Show it in the picture";
  const times = finding.times && element("span", "sw-muted", `(${finding.times}) `);
  const lines = finding.lines.map(([place, code]) => {
    const line = element("span", "", `${place} `, element("span", "sw-code", code));
    line.title = code;
    return line;
  });
  const reasons = element(
    "div",
    "sw-reasons",
    ...prose(finding.reasons),
    finding.diagram ? threadDiagram(finding.diagram) : "",
    element("div", "sw-lines", ...lines),
  );
  const actions = element(
    "div",
    "sw-finding-actions",
    finding.reasons || lines.length ? opener(finding.reasons ? "Why?" : "Code", reasons) : "",
    goWrong ? button("Show it going wrong", "Show it going wrong", goWrong) : "",
  );
  const item = element(
    "div",
    `sw-finding sw-${finding.tone}`,
    element("div", "", name, " ", times, ...prose(finding.opening)),
    finding.fix && element("div", "sw-fix", element("b", "", "Fix: "), ...prose(finding.fix)),
    actions,
    reasons,
  );
  item.addEventListener("click", (event) => {
    if (/** @type {Element} */ (event.target).closest(".sw-button")) return;
    // Dragging over the fix to copy it ends in a click too.
    const selection = getSelection();
    const isCopying = selection?.type === "Range" && item.contains(selection.anchorNode);
    if (!isCopying || name.contains(/** @type {Node} */ (event.target))) choose();
  });
  return { item, name };
}

export class FindingList {
  /**
   * @param {Panel} panel
   * @param {(finding: number) => void} choose
   * @param {Ask} ask
   */
  constructor(panel, choose, ask) {
    this.entries = panel.findings.map((each, finding) => {
      const canGoWrong =
        each.is_race && panel.role !== "going-wrong" && ask.can("go-wrong", { finding });
      const goWrong = canGoWrong ? () => ask.send("go-wrong", { finding }) : null;
      return findingItem(each, finding, () => choose(finding), goWrong);
    });
    const items = this.entries.map(({ item }) => item);
    // A fold takes a line itself, so it is not worth it for one finding.
    const folded = items.length > UNFOLDED + 1 ? items.splice(UNFOLDED) : [];
    const summary = element("summary", "sw-once", `${folded.length} more findings`);
    this.fold = element("details", "sw-fold", summary, ...folded);
    const coverage = element("div", "sw-coverage", element("span", "", ...prose(panel.coverage)));
    if (panel.coverageInFull) {
      const inFull = element("span", "sw-in-full", ...prose(panel.coverageInFull));
      coverage.append(inFull, " ", opener("More", inFull));
    }
    this.root = element("div", "sw-findings", ...items, folded.length ? this.fold : "", coverage);
    if (panel.coverageLeads) {
      coverage.classList.add("sw-unchecked");
      this.root.prepend(coverage);
    }
  }

  /** @param {number | null} chosen */
  mark(chosen) {
    this.entries.forEach(({ item, name }, index) => {
      name.ariaPressed = String(index === chosen);
      if (index === chosen && this.fold.contains(item)) this.fold.open = true;
    });
  }

  /** @param {number} finding */
  reveal(finding) {
    this.entries[finding].item.scrollIntoView({ block: "nearest" });
  }
}
