"""The live form of a Predict."""

from typing import Any

import traitlets

from sync_widgets.widgets import palette
from sync_widgets.widgets.base import WidgetWithFallback, bundle
from sync_widgets.widgets.question import Predict


class QuestionWidget(WidgetWithFallback):
    _esm = bundle("question.js")
    _view = traitlets.Dict().tag(sync=True)
    _guess = traitlets.Any(None).tag(sync=True)

    def __init__(self, predict: Predict) -> None:
        self._predict = predict
        super().__init__(_view=predict._view() | {"themes": palette.themes_as_json()})

    @traitlets.observe("_guess")
    def _pass_on(self, change: Any) -> None:
        self._predict._guess = change.new

    def _fallback(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"text/html": self._predict._html(), "text/plain": repr(self._predict)}, {}
