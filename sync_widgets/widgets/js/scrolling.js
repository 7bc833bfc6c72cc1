// Scrolls whatever holds the widget: a notebook, or the page.

/** @param {Element} node */
function scrollerOf(node) {
  for (let outer = node.parentElement; outer; outer = outer.parentElement) {
    const scrolls = /auto|scroll/.test(getComputedStyle(outer).overflowY);
    if (scrolls && outer.scrollHeight > outer.clientHeight + 1) return outer;
  }
  return null;
}

/**
 * Keeps `anchor` where it is on the screen while `change` adds or removes things above it.
 * @param {Element} anchor
 * @param {() => void} change
 */
export function holdingStill(anchor, change) {
  const before = anchor.getBoundingClientRect().top;
  change();
  const moved = anchor.getBoundingClientRect().top - before;
  if (moved) (scrollerOf(anchor) ?? window).scrollBy({ top: moved, behavior: "instant" });
}

/**
 * Scrolls as little as shows all of `node` or, if that does not fit, a part of it.
 * @param {HTMLElement} node
 * @param {{top: number, bottom: number}} part in pixels from its top
 * @param {number} covered how much of the view's bottom lies under sticky elements
 */
export function scrollToShow(node, part, covered) {
  const scroller = scrollerOf(node);
  const view = scroller?.getBoundingClientRect() ?? { top: 0, bottom: innerHeight };
  const [highest, lowest] = [Math.max(view.top, 0), Math.min(view.bottom, innerHeight) - covered];
  const { top: origin, height } = node.getBoundingClientRect();
  const { top, bottom } = height <= lowest - highest ? { top: 0, bottom: height } : part;
  const by = Math.min(Math.max(0, origin + bottom - lowest), origin + top - highest);
  if (by) (scroller ?? window).scrollBy({ top: by, behavior: "instant" });
}
