"""Runs each lesson in its own folder, in a kernel that saves widgets in place of showing them."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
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
    with tqdm(total=total, unit="cell", disable=None, leave=False) as bar:
        for lesson in lessons:
            bar.set_description(printable(f"Replaying {lesson.source.name}"))
            with _at_kernel_start(_SET_UP.format(lesson_text=" ".join(lesson.text.split()))):
                executed[lesson] = notebooks.execute(lesson.source, "replay", on_cell=bar.update)
    return executed


@contextlib.contextmanager
def _at_kernel_start(code: str) -> Iterator[None]:
    """In a cell, the code would shift the cell or line numbers that findings cite."""
    users_own = os.environ.get("PYTHONSTARTUP")
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch, "set_up.py")
        script.write_text(code, "utf-8")
        os.environ["PYTHONSTARTUP"] = str(script)
        try:
            yield
        finally:
            del os.environ["PYTHONSTARTUP"]
            os.environ.update({"PYTHONSTARTUP": users_own} if users_own else {})
