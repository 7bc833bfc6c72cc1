"""Reads the user's call stack, with the variables that hold streams in each frame."""

import itertools
from collections.abc import Callable, Iterable
from types import FrameType, FunctionType, ModuleType
from typing import Any

from sync_widgets.libraries import LIBRARY_OF_PACKAGE
from sync_widgets.libraries.user_code import top_package
from sync_widgets.sources.host.call_sites import CallSites, describe_line
from sync_widgets.sources.host.lookup import Scope, instance_dict
from sync_widgets.sources.host.surroundings import Surroundings, surroundings_of
from sync_widgets.sources.host.syntax import Listing, listing_of
from sync_widgets.sources.host.units import COMPREHENSION_FRAMES
from sync_widgets.sources.rawlog.stacks import RawFrame, RawStreamVariable

StreamsIn = Callable[[str, Any], Iterable[RawStreamVariable]]

# By id, since hashing a class can run its metaclass's code.
_HOLD_NO_STREAMS = set(map(id, (ModuleType, FunctionType, type, int, float, str, bool, object)))
_MOST_FRAMES = 12
_MOST_STREAMS = 16  # in one variable
_FULL_SEARCHES = 3  # then a statement looks only at the variables that have held a stream
_MOST_VARIANTS = 256  # of one statement; a loop that makes more streams goes on without names


class _Statement:
    def __init__(self, frame: FrameType, around: Surroundings, modules: object) -> None:
        self.code = frame.f_code  # keeps its id from being used again
        self._usable = around.usable
        source = describe_line(frame.f_code.co_filename, frame.f_lineno or 0)
        self._fields = (source, *around[:-1], modules)
        self._holders: dict[str, None] = {}
        self._searches = 0
        self._variants: dict[tuple[RawStreamVariable, ...], RawFrame] = {(): (*self._fields, ())}

    def as_it_runs(self, frame: FrameType, streams_in: StreamsIn) -> RawFrame:
        self._searches += 1
        names = self._usable if self._searches <= _FULL_SEARCHES else tuple(self._holders)
        if not names or len(self._variants) > _MOST_VARIANTS:
            return self._variants[()]
        scope, found = Scope(frame), []
        for name in names:
            if id(type(value := scope.get(name))) in _HOLD_NO_STREAMS:
                continue
            if held := list(itertools.islice(streams_in(name, value), _MOST_STREAMS)):
                self._holders[name] = None
                found += held
        return self._variants.setdefault(tuple(found), (*self._fields, tuple(found)))


class StackReader:
    def __init__(self, sites: CallSites, streams_in: StreamsIn) -> None:
        self._sites = sites
        self._streams_in = streams_in
        self._statements: dict[tuple[int, int], _Statement | None] = {}
        self._global_modules: dict[tuple[int, int], dict[str, str]] = {}

    def read(self, frame: FrameType) -> tuple[RawFrame, ...]:
        """Outermost first. Frames without source are left out."""
        stack = []
        for each in (frame, *itertools.islice(self._sites.callers(frame), _MOST_FRAMES - 1)):
            key = (id(each.f_code), each.f_lasti)
            if key not in self._statements:
                self._statements[key] = self._statement_of(each)
            if statement := self._statements[key]:
                stack.append(statement.as_it_runs(each, self._streams_in))
        return tuple(reversed(stack))

    def _statement_of(self, frame: FrameType) -> _Statement | None:
        around = surroundings_at(listing_of(frame), frame.f_lasti)
        return around and _Statement(frame, around, self._modules_in(frame, around.usable))

    def _modules_in(self, frame: FrameType, usable: Iterable[str]) -> tuple[tuple[str, str], ...]:
        """Each variable that holds a module of a GPU library, with that module's name."""
        namespace, scope = frame.f_globals, Scope(frame)
        if (key := (id(namespace), len(namespace))) not in self._global_modules:
            self._global_modules[key] = _library_modules(namespace.copy())
        code = frame.f_code
        own = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}.intersection(usable)
        outer = {
            name: module for name, module in self._global_modules[key].items() if name not in own
        }
        return tuple(
            (outer | _library_modules({name: scope.get(name) for name in sorted(own)})).items()
        )


def surroundings_at(listing: Listing, offset: int) -> Surroundings | None:
    offset = listing.instructions[listing.index_at(max(0, offset))].offset
    if offset not in listing.surroundings:
        name, found = listing.code.co_name, None
        if listing.tree and name not in COMPREHENSION_FRAMES:  # its caller is at its statement
            path = listing.path_to(listing.instructions[listing.index_at(offset)])
            found = surroundings_of(listing.tree, path, name == "<lambda>")
        listing.surroundings[offset] = found
    around: Surroundings | None = listing.surroundings[offset]
    return around


def _library_modules(values: dict[str, Any]) -> dict[str, str]:
    names = (
        (v, instance_dict(held).get("__name__", ""))
        for v, held in values.items()
        if issubclass(type(held), ModuleType)
    )
    return {v: name for v, name in names if top_package(name) in LIBRARY_OF_PACKAGE}
