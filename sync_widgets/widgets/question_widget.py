"""The interactive widget behind `sw.Predict`."""

from collections.abc import Callable
from typing import Any

import traitlets

from sync_widgets.view import palette
from sync_widgets.widgets.base import WidgetWithFallback, bundle


class QuestionWidget(WidgetWithFallback):
    _esm = bundle("question.js")
    _view = traitlets.Dict().tag(sync=True)
    _guess = traitlets.Any(None).tag(sync=True)

    def __init__(
        self, view: dict[str, Any], fallback: dict[str, str], on_guess: Callable[[Any], None]
    ) -> None:
        self._static_output, self._on_guess = fallback, on_guess
        super().__init__(_view=view | {"themes": palette.themes_as_json()})

    @traitlets.observe("_guess")
    def _pass_on(self, change: Any) -> None:
        self._on_guess(change.new)

    def _fallback(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return self._static_output, {}
