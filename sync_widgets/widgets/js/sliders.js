// The sliders of sw.Sliders, in a notebook and on a static page.

/** @import {Sliders} from "./types.js" */
import { element, keepKeysFromTheNotebook } from "./dom.js";

/**
 * A combination is a number, in which the last slider counts fastest.
 * @param {Sliders} sliders
 * @param {(combination: number) => void} choose
 */
export function sliderRow(sliders, choose) {
  const controls = sliders.map(([name, labels]) => {
    const [input, shown] = [element("input", ""), element("b", "")];
    Object.assign(input, { type: "range", min: 0, max: labels.length - 1 });
    return { input, shown, labels, root: element("label", "", name, input, shown) };
  });
  const show = (/** @type {number} */ combination) => {
    let rest = combination;
    for (const { input, shown, labels } of [...controls].reverse()) {
      input.valueAsNumber = rest % labels.length;
      input.ariaValueText = labels[input.valueAsNumber];
      shown.replaceChildren(element("span", "", labels[input.valueAsNumber]));
      rest = Math.floor(rest / labels.length);
    }
  };
  const labelled = controls.map((control) => control.root);
  const root = element("div", "sw-sliders mathjax_ignore tex2jax_ignore", ...labelled);
  root.addEventListener("input", () => {
    const combination = controls.reduce(
      (sum, { input, labels }) => sum * labels.length + input.valueAsNumber,
      0,
    );
    show(combination);
    choose(combination);
  });
  keepKeysFromTheNotebook(root);
  show(0);
  return { root, show };
}
