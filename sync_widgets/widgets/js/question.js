// The front end of sw.Predict: takes a guess, and then shows the answer.

/** @import {Model, QuestionView} from "./types.js" */
import {
  button,
  element,
  keepKeysFromTheNotebook,
  prose,
  watchAppearance,
  widgetRoot,
} from "./dom.js";
import { earlierGuess, keepInNotebook } from "./reopening.js";

/**
 * @param {QuestionView} view
 * @param {(guess: string | number) => void} answer
 */
function asking(view, answer) {
  if (view.options.length) {
    return view.options.map(([option]) => {
      const choice = element("button", "sw-button sw-option", ...prose(option));
      choice.type = "button";
      choice.addEventListener("click", () => answer(option));
      return choice;
    });
  }
  const input = element("input", "sw-guess");
  Object.assign(input, { type: "number", step: "any", required: true, ariaLabel: "Your guess" });
  const submit = () => input.reportValidity() && answer(input.valueAsNumber);
  input.addEventListener("keydown", ({ key }) => key === "Enter" && submit());
  const done = button("Show the answer", "Show the answer", submit);
  return [element("div", "sw-toolbar", input, view.unit, done)];
}

/**
 * @param {QuestionView} view
 * @param {string | number} guess
 */
function explaining(view, guess) {
  const { answer, within, unit } = view;
  const isRight =
    typeof guess === "number"
      ? Math.abs(guess - Number(answer)) <= within * (1 + 1e-9)
      : guess === answer;
  const figures = `You guessed ${`${guess} ${unit}`.trim()}, and the answer is ${view.shown}. `;
  const reasons = view.options.map(([option, why]) =>
    element(
      "div",
      `sw-reason ${option === answer ? "sw-right" : option === guess ? "sw-wrong" : ""}`,
      element("b", "", option === answer ? "✓ " : "✗ ", ...prose(option)),
      element("span", "sw-muted", option === guess ? " (your guess)" : ""),
      element("div", "", ...prose(why)),
    ),
  );
  const outcome = element("b", "", isRight ? "Right. " : "Not right. ");
  return [
    element("div", "sw-outcome", outcome, reasons.length ? "" : figures),
    ...reasons,
    element("div", "", ...prose(view.explanation)),
  ];
}

/** @param {{model: Model, el: HTMLElement}} widget */
export function renderQuestion({ model, el }) {
  /** @type {QuestionView} */
  const view = model.get("_view");
  const body = element("div", "sw-question-body");
  body.ariaLive = "polite";
  body.tabIndex = -1;
  const heading = element("div", "", element("b", "", "Predict: "), ...prose(view.question));
  const root = widgetRoot("sw-question", heading, body);
  const answer = (/** @type {string | number} */ guess) => {
    body.focus({ preventScroll: true }); // else the next key would go to the notebook
    model.set("_guess", guess);
    model.save_changes();
  };
  const show = () => {
    const guess = model.get("_guess");
    body.replaceChildren(...(guess === null ? asking(view, answer) : explaining(view, guess)));
  };
  keepKeysFromTheNotebook(root);
  el.append(root);
  model.on("change:_guess", show);
  show();
  const stopWatching = watchAppearance(root, view.themes, () => {});
  return () => {
    stopWatching();
    model.off("change:_guess", show);
  };
}

/**
 * To go on with a reopened lesson, a learner has to run its cells again. That keeps the guesses.
 * @param {{model: Model}} widget
 */
function initializeQuestion({ model }) {
  keepInNotebook({ model });
  const guess = model.get("_guess") ?? earlierGuess(model);
  if (guess === model.get("_guess")) return;
  model.set("_guess", guess);
  model.save_changes();
}

export default { initialize: initializeQuestion, render: renderQuestion };
