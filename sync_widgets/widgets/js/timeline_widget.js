// The anywidget entry point of sw.Timeline. It rebuilds the timeline after each what-if edit.

/** @import {Model} from "./types.js" */
import { element, watchAppearance } from "./dom.js";
import { ignoreSecondClicks } from "./double_clicks.js";
import { changedPanels, keepZoom, zoomToRace } from "./kept_zoom.js";
import { PythonLink } from "./python_link.js";
import { keepInNotebook } from "./reopening.js";
import { sliderRow } from "./sliders.js";
import { Timeline } from "./timeline.js";

/**
 * @param {Model} model
 * @param {HTMLElement} place
 */
function mount(model, place) {
  const timeline = new Timeline(model);
  const hasDetails = timeline.takeDetails();
  place.replaceWith(timeline.root);
  const stopWatching = watchAppearance(timeline.root, timeline.view.themes, (theme) => {
    timeline.setTheme(theme);
  });
  timeline.followModel();
  return { timeline, stopWatching, hasDetails };
}

/**
 * Brings the panel that an edit has just changed into view, and leaves the keys with the widget.
 * @param {Timeline} timeline
 * @param {Timeline} previous
 */
function revealChange(timeline, previous) {
  const { panels } = timeline.view;
  const [[added], [gone]] = [changedPanels(timeline, previous), changedPanels(previous, timeline)];
  // Where a panel has only gone, it is the one above that matters.
  const changed = added ? panels.indexOf(added) : previous.view.panels.indexOf(gone) - 1;
  timeline.plot.focus({ preventScroll: true });
  timeline.revealed = timeline.panels[changed] ?? null;
  timeline.revealed?.revealAll(timeline.toolbar.root);
}

/**
 * The model, but with all that needs an answer from Python going through the link.
 * @param {Model} model
 * @param {PythonLink} link
 * @param {() => Timeline} current
 * @returns {Model}
 */
function linked(model, link, current) {
  return {
    get: (name) => model.get(name),
    set: (name, value) => model.set(name, value),
    on: (event, listener) => model.on(event, listener),
    off: (event, listener) => model.off(event, listener),
    send: (request) => link.ask(request),
    save_changes: () => {
      model.save_changes();
      // The offers for a selection come from Python.
      const { selectedBar, panels } = current();
      if (selectedBar && panels[selectedBar.panel].isEditable) link.ask();
    },
  };
}

/**
 * @param {Model} model
 * @param {PythonLink} link
 */
function liveSliders(model, link) {
  const { root, show } = sliderRow(model.get("_sliders"), (choice) => {
    model.set("_choice", choice);
    model.save_changes();
    link.ask();
  });
  const note = element("span", "sw-kept-edits");
  note.role = "status";
  root.append(note);
  const follow = () => {
    show(model.get("_choice"));
    note.textContent = model.get("_kept_edits");
  };
  follow();
  return { root, follow };
}

/** @param {{model: Model, el: HTMLElement}} widget */
export function renderTimeline({ model, el }) {
  const link = new PythonLink(model, (problem, isFinal) => {
    mounted.timeline.toolbar.showProblem(problem);
    if (!problem || !isFinal) return;
    for (const { breakdown } of mounted.timeline.panels) breakdown.giveUp();
    if (sliders) model.set("_choice", drawnChoice); // or they would mislabel the picture
  });
  let drawnChoice = model.get("_choice");
  const sliders = model.get("_sliders") ? liveSliders(model, link) : null;
  const place = element("div", "");
  el.replaceChildren(sliders?.root ?? "", place);
  ignoreSecondClicks(el);
  /** @type {Model} */
  const asked = model.canAnswer ? model : linked(model, link, () => mounted.timeline);
  let mounted = mount(asked, place);
  const askForDetails = () => {
    const { revision } = mounted.timeline.view;
    if (!mounted.hasDetails) link.post({ action: "details", panel: 0, revision });
  };
  askForDetails();
  /** @type {Record<string, (message: any) => void>} */
  const listeners = {
    "change:_selected": () => mounted.timeline.followModel(),
    "change:_details": () => mounted.timeline.takeDetails(),
    "change:_breakdown": () => mounted.timeline.takeBreakdown(),
    "change:_offered": () => mounted.timeline.details.showOffers(),
    "change:_choice": () => sliders?.follow(),
    "change:_kept_edits": () => sliders?.follow(),
    "msg:custom": (answer) => link.hear(answer),
    "change:_view": () => {
      const { timeline: previous, stopWatching } = mounted;
      stopWatching();
      drawnChoice = model.get("_choice");
      mounted = mount(asked, previous.root);
      askForDetails();
      const { timeline } = mounted;
      keepZoom(timeline, previous);
      timeline.draw();
      timeline.startBreakdowns(previous);
      if (previous.hasAsked) revealChange(timeline, previous);
    },
  };
  for (const [event, listener] of Object.entries(listeners)) model.on(event, listener);
  zoomToRace(mounted.timeline, mounted.timeline.view.panels);
  if (mounted.timeline.zoomBeforeRace) mounted.timeline.draw();
  mounted.timeline.startBreakdowns();
  return () => {
    link.forget();
    mounted.stopWatching();
    for (const [event, listener] of Object.entries(listeners)) model.off(event, listener);
  };
}

export default { initialize: keepInNotebook, render: renderTimeline };
