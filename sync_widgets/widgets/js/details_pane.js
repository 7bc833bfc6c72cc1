// The pane with the selected operation's details. It moves to the panel that was clicked.
/** @import {Description, Theme} from "./types.js" */
import { button, element } from "./dom.js";
import { legendEntries } from "./legend.js";
import { CALL_OFFSET } from "./steps.js";

export class DetailsPane {
  /** @param {() => void} close */
  constructor(close) {
    this.keyTitle = element("span", "");
    this.key = element("div", "sw-key");
    this.close = button("✕", "Close the details", close);
    this.close.classList.add("sw-close");
    this.root = element("div", "sw-details");
    this.root.ariaLive = "polite";
  }

  /** @param {Theme} theme */
  setTheme(theme) {
    const entries = legendEntries(["before", "after", "unordered"], theme);
    this.key.replaceChildren(this.keyTitle, ...entries);
  }

  clear() {
    this.root.replaceChildren();
  }

  /**
   * @param {HTMLElement} dock
   * @param {Description} description
   * @param {Element[]} content
   */
  open(dock, { steps, verdict }, content) {
    // Work that runs during a wait is shaded as before it, which needs saying.
    const isWait = verdict && steps?.[0] === CALL_OFFSET;
    this.keyTitle.textContent = `Compared with the ${isWait ? "wait's end" : "selection"}:`;
    this.root.replaceChildren(this.close, steps ? this.key : "", ...content);
    if (this.root.parentElement !== dock) dock.append(this.root);
    this.root.scrollTop = 0;
  }
}
