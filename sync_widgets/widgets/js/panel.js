// One trace's part of the widget: its header, picture, key and findings.
/** @import {Panel, Theme} from "./types.js" */
/** @import {TimeScale} from "./time_scale.js" */
/** @import {Ask} from "./what_if.js" */

import { descriptionOf } from "./bar_lookup.js";
import { element, freshContext } from "./dom.js";
import { AXIS_HEIGHT, drawPanel } from "./draw_panel.js";
import { emphasiseFinding, emphasiseOp, NO_EMPHASIS, styleChooser } from "./emphasis.js";
import { FindingList } from "./finding_list.js";
import { CALL_OFFSET } from "./steps.js";
import { legendEntries, panelHeader } from "./timeline_text.js";
import { editList } from "./what_if.js";

const INVITATION =
  "Click a bar for its code, what it waited for, what is guaranteed around it, and what-if edits.";
const INVITATION_WITHOUT_EDITS =
  "Click a bar for its code, what it waited for, and what is guaranteed around it.";

export class PanelView {
  /**
   * @param {Panel} panel
   * @param {(finding: number) => void} choose
   * @param {Ask} ask
   * @param {boolean} isFirst
   */
  constructor(panel, choose, ask, isFirst) {
    this.panel = panel;
    this.emphasis = NO_EMPHASIS;
    /** @type {ReturnType<typeof styleChooser> | null} */
    this.chooser = null;
    this.canvas = element("canvas", "sw-canvas");
    this.canvas.style.height = `${panel.height + AXIS_HEIGHT}px`;
    this.key = element("div", "sw-key");
    this.keyTitle = element("b", "", "Compared with the selection:");
    this.findings = new FindingList(panel, choose, ask);
    this.isEditable = panel.origin !== "imported";
    const inviting = this.isEditable && ask.can("edit") ? INVITATION : INVITATION_WITHOUT_EDITS;
    const invitation = element("div", "sw-invitation", isFirst ? inviting : "");
    const keyLine = panel.rows.length ? element("div", "sw-key-line", invitation, this.key) : "";
    const header = [...panelHeader(panel), editList(panel, ask)];
    const parts = [...header, this.canvas, keyLine, this.findings.root];
    this.root = element("div", `sw-panel sw-${panel.role}`, ...parts);
  }

  /**
   * @param {number | null} op
   * @param {number | null} finding
   */
  emphasise(op, finding) {
    const { panel } = this;
    if (op !== null) this.emphasis = emphasiseOp(panel, op);
    else this.emphasis = finding === null ? NO_EMPHASIS : emphasiseFinding(panel, finding);
    this.chooser = null;
    const description = op === null ? null : descriptionOf(panel, op);
    this.root.classList.toggle("sw-shaded", Boolean(description?.steps));
    // Work that runs during a wait is shaded as before it, which needs saying.
    const isWait = description?.verdict && description.steps?.[0] === CALL_OFFSET;
    this.keyTitle.textContent = `Compared with the ${isWait ? "wait's end" : "selection"}:`;
    this.findings.mark(finding);
  }

  /** @param {Theme} theme */
  setTheme(theme) {
    this.chooser = null;
    const entries = legendEntries(["before", "after", "unordered"], theme);
    this.key.replaceChildren(this.keyTitle, ...entries);
  }

  /**
   * @param {TimeScale} scale
   * @param {Theme} theme
   * @param {[number, number] | null} measured
   * @param {boolean} inSightOnly
   * @returns {boolean} whether it drew the whole picture
   */
  draw(scale, theme, measured, inSightOnly) {
    const { panel, emphasis } = this;
    const height = panel.height + AXIS_HEIGHT;
    const context = freshContext(this.canvas, scale.width, height);
    const top = inSightOnly ? -Math.ceil(this.canvas.getBoundingClientRect().top) : 0;
    const bottom = inSightOnly ? top + innerHeight + 1 : height;
    context.rect(0, top, scale.width, bottom - top);
    context.clip();
    // A timer's band reaches down from its row.
    const rows = panel.rows.filter(
      (row) => row.top < bottom && (row.top + row.height > top || row.kind === "timers"),
    );
    this.chooser ??= styleChooser(theme, emphasis);
    drawPanel({ context, scale, theme, ...this.chooser }, { ...panel, rows }, emphasis, measured);
    return top <= 0 && bottom >= height;
  }
}
