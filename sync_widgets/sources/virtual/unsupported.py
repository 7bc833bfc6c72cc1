"""How the simulator says that it cannot serve something."""

from collections.abc import Container
from typing import Any

from sync_widgets.common.errors import SimulatorError


def needs_a_gpu(what: str) -> SimulatorError:
    return SimulatorError(f"{what} needs a real GPU, and this check runs on Numba's simulator.")


class NotServedError(SimulatorError, AttributeError):
    """Also an AttributeError, so that `hasattr` still answers."""


def not_served(name: str) -> NotServedError:
    return NotServedError(
        f"The simulator has no `{name}`. Unless that is misspelt, it needs a real GPU. Streams, "
        "events, copies, pinned memory and launches all work here."
    )


class StandIn:
    """Has the members of one of Numba's classes that can be simulated."""

    _unserved: Container[str] | None = None  # the real class's other members, if they are listed

    def __getattr__(self, name: str) -> Any:
        if self._unserved is None or name in self._unserved:
            raise not_served(f"{type(self).__name__}.{name}")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
