// Carries the zoom over to a rebuilt timeline, unless it would then miss what has changed.

/** @import {Panel} from "./types.js" */
/** @import {Timeline} from "./timeline.js" */
import { firstAtLeast } from "./time_scale.js";

const LEAST_RACE_SHARE = 1 / 12; // of the view: in less, its two sides cannot be told apart
const ROOM_AROUND_RACE = 3;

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
  const changed = changedPanels(timeline, previous);
  const keepsRace = !changed.length && view.panels.some(({ role }) => role === "going-wrong");
  if (keepsRace) timeline.zoomBeforeRace = previous.zoomBeforeRace;
  const { from, span, end } = (keepsRace ? null : previous.zoomBeforeRace) ?? previous.scale;
  if (span < end) scale.show(from, span);
  const isSeen = (/** @type {Panel} */ panel) => isWorthSeeing(panel, scale);
  if (!changed.every(isSeen) || !view.panels.some(isSeen)) scale.show(0, scale.end);
  zoomToRace(timeline, changed);
}

/**
 * Zooms to a race that one of these panels shows going wrong, if it is too small to see.
 * @param {Timeline} timeline
 * @param {Panel[]} panels
 */
export function zoomToRace(timeline, panels) {
  const sides = panels.find(({ role }) => role === "going-wrong")?.findings[0].culprits ?? [];
  const times = sides.flatMap((side) => side.slice(0, 2));
  const [start, end, { scale }] = [Math.min(...times), Math.max(...times), timeline];
  if (!sides.length || end - start >= LEAST_RACE_SHARE * scale.span) return;
  timeline.zoomBeforeRace = { from: scale.from, span: scale.span, end: scale.end };
  scale.centre(start, end, ROOM_AROUND_RACE * (end - start));
}
