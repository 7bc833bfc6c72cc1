// Makes a double click count once on a control that undoes itself, or that changes the picture.

// Zooming and stepping are not among these: a quick second click there asks for a second step.
const ONCE = ".sw-once, .sw-finding, .sw-link, .sw-edits button, .sw-offers button, [aria-pressed]";
const DOUBLE_CLICK = { ms: 500, pixels: 5 };

/**
 * The second click may land on whatever has moved under the pointer, so `root` must outlast that.
 * @param {HTMLElement} root
 */
export function ignoreSecondClicks(root) {
  /** @type {MouseEvent | null} */
  let first = null;
  const onClick = (/** @type {MouseEvent} */ event) => {
    if (event.detail > 1 && first) {
      event.stopPropagation();
      event.preventDefault();
    } else {
      first = /** @type {Element} */ (event.target).closest(ONCE) ? event : null;
    }
  };
  // A picture acts on the press, which does not say whether it is a second one.
  const onPress = (/** @type {MouseEvent} */ event) => {
    const isSecond =
      first &&
      event.timeStamp - first.timeStamp < DOUBLE_CLICK.ms &&
      Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) <
        DOUBLE_CLICK.pixels;
    if (isSecond) event.stopPropagation();
  };
  root.addEventListener("click", onClick, true);
  root.addEventListener("pointerdown", onPress, true);
  root.addEventListener("dblclick", onPress, true);
}
