// Sliders for a static page, which lacks the ipywidgets ones that a notebook uses.

/** @import {Saved} from "./types.js" */
import { element } from "./dom.js";

/**
 * @param {NonNullable<Saved["sliders"]>} sliders
 * @param {(combination: number) => void} choose the last slider counts fastest
 */
export function sliderRow(sliders, choose) {
  const chosen = sliders.map(() => 0);
  const controls = sliders.map(([name, labels], index) => {
    const input = element("input", "");
    const shown = element("b", "", labels[0]);
    Object.assign(input, { type: "range", min: 0, max: labels.length - 1, value: 0 });
    input.ariaValueText = labels[0];
    input.addEventListener("input", () => {
      chosen[index] = input.valueAsNumber;
      input.ariaValueText = labels[chosen[index]];
      shown.replaceChildren(element("span", "", labels[chosen[index]]));
      choose(chosen.reduce((sum, place, i) => sum * sliders[i][1].length + place, 0));
    });
    return element("label", "", name, input, shown);
  });
  return element("div", "sliders", ...controls);
}
