// The timeline's buttons and readout, with a guide that opens above them. They stay in view.
/** @import {Timeline} from "./timeline.js" */
import { button, element, prose, toggleButton } from "./dom.js";
import { durationText, timeText } from "./time_scale.js";

export const KEYS =
  "Arrows select · Enter zooms to it · + and − zoom · Shift+←→ pans · 0 fits · Esc clears";
const MOUSE = "Ctrl+scroll zooms · drag pans";
const TOUCH = "Pinch zooms · drag pans · a double tap zooms to a bar";

export class Toolbar {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.measure = button("Measure", "Measure by dragging", () => {
      timeline.setMeasuring(!timeline.measuring);
    });
    this.measure.ariaPressed = "false";
    this.readout = element("span", "sw-readout");
    this.position = element("span", "sw-muted");
    this.problem = element("div", "sw-note sw-problem");
    this.problem.role = "alert";
    this.guide = element(
      "div",
      "sw-guide",
      timeline.legend.full,
      element("div", "sw-mouse", timeline.isTimed ? `${MOUSE} · Shift+drag measures` : MOUSE),
      element("div", "sw-mouse", KEYS),
      element("div", "sw-touch", TOUCH),
    );
    this.guide.hidden = true;
    const row = element(
      "div",
      "sw-toolbar",
      button("−", "Zoom out", () => timeline.zoom(0.5)),
      button("+", "Zoom in", () => timeline.zoom(2)),
      button("Fit", "Fit the whole trace", () => timeline.fit()),
      timeline.isTimed ? this.measure : "",
      element("span", "sw-reading", this.readout, " ", this.position),
      toggleButton("Legend", "Legend and controls", (isOpen) => {
        this.guide.hidden = !isOpen;
      }),
    );
    row.addEventListener("click", ({ detail }) => {
      // Safari gives a clicked button no focus, so the keys would go to the notebook.
      if (detail) timeline.plot.focus({ preventScroll: true });
      timeline.draw();
    });
    this.root = element("div", "sw-footer", this.problem, this.guide, row);
    const sizes = new ResizeObserver(() => {
      timeline.root.style.setProperty("--sw-footer", `${this.root.offsetHeight}px`);
      timeline.scrollToSelection();
    });
    sizes.observe(this.root);
  }

  /** @param {string} problem */
  showProblem(problem) {
    this.problem.replaceChildren(...(problem ? prose(problem) : []));
  }

  update() {
    const { scale, measured, isTimed, legend } = this.timeline;
    const at = (/** @type {number} */ time) => timeText(time, 1 / scale.pixelsPerNs);
    let [reading, position] = ["", ""];
    if (measured) {
      reading = `Measured ${at(Math.abs(measured[1] - measured[0]))}`;
      position = `from ${at(Math.min(...measured))}`;
    } else if (scale.span < scale.end && isTimed) {
      [reading, position] = [`Showing ${durationText(scale.span)}`, `from ${at(scale.from)}`];
    }
    this.readout.textContent = reading;
    this.position.textContent = position;
    if (!this.guide.hidden) legend.follow(scale);
  }
}
