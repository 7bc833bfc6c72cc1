// The front end of sw.Scheduler. It holds the moves so far, and asks Python for a turn it lacks.

/** @import {GameLane, GameView, Played, Turn} from "./scheduler_types.js" */
/** @import {Model, Theme} from "./types.js" */
import { button, element, keepKeysFromTheNotebook, watchAppearance, widgetRoot } from "./dom.js";
import { PythonLink } from "./python_link.js";
import { keepInNotebook } from "./reopening.js";
import { LaneRow, laneKey, timelineCells } from "./scheduler_lanes.js";
import { arrayRows, eventRows, sourceRows } from "./scheduler_state.js";
import { outcomeBox, verdictBox } from "./scheduler_verdict.js";

const SHOW_MS = 700;
const LEAST_COLUMNS = 16;
const RULE = "A kernel or a copy reads at its start, and its writes arrive at its end.";

/**
 * A lane's `to` numbers a turn in one view of the widget only.
 * @param {Turn} turn
 * @returns {Turn}
 */
function withoutLinks(turn) {
  return { ...turn, lanes: turn.lanes.map(({ to: _, ...lane }) => lane) };
}

class SchedulerGame {
  /** @param {Model} model */
  constructor(model) {
    /** @type {GameView} */
    this.view = structuredClone(model.get("_view")); // each view of the widget adds its own turns
    this.canEdit = !model.canAnswer;
    this.turn = this.view.turns[0];
    /** @type {Played[]} */
    this.history = [];
    /** @type {(() => void)[]} Keys that were pressed while Python was asked. */
    this.typedAhead = [];
    /** @type {GameLane | null} */
    this.asked = null;
    /** @type {Map<string, LaneRow>} */
    this.rows = new Map();
    /** @type {Theme} */
    this.theme = this.view.themes.light;
    this.showing = 0;
    this.wasShown = false;
    this.problem = element("div", "sw-note");
    this.problem.hidden = true;
    this.link = new PythonLink(model, (problem, isFinal) => this.tell(problem, isFinal));
    this.source = element("div", "sw-game-source sw-code");
    this.arrays = element("div", "sw-game-arrays");
    this.events = element("div", "sw-game-events");
    this.lanes = element("div", "sw-game-lanes");
    this.timeline = element("div", "sw-game-timeline");
    this.outcome = element("div", "");
    this.outcome.role = "status";
    this.undoButton = button("Undo", "Undo (U)", () => this.undo());
    this.root = this.layOut();
    this.model = model;
    for (const { key, turn } of model.get("_played") ?? []) this.resume(key, turn);
  }

  /**
   * Repeats a move from before the notebook was reopened. Python may be gone, so its turn was kept.
   * @param {string} key
   * @param {Turn | null} asked
   */
  resume(key, asked) {
    const lane = this.turn.lanes.find((each) => laneKey(each) === key);
    if (!lane) return;
    if (asked) lane.to = this.view.turns.push(withoutLinks(asked)) - 1;
    this.history.push({ turn: this.turn, lane });
    this.turn = this.view.turns[lane.to ?? 0];
  }

  keepMoves() {
    const given = this.model.get("_view").turns.length;
    const played = this.history.map(({ lane: { to = 0, ...lane } }) => ({
      key: laneKey(lane),
      turn: to < given ? null : withoutLinks(this.view.turns[to]),
    }));
    this.model.set("_played", played);
    this.model.save_changes();
  }

