"""What nbgrader needs to grade homework made of exercises. Only this package imports nbgrader."""

from pathlib import Path

from traitlets.config import Config

_CELL_SECONDS = 60  # well past an exercise's own limit, whose message names the line
_FEEDBACK_TEMPLATE = Path(__file__).with_name("feedback.html.j2")


def configure(config: Config) -> None:
    """For an `nbgrader_config.py`. Courses' own copies call it, so its name is public."""
    from nbgrader.converters import Autograde
    from nbgrader.preprocessors import DeduplicateIds, Execute, OverwriteCells

    from sync_widgets.course.homework.execute import RecoveringExecute
    from sync_widgets.course.homework.restore_cells import QuietOverwriteCells, RestoreCells

    ours = {
        DeduplicateIds: RestoreCells,
        OverwriteCells: QuietOverwriteCells,
        Execute: RecoveringExecute,
    }
    for name in ("sanitize_preprocessors", "autograde_preprocessors"):
        steps = getattr(Autograde, name).default()
        config.Autograde[name] = [ours.get(step, step) for step in steps]
    config.Execute.timeout = _CELL_SECONDS
    config.Execute.iopub_timeout = _CELL_SECONDS // 2  # a busy machine must cost nobody marks
    config.GenerateFeedback.HTMLExporter.template_file = str(_FEEDBACK_TEMPLATE)
    config.Highlight2HTML.extra_formatter_options = {"linenos": "inline"}  # findings cite lines
