"""Carries out the words of a fix on source code, as a learner who does not think twice would."""

import itertools
import linecache
import re

_LINE = r"line (\d+)(?: of \S+)?"
_BESIDE = re.compile(rf"`([^`]+)` (before|after) {_LINE}")
_INSTEAD = re.compile(rf"[Oo]n {_LINE}, write `([^`]+)` instead")
_REMOVE = re.compile(rf"Remove the wait on {_LINE}")
_MOVE = re.compile(rf"[Mm]ove the wait on {_LINE} to just before {_LINE}")
_OUT_OF_LOOP = re.compile(rf"Move the wait on {_LINE} out of the loop")
_files = itertools.count()


def applied(fixes, source):
    """All at once, since they share their line numbers. None if none of them is mechanical."""
    lines = dict(enumerate(source.splitlines(), 1))
    edited = {number: [text] for number, text in lines.items()}

    def beside(number, code, after=False):
        first = _first_line(lines, number) if after else number
        new = _indent(lines[first]) + code
        edited[number] = [*edited[number], new] if after else [new, *edited[number]]

    def replace(number, code):
        old = lines[number]
        edited[number] = [_indent(old) + code if text == old else text for text in edited[number]]

    for fix in dict.fromkeys(fixes):
        if "run only after" in fix:  # its wait is only half of it
            continue
        for code, side, number in _BESIDE.findall(fix):
            beside(int(number), code, side == "after")
        for number, code in _INSTEAD.findall(fix):
            replace(int(number), code)
        for number in _REMOVE.findall(fix):
            replace(int(number), "pass")
        for old, new in _MOVE.findall(fix):
            replace(int(old), "pass")
            beside(int(new), lines[int(old)].strip())
        for number in map(int, _OUT_OF_LOOP.findall(fix)):
            replace(number, "pass")
            header, last = _loop_around(lines, number)
            edited[last].append(_indent(lines[header]) + lines[number].strip())
    result = "".join(f"{text}\n" for each in edited.values() for text in each)
    return None if result.splitlines() == source.splitlines() else result


def as_a_cell(source):
    """Returns a file name under which the tracer can read it."""
    name = f"edited-{next(_files)}.cell"
    linecache.cache[name] = (0, None, source.splitlines(keepends=True), name)
    return name


def _indent(text):
    return text[: len(text) - len(text.lstrip())]


def _first_line(lines, last):
    def is_whole(first):
        text = "".join(lines[number] for number in range(first, last + 1))
        return sum(map(text.count, "([{")) == sum(map(text.count, ")]}"))

    return next(first for first in range(last, 0, -1) if is_whole(first))


def _loop_around(lines, number):
    def is_outside(other, depth):
        return lines[other].strip() and len(_indent(lines[other])) < depth

    depth = len(_indent(lines[number]))
    loops = (n for n in range(number, 0, -1) if re.match(r"\s*(for|while) ", lines[n]))
    header = next(n for n in loops if is_outside(n, depth))
    depth = len(_indent(lines[header])) + 1
    return header, next((n - 1 for n in lines if n > number and is_outside(n, depth)), len(lines))
