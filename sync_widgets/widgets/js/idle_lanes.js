// Folds away the lanes with no work, which view/layout.py puts last.
/** @import {Links, Panel} from "./types.js" */

/**
 * The rows that are left keep their indexes.
 * @param {Panel} panel
 * @returns {Panel}
 */
export function folded(panel) {
  if (!panel.idle) return panel;
  const lanes = panel.lanes.slice(0, -panel.idle);
  const { top, height: lastHeight } = lanes[lanes.length - 1];
  const height = top + lastHeight;
  const rows = panel.rows.filter((row) => row.top < height);
  return { ...panel, lanes, rows, height, arrows: linksAbove(height, panel.arrows) };
}

/**
 * @param {number} height
 * @param {Links} links
 */
function linksAbove(height, links) {
  /** @type {(value: number, link: number) => boolean} */
  const isKept = (_, link) => links.from_y[link] < height && links.to_y[link] < height;
  const columns = Object.entries(links).map(([name, column]) => [name, column.filter(isKept)]);
  return /** @type {Links} */ (Object.fromEntries(columns));
}
