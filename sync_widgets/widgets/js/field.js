// The front end of sw.Field: heat maps of a double-buffered solver, with playback controls.

/** @import {FieldView, Model, Scale} from "./types.js" */
import { button, element, watchAppearance, widgetRoot } from "./dom.js";
import { ignoreSecondClicks } from "./double_clicks.js";
import { keepInNotebook } from "./reopening.js";

const PLAY_MS = 120;

/**
 * One colour map with its title and scale.
 * @param {FieldView} view
 * @param {Scale} scale
 */
function heatMap({ rows, columns }, scale) {
  const title = element("div", "sw-map-title");
  const canvas = element("canvas", "sw-map-cells");
  [canvas.width, canvas.height] = [columns, rows];
  const ramp = element("div", "sw-ramp");
  const stops = scale.colours.slice(0, -1).map((colour) => `rgb(${colour})`);
  ramp.style.background = `linear-gradient(to right, ${stops})`;
  const limits = [element("span", "", scale.low), element("span", "", scale.high)];
  const root = element(
    "div",
    "sw-map",
    title,
    canvas,
    ramp,
    element("div", "sw-scale-ends", ...limits),
  );
  /** @type {(heading: string, packed: string, isWritten: boolean) => void} */
  const paint = (heading, packed, isWritten) => {
    title.textContent = heading;
    root.classList.toggle("sw-written", isWritten);
    const image = new ImageData(columns, rows);
    [...atob(packed)].forEach((level, cell) => {
      image.data.set([...scale.colours[level.charCodeAt(0)], 255], 4 * cell);
    });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
  };
  return { root, paint };
}

/** @param {{model: Model, el: HTMLElement}} widget */
export function renderField({ model, el }) {
  /** @type {FieldView} */
  const view = model.get("_view");
  const last = view.steps.length - 1;
  const { value, error } = view.scales;
  const maps = [value, value, value, error].map((scale) => heatMap(view, scale));
  const caption = element("div", "sw-title");
  const arrow = element("div", "sw-arrow");
  const slider = element("input", "sw-slider");
  Object.assign(slider, { type: "range", min: 0, max: last, ariaLabel: "Sweep" });
  slider.dataset.lmSuppressShortcuts = "true";

  const goTo = (/** @type {number} */ sweep) => {
    model.set("sweep", Math.min(Math.max(sweep, 0), last));
    model.save_changes();
  };
  let timer = 0;
  const pause = () => {
    clearInterval(timer);
    timer = 0;
    play.textContent = "Play";
  };
  const play = button("Play", "Play or pause", () => {
    if (timer) return pause();
    if (model.get("sweep") === last) goTo(0);
    play.textContent = "Pause";
    timer = setInterval(() => {
      goTo(model.get("sweep") + 1);
      if (model.get("sweep") === last) pause();
    }, PLAY_MS);
  });
  play.classList.add("sw-once");
  const stepTo = (/** @type {number} */ sweep) => {
    pause();
    goTo(sweep);
  };
  slider.addEventListener("input", () => stepTo(slider.valueAsNumber));

  const draw = () => {
    const step = view.steps[model.get("sweep")];
    slider.value = model.get("sweep");
    caption.textContent = step.caption;
    arrow.textContent = step.arrow;
    [...step.buffers, view.solution, step.error].forEach((packed, index) => {
      maps[index].paint(step.titles[index], packed, index === step.written);
    });
  };
  const [a, b, solution, errors] = maps.map((map) => map.root);
  const controls = [
    button("Back", "Previous sweep", () => stepTo(model.get("sweep") - 1)),
    button("Next", "Next sweep", () => stepTo(model.get("sweep") + 1)),
    play,
    slider,
  ];
  const root = widgetRoot(
    "sw-field",
    caption,
    element("div", "sw-maps", a, arrow, b, element("div", ""), solution, errors),
    element("div", "sw-toolbar", ...controls),
  );
  ignoreSecondClicks(root);
  el.append(root);
  const stopWatching = watchAppearance(root, view.themes, draw);
  model.on("change:sweep", draw);
  return () => {
    pause();
    stopWatching();
    model.off("change:sweep", draw);
  };
}

export default { initialize: keepInNotebook, render: renderField };
