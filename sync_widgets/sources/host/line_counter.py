"""Counts each thread's lines. A source may count those of no interest without running Python."""

import array
from collections.abc import Callable, MutableSequence, Sized
from types import FrameType
from typing import Any


class LineCounter:
    """This one leaves every line to Python."""

    def steps_of_this_thread(self) -> MutableSequence[int]:
        """A list of one number."""
        return array.array("q", [0])

    def in_front_of(self, on_line: Callable[..., Any], busy: Sized) -> Callable[..., Any]:
        """A line callback. It may count a plain line itself while nothing is busy or watched."""
        return on_line

    def note_plain(self, frame: FrameType) -> None:
        """The line that this frame is about to run is of no interest while no memory is watched."""
