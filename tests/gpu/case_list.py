"""Lists the programs in cases/, and says what each must and must not be told."""

import contextlib
import importlib
import importlib.util
import pkgutil
import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple
from unittest.mock import MagicMock

from tests.gpu import cases

_CUPY = ("cupy", "cupy.cuda", "cupyx", "cupyx.profiler", "cupyx.scipy")


class Program(NamedTuple):
    name: str
    topic: str
    run: Callable
    expected: str | None
    allowed: tuple[str, ...]
    array: str | None

    def complaints(self, findings):
        kinds = {finding.kind for finding in findings}
        wrong = [
            f"unexpected {f!r}" for f in findings if f.kind not in (self.expected, *self.allowed)
        ]
        if self.expected and self.expected not in kinds:
            return [f"no {self.expected}", *wrong]
        messages = [finding.message for finding in findings if finding.kind == self.expected]
        if self.array and not any(self.array in message for message in messages):
            wrong.append(f"{self.array} is not named in {messages}")
        return wrong


@contextlib.contextmanager
def _cupy_or_a_stand_in():
    """Judging a program's log takes only its labels, so a base install can do it too."""
    missing = () if importlib.util.find_spec("cupy") else _CUPY
    sys.modules.update({name: MagicMock(name=name) for name in missing})
    try:
        yield
    finally:
        for name in missing:
            del sys.modules[name]


def _namespaces():
    for found in pkgutil.walk_packages(cases.__path__, "tests.gpu.cases."):
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # cupyx.jit's
            module = importlib.import_module(found.name)
        topic = found.name.split(".")[3]
        if hasattr(module, "fixed"):
            yield topic, found.name.rpartition(".")[2], module
        for name, value in vars(module).items():
            if isinstance(value, type) and hasattr(value, "fixed"):
                yield topic, name, value


def _programs():
    for topic, name, case in _namespaces():
        allowed = getattr(case, "ALLOWED", ())
        if hasattr(case, "broken"):
            array = getattr(case, "ARRAY", None)
            yield Program(f"{name}.broken", topic, case.broken, case.EXPECT, allowed, array)
        yield Program(f"{name}.fixed", topic, case.fixed, None, allowed, None)


with _cupy_or_a_stand_in():
    # A fault ruins the process for everything after it.
    PROGRAMS = sorted(_programs(), key=lambda program: program.expected == "late-error")
