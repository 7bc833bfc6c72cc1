// The timeline's controller: its panels, selection and zoom.

/** @import {BarRef, Model, Theme, TimelineDetails, TimelineView} from "./types.js" */
import { barRefOf } from "./bar_lookup.js";
import { BreakdownPart } from "./breakdown.js";
import { DetailsPane } from "./details_pane.js";
import { element, widgetRoot } from "./dom.js";
import { listenToKeys } from "./key_input.js";
import { Legend } from "./legend.js";
import { PanelView } from "./panel.js";
import { listenToPointer } from "./pointer_input.js";
import { holdingStill } from "./scrolling.js";
import { TimeScale } from "./time_scale.js";
import { KEYS, Toolbar } from "./toolbar.js";
import { Tooltip } from "./tooltip.js";
import { unpacked } from "./unpacking.js";

const REST_MS = 120;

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
    /** @type {PanelView | null} The panel that an edit has brought into view. */
    this.revealed = null;
    /** @type {Pick<TimeScale, "from" | "span" | "end"> | null} */
    this.zoomBeforeRace = null;

    this.panels = this.view.panels.map((panel, index) => {
      return new PanelView(panel, {
        choose: (finding) => this.toggle(index, finding),
        redraw: () => this.followFold(),
        ask: this.asker(index),
        breakdown: new BreakdownPart(this, index),
        leadingFigures: this.view.leadingFigures,
        isFirst: index === 0,
      });
    });
    this.plot = element("div", "sw-plot", ...this.panels.map((panel) => panel.root));
    this.plot.tabIndex = 0;
    this.plot.role = "application";
    this.plot.ariaLabel = `Timeline. ${KEYS}`;
    this.legend = new Legend(this.view);
    this.toolbar = new Toolbar(this);
    this.tooltip = new Tooltip();
    this.details = new DetailsPane(this);
    const below = [this.legend.brief, this.toolbar.root, this.tooltip.root];
    this.root = widgetRoot("sw-timeline", this.plot, ...below);
    listenToPointer(this);
    listenToKeys(this);
  }

  /** The panels as they are drawn, without their folded lanes. */
  get shown() {
    return this.panels.map((panel) => panel.shown);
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

  /** @param {Timeline} [previous] Those that were open in it stay open. */
  startBreakdowns(previous) {
    this.panels.forEach(({ breakdown }, index) => {
      const before = previous?.panels.find((_, at) => previous.placeOf(at) === this.placeOf(index));
      breakdown.start(before?.breakdown);
    });
  }

  /**
   * Which trace a panel is of, and in what role. Unlike its index, an edit does not change that.
   * @param {number} index
   */
  placeOf(index) {
    const roles = this.view.panels.slice(0, index + 1).map((panel) => panel.role);
    return `${roles.filter((role) => role === "given").length} ${roles[index]}`;
  }

  takeBreakdown() {
    const { revision, panel, breakdown } = unpacked(this.model.get("_breakdown"));
    if (revision === this.view.revision) this.panels[panel].breakdown.take(breakdown);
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
    this.root.style.setProperty("--sw-critical", theme.styles.critical.edge);
    this.legend.setTheme(theme);
    this.details.setTheme(theme);
    for (const panel of this.panels) panel.chooser = null;
    this.draw();
  }

  /** @param {boolean} isOn */
  setMeasuring(isOn) {
    this.measuring = isOn;
    this.measured = null;
    this.toolbar.measure.ariaPressed = String(isOn);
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
    this.legend.showPath(this.panels.some(({ breakdown }) => breakdown.drawsPath));
    this.toolbar.update();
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
    this.scale.centre(start, end, end > start ? 3 * (end - start) : this.scale.span / 4);
  }

  /** @param {BarRef | null} ref */
  panTo(ref) {
    if (!ref) return;
    const { start, end } = this.barAt(ref);
    this.scale.include(start, end);
  }

  /** A selection that Python makes while the reader is elsewhere must not move the page. */
  scrollToSelection() {
    const ref = this.selectedBar;
    if (!ref || !this.root.contains(document.activeElement)) return;
    this.panels[ref.panel].reveal(this.view.panels[ref.panel].rows[ref.row], this.toolbar.root);
  }

  /** @param {BarRef} ref */
  isFolded({ panel, row }) {
    return row >= this.shown[panel].rows.length;
  }

  followFold() {
    if (this.selectedBar && this.isFolded(this.selectedBar)) this.select(null);
    this.draw();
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

  /** @param {BarRef | null} ref */
  goTo(ref) {
    this.panTo(ref);
    this.select(ref);
  }

  /**
   * Highlights a finding's operations, and zooms unless they already fill much of the view.
   * @param {number} panel
   * @param {number} finding
   */
  choose(panel, finding) {
    const { scale } = this;
    const { focus, spots } = this.view.panels[panel].findings[finding];
    if (focus) {
      const [start, end] = focus;
      const isInView = start >= scale.from && end <= scale.from + scale.span;
      const span = scale.allowed(end > start ? 1.4 * (end - start) : scale.span);
      if (!isInView || span < scale.span / 2) scale.centre(start, end, span);
    }
    this.select(null, { panel, finding });
    this.panels[panel].reveal({ top: (spots[0]?.[2] ?? 0) - 20, height: 60 }, this.toolbar.root);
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
    const { canvas } = this.panels[(ref ?? chosen ?? this.selectedBar)?.panel ?? 0];
    this.selectedBar = ref;
    this.chosen = chosen;
    this.panels.forEach((panel, index) => {
      const op = ref?.panel === index ? this.barAt(ref).op : null;
      panel.emphasise(op, chosen?.panel === index ? chosen.finding : null);
    });
    if (ref && this.isFolded(ref)) this.panels[ref.panel].showIdleLanes(true);
    this.toolbar.showProblem("");
    holdingStill(canvas, () => this.details.show(ref));
    this.details.showOffers();
    this.draw();
  }

  followModel() {
    const selected = this.model.get("_selected");
    const ref = this.selectedBar;
    // An operation has several bars; our own click has already chosen one of them.
    if (ref && ref.panel === selected[0] && this.barAt(ref).op === selected[1]) return;
    if (!ref && !selected.length) return; // nor does a chosen finding give way to no selection
    this.selectedBar = barRefOf(this.view.panels, selected);
    this.panTo(this.selectedBar);
    this.show(this.selectedBar);
  }
}
