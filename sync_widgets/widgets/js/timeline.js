// The timeline's controller: its panels, selection, zoom, toolbar and details pane.

/** @import {BarRef, Model, Theme, TimelineDetails, TimelineView} from "./types.js" */
import { barRefOf } from "./bar_lookup.js";
import { button, element, prose, widgetRoot } from "./dom.js";
import { detailsContent, tooltipContent } from "./op_details.js";
import { PanelView } from "./panel.js";
import { durationText, TimeScale } from "./time_scale.js";
import { listenToKeys, listenToPointer } from "./timeline_input.js";
import { legendEntries } from "./timeline_text.js";
import { unpacked } from "./unpacking.js";
import { offerRows } from "./what_if.js";

const REST_MS = 120;
const HINT = "Ctrl+scroll zooms · drag pans";
const KEYS =
  "Keys: arrows select, Enter zooms to it, + and − zoom, Shift+←→ pans, 0 fits, Esc clears";

export class Timeline {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {TimelineView} */
    this.view = unpacked(model.get("_view"));
    this.theme = this.view.themes.light;
    this.scale = new TimeScale(this.view.end);
    /** @type {BarRef | null} */
    this.selectedBar = null;
    /** @type {{panel: number, finding: number} | null} */
    this.chosen = null;
    /** @type {[number, number] | null} */
    this.measured = null;
    this.measuring = false;
    this.catchUp = 0;
    this.hasAsked = false; // an edit from Python must not take the focus from its cell

