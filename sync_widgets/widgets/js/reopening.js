// Makes a notebook reopen as it was left, where JupyterLab is set to save widget state.
// Other front ends have no `context`, and are left alone. Only the manager's private `_modelsSync`
// gives all models without waiting, and a save does not wait.

/** @import {Model} from "./types.js" */

const WIDGET_VIEW = "application/vnd.jupyter.widget-view+json";
const WIDGET_STATE = "application/vnd.jupyter.widget-state+json";
const MODEL_IDS = /[0-9a-f]{32}/g;
// Each widget loads its own copy of this module, so the mark goes on what they share.
const IS_WATCHED = Symbol.for("sync-widgets.watched");
const CELLS_QUEUED = Symbol.for("sync-widgets.cells-queued");
const DRAWN_WITHIN_MS = 1000;
const NEW_KERNEL =
  "**A cell above has not been run since the kernel started**, so its names are not defined. " +
  "Select this cell, choose **Run ▸ Run All Above Selected Cell**, and then run it again.";

/** @param {{model: Model}} widget */
export function keepInNotebook({ model }) {
  const manager = model.widget_manager;
  const context = manager?.context;
  if (!context || !manager._modelsSync) return;
  const ifStateIsSaved = (/** @type {() => void} */ action) => {
    if (!context.isDisposed && manager._settings?.saveState) action();
  };
  // JupyterLab does not count a guess or a slider as a change, and would not offer to save it.
  model.on("change", () => ifStateIsSaved(() => Object.assign(context.model, { dirty: true })));
  if (isFromSavedState(model)) setTimeout(() => drawIfMissed(model, context), DRAWN_WITHIN_MS);
  if (manager[IS_WATCHED]) return;
  manager[IS_WATCHED] = true;
  context.saveState.connect((/** @type {unknown} */ _, /** @type {string} */ step) => {
    if (step === "started") ifStateIsSaved(() => saveShownWidgets(manager, context.model));
  });
  let [count, running] = [0, 0];
  context.sessionContext.iopubMessage.connect(
    (/** @type {unknown} */ _, /** @type {any} */ { content }) => {
      if (content.code !== undefined) {
        const earlier = running;
        count = content.execution_count;
        running = [...context.model.cells].filter((c) => c.executionState === "running").length;
        manager[CELLS_QUEUED] = Math.max(earlier, running) > 1; // the last of a queue runs alone
      }
      if (content.ename === "NameError")
        ifStateIsSaved(() => explainNameError(context.model, count));
    },
  );
}

/**
 * Among the manager's models, a widget knows itself only by its layout.
 * @param {any} candidate
 * @param {Model} model
 */
function isModelOf(candidate, model) {
  return candidate.get("layout") === model.get("layout");
}

/**
 * JupyterLab gives up on an output if it asks for the model before the saved state is loaded.
 * @param {Model} model
 * @param {any} context
 */
function drawIfMissed(model, context) {
  const own = [...model.widget_manager._modelsSync.values()].find((each) => isModelOf(each, model));
  if (context.isDisposed || !own || Object.keys(own.views ?? {}).length) return;
  for (const { outputs } of context.model.cells) {
    for (let index = 0; index < (outputs?.length ?? 0); index++) {
      const output = outputs.get(index).toJSON();
      if (output.data?.[WIDGET_VIEW]?.model_id === own.model_id) outputs.set(index, output);
    }
  }
}

/**
 * JupyterLab saves the widgets whose kernel lives. That loses all after a restart, and keeps one
 * more for each time that a cell was run.
 * @param {any} manager
 * @param {any} notebook
 */
function saveShownWidgets(manager, notebook) {
  const models = [...manager._modelsSync.values()];
  const dead = models.filter((each) => !each.comm_live);
  for (const each of dead) each.comm_live = true;
  const all = manager.get_state_sync({ drop_defaults: true });
  for (const each of dead) each.comm_live = false;
  const isOurs = (/** @type {any} */ each) =>
    each.get("_anywidget_id")?.startsWith("sync_widgets.");
  const others = models.filter((each) => each.comm_live && !isOurs(each));
  const outputs = notebook.toJSON().cells.flatMap((/** @type {any} */ cell) => cell.outputs ?? []);
  const shown = outputs.map((/** @type {any} */ output) => output.data?.[WIDGET_VIEW]?.model_id);
  const ids = new Set([...shown, ...others.map((each) => each.model_id)]);
  for (const id of ids) {
    const parts = JSON.stringify(all.state[id]?.state ?? "").match(MODEL_IDS) ?? [];
    for (const part of parts) ids.add(part);
  }
  const state = Object.fromEntries(Object.entries(all.state).filter(([id]) => ids.has(id)));
  notebook.setMetadata("widgets", { [WIDGET_STATE]: { ...all, state } });
}

/**
 * A reopened notebook looks as if it had been run.
 * @param {any} notebook
 * @param {number} count How many cells the kernel has run, with the one that failed.
 */
function explainNameError(notebook, count) {
  const cells = [...notebook.cells].filter(
    (cell) => cell.outputs && cell.sharedModel.source.trim(),
  );
  for (const { outputs, executionCount } of cells.slice(count)) {
    const last = outputs.length ? outputs.get(outputs.length - 1).toJSON() : {};
    if (last.ename === "NameError" && (executionCount ?? count) === count) {
      outputs.add({
        output_type: "display_data",
        data: { "text/markdown": NEW_KERNEL },
        metadata: {},
      });
    }
  }
}

/**
 * Such a widget has no channel to a kernel, and drops what it is asked to send.
 * @param {Model} model
 */
export function isFromSavedState(model) {
  return Boolean(model.widget_manager?.context) && !model.get("layout").comm;
}

/**
 * What was last guessed at this question, unless its cell is now run by itself to ask afresh.
 * @param {Model} model
 */
export function earlierGuess(model) {
  const manager = model.widget_manager;
  const asked = (/** @type {Model} */ each) =>
    JSON.stringify(["question", "options", "answer"].map((key) => each.get("_view")?.[key]));
  const same = [...(manager?._modelsSync?.values() ?? [])].filter(
    (each) => each.get("_view")?.question && asked(each) === asked(model),
  );
  const position = same.findIndex((each) => isModelOf(each, model));
  const previous = same[position - 1];
  if (!previous || !same[position].comm_live) return null;
  return !previous.comm_live || manager[CELLS_QUEUED] ? previous.get("_guess") : null;
}
