"""What attributes and subscripts of a described value give, and which bytes they touch."""

import ast
import types
from typing import Any

from sync_widgets.sources.host import known_functions as known
from sync_widgets.sources.host import lookup, values
from sync_widgets.sources.host.effects import Effects
from sync_widgets.sources.host.syntax import Point, end_of
from sync_widgets.sources.host.values import DEVICE, FRESH, OPAQUE, Held, Result, View


def member(node: ast.Attribute, owner: Any) -> Any:
    name = node.attr
    if type(owner) is Held:
        value = lookup.attribute(owner.value, name)
        if value is not lookup.MISSING:
            return values.describe(value, f"{owner.name}.{name}")
        if values.is_users(owner.value):
            return Result(end_of(node))  # a property
        return OPAQUE if type(owner.value) is types.ModuleType else FRESH
    if name in known.DESCRIPTIONS:
        if (
            type(owner) is View
            and owner.exact
            and name in ("shape", "size", "ndim", "nbytes", "itemsize")
        ):
            return getattr(owner.array, name)
        return FRESH
    if type(owner) is View:
        return View(owner.array.T, owner.name, owner.exact) if name == "T" else owner.blurred()
    return owner if owner is DEVICE or owner is OPAQUE or type(owner) is Result else FRESH


def load(effects: Effects, node: ast.Subscript, owner: Any, key: Any, roughly: bool) -> Any:
    if type(owner) is View:
        part, is_view = _select(effects, node, owner, key, roughly)
        if is_view is None:
            effects.touch(node, "keep", part)
        elif not is_view:
            effects.touch(node, "read", part)
            return FRESH
        return part
    if type(owner) is Held:
        return _item_of(effects, node, owner, _plain(key))
    if type(owner) in (list, tuple):
        found = lookup.item(owner, key)
        return _any_of(owner) if found is lookup.MISSING else found
    if owner is OPAQUE or type(owner) is Result:
        effects.touch(node, "keep", owner)
        return owner
    return DEVICE if owner is DEVICE else FRESH


def store(effects: Effects, at: Point, owner: Any, key: Any, value: Any, roughly: bool) -> None:
    if owner is DEVICE or (type(owner) is Held and lookup.is_plain_container(owner.value)):
        return
    if type(owner) is View:
        effects.touch_all(at, "read", value)
        effects.touch(at, "write", _select(effects, at, owner, key, roughly)[0])
    elif type(owner) is not Held or not values.is_users(owner.value):
        effects.touch_all(at, "keep", value)
        effects.touch(at, "write" if owner is OPAQUE else "keep", owner)


def _select(
    effects: Effects, at: ast.AST | Point, owner: View, key: Any, roughly: bool
) -> tuple[View, bool | None]:
    """The part that a subscript picks, and whether loading it only makes a view."""
    key = _plain(key)
    parts = key if type(key) is tuple else (key,)
    index = lookup.basic_index(key)
    if index is not None and owner.exact:
        try:
            # With an Ellipsis, NumPy makes a view even of one element, and so reads nothing.
            array = owner.array[index if ... in index else (*index, ...)]
        except (IndexError, ValueError):
            return View(owner.array[None][:0], owner.name), True
        is_view = array.ndim > 0 or ... in index
        if not roughly:
            return View(array, owner.name), is_view
        # A hot loop most likely runs along the last index, as when it fills one slot of a ring.
        effects.touch(at, "keep", owner)
        row = index[:-1]
        return View(owner.array[row if ... in row else (*row, ...)], owner.name, False), is_view
    if any(type(part) in (View, list, Held) for part in parts):
        effects.touch_all(at, "read", key)
        return owner.blurred(), False
    if any(type(part) in (slice, str) or part is ... for part in parts):
        return owner.blurred(), True
    return owner.blurred(), False if len(parts) >= owner.array.ndim and owner.exact else None


def _item_of(effects: Effects, node: ast.Subscript, owner: Held, key: Any) -> Any:
    if lookup.is_plain_container(owner.value):
        found = lookup.item(owner.value, key)
        if found is lookup.MISSING:
            return _any_of(owner)
        spelling = int(key) if type(key) in lookup.INTEGERS else key
        return values.describe(
            found, owner.name if type(key) is slice else f"{owner.name}[{spelling!r}]"
        )
    if values.is_users(owner.value):
        return Result(end_of(node))
    if type(owner.value).__module__.startswith("numpy"):  # such as the iterator array.flat
        effects.touch(node, "read", OPAQUE)
    return OPAQUE


def _any_of(container: Any) -> Any:
    return OPAQUE if any(True for _ in values.views_in(container)) else FRESH


def _plain(key: Any) -> Any:
    """A tuple kept in a variable indexes as one that is written out."""
    if type(key) is Held and type(key.value) is tuple:
        return tuple(values.describe(part, key.name) for part in key.value)
    return key
