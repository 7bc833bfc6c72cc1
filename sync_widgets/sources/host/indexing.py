"""Abstract interpretation of attributes and subscripts, and the bytes that they access."""

import ast
import types
from typing import Any

from sync_widgets.sources.host import known_functions as known
from sync_widgets.sources.host import lookup, values
from sync_widgets.sources.host.effects import Effects
from sync_widgets.sources.host.syntax import Point, end_of
from sync_widgets.sources.host.values import DEVICE, FRESH, OPAQUE, CallResult, KnownObject, View


def member(node: ast.Attribute, owner: Any) -> Any:
    name = node.attr
    if type(owner) is KnownObject:
        value = lookup.attribute(owner.value, name)
        if value is not lookup.MISSING:
            return values.abstract(value, f"{owner.name}.{name}")
        if values.is_users(owner.value):
            return CallResult(end_of(node))  # a property
        return OPAQUE if type(owner.value) is types.ModuleType else FRESH
    if name in known.METADATA_ATTRIBUTES:
        if (
            type(owner) is View
            and owner.exact
            and name in ("shape", "size", "ndim", "nbytes", "itemsize")
        ):
            return getattr(owner.array, name)
        return FRESH
    if type(owner) is View:
        return View(owner.array.T, owner.name, owner.exact) if name == "T" else owner.inexact()
    return owner if owner is DEVICE or owner is OPAQUE or type(owner) is CallResult else FRESH


def load(effects: Effects, node: ast.Subscript, owner: Any, key: Any, widen: bool) -> Any:
    if type(owner) is View:
        part, is_view = _select(effects, node, owner, key, widen)
        if is_view is None:
            effects.access(node, "keep", part)
        elif not is_view:
            effects.access(node, "read", part)
            return FRESH
        return part
    if type(owner) is KnownObject:
        return _item_of(effects, node, owner, _unpacked_key(key))
    if type(owner) in (list, tuple):
        found = lookup.item(owner, key)
        return _any_of(owner) if found is lookup.MISSING else found
    if owner is OPAQUE or type(owner) is CallResult:
        effects.access(node, "keep", owner)
        return owner
    return DEVICE if owner is DEVICE else FRESH


def store(effects: Effects, at: Point, owner: Any, key: Any, value: Any, widen: bool) -> None:
    if owner is DEVICE or (type(owner) is KnownObject and lookup.is_plain_container(owner.value)):
        return
    if type(owner) is View:
        effects.access_all(at, "read", value)
        effects.access(at, "write", _select(effects, at, owner, key, widen)[0])
    elif type(owner) is not KnownObject or not values.is_users(owner.value):
        effects.access_all(at, "keep", value)
        effects.access(at, "write" if owner is OPAQUE else "keep", owner)


def _select(
    effects: Effects, at: ast.AST | Point, owner: View, key: Any, widen: bool
) -> tuple[View, bool | None]:
    """The selected part, and whether loading it only makes a view (None if unknown)."""
    key = _unpacked_key(key)
    parts = key if type(key) is tuple else (key,)
    index = lookup.basic_index(key)
    if index is not None and owner.exact:
        try:
            # With an Ellipsis, NumPy makes a view even of one element, and so reads nothing.
            array = owner.array[index if ... in index else (*index, ...)]
        except (IndexError, ValueError):
            return View(owner.array[None][:0], owner.name), True
        is_view = array.ndim > 0 or ... in index
        if not widen:
            return View(array, owner.name), is_view
        # Widen along the last index, which a hot loop most likely varies.
        effects.access(at, "keep", owner)
        row = index[:-1]
        return View(owner.array[row if ... in row else (*row, ...)], owner.name, False), is_view
    if any(type(part) in (View, list, KnownObject) for part in parts):
        effects.access_all(at, "read", key)
        return owner.inexact(), False
    if any(type(part) in (slice, str) or part is ... for part in parts):
        return owner.inexact(), True
    return owner.inexact(), False if len(parts) >= owner.array.ndim and owner.exact else None


def _item_of(effects: Effects, node: ast.Subscript, owner: KnownObject, key: Any) -> Any:
    if lookup.is_plain_container(owner.value):
        found = lookup.item(owner.value, key)
        if found is lookup.MISSING:
            return _any_of(owner)
        spelling = int(key) if type(key) in lookup.INTEGERS else key
        return values.abstract(
            found, owner.name if type(key) is slice else f"{owner.name}[{spelling!r}]"
        )
    if values.is_users(owner.value):
        return CallResult(end_of(node))
    if type(owner.value).__module__.startswith("numpy"):  # such as the iterator array.flat
        effects.access(node, "read", OPAQUE)
    return OPAQUE


def _any_of(container: Any) -> Any:
    return OPAQUE if any(True for _ in values.arrays_within(container)) else FRESH


def _unpacked_key(key: Any) -> Any:
    """Unpacks a tuple held in a variable, so that it indexes like a tuple literal."""
    if type(key) is KnownObject and type(key.value) is tuple:
        return tuple(values.abstract(part, key.name) for part in key.value)
    return key
