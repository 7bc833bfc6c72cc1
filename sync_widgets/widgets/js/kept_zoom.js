// Carries the zoom over to a rebuilt timeline, unless it would then miss what has changed.

/** @import {Panel} from "./types.js" */
/** @import {Timeline} from "./timeline.js" */
import { firstAtLeast } from "./time_scale.js";

/**
 * @param {Timeline} timeline
 * @param {Timeline} previous
 */
export function changedPanels({ view }, previous) {
  /** @type {(panel: Panel) => string} */
  const describe = ({ title, end, edits, findings }) =>
    `${[title, end, edits, findings[0]?.opening]}`;
  const known = new Set(previous.view.panels.map(describe));
  return view.panels.filter((panel) => !known.has(describe(panel)));
}

/**
 * @param {Panel} panel
 * @param {Timeline["scale"]} scale
 */
function isWorthSeeing({ role, rows, findings }, { from, span }) {
  if (role === "going-wrong") {
    return findings[0].culprits.every(([start, end]) => end >= from && start <= from + span);
  }
  const work = rows.filter((row) => row.kind === "work");
  return (work.length ? work : rows).some(
    ({ start, end }) => start[firstAtLeast(end, from)] <= from + span,
  );
}

/**
 * @param {Timeline} timeline
 * @param {Timeline} previous
 */
export function keepZoom(timeline, previous) {
  const { scale, view } = timeline;
  const { from, span, end } = previous.scale;
  if (span >= end) return;
  scale.show(from, span);
  const changed = changedPanels(timeline, previous);
  const isSeen = (/** @type {Panel} */ panel) => isWorthSeeing(panel, scale);
  if (!changed.every(isSeen) || !view.panels.some(isSeen)) scale.show(0, scale.end);
}
