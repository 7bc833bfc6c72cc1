// Sends requests to Python, and says why when no answer comes.
// Time alone never shows that Python is gone: a cell may run for as long as it likes.

/** @import {Model} from "./types.js" */
import { isFromSavedState } from "./reopening.js";

const [PATIENCE_MS, GRACE_MS, RETRY_MS] = [1500, 500, 3000];
const BUSY = "Waiting for Python, which is busy. This will follow when it is free.";
const GONE =
  "This needs Python, but the notebook's kernel has restarted or stopped. " +
  "Run the cells again, from the first one to this one.";

export class PythonLink {
  /**
   * @param {Model} model
   * @param {(problem: string, isFinal: boolean) => void} tell If not final, an answer may yet come.
   */
  constructor(model, tell) {
    this.model = model;
    this.tell = tell;
    /** @type {string | null} */
    this.awaited = null;
    this.timer = 0;
  }

  /** @param {object} request With no action, it only finds out whether Python is there. */
  ask(request = {}) {
    if (isFromSavedState(this.model)) return this.tell(GONE, true);
    const ticket = String(Math.random()); // every view of the widget hears every answer
    this.awaited = ticket;
    // A restart drops the requests that were waiting their turn, which only a further one shows.
    const wait = () => {
      this.tell(BUSY, false);
      this.later(wait, RETRY_MS);
      this.send({}, ticket);
    };
    this.later(wait, PATIENCE_MS);
    this.send(request, ticket);
  }

  /** @param {object} request One that the reader did not make, and so is not waiting for. */
  post(request) {
    try {
      this.model.send(request);
    } catch {
      // The first click will say that Python is gone.
    }
  }

  /** @param {{ticket: string, problem: string}} answer */
  hear({ ticket, problem }) {
    if (ticket !== this.awaited) return;
    this.forget();
    this.tell(problem, true);
  }

  forget() {
    clearTimeout(this.timer);
    this.awaited = null;
  }

  /**
   * @param {object} request
   * @param {string} ticket
   */
  send(request, ticket) {
    // A kernel that has finished with a request and has not answered does not know this widget.
    const status = (/** @type {{content: {execution_state: string}}} */ { content }) => {
      if (content.execution_state !== "idle" || this.awaited !== ticket) return;
      this.later(() => this.tell(GONE, true), GRACE_MS);
    };
    try {
      this.model.send({ ...request, ticket }, { iopub: { status } });
    } catch {
      this.forget(); // JupyterLab closes a widget's channel along with its kernel
      this.tell(GONE, true);
    }
  }

  /**
   * @param {() => void} action It replaces whatever was planned.
   * @param {number} ms
   */
  later(action, ms) {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms);
  }
}
