"""Logs the lines that take and give back locks, which are C objects and cannot be patched."""

import ast
import threading
from types import FrameType
from typing import Any

from sync_widgets.sources.host import lookup
from sync_widgets.sources.host.journal import Journal
from sync_widgets.sources.host.lock_syntax import LockUses

_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_NONE = LockUses((), (), ())


class HeldLocks:
    """Those of one frame. A release is logged only when its line is over."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._blocks: dict[ast.expr, object] = {}
        self._releasing: list[object] = []

    def move_to(self, frame: FrameType, uses: LockUses | None) -> None:
        held, acquired, released = uses or _NONE
        ended = [self._blocks.pop(block) for block in list(self._blocks) if block not in held]
        for lock in filter(None, [*self._releasing, *ended]):
            self._journal.lock(lock, taken=False)
        self._releasing = []
        begun = [block for block in held if block not in self._blocks]
        if (begun or acquired or released) and self._journal.logs_locks:
            scope = lookup.Scope(frame)
            self._blocks |= {block: self._take(_value_of(block, scope)) for block in begun}
            for expression in acquired:  # if that fails, no release will match it
                self._take(_value_of(expression, scope))
            self._releasing = [lock_in(_value_of(expression, scope)) for expression in released]

    def _take(self, value: Any) -> object:
        if lock := lock_in(value):
            self._journal.lock(lock, taken=True)
            if (token := self._journal.notifications.get(lock)) is not None:
                self._journal.write(
                    self._journal.state(), "thread-resume", "condition", None, token=token
                )
        return lock


def lock_in(value: Any) -> object:
    """The value, or a condition's lock. None for anything else."""
    if issubclass(type(value), threading.Condition):
        value = lookup.instance_dict(value).get("_lock")
    return value if type(value) in _LOCKS else None


def _value_of(node: ast.expr, scope: lookup.Scope) -> Any:
    match node:
        case ast.Name(name):
            return scope.get(name)
        case ast.Constant(value):
            return value
        case ast.Attribute(owner, name):
            return lookup.attribute(_value_of(owner, scope), name)
        case ast.BinOp(left, operator, right):
            return lookup.calculate(type(operator), _value_of(left, scope), _value_of(right, scope))
        case ast.Subscript(owner, key):
            if lookup.is_plain_container(container := _value_of(owner, scope)):
                return lookup.item(container, _value_of(key, scope))
    return lookup.MISSING
