"""Makes a recording cite the cells and lines at which its code stands now.

A cell's number counts the runs before it, and a new comment moves the lines below it.
"""

import collections
import linecache
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sync_widgets.common.cells import CELL, cell_name

_CITATION = re.compile(rf"(.*)({CELL.pattern}), line (\d+)(: .*)?")


class _Clue(NamedTuple):
    line: int
    code: str
    kernels: tuple[str, ...] = ()  # compute-sanitizer gives those, and no code


class _Present(NamedTuple):
    name: str
    lines: dict[int, int]  # by the recorded number


def with_present_cells(stored: Any, filenames: Iterable[str]) -> Any:
    """`filenames` are those of all the code that the experiment uses."""
    clues = collections.defaultdict(set)
    for cell, clue in _clues_in(stored):
        clues[cell].add(clue)
    code = {name: list(map(_code_of, linecache.getlines(name))) for name in filenames}
    present = {}
    for cell, own in clues.items():
        fit, name = max(((_fit(own, code[name]), name) for name in code), default=(0, ""))
        if fit:
            present[cell] = _Present(cell_name(name) or name, _present_lines(own, code[name]))
    return _renumbered(stored, present) if present else stored


def _code_of(line: str) -> str:
    return "".join(line.partition("#")[0].split())


def _clues_in(stored: Any) -> Iterator[tuple[str, _Clue]]:
    match stored:
        case {"file": str(file), "line": int(line), "text": str(text)} if CELL.fullmatch(file):
            yield file, _Clue(line, _code_of(text))
        case dict() | list():
            for part in stored.values() if isinstance(stored, dict) else stored:
                if not isinstance(part, int | float | None):
                    yield from _clues_in(part)
        case str() if "Cell In[" in stored:
            for before, cell, line, text in _CITATION.findall(stored):
                kernels = tuple(re.findall(r"::(\w+)", before))
                yield cell, _Clue(int(line), _code_of(text[1:]), kernels)


def _fit(clues: set[_Clue], lines: list[str]) -> int:
    def defines(kernel: str) -> bool:
        return any(line.startswith(f"def{kernel}(") for line in lines)

    return sum(
        (lines[line - 1 : line] == [code]) + (code in lines) if code else any(map(defines, kernels))
        for line, code, kernels in clues
    )


def _present_lines(clues: set[_Clue], lines: list[str]) -> dict[int, int]:
    """Code that stands on several lines has moved about as far as the nearest that does not."""
    places = {
        clue.line: [number for number, line in enumerate(lines, 1) if line == clue.code]
        for clue in clues
        if clue.code and clue.code in lines
    }
    shifts = {old: new[0] - old for old, new in places.items() if len(new) == 1}
    present: dict[int, int] = {}
    for old, candidates in sorted(places.items()):
        nearest = min(shifts, key=lambda other: abs(other - old), default=0)
        later = [new for new in candidates if new > max(present.values(), default=0)]
        expected = old + shifts.get(nearest, 0)
        present[old] = min(later or candidates, key=lambda new: abs(new - expected))
    return present


def _renumbered(stored: Any, present: dict[str, _Present]) -> Any:
    def place(cell: str, line: int) -> tuple[str, int]:
        name, lines = present.get(cell, (cell, {}))
        return name, lines.get(line, line)

    def citation(found: re.Match[str]) -> str:
        name, line = place(found[2], int(found[3]))
        return f"{found[1]}{name}, line {line}{found[4] or ''}"

    match stored:
        case {"file": str(file), "line": int(line)}:
            return stored | dict(zip(("file", "line"), place(file, line), strict=True))
        case {"source": {"line": int(line)}, "first_line": int(first), "last_line": int(last)}:
            source = _renumbered(stored["source"], present)
            shift = source["line"] - line
            return stored | {
                "source": source,
                "first_line": first + shift,
                "last_line": last + shift,
            }
        case dict():
            return {key: _renumbered(value, present) for key, value in stored.items()}
        case list():
            return [
                item if isinstance(item, int | float | None) else _renumbered(item, present)
                for item in stored
            ]
        case str() if "Cell In[" in stored:
            return _CITATION.sub(citation, stored)
    return stored
