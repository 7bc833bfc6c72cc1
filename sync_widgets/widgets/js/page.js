// The entry point of a static page: mounts its saved widgets, with no kernel.

/** @import {Saved} from "./types.js" */
import { element } from "./dom.js";
import { renderField } from "./field.js";
import { keepGuesses } from "./kept_guesses.js";
import { renderQuestion } from "./question.js";
import { parseSaved, SavedModel } from "./saved_model.js";
import { renderScheduler } from "./scheduler.js";
import { sliderRow } from "./sliders.js";
import { renderTimeline } from "./timeline_widget.js";

/** @type {Record<string, typeof renderTimeline>} */
const RENDERERS = {
  timeline: renderTimeline,
  question: renderQuestion,
  field: renderField,
  scheduler: renderScheduler,
};

/** @param {HTMLScriptElement} script */
function mountSaved(script) {
  /** @type {Saved} */
  const { kind, scenes, sliders, openings = [] } = parseSaved(script.text);
  const model = new SavedModel(scenes);
  const el = element("div", "");
  const controls = sliders ? sliderRow(sliders, (choice) => model.goTo(openings[choice])).root : "";
  script.replaceWith(controls, el);
  RENDERERS[kind]({ model, el });
  return { id: script.id, model, el };
}

const saved = document.querySelectorAll(/** @type {"script"} */ ("script.saved-widget"));
keepGuesses([...saved].map(mountSaved).filter(({ id }) => id));

// Not every browser unfolds what a link leads to.
for (const link of document.querySelectorAll("a[href^='#solution-']")) {
  const solution = document.getElementById(link.getAttribute("href")?.slice(1) ?? "");
  link.addEventListener("click", () => solution?.setAttribute("open", ""));
}

// The widgets watch the body's attributes for a change of theme.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", ({ matches }) => {
  document.body.toggleAttribute("data-dark", matches);
});
