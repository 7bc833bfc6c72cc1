"""Runs in a lesson's kernel, and serialises each widget for widgets/js/page.js to mount."""

from IPython.display import display

from sync_widgets.api.trace import review_of
from sync_widgets.course.scheduler.widget import Scheduler
from sync_widgets.export.saved_timeline import Scenes
from sync_widgets.view.columns import View
from sync_widgets.view.view_model import Subject
from sync_widgets.widgets import base
from sync_widgets.widgets.field import Field
from sync_widgets.widgets.question_widget import QuestionWidget
from sync_widgets.widgets.sliders import TimelineWithSliders
from sync_widgets.widgets.timeline import Timeline

SAVED_WIDGET = "application/vnd.sync-widgets.saved+json"
Widget = Timeline | Field | Scheduler | QuestionWidget


def save_widgets(lesson_text: str) -> None:
    """Timelines get the what-if edits whose buttons the text names."""

    def save(widget: Widget) -> None:
        display({SAVED_WIDGET: _saved(widget, lesson_text)}, raw=True)

    base.display_instead = save


def _saved(widget: Widget, lesson_text: str) -> View:
    match widget:
        case TimelineWithSliders():
            return _saved_sliders(widget, lesson_text)
        case Timeline():
            shown = [(what_if._trace, subject) for what_if, subject in widget._panels]
            scenes = Scenes(widget._gives_fixes, lesson_text=lesson_text, cell=widget._cell)
            scenes.add_timeline(shown)
            return scenes.saved()
        case Scheduler():
            return _one_scene("scheduler", _view=widget._whole_view())
        case Field():
            return _one_scene("field", _view=widget._view, sweep=widget.sweep)
    return _one_scene("question", _view=widget._view, _guess=None)


def _one_scene(kind: str, **state: object) -> View:
    return {"kind": kind, "scenes": [{"state": state, "leads_to": {}}]}


def _saved_sliders(widget: TimelineWithSliders, lesson_text: str) -> View:
    scenes = Scenes(end=widget._end, lesson_text=lesson_text, cell=widget._cell)
    openings = [
        scenes.add_timeline([(what_if._trace, Subject(review_of(what_if._trace), title))])
        for what_if, title in widget._titled
    ]
    return scenes.saved() | {"sliders": widget._sliders, "openings": openings}
