"""How the simulator says that it cannot serve something."""

from typing import Any

from sync_widgets.errors import SimulatorError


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

    def __getattr__(self, name: str) -> Any:
        raise not_served(f"{type(self).__name__}.{name}")
