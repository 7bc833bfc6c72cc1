"""The errors for CUDA features that the virtual GPU does not simulate."""

from collections.abc import Container
from typing import Any

from sync_widgets.common.errors import SimulatorError


def needs_a_gpu(what: str) -> SimulatorError:
    return SimulatorError(f"{what} needs a real GPU, and this check runs on Numba's simulator.")


class NotSimulatedError(SimulatorError, AttributeError):
    """Also an AttributeError, so that `hasattr` still answers."""


def not_simulated(name: str) -> NotSimulatedError:
    return NotSimulatedError(
        f"The simulator has no `{name}`. Unless that is misspelt, it needs a real GPU. Streams, "
        "events, copies, pinned memory and launches all work here."
    )


class StandIn:
    """The base of classes that imitate Numba's. A member that is not simulated says so."""

    _unsupported: Container[str] | None = None  # the real class's other members, if they are listed

    def __getattr__(self, name: str) -> Any:
        if self._unsupported is None or name in self._unsupported:
            raise not_simulated(f"{type(self).__name__}.{name}")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
