"""`sw.label`: named spans, which go to whichever log is being written."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

OpenLabel = Callable[[str], AbstractContextManager[object]]

_open_label: OpenLabel = contextlib.nullcontext


@contextlib.contextmanager
def labels_going_to(open_label: OpenLabel) -> Iterator[None]:
    global _open_label
    _open_label = open_label
    try:
        yield
    finally:
        _open_label = contextlib.nullcontext


@contextlib.contextmanager
def label(name: str) -> Iterator[None]:
    """Names a span of your code on the timeline. Outside a capture it does nothing."""
    with _open_label(str(name)):
        yield
