// On the site: keeps each guess in the reader's browser, and opens the results that it answers.

/** @import {Model, QuestionView} from "./types.js" */
import { button } from "./dom.js";

/** @typedef {{id: string, model: Model, el: HTMLElement}} Question */

/** @param {Question} question */
function storageKey({ id }) {
  return `sync-widgets guess ${location.pathname} ${id}`; // other courses may share the storage
}

/** @param {Question} question */
function storedGuess(question) {
  /** @type {QuestionView} */
  const { options } = question.model.get("_view");
  try {
    const guess = JSON.parse(localStorage.getItem(storageKey(question)) ?? "null");
    const fits = options.length ? options.some(([text]) => text === guess) : Number.isFinite(guess);
    return fits ? guess : null;
  } catch {
    return null; // the browser refuses storage
  }
}

/** @param {Question} question */
function storeGuess(question) {
  const guess = question.model.get("_guess");
  try {
    if (guess === null) localStorage.removeItem(storageKey(question));
    else localStorage.setItem(storageKey(question), JSON.stringify(guess));
  } catch {
    // The guess then lasts as long as the page is open.
  }
}

/** @param {Question[]} questions */
export function keepGuesses(questions) {
  const guessed = new Set();
  for (const question of questions) {
    const { id, model, el } = question;
    const again = button("Guess again", "Guess again", () => {
      model.set("_guess", null);
      el.querySelector(/** @type {"input"} */ ("button, input"))?.focus();
    });
    again.classList.add("guess-again");
    const follow = () => {
      const hasGuess = model.get("_guess") !== null;
      guessed[hasGuess ? "add" : "delete"](id);
      if (hasGuess) el.querySelector(".sw-question")?.append(again);
      else again.remove();
      const selector = /** @type {"details"} */ (`details[data-question~="${id}"]`);
      for (const result of document.querySelectorAll(selector)) {
        result.open = `${result.dataset.question}`.split(" ").every((each) => guessed.has(each));
      }
    };
    model.on("change:_guess", follow);
    model.set("_guess", storedGuess(question));
    model.on("change:_guess", () => storeGuess(question));
  }
}
