"""`sw.Scheduler`: the widget, which asks the game for each turn that it lacks."""

from collections.abc import Callable
from typing import Any

import traitlets

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable
from sync_widgets.course.scheduler.game import Game
from sync_widgets.view.columns import View
from sync_widgets.view.stills.scheduler import draw_board
from sync_widgets.view.stills.sheet import Sheet
from sync_widgets.widgets.base import WidgetWithStill, bundle


class Scheduler(WidgetWithStill):
    """A game in which you pick the order of `function`'s work, and win by changing its result.

    It always runs on the virtual GPU, and on copies of the arguments.
    """

    _esm = bundle("scheduler.js")
    _view = traitlets.Dict().tag(sync=True)
    _played = traitlets.List(traitlets.Dict()).tag(sync=True)  # the moves, for a reopened notebook

    def __init__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        self.comm = None  # for ipywidgets' finaliser, if the program is refused
        self._game = Game(function, args, kwargs)
        super().__init__(_view=self._game.view(self._game.first_turns()))
        self.on_msg(self._handle_message)

    def __repr__(self) -> str:
        verdict = self._game.verdict
        return printable(f"<Scheduler for {self._game.program.name}: {verdict.headline}>")

    def _whole_view(self) -> View:
        """For a page with no kernel."""
        return self._game.view(self._game.all_turns())

    def _still(self) -> Sheet:
        return draw_board(self._view, self._game.with_full_queues())

    def _handle_message(self, _widget: Any, message: Any, _buffers: Any) -> None:
        """Every request gets an answer, which is how the front end knows that Python is there."""
        answer = {"problem": "Python failed at this. JupyterLab's log console has the error."}
        try:
            if "path" not in message:
                answer = {"problem": ""}
            else:
                turn = self._game.turn_after([(side, name) for side, name in message["path"]])
                answer = {"problem": "", "path": message["path"], "turn": turn}  # type: ignore[dict-item]
        except SyncWidgetsError as error:
            answer = {"problem": str(error)}
        finally:
            self.send({"ticket": message.get("ticket"), **answer})
