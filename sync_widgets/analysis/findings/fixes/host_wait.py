"""The fix that makes the host wait between two operations, and the best place for that wait."""

import ast
import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.findings.fixes.places import Place, Places
from sync_widgets.analysis.findings.fixes.spelling import (
    Need,
    device_wait_code,
    stream_code,
    wait_code,
)
from sync_widgets.analysis.findings.waits.needed_waits import needed_waits
from sync_widgets.analysis.findings.wording import line
from sync_widgets.analysis.happens_before.steps import op_id_of
from sync_widgets.trace.records import DEVICE_WORK, Op

Pair = tuple[Op, Op]
_DOWNLOADS = ("copy_to_host", "get", "asnumpy")


class Remedy(NamedTuple):
    text: str  # a sentence, without its capital and its full stop
    moved: Op | None = None  # the wait that it moves, if it adds none


def host_wait(pairs: Sequence[Pair], evidence: Evidence) -> Remedy:
    """All the pairs come from the same two statements, and each first call precedes its second."""
    places, (first, second) = evidence.shared(Places), pairs[0]
    if not (together := places.in_one_function(first, second)):
        return _between_functions(pairs, evidence)
    earlier, later = together
    if earlier.statement == later.statement and (inner := _in_a_callback(pairs, evidence)):
        return inner
    afters = [Need(_seen_from(earlier, one, places), one) for one, _ in pairs]
    befores = [Need(_seen_from(later, other, places), one) for one, other in pairs]
    is_one_line = earlier.frame.source == first.source == second.source
    if is_one_line and earlier.statement == later.statement and second.kind == "host-access":
        return _split(afters, second, places)
    is_next_round = earlier.statement >= later.statement
    if is_next_round and earlier.frame.form == "plain":
        if later.frame.form == "header":  # a loop's condition has no line before it
            return wait_after(afters, second, places)
        # A late wait would cover too much, and a list may still be empty in the first round.
        is_sound = (stream_code(befores) or "").isidentifier()
        if stream_code(afters) and (not is_sound or _is_followed(first, second, evidence)):
            return wait_after(afters, second, places)
    return wait_before(befores, evidence)


def wait_before(needs: Sequence[Need], evidence: Evidence) -> Remedy:
    place, work = needs[0]
    where = place.first_line(place.op)
    code = wait_code(needs, evidence.shared(Places))
    if code and (wait := _misplaced(code, place, work, evidence)):
        return Remedy(f"move the wait on {line(wait, place.op)} to just before {where}", wait)
    if code:
        verb = "add" if code.startswith("for ") else "call"
        return Remedy(f"{verb} `{code}` before {where}")
    return Remedy(f"call `{device_wait_code(place, work)}` before {where}")


def wait_after(needs: Sequence[Need], beside: Op, places: Places) -> Remedy:
    place = needs[0].place
    if place.frame.form != "plain":
        return _split(needs, beside, places)
    return Remedy(f"call `{_own_wait(needs, places)}` after {place.last_line(beside)}")


def where_it_is_queued(work: Sequence[Op], beside: Op, places: Places) -> list[Need] | None:
    """The innermost statement that can name the stream, and if possible in the file of `beside`."""
    home = places.of(beside)[0].frame.source.file
    inner_first = places.of(work[0])[::-1]
    for place in sorted(inner_first, key=lambda place: place.statement[0] != home):
        needs = [Need(_seen_from(place, op, places), op) for op in work]
        if place.frame.form in ("plain", "return") and stream_code(needs):
            return needs
    return None


def _between_functions(pairs: Sequence[Pair], evidence: Evidence) -> Remedy:
    places, (first, second) = evidence.shared(Places), pairs[0]
    afters = where_it_is_queued([one for one, _ in pairs], second, places)
    if afters and first.thread != second.thread:
        return wait_after(afters, second, places)
    levels = [
        [Need(_seen_from(place, other, places), one) for one, other in pairs]
        for place in places.of(second)
    ]
    named = (needs for needs in levels if wait_code(needs, places))
    home = [
        needs for needs in levels if needs[0].place.statement[0] == levels[0][0].place.statement[0]
    ]
    return wait_before(next(named, home[-1]), evidence)


