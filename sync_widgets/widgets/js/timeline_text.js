// The text around the timeline's pictures: headers and legends.
/** @import {Panel, Theme} from "./types.js" */
import { element, freshContext } from "./dom.js";
import { drawCaption } from "./draw_bars.js";
import { drawBox, drawBracket, drawLine, drawMark, MARKS } from "./shapes.js";

/** @param {Panel} panel */
export function panelHeader(panel) {
  const badge = element("span", `sw-badge sw-${panel.origin}`, panel.badge);
  badge.title = panel.provenance;
  const figures = panel.summary.map(([label, value, meaning]) => {
    const figure = element("span", "", `${label} `, element("b", "", value));
    figure.title = meaning;
    return figure;
  });
  return [
    element("div", "sw-heading", element("span", "sw-title", panel.title), badge),
    element("div", "sw-summary", ...figures),
    element("div", "sw-overhead", panel.overhead),
    ...panel.notes.map((note) => element("div", "sw-note", `⚠ ${note}`)),
  ];
}

/**
 * @param {string[]} names
 * @param {Theme} theme
 */
export function legendEntries(names, theme) {
  return names.map((name) => {
    const style = theme.styles[name];
    const swatch = element("canvas", "sw-swatch");
    const context = freshContext(swatch, 24, 16);
    const box = { x: 0, y: style.inset / 2, width: 24, height: 16 - style.inset };
    context.strokeStyle = context.fillStyle = style.edge;
    if (MARKS.includes(style.pattern)) drawMark(context, style, 12, 8);
    else if (style.pattern === "bracket") drawBracket(context, style, 2, 22, 5);
    else if (style.pattern === "line") context.fillRect(0, 7, box.width, 2);
    else if (style.pattern === "race") for (const x of [1, 9, 17]) context.fillRect(x, 7, 5, 2);
    else if (style.pattern === "link") drawLine(context, [4, 0], [20, 16], 0);
    else drawBox(context, style, box);
    drawCaption(context, style, [], box);
    return element("span", "", swatch, style.legend);
  });
}
