"""`sw.Predict`: a question that takes the learner's guess before it shows the answer."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

from sync_widgets.common.formatting import printable
from sync_widgets.view.markup import BOX, folded, prose


class Predict:
    """Takes a guess, and only then shows the answer.

    For a choice, `options` maps each option to its explanation, and `answer` is one of them.
    For a number, give an `explanation`; a guess that is `within` that much of `answer` is right.
    """

    def __init__(
        self,
        question: str,
        *,
        answer: str | float,
        options: Mapping[str, str] | None = None,
        explanation: str = "",
        unit: str = "",
        within: float = 0,
    ) -> None:
        if options is None:
            _check_number(answer, within)
        else:
            _check_choice(answer, options)
        self._question, self._explanation = str(question), str(explanation)
        self._options = {str(option): str(why) for option, why in (options or {}).items()}
        self._answer = str(answer) if options else float(answer)
        self._unit, self._within = str(unit), float(within)
        self._guess: str | float | None = None

    @property
    def guess(self) -> str | float | None:
        """The learner's latest, if there is one."""
        return self._guess

    def _take_guess(self, guess: str | float | None) -> None:
        self._guess = guess

    def _view(self) -> dict[str, Any]:
        return {
            "question": self._question,
            "options": list(self._options.items()),
            "answer": self._answer,
            "shown": self._shown_answer,
            "unit": self._unit,
            "within": self._within,
            "explanation": self._explanation,
        }

    @property
    def _shown_answer(self) -> str:
        answer = self._answer
        return answer if isinstance(answer, str) else f"{answer:,.6g} {self._unit}".strip()

    def _html(self) -> str:
        choices = "".join(f"<li>{prose(option)}</li>" for option in self._options)
        reasons = "".join(
            f"<li><b>{'✓' if option == self._answer else '✗'} {prose(option)}</b>"
            f"<br>{prose(why)}</li>"
            for option, why in self._options.items()
        )
        answer = f"<ul>{reasons}</ul>" if reasons else f"<b>{prose(self._shown_answer)}.</b> "
        return (
            f'<div class="sw-folded" style="{BOX}"><b>Predict:</b> {prose(self._question)}'
            f"{choices and f'<ul>{choices}</ul>'}"
            f"{folded('Show the answer', answer + prose(self._explanation))}</div>"
        )

    def __repr__(self) -> str:
        choices = f" ({' / '.join(self._options)})" if self._options else ""
        return printable(f"Predict: {self._question}{choices}")

    def _ipython_display_(self) -> None:
        # Made only here, so that a module of questions can be imported with no notebook.
        from sync_widgets.widgets.question_widget import QuestionWidget

        fallback = {"text/html": self._html(), "text/plain": repr(self)}
        QuestionWidget(self._view(), fallback, self._take_guess)._ipython_display_()


def _check_choice(answer: object, options: object) -> None:
    if not isinstance(options, Mapping) or len(options) < 2:
        raise ValueError("`options` must be a dict of two or more, each with its explanation.")
    if answer not in options:
        raise ValueError(f"The answer {answer!r} is not among the options {list(options)}.")


def _check_number(answer: object, within: float) -> None:
    if (
        isinstance(answer, bool)
        or not isinstance(answer, numbers.Real)
        or not math.isfinite(answer)
    ):
        raise ValueError(f"With no `options`, the answer must be a number, and is {answer!r}.")
    if not within >= 0:
        raise ValueError(f"`within` must be 0 or more, and is {within!r}.")
