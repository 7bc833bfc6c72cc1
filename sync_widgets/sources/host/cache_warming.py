"""Warms the bytecode and AST caches before the capture's clock starts.

Analysing a line for the first time costs far more than a launch, and would show as a gap in the
timeline.
"""

import collections
import contextlib
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

from sync_widgets.libraries.frame_locals import locals_of
from sync_widgets.libraries.user_code import is_library
from sync_widgets.sources.host.sites import site_at
from sync_widgets.sources.host.stacks import surroundings_at
from sync_widgets.sources.host.syntax import Listing, listing_for
from sync_widgets.sources.host.units import info_at

_MOST_INSTRUCTIONS = 4000
_CALLING = ("CALL", "BINARY_", "STORE_SUBSCR", "COMPARE_OP")


def warm_caches(owner: FrameType) -> None:
    """Analyses the rest of the owner's code, and the user functions that it refers to."""
    variables = dict(locals_of(owner))
    pending = collections.deque([(owner.f_code, owner.f_globals, owner.f_lasti)])
    seen, budget = {id(owner.f_code)}, _MOST_INSTRUCTIONS
    while pending and budget > 0:
        code, module_globals, start = pending.popleft()
        budget -= _analyse(listing_for(code, module_globals), start, budget)
        names = (*code.co_names, *code.co_varnames, *code.co_freevars, *code.co_cellvars)
        held = [variables.get(name, module_globals.get(name)) for name in names]
        for inner, its_globals in _code_among([*code.co_consts, *held], module_globals):
            if id(inner) not in seen:
                seen.add(id(inner))
                pending.append((inner, its_globals, 0))


def _analyse(listing: Listing, start: int, most: int) -> int:
    ahead = [instruction for instruction in listing.instructions if instruction.offset >= start][
        :most
    ]
    line = None
    for instruction in ahead:
        begins_line = instruction.positions is not None and instruction.positions.lineno != line
        line = instruction.positions and instruction.positions.lineno
        # If this code does run, the tracer hits the same error and reports it.
        with contextlib.suppress(Exception):
            if begins_line or instruction.opname.startswith(_CALLING):
                info_at(listing, instruction.offset)
            if instruction.opname.startswith(_CALLING):
                site_at(listing, instruction.offset)
                surroundings_at(listing, instruction.offset)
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
