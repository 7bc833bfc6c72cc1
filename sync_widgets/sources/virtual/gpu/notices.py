"""Tells the user, once a cell or script, that the times which they read are modelled."""

import contextlib
from collections.abc import Iterator

from sync_widgets.common.announcing import announce
from sync_widgets.sources.virtual.gpu import card

_NOTICE = f"Times on the virtual GPU are simulated, from a model of an {card.NAME}."

_mutes: list[None] = []
_said_outside_notebooks: set[str] = set()


def times_are_modelled() -> None:
    if not _mutes:
        announce(_NOTICE, _said_outside_notebooks)


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """For a caller that says so itself."""
    _mutes.append(None)
    try:
        yield
    finally:
        _mutes.pop()