def _in_a_callback(pairs: Sequence[Pair], evidence: Evidence) -> Remedy | None:
    """A statement queues one of them itself, and calls user code that queues the other."""
    places, (first, second) = evidence.shared(Places), pairs[0]
    one, other = ([place.statement for place in places.of(op)] for op in (first, second))
    if one == other or second.kind == "host-access":
        return None
    if one[: len(other)] == other:
        inner = places.of(first)[-1]
        return wait_after(
            [Need(_seen_from(inner, op, places), op) for op, _ in pairs], second, places
        )
    if other[: len(one)] == one:
        inner = places.of(second)[-1]
        return wait_before([Need(_seen_from(inner, b, places), a) for a, b in pairs], evidence)
    return None


def _seen_from(example: Place, op: Op, places: Places) -> Place:
    own = places.of(op)
    found = next((place for place in own if place.statement == example.statement), None)
    return found or Place(op, example.frame._replace(streams=()))


def _own_wait(needs: Sequence[Need], places: Places) -> str:
    return (stream_code(needs) and wait_code(needs, places)) or device_wait_code(*needs[0])


def _is_followed(first: Op, second: Op, evidence: Evidence) -> bool:
    between = evidence.run.ops[first.id + 1 : second.id]
    return any(op.kind in DEVICE_WORK and op.stream == first.stream for op in between)


def _misplaced(code: str, place: Place, work: Op, evidence: Evidence) -> Op | None:
    """The same wait in the same function, if nothing else relies on where it is."""
    if not (needed := needed_waits(evidence)):
        return None
    places = evidence.shared(Places)
    useful = {
        evidence.run.ops[index].source
        for index, ordering in needed.reasons.items()
        if ordering.purpose != "end"
        and (ordering.purpose, evidence.run.ops[op_id_of(ordering.later)].source)
        not in (("data", place.op.source), ("unordered", place.op.source))
    }
    for wait in needed.waits:
        if wait.source and wait.source not in useful and wait.stream == work.stream:
            is_same = wait.source.text.partition("#")[0].strip() == code
            skipped = evidence.run.ops[place.op.id : wait.id]  # what it would no longer cover
            loses = any(op.kind in DEVICE_WORK and op.stream == wait.stream for op in skipped)
            if is_same and not loses and places.of(wait)[-1].shares_function_with(place):
                return wait
    return None


def _split(needs: Sequence[Need], beside: Op, places: Places) -> Remedy:
    """For a statement that queues work, and then returns or uses its result."""
    place, wait = needs[0].place, _own_wait(needs, places)
    where, text = place.first_line(beside), place.frame.source.text
    if place.frame.first_line == place.frame.last_line and (queuing := _queuing_part(text)):
        name = places.spare_name("queued", [place])
        steps = f"{name} = {queuing}; {wait}; {text.replace(queuing, name, 1)}"
        return Remedy(f"on {where}, write `{steps}` instead")
    return Remedy(
        f"split {where} into one statement that queues the work and one that uses its result, "
        f"and call `{wait}` between them"
    )


def _queuing_part(text: str) -> str | None:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        match ast.parse(text).body:
            case [ast.Return(value) | ast.Assign(_, value) | ast.Expr(value) as statement] if value:
                pass
            case [ast.AugAssign(_, _, value) as statement]:
                pass
            case _:
                return None
        nodes = list(ast.walk(value))
        calls = [n for n in nodes if isinstance(n, ast.Call) and _callee(n) in _DOWNLOADS]
        if len(calls) == 1 and not any(isinstance(n, ast.comprehension | ast.IfExp) for n in nodes):
            return ast.get_source_segment(text, calls[0])
        if isinstance(statement, ast.Return):
            return ast.get_source_segment(text, value)
    return None


def _callee(call: ast.Call) -> str | None:
    return call.func.attr if isinstance(call.func, ast.Attribute) else None
