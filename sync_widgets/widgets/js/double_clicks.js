// Makes a double click count once on a control that undoes itself, or that changes the picture.

// Zooming and stepping are not among these: a quick second click there asks for a second step.
const ONCE = ".sw-once, .sw-finding, .sw-link, .sw-edits button, .sw-offers button, [aria-pressed]";

/**
 * The second click may land on whatever has moved under the pointer, so `root` must outlast that.
 * @param {HTMLElement} root
 */
export function ignoreSecondClicks(root) {
  let countsOnce = false;
  const onClick = (/** @type {MouseEvent} */ event) => {
    if (event.detail > 1 && countsOnce) {
      event.stopPropagation();
      event.preventDefault();
    } else {
      countsOnce = /** @type {Element} */ (event.target).closest(ONCE) !== null;
    }
  };
  root.addEventListener("click", onClick, true);
}