  layOut() {
    const { title, verdict, bad } = this.view;
    const show = button("Show me", "Show me an order that breaks it (S)", () => this.show());
    show.hidden = !bad;
    const restart = button("Restart", "Restart (R)", () => this.restart());
    const keys = element("small", "sw-muted", `Keys: a row's number, U, R${bad ? ", S" : ""}`);
    const state = element("div", "sw-game-state", this.arrays, this.events);
    const root = widgetRoot(
      "sw-game",
      element("div", "sw-title", "Be the scheduler: ", element("code", "", title)),
      verdictBox(verdict),
      element("div", "sw-game-board", this.source, state),
      element("div", "sw-game-head", "What happens next? ", element("span", "sw-muted", RULE)),
      this.lanes,
      element("div", "sw-toolbar", this.undoButton, restart, show, keys),
      this.problem,
      this.outcome,
      this.timeline,
    );
    root.tabIndex = -1;
    root.addEventListener("keydown", (event) => this.onKey(event));
    keepKeysFromTheNotebook(root);
    return root;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const row = [...this.rows.keys()][Number(key) - 1];
    if (row) this.pick(row);
    else if (key === "u" || key === "backspace") this.undo();
    else if (key === "r") this.restart();
    else if (key === "s") this.show();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** @param {string} key */
  pick(key) {
    if (this.asked) return void this.typedAhead.push(() => this.pick(key));
    const lane = this.turn.lanes.find((each) => laneKey(each) === key);
    if (!lane?.move) return;
    this.interrupt();
    if (lane.to !== undefined) return this.take(lane);
    this.asked = lane;
    const lanes = [...this.history.map((played) => played.lane), lane];
    this.link.ask({ path: lanes.map(({ side, name }) => [side, name]) });
  }

  /** @param {GameLane} lane */
  take(lane) {
    this.history.push({ turn: this.turn, lane });
    this.turn = this.view.turns[lane.to ?? 0];
    this.keepMoves();
    this.draw();
  }

  /** @param {{ticket: string, problem: string, turn?: Turn}} answer */
  hear(answer) {
    const lane = this.asked;
    if (!lane || answer.ticket !== this.link.awaited || !(answer.turn || answer.problem)) return;
    this.link.hear(answer);
    if (!answer.turn) return;
    lane.to = this.view.turns.push(answer.turn) - 1;
    this.take(lane);
    for (const action of this.typedAhead.splice(0)) action();
  }

  /**
   * @param {string} problem
   * @param {boolean} isFinal
   */
  tell(problem, isFinal) {
    this.problem.textContent = problem;
    this.problem.hidden = !problem;
    if (isFinal) this.asked = null;
    if (isFinal && problem) this.typedAhead = [];
  }

  undo() {
    const isWaiting = this.asked && !this.problem.hidden;
    if (this.asked && !isWaiting) return void this.typedAhead.push(() => this.undo());
    this.interrupt();
    if (!isWaiting) this.turn = this.history.pop()?.turn ?? this.turn;
    this.keepMoves();
    this.draw();
  }

  restart() {
    this.interrupt();
    this.typedAhead = [];
    this.history = [];
    this.turn = this.view.turns[0];
    this.keepMoves();
    this.draw();
  }

  show() {
    if (!this.view.bad) return;
    this.restart();
    this.wasShown = true;
    const moves = this.view.bad.map(([side, name]) => laneKey({ side, name }));
    this.showing = setInterval(() => {
      const key = moves[this.history.length];
      const lane = this.turn.lanes.find((each) => laneKey(each) === key);
      if (lane) this.take(lane);
      else clearInterval(this.showing);
    }, SHOW_MS);
  }

  interrupt() {
    clearInterval(this.showing);
    this.wasShown = false;
    this.link.forget();
    this.tell("", true);
  }

  draw() {
    const { view, turn, theme, history } = this;
    const hadFocus = this.root.matches(":focus-within");
    for (const lane of turn.lanes) this.rowOf(lane).show(lane, theme);
    for (const [key, row] of this.rows) {
      row.root.hidden = !turn.lanes.some((lane) => laneKey(lane) === key);
    }
    this.source.replaceChildren(...sourceRows(view, turn));
    const isWon = turn.outcome?.kind === "won";
    this.arrays.replaceChildren(...arrayRows(turn.arrays, view.cellColours, isWon));
    this.events.replaceChildren(...eventRows(turn.events));
    this.outcome.replaceChildren(turn.outcome ? outcomeBox(turn.outcome, view.verdict, this) : "");
    this.undoButton.ariaDisabled = String(!history.length);
    this.timeline.replaceChildren(...timelineCells(history, turn, theme));
    this.timeline.style.setProperty("--columns", String(Math.max(history.length, LEAST_COLUMNS)));
    this.timeline.scrollLeft = this.timeline.scrollWidth * Number(history.length > LEAST_COLUMNS);
    this.root.dataset.moves = String(history.length);
    this.keepHeight();
    // The focus may have been on the outcome, which has gone.
    if (hadFocus && !this.root.matches(":focus-within")) this.root.focus({ preventScroll: true });
  }

  /** Or the buttons would move under the pointer when a note goes or a queue empties. */
  keepHeight() {
    for (const part of this.growing()) part.style.minHeight = `${part.offsetHeight}px`;
  }

  growing() {
    return this.root.querySelectorAll(/** @type {"div"} */ (".sw-game-board, .sw-game-queue"));
  }

  /** @param {GameLane} lane */
  rowOf(lane) {
    const key = laneKey(lane);
    const row = this.rows.get(key) ?? new LaneRow(lane, this.rows.size + 1, () => this.pick(key));
    if (!this.rows.has(key)) this.lanes.append(row.root);
    this.rows.set(key, row);
    return row;
  }
}

/** @param {{model: Model, el: HTMLElement}} widget */
export function renderScheduler({ model, el }) {
  const game = new SchedulerGame(model);
  el.append(game.root);
  const stopWatching = watchAppearance(game.root, game.view.themes, (theme) => {
    game.theme = theme;
    for (const part of game.growing()) part.style.removeProperty("min-height");
    game.draw();
  });
  const hear = (/** @type {any} */ answer) => game.hear(answer);
  model.on("msg:custom", hear);
  return () => {
    game.interrupt();
    stopWatching();
    model.off("msg:custom", hear);
  };
}

export default { initialize: keepInNotebook, render: renderScheduler };