    this.panels = this.view.panels.map((panel, index) => {
      const choose = (/** @type {number} */ finding) => this.toggle(index, finding);
      const view = new PanelView(panel, choose, this.asker(index), index === 0);
      listenToPointer(view.canvas, index, this);
      return view;
    });
    this.plot = element("div", "sw-plot", ...this.panels.map((panel) => panel.root));
    this.plot.tabIndex = 0;
    this.plot.role = "application";
    this.plot.ariaLabel = `Timeline. ${KEYS}`;
    this.legend = element("div", "sw-legend");
    this.tooltip = element("div", "sw-tooltip");
    this.details = element("div", "sw-details");
    this.details.ariaLive = "polite";
    this.readout = element("span", "sw-readout");
    this.offers = element("div", "sw-offers");
    this.problem = element("div", "sw-note sw-problem");
    this.problem.role = "alert";
    const below = [this.legend, this.toolbar(), this.problem, this.details, this.tooltip];
    this.root = widgetRoot("sw-timeline", this.plot, ...below);
    listenToKeys(this);
  }

  get isTimed() {
    return this.view.panels.every((panel) => panel.timed);
  }

  /**
   * @param {number} panel
   * @returns {import("./what_if.js").Ask}
   */
  asker(panel) {
    const { revision } = this.view;
    return {
      send: (action, details) => {
        this.hasAsked = true;
        this.model.send({ action, panel, revision, ...details });
      },
      can: (action, details) =>
        this.model.canAnswer?.({ action, panel, revision, ...details }) ?? true,
    };
  }

  /** A large trace's details arrive after its picture. Returns whether they have. */
  takeDetails() {
    /** @type {TimelineDetails} */
    const { revision, panels } = unpacked(this.model.get("_details"));
    if (revision !== this.view.revision) return false;
    this.view.panels.forEach((panel, index) => {
      panel.details = panels[index];
    });
    if (this.selectedBar) this.show(this.selectedBar);
    return true;
  }

  showOffers() {
    const offered = this.model.get("_offered");
    const ref = this.selectedBar;
    const op = ref && this.barAt(ref).op;
    if (ref && this.panels[ref.panel].isEditable && !this.asker(ref.panel).can("edit")) {
      this.offers.replaceChildren(element("div", "sw-muted", "What-if edits need a notebook."));
      return;
    }
    // Python's answer to an earlier click may arrive after a later click.
    if (!ref || offered.place?.[0] !== ref.panel || offered.place[1] !== op) {
      this.offers.replaceChildren();
      return;
    }
    const ask = this.asker(ref.panel);
    const rows = offerRows(offered, (action, details) => ask.send(action, { op, ...details }));
    this.offers.replaceChildren(...rows);
  }

  /** @param {string} problem */
  showProblem(problem) {
    this.problem.replaceChildren(...prose(problem));
    this.problem.scrollIntoView({ block: "nearest" });
  }

  /** @param {Theme} theme */
  setTheme(theme) {
    this.theme = theme;
    for (const tone of ["alarm", "caution"]) {
      const { fill, edge, text } = theme.styles[tone];
      for (const [part, colour] of Object.entries({ fill, edge, text })) {
        this.root.style.setProperty(`--sw-${tone}-${part}`, colour);
      }
    }
    this.legend.replaceChildren(...legendEntries(this.view.legend, theme));
    for (const panel of this.panels) panel.setTheme(theme);
    this.draw();
  }

  toolbar() {
    const measure = button("Measure", "Measure by dragging", () => {
      this.measuring = !this.measuring;
      this.measured = null;
      measure.ariaPressed = String(this.measuring);
    });
    measure.ariaPressed = "false";
    const buttons = [
      button("−", "Zoom out", () => this.zoom(0.5)),
      button("+", "Zoom in", () => this.zoom(2)),
      button("Fit", "Fit the whole trace", () => this.fit()),
      ...(this.isTimed ? [measure] : []),
    ];
    for (const each of buttons) each.addEventListener("click", () => this.draw());
    const hint = this.isTimed ? `${HINT} · Shift+drag measures` : HINT;
    const hints = [element("span", "sw-hint", hint), element("span", "sw-hint sw-keys", KEYS)];
    return element("div", "sw-toolbar", ...buttons, this.readout, ...hints);
  }

  /** @param {BarRef} ref */
  barAt({ panel, row, bar }) {
    const { op, start, end } = this.view.panels[panel].rows[row];
    return { op: op[bar], start: start[bar], end: end[bar] };
  }

  /** @param {boolean} [inMotion] if so, rows that are off the screen wait until it stops */
  draw(inMotion = false) {
    const { scale, theme, measured } = this;
    const width = this.plot.clientWidth;
    if (!width) return; // it is drawn once it has a place on the page
    scale.width = width;
    const areWhole = this.panels.map((panel) => panel.draw(scale, theme, measured, inMotion));
    clearTimeout(this.catchUp);
    if (areWhole.includes(false)) this.catchUp = setTimeout(() => this.draw(), REST_MS);
    const zoomed = `Showing ${durationText(scale.span)} from ${durationText(scale.from)}`;
    if (measured) {
      this.readout.textContent = `Measured ${durationText(Math.abs(measured[1] - measured[0]))}`;
    } else {
      this.readout.textContent = scale.span < scale.end && this.isTimed ? zoomed : "";
    }
  }

  fit() {
    this.scale.show(0, this.scale.end);
  }

  /** @param {number} factor */
  zoom(factor) {
    const { from, span } = this.scale;
    const bar = this.selectedBar && this.barAt(this.selectedBar);
    const middle = bar ? (bar.start + bar.end) / 2 : -1;
    this.scale.zoom(factor, middle >= from && middle <= from + span ? middle : from + span / 2);
  }

  zoomToSelection() {
    if (!this.selectedBar) return;
    const { start, end } = this.barAt(this.selectedBar);
    const span = this.scale.allowed(end > start ? 3 * (end - start) : this.scale.span / 4);
    this.scale.show((start + end - span) / 2, span);
  }

  revealSelection() {
    if (!this.selectedBar) return;
    const { start, end } = this.barAt(this.selectedBar);
    const { from, span } = this.scale;
    if (end < from || start > from + span) this.scale.show(start - span / 2, span);
  }

  /**
   * @param {BarRef | null} ref
   * @param {Timeline["chosen"]} chosen
   */
  select(ref, chosen = null) {
    this.show(ref, chosen);
    this.model.set("_selected", ref ? [ref.panel, this.barAt(ref).op] : []);
    this.model.save_changes();
  }

  /**
   * Highlights a finding's operations, and zooms unless they already fill much of the view.
   * @param {number} panel
   * @param {number} finding
   */
  choose(panel, finding) {
    const { scale } = this;
    const { focus } = this.view.panels[panel].findings[finding];
    if (focus) {
      const [start, end] = focus;
      const isInView = start >= scale.from && end <= scale.from + scale.span;
      const span = scale.allowed(end > start ? 1.4 * (end - start) : scale.span);
      if (!isInView || span < scale.span / 2) scale.show((start + end - span) / 2, span);
    }
    this.select(null, { panel, finding });
    this.panels[panel].canvas.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {number} panel
   * @param {number} finding
   */
  toggle(panel, finding) {
    if (this.chosen?.panel === panel && this.chosen.finding === finding) this.select(null);
    else this.choose(panel, finding);
  }

  /**
   * @param {BarRef | null} ref
   * @param {Timeline["chosen"]} chosen
   */
  show(ref, chosen = null) {
    this.selectedBar = ref;
    this.chosen = chosen;
    this.panels.forEach((panel, index) => {
      const op = ref?.panel === index ? this.barAt(ref).op : null;
      panel.emphasise(op, chosen?.panel === index ? chosen.finding : null);
    });
    // The button that was pressed is about to go, and the keys would go to the notebook.
    if (this.details.contains(document.activeElement)) this.plot.focus({ preventScroll: true });
    this.details.replaceChildren(...(ref ? this.detailsOf(ref) : []));
    this.problem.replaceChildren();
    this.showOffers();
    this.draw();
  }

  /** @param {BarRef} ref */
  detailsOf(ref) {
    const { panels } = this.view;
    /** @type {import("./op_details.js").Actions} */
    const actions = {
      choose: (finding) => this.choose(ref.panel, finding),
      select: (op) => {
        this.select(barRefOf(panels, [ref.panel, op]));
        this.revealSelection();
        this.draw();
      },
    };
    return detailsContent(panels[ref.panel], this.barAt(ref).op, actions, this.offers);
  }

  followModel() {
    const selected = this.model.get("_selected");
    const ref = this.selectedBar;
    // An operation has several bars; our own click has already chosen one of them.
    if (ref && ref.panel === selected[0] && this.barAt(ref).op === selected[1]) return;
    if (!ref && !selected.length) return; // nor does a chosen finding give way to no selection
    this.selectedBar = barRefOf(this.view.panels, selected);
    this.revealSelection();
    this.show(this.selectedBar);
  }

  /**
   * @param {BarRef | null} ref
   * @param {MouseEvent} event
   */
  hover(ref, event) {
    const content = ref && tooltipContent(this.view.panels[ref.panel], this.barAt(ref).op);
    const { tooltip } = this;
    tooltip.replaceChildren(...(content ?? []));
    if (!content) return;
    const bounds = this.root.getBoundingClientRect();
    const [x, y] = [event.clientX - bounds.left, event.clientY - bounds.top];
    tooltip.style.left = `${Math.max(0, Math.min(x + 14, bounds.width - tooltip.offsetWidth))}px`;
    const fitsBelow = y + 18 + tooltip.offsetHeight < bounds.height;
    tooltip.style.top = `${fitsBelow ? y + 18 : y - 14 - tooltip.offsetHeight}px`;
  }
}
