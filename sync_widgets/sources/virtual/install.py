"""Switches the virtual GPU on: for good, or for the length of a block."""

import contextlib
import importlib.abc
import sys
import threading
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from sync_widgets.common.cells import running_shell
from sync_widgets.libraries.cupy import CuPyAdapter
from sync_widgets.libraries.user_code import is_library, top_package
from sync_widgets.sources.virtual import host_clocks, switch
from sync_widgets.sources.virtual.cupy_api.modules import MODULES
from sync_widgets.sources.virtual.gpu import notices, streams
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.numba_api import members
from sync_widgets.sources.virtual.unsupported import not_simulated

Namespace = dict[str, Any]

_lock = threading.RLock()
_undo = contextlib.ExitStack()
_stand_ins: dict[int, tuple[Any, Any]] = {}  # by the real object's id: it, and its stand-in


def switch_on(*namespaces: Namespace) -> None:
    """Names that users imported earlier are rebound, in their modules and in `namespaces`."""
    with _lock:
        if not switch.users:
            _patch()
        switch.users += 1
        _rebind([*namespaces, *_users_namespaces()])


@contextlib.contextmanager
def virtual_gpu(*namespaces: Namespace) -> Iterator[None]:
    """The caller tells the user that the results are simulated."""
    switch_on(*namespaces)
    try:
        with notices.muted():
            yield
    finally:
        with _lock:
            switch.users -= 1
            if not switch.users:
                _undo.close()
                _restore([*namespaces, *_users_namespaces()])


def _patch() -> None:
    for owner, name, stand_in in (*members.replacements(), *host_clocks.replacements()):
        if name in vars(owner):
            _undo.callback(setattr, owner, name, vars(owner)[name])
        else:
            _undo.callback(delattr, owner, name)
        if isinstance(owner, ModuleType) and name in vars(owner):
            _stand_ins[id(getattr(owner, name))] = getattr(owner, name), stand_in
        setattr(owner, name, stand_in)
    _undo.enter_context(host_clocks.modelled_datetime())
    if shell := running_shell():
        shell.events.register("post_run_cell", _after_a_cell)
        _undo.callback(shell.events.unregister, "post_run_cell", _after_a_cell)
    real = {n: m for n, m in list(sys.modules.items()) if _is_cupys(n)}
    for name in real.keys() & MODULES.keys():
        _stand_ins[id(real[name])] = real[name], MODULES[name]
        for member, stand_in in vars(MODULES[name]).items():
            value = vars(real[name]).get(member)
            if callable(value) and top_package(getattr(value, "__module__", "cupy")) != "numpy":
                _stand_ins[id(value)] = value, stand_in
    _undo.callback(_put_cupy, real)
    _put_cupy(MODULES)
    sys.meta_path.insert(0, _REST_OF_CUPY)
    _undo.callback(sys.meta_path.remove, _REST_OF_CUPY)


def _after_a_cell(result: Any) -> None:
    notices.cell_ended()
    if result and result.error_in_exec:  # its traceback keeps a capturing stream alive
        streams.cancel_captures()
    # The stop button may have hit the user's own code, such as a thread's `join`.
    if result and isinstance(result.error_in_exec, KeyboardInterrupt):
        driver.abandon_work()


def _is_cupys(module_name: str) -> bool:
    return top_package(module_name) in CuPyAdapter.packages


def _put_cupy(modules: dict[str, ModuleType]) -> None:
    for name in list(filter(_is_cupys, sys.modules)):
        del sys.modules[name]
    sys.modules.update(modules)


def _rebind(namespaces: list[Namespace]) -> None:
    _replace(namespaces, {key: stand_in for key, (_, stand_in) in _stand_ins.items()})


def _restore(namespaces: list[Namespace]) -> None:
    _replace(namespaces, {id(stand_in): real for real, stand_in in _stand_ins.values()})
    _stand_ins.clear()


def _replace(namespaces: list[Namespace], by_id: dict[int, Any]) -> None:
    for namespace in namespaces:
        found = [(name, value) for name, value in list(namespace.items()) if id(value) in by_id]
        namespace.update((name, by_id[id(value)]) for name, value in found)


def _users_namespaces() -> Iterator[Namespace]:
    for name, module in list(sys.modules.items()):
        namespace = vars(module) if type(module) is ModuleType else {}
        file = namespace.get("__file__")
        if name == "__main__" or (isinstance(file, str) and not is_library(file, name)):
            yield namespace


class _RestOfCuPy(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Any other part of CuPy can be imported, and refuses when it is used."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self, is_package=True) if _is_cupys(fullname) else None

    def exec_module(self, module: ModuleType) -> None:
        def refuse(name: str) -> None:
            raise not_simulated(f"{module.__name__}.{name}")

        vars(module)["__getattr__"] = refuse


_REST_OF_CUPY = _RestOfCuPy()
