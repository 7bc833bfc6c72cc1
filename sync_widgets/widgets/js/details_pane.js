// The pane with the selected operation's details. It moves to the panel that was clicked.
/** @import {BarRef, Theme} from "./types.js" */
/** @import {Timeline} from "./timeline.js" */
import { barRefOf, descriptionOf } from "./bar_lookup.js";
import { button, element } from "./dom.js";
import { legendEntries } from "./legend.js";
import { detailsContent } from "./op_details.js";
import { CALL_OFFSET } from "./steps.js";
import { offerRows } from "./what_if.js";

export class DetailsPane {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.keyTitle = element("span", "");
    this.key = element("div", "sw-key");
    this.offers = element("div", "sw-offers");
    this.close = button("✕", "Close the details", () => timeline.select(null));
    this.close.classList.add("sw-close");
    this.root = element("div", "sw-details");
    this.root.ariaLive = "polite";
  }

  /** @param {Theme} theme */
  setTheme(theme) {
    const entries = legendEntries(["before", "after", "unordered"], theme);
    this.key.replaceChildren(this.keyTitle, ...entries);
  }

  /** @param {BarRef | null} ref */
  show(ref) {
    const { timeline, root } = this;
    // The button that was pressed is about to go, and the keys would go to the notebook.
    if (root.contains(document.activeElement)) timeline.plot.focus({ preventScroll: true });
    if (!ref) return root.replaceChildren();
    const [{ panel, dock }, { op }] = [timeline.panels[ref.panel], timeline.barAt(ref)];
    const { steps, verdict } = descriptionOf(panel, op);
    // Work that runs during a wait is shaded as before it, which needs saying.
    const isWait = verdict && steps?.[0] === CALL_OFFSET;
    this.keyTitle.textContent = `Compared with the ${isWait ? "wait's end" : "selection"}:`;
    /** @type {import("./op_details.js").Actions} */
    const actions = {
      choose: (finding) => timeline.choose(ref.panel, finding),
      select: (other) => timeline.goTo(barRefOf(timeline.view.panels, [ref.panel, other])),
    };
    const content = detailsContent(panel, op, actions, this.offers);
    root.replaceChildren(this.close, steps ? this.key : "", ...content);
    if (root.parentElement !== dock) dock.append(root);
    root.scrollTop = 0;
  }

  showOffers() {
    const ref = this.timeline.selectedBar;
    this.offers.replaceChildren(...(ref ? this.offersFor(ref) : []));
    this.timeline.scrollToSelection();
  }

  /** @param {BarRef} ref */
  offersFor(ref) {
    const { timeline } = this;
    const [ask, { op }] = [timeline.asker(ref.panel), timeline.barAt(ref)];
    if (timeline.panels[ref.panel].isEditable && !ask.can("edit")) {
      return [element("div", "sw-muted", "What-if edits need a notebook.")];
    }
    const offered = timeline.model.get("_offered");
    // Python's answer to an earlier click may arrive after a later click.
    if (offered.place?.[0] !== ref.panel || offered.place[1] !== op) return [];
    return offerRows(offered, (action, details) => ask.send(action, { op, ...details }));
  }
}
