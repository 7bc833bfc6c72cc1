// The anywidget entry point of sw.Timeline. It rebuilds the timeline after each what-if edit.

/** @import {Model} from "./types.js" */
import { watchAppearance } from "./dom.js";
import { Timeline } from "./timeline.js";

/**
 * @param {Model} model
 * @param {HTMLElement} el
 */
function mount(model, el) {
  const timeline = new Timeline(model);
  const { revision } = timeline.view;
  if (!timeline.takeDetails()) model.send({ action: "details", panel: 0, revision });
  el.replaceChildren(timeline.root);
  const stopWatching = watchAppearance(timeline.root, timeline.view.themes, (theme) => {
    timeline.setTheme(theme);
  });
  timeline.followModel();
  return { timeline, stopWatching };
}

/**
 * Brings the panel that an edit has just changed into view, and leaves the keys with the widget.
 * @param {Timeline} timeline
 * @param {Timeline} previous
 */
function revealChange(timeline, previous) {
  const describe = (/** @type {Timeline} */ { view }) =>
    view.panels.map(({ title, edits, findings }) => `${[title, edits, findings[0]?.message]}`);
  const known = describe(previous);
  const changed = describe(timeline).findIndex((panel, index) => panel !== known[index]);
  timeline.plot.focus({ preventScroll: true });
  timeline.panels.at(changed)?.root.scrollIntoView({ block: "nearest" });
}

/** @param {{model: Model, el: HTMLElement}} widget */
export function renderTimeline({ model, el }) {
  let mounted = mount(model, el);
  /** @type {Record<string, (message: {problem: string}) => void>} */
  const listeners = {
    "change:_selected": () => mounted.timeline.followModel(),
    "change:_details": () => mounted.timeline.takeDetails(),
    "change:_offered": () => mounted.timeline.showOffers(),
    "msg:custom": ({ problem }) => mounted.timeline.showProblem(problem),
    "change:_view": () => {
      const { timeline: previous, stopWatching } = mounted;
      stopWatching();
      mounted = mount(model, el);
      const { timeline } = mounted;
      const { from, span, end } = previous.scale;
      if (span < end) timeline.scale.show(from, span);
      timeline.draw();
      if (previous.hasAsked) revealChange(timeline, previous);
    },
  };
  for (const [event, listener] of Object.entries(listeners)) model.on(event, listener);
  return () => {
    mounted.stopWatching();
    for (const [event, listener] of Object.entries(listeners)) model.off(event, listener);
  };
}

export default { render: renderTimeline };
