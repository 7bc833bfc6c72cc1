"""Runs each lesson in its own folder, in a kernel that saves widgets in place of showing them."""

import tempfile
from pathlib import Path

from nbformat import NotebookNode
from tqdm import tqdm

from sync_widgets.common.formatting import printable
from sync_widgets.course import notebooks
from sync_widgets.course.site.contents import Entry

_SET_UP = """import sys
sys.dont_write_bytecode = True
from sync_widgets.course.site.saved_widgets import save_widgets
save_widgets({lesson_text!a})
del sys, save_widgets
"""


def replayed(lessons: list[Entry]) -> dict[Entry, NotebookNode]:
    total = sum(notebooks.cells_to_run(notebooks.read(lesson.source)) for lesson in lessons)
    executed = {}
    # disable=None draws the bar only on a terminal.
    bar = tqdm(total=total, unit="cell", disable=None, leave=False)
    with tempfile.TemporaryDirectory() as scratch, bar:
        # In a cell, this code would shift the cell or line numbers that findings cite.
        script = Path(scratch, "set_up.py")
        for lesson in lessons:
            bar.set_description(printable(f"Replaying {lesson.source.name}"))
            script.write_text(_SET_UP.format(lesson_text=" ".join(lesson.text.split())), "utf-8")
            executed[lesson] = notebooks.execute(
                lesson.source, "replay", on_cell=bar.update, env={"PYTHONSTARTUP": str(script)}
            )
    return executed
