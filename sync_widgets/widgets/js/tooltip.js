// The glance at the bar under the pointer.
import { element } from "./dom.js";

export class Tooltip {
  constructor() {
    this.root = element("div", "sw-tooltip");
  }

  hide() {
    if (this.root.firstChild) this.root.replaceChildren();
  }

  /**
   * Below the pointer, unless it would lie past the widget's footer, which is always in view.
   * @param {HTMLElement[]} content
   * @param {MouseEvent} event
   * @param {HTMLElement} footer
   */
  show(content, { clientX, clientY }, footer) {
    const { root } = this;
    root.replaceChildren(...content);
    const bounds = (root.parentElement ?? root).getBoundingClientRect();
    const [x, y] = [clientX - bounds.left, clientY - bounds.top];
    const fitsBelow = clientY + 18 + root.offsetHeight < footer.getBoundingClientRect().bottom;
    root.style.left = `${Math.max(0, Math.min(x + 14, bounds.width - root.offsetWidth - 2))}px`;
    root.style.top = `${fitsBelow ? y + 18 : y - 14 - root.offsetHeight}px`;
  }
}
