// Legends, which name only what the picture shows.
/** @import {Style, Theme, TimelineView} from "./types.js" */
/** @import {TimeScale} from "./time_scale.js" */
import { element, freshContext } from "./dom.js";
import { CROWDED, drawCaption } from "./draw_bars.js";
import { linksWorthDrawing } from "./draw_links.js";
import { drawBox, drawBracket, drawLine, drawMark, MARKS } from "./shapes.js";

/** @param {Style} style */
function legendEntry(style) {
  const swatch = element("canvas", "sw-swatch");
  const context = freshContext(swatch, 24, 16);
  const box = { x: 0, y: style.inset / 2, width: 24, height: 16 - style.inset };
  context.strokeStyle = context.fillStyle = style.edge;
  if (MARKS.includes(style.pattern)) drawMark(context, style, 12, 8);
  else if (style.pattern === "bracket") drawBracket(context, style, 2, 22, 5);
  else if (style.pattern === "line") context.fillRect(0, 7, box.width, 2);
  else if (style.pattern === "path") context.fillRect(0, 6, box.width, 4);
  else if (style.pattern === "race") for (const x of [1, 9, 17]) context.fillRect(x, 7, 5, 2);
  else if (style.pattern === "link") drawLine(context, [4, 0], [20, 16], 0);
  else drawBox(context, style, box);
  if (style.glyph) drawCaption(context, style, [], box);
  return element("span", "", swatch, style.legend);
}

/**
 * @param {string[]} names
 * @param {Theme} theme
 */
export function legendEntries(names, theme) {
  return names.map((name) => legendEntry(theme.styles[name]));
}

/** A few entries that are always there, and all of them for the guide. */
export class Legend {
  /** @param {TimelineView} view */
  constructor(view) {
    this.view = view;
    this.brief = element("div", "sw-legend");
    this.full = element("div", "sw-full-legend");
    this.hasPath = false;
  }

  /** @param {Theme} theme */
  setTheme(theme) {
    const { leadingStyles, legend } = this.view;
    this.brief.replaceChildren(...legendEntries([...leadingStyles, "critical"], theme));
    this.full.replaceChildren(...legendEntries([...Object.keys(legend), "critical"], theme));
    this.showPath(this.hasPath);
  }

  /** @param {boolean} hasPath whether a breakdown is drawing its critical path */
  showPath(hasPath) {
    this.hasPath = hasPath;
    for (const list of [this.brief, this.full]) {
      list.lastElementChild?.toggleAttribute("hidden", !hasPath);
    }
  }

  /**
   * Bars that are too short to show their pattern get their entry once a zoom shows it.
   * @param {TimeScale} scale
   */
  follow(scale) {
    const { legend, panels } = this.view;
    Object.entries(legend).forEach(([name, length], index) => {
      const isDrawn =
        name === "link"
          ? panels.some((panel) => linksWorthDrawing(scale, panel.launches).length)
          : length === null || length * scale.pixelsPerNs >= CROWDED;
      this.full.children[index]?.toggleAttribute("hidden", !isDrawn);
    });
  }
}
