"""Reads the code that is likely to run before the capture's clock starts.

The first look at a line costs far more than a launch, and would show as a gap in the timeline.
"""

import collections
import contextlib
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

from sync_widgets.libraries.user_code import is_library
from sync_widgets.sources.host.frame_locals import locals_of
from sync_widgets.sources.host.sites import site_at
from sync_widgets.sources.host.syntax import Listing, listing_for
from sync_widgets.sources.host.units import place_at

_MOST_INSTRUCTIONS = 4000
_CALLING = ("CALL", "BINARY_", "STORE_SUBSCR", "COMPARE_OP")


def read_ahead(owner: FrameType) -> None:
    """The rest of the owner's code, and the user's functions that it names."""
    variables = dict(locals_of(owner))
    pending = collections.deque([(owner.f_code, owner.f_globals, owner.f_lasti)])
    seen, budget = {id(owner.f_code)}, _MOST_INSTRUCTIONS
    while pending and budget > 0:
        code, module_globals, start = pending.popleft()
        budget -= _read(listing_for(code, module_globals), start, budget)
        names = (*code.co_names, *code.co_varnames, *code.co_freevars, *code.co_cellvars)
        held = [variables.get(name, module_globals.get(name)) for name in names]
        for inner, its_globals in _code_among([*code.co_consts, *held], module_globals):
            if id(inner) not in seen:
                seen.add(id(inner))
                pending.append((inner, its_globals, 0))


def _read(listing: Listing, start: int, most: int) -> int:
    ahead = [step for step in listing.instructions if step.offset >= start][:most]
    line = None
    for step in ahead:
        begins_line = step.positions is not None and step.positions.lineno != line
        line = step.positions and step.positions.lineno
        # If this code does run, the watch meets the same trouble and owns up to it.
        with contextlib.suppress(Exception):
            if begins_line or step.opname.startswith(_CALLING):
                place_at(listing, step.offset)
            if step.opname.startswith(_CALLING):
                site_at(listing, step.offset)
    return len(ahead)


def _code_among(
    values: list[Any], module_globals: dict[str, Any]
) -> list[tuple[CodeType, dict[str, Any]]]:
    found = []
    for value in values:
        function = value.__func__ if type(value) is MethodType else value
        if type(value) is CodeType:
            found.append((value, module_globals))
        elif type(function) is FunctionType and _is_users(function):
            found.append((function.__code__, function.__globals__))
    return found


def _is_users(function: FunctionType) -> bool:
    return not is_library(function.__code__.co_filename, function.__module__)
