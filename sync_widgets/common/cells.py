"""The names of notebook cells, such as "Cell In[3]", and how a text refers to their lines."""

import re
import sys
from typing import Any, TypeVar

CELL = re.compile(r"Cell In\[\d+\]")

T = TypeVar("T")


def running_shell() -> Any:
    """IPython's, or None outside a notebook. It imports nothing."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def is_cell_of_this_notebook(file: str) -> bool:
    return bool(CELL.fullmatch(file) and running_shell())


def cell_name(filename: str) -> str | None:
    shell = running_shell()
    # Colab's IPython 7 does not name its cells.
    name_of = shell and getattr(shell.compile, "format_code_name", None)
    name = name_of and name_of(filename)
    return " ".join(name) if name else None


def running_cell() -> str | None:
    """The one whose output is being made: the outermost on this thread's stack."""
    frame, cell = sys._getframe().f_back, None
    while frame:
        cell = cell_name(frame.f_code.co_filename) or cell
        frame = frame.f_back
    return cell


def seen_from(cell: str | None, shown: T) -> T:
    """Below a cell, "line 6 of" that cell is just "line 6". `shown` is a text, or holds texts."""

    def shorten(part: Any) -> Any:
        if type(part) is str:
            return part.replace(f" of {cell}", "")
        if type(part) is dict:
            return {key: shorten(value) for key, value in part.items()}
        return type(part)(map(shorten, part)) if type(part) in (list, tuple) else part

    return shorten(shown) if cell else shown
