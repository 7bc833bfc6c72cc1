"""Spells a stream, or a wait for some, in code that works at a given statement."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sync_widgets.analysis.findings.evidence import grouped
from sync_widgets.analysis.findings.fixes.places import Place, Places
from sync_widgets.analysis.findings.wording import wording_of
from sync_widgets.trace.records import Op

_MOST_NAMED = 4
_LIST_MEMBER = re.compile(r"(\w+)\[\d+\]")


class Need(NamedTuple):
    """One run of a statement, and the work whose stream it has to name then."""

    place: Place
    work: Op


def stream_code(needs: Sequence[Need], library: str | None = None) -> str | None:
    """Code that gives the right stream each time. With `library`, only that one's wrapper does."""
    first, *others = (_choices(need, library) for need in needs)
    common = [code for code in first if all(code in choices for choices in others)]
    # A repeated call keeps its first round's variables, and only its own are sure to be unchanged.
    used = set(re.findall(r"[\w.]+", needs[0].place.frame.source.text))
    return min(
        common,
        key=lambda code: (code[:1] == "_", not code.isidentifier(), code not in used),
        default=None,
    )


def wait_code(needs: Sequence[Need], places: Places, exactly: bool = False) -> str | None:
    """Waits for all of the work. Unless `exactly`, it may cover the rest of a list of streams."""
    place, work = needs[0]
    sync = wording_of(work, place.op).stream_sync
    if code := stream_code(needs):
        return sync.format(stream=code)
    codes = []
    for same in grouped(needs, lambda need: need.work.stream):
        in_every_round = [Need(need.place, same[0].work) for need in needs]
        if not (code := stream_code(in_every_round)):
            return None
        codes.append(code)
    if container := _list_of(needs, exactly):
        each = places.spare_name("each", [place])
        return f"for {each} in {container}: {sync.format(stream=each)}"
    if len(codes) > _MOST_NAMED and not exactly:
        return None
    return "; ".join(sync.format(stream=code) for code in codes)


def device_wait_code(place: Place, *work: Op) -> str:
    return imported(wording_of(*work, place.op).device_sync, place, *work)


def imported(code: str, place: Place, *work: Op) -> str:
    """With the library's module as the user has imported it, if the trace says how."""
    wording = wording_of(*work, place.op)
    if not wording.module or not place.frame.modules:
        return code
    alias, module = wording.module
    spellings = [
        variable + module.removeprefix(held)
        for variable, held in place.frame.modules
        if f"{module}.".startswith(f"{held}.")
    ]
    spelling = alias if alias in spellings else min(spellings, key=len, default=alias)
    return re.sub(rf"(?<![\w.]){alias}(?=\.)", lambda _: spelling, code)


def _choices(need: Need, library: str | None) -> list[str]:
    (place, work), wording = need, wording_of(need.work, need.place.op)
    if work.stream is None:
        return []
    if work.stream.kind == "legacy":
        return [imported(wording.legacy_stream, place, work)]
    if work.stream.kind == "per-thread":  # no code can name that of another thread
        is_own = work.thread == place.op.thread
        return [imported(wording.per_thread_stream, place, work)] if is_own else []
    return [
        variable.code
        for variable in place.frame.streams
        if variable.stream == work.stream.id and (not library or variable.library in (library, ""))
    ]


def _list_of(needs: Sequence[Need], exactly: bool) -> str | None:
    """A list that holds all of their streams. A loop over it still works if it grows."""
    wanted = {need.work.stream.id for need in needs if need.work.stream}
    lists: dict[str, set[int]] = {}
    for variable in needs[0].place.frame.streams:
        if member := _LIST_MEMBER.fullmatch(variable.code):
            lists.setdefault(member[1], set()).add(variable.stream)
    fitting = (
        name for name, held in lists.items() if held == wanted or (held > wanted and not exactly)
    )
    return None if needs[0].place.is_guessed else next(fitting, None)
