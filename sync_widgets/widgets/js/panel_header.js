// The text above a panel's picture: its title, origin, figures and notes.
/** @import {Panel} from "./types.js" */
import { element, toggleButton } from "./dom.js";

/**
 * @param {Panel} panel
 * @param {string[]} leading the labels of the figures that show at first sight
 */
export function panelHeader(panel, leading) {
  const badge = element("span", `sw-badge sw-${panel.origin}`, panel.badge);
  badge.title = panel.provenance;
  return [
    element("div", "sw-heading", element("span", "sw-title", panel.title), badge),
    summaryLine(panel, leading),
    notesOf(panel),
  ];
}

/**
 * Opening one line opens those of the other panels, which are there to be compared.
 * @param {Panel} panel
 * @param {string[]} leading
 */
function summaryLine({ summary, overhead }, leading) {
  const figures = summary.map(([label, value, meaning]) => {
    const rank = leading.includes(label) ? "" : "sw-further";
    const figure = element("span", rank, `${label} `, element("b", "", value));
    figure.title = meaning;
    return figure;
  });
  const more = toggleButton("more", "More figures", (isOpen) => {
    for (const each of more.closest(".sw-plot")?.querySelectorAll(".sw-more") ?? []) {
      each.ariaExpanded = String(isOpen);
      each.textContent = isOpen ? "fewer" : "more";
      each.parentElement?.classList.toggle("sw-open", isOpen);
    }
  });
  more.className = "sw-more";
  const cost = element("span", "sw-overhead", overhead);
  cost.title = "Without the capture, the host's calls come sooner";
  return element("div", "sw-summary", ...figures, figures.length ? more : "", cost);
}

/** @param {Panel} panel */
function notesOf({ notes }) {
  const [first, ...rest] = notes.map((note) => `⚠ ${note}`);
  if (!rest.length) return first ? element("div", "sw-note", first) : "";
  const count = element("span", "sw-more-notes", `${rest.length} more`);
  const others = rest.map((note) => element("div", "", note));
  return element("details", "sw-note", element("summary", "", first, " ", count), ...others);
}
