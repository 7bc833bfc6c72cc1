"""Makes a recording name the cells in which its code stands now.

A cell's number counts the runs before it, so it differs between the recording and the replay.
"""

import collections
import linecache
import re
from collections.abc import Iterable, Iterator
from typing import Any

from sync_widgets.common.cells import CELL, cell_name

_CITATION = re.compile(rf"(.*)({CELL.pattern}), line (\d+)(?:: (.*))?")
_DEFINED = re.compile(r"def (\w+)")
_Clue = tuple[int, str]  # a line's number, and its text or what was printed before it


def with_present_cells(stored: Any, filenames: Iterable[str]) -> Any:
    """`filenames` are those of all the code that the experiment uses."""
    clues = collections.defaultdict(set)
    for cell, clue in _clues_in(stored):
        clues[cell].add(clue)
    code = {name: [line.strip() for line in linecache.getlines(name)] for name in filenames}
    present = {}
    for cell, own in clues.items():
        fit, name = max(((_fit(own, code[name]), name) for name in code), default=(0, ""))
        if fit:
            present[cell] = cell_name(name) or name
    return _renamed(stored, present) if any(old != new for old, new in present.items()) else stored


def _clues_in(stored: Any) -> Iterator[tuple[str, _Clue]]:
    match stored:
        case {"file": str(file), "line": int(number), "text": str(text)} if CELL.fullmatch(file):
            yield file, (number, text)
        case dict() | list():
            for part in stored.values() if isinstance(stored, dict) else stored:
                if not isinstance(part, int | float | None):
                    yield from _clues_in(part)
        case str() if "Cell In[" in stored:
            for before, cell, number, text in _CITATION.findall(stored):
                yield cell, (int(number), text or before)


def _fit(clues: set[_Clue], lines: list[str]) -> int:
    """A line may have moved, since comments are no edit. compute-sanitizer names only a kernel."""
    defined = {name for line in lines for name in _DEFINED.findall(line)}
    return sum(
        (lines[number - 1 : number] == [text])
        + (text in lines or not defined.isdisjoint(re.findall(r"::(\w+)", text)))
        for number, text in clues
        if text
    )


def _renamed(stored: Any, present: dict[str, str]) -> Any:
    if isinstance(stored, dict):
        return {key: _renamed(value, present) for key, value in stored.items()}
    if isinstance(stored, list):
        return [_renamed(item, present) for item in stored]
    if isinstance(stored, str):
        return CELL.sub(lambda cell: present.get(cell[0], cell[0]), stored)
    return stored
