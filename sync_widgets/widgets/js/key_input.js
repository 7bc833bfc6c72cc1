// Turns the keyboard into actions on a timeline.
/** @import {Timeline} from "./timeline.js" */

import { firstInView, neighbour } from "./bar_lookup.js";
import { keepKeysFromTheNotebook } from "./dom.js";

const PAN_PIXELS = 120;

/**
 * Undoes one thing at a time, and at last hands the keys back to the notebook.
 * @param {Timeline} timeline
 */
function stepBack(timeline) {
  const cell = timeline.root.closest(".jp-Cell");
  if (timeline.measuring || timeline.measured) timeline.setMeasuring(false);
  else if (timeline.selectedBar || timeline.chosen) timeline.select(null);
  else if (cell instanceof HTMLElement) cell.focus();
}

/** @param {Timeline} timeline */
export function listenToKeys(timeline) {
  const { scale, plot, root } = timeline;
  /** @type {(bars: number, rows: number) => () => void} */
  const move = (bars, rows) => () => {
    const { shown, selectedBar: from } = timeline;
    timeline.goTo(from ? neighbour(shown, from, bars, rows) : firstInView(shown, scale));
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    "+": () => timeline.zoom(2),
    "=": () => timeline.zoom(2),
    "-": () => timeline.zoom(0.5),
    0: () => timeline.fit(),
    ArrowLeft: move(-1, 0),
    ArrowRight: move(1, 0),
    ArrowUp: move(0, -1),
    ArrowDown: move(0, 1),
    "Shift ArrowLeft": () => scale.pan(-PAN_PIXELS),
    "Shift ArrowRight": () => scale.pan(PAN_PIXELS),
    Enter: () => timeline.zoomToSelection(),
    Escape: () => stepBack(timeline),
  };
  keepKeysFromTheNotebook(root);
  root.addEventListener("keydown", (event) => {
    const name = event.shiftKey && event.key.length > 1 ? `Shift ${event.key}` : event.key;
    if (event.ctrlKey || event.metaKey || event.altKey || !(name in actions)) return;
    if (name === "Enter" && event.target !== plot) return; // it presses a button
    if (event.target instanceof HTMLSelectElement) return;
    event.preventDefault();
    event.stopPropagation();
    timeline.tooltip.hide();
    actions[name]();
    timeline.draw();
  });
}
