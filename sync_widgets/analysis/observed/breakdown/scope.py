"""The part of a run that a breakdown is limited to."""

import numbers
from dataclasses import dataclass

from sync_widgets.analysis.observed.breakdown.segments import Range
from sync_widgets.common.formatting import duration_text


@dataclass(frozen=True)
class Scope:
    label: str | None = None
    occurrence: int | None = None
    start: float | None = None
    end: float | None = None
    gpu: int | None = None

    def __post_init__(self) -> None:
        self._require("label", str, "a label's name")
        self._require("occurrence", numbers.Integral, "a whole number")
        self._require("gpu", numbers.Integral, "a GPU's number")
        for name in ("start", "end"):
            self._require(name, numbers.Real, "a number of nanoseconds")
            if (time := getattr(self, name)) is not None and not time >= 0:
                raise ValueError(f"`{name}` is {time}, and must be a time from 0 on.")
        if self.occurrence is not None and self.label is None:
            raise ValueError("An occurrence needs a label to be an occurrence of.")

    def _require(self, name: str, kind: type, meaning: str) -> None:
        value = getattr(self, name)
        if value is not None and (isinstance(value, bool) or not isinstance(value, kind)):
            raise TypeError(f"`{name}` must be {meaning}, and not {type(value).__name__}.")

    @property
    def has_range(self) -> bool:
        return self.start is not None or self.end is not None

    def range_in(self, wall: int) -> Range:
        """An end beyond the run's is cut back to it."""
        start = round(min(self.start or 0, wall))
        end = wall if self.end is None else round(min(self.end, wall))
        if self.start is not None and start >= wall:
            raise ValueError(f"The range starts after the trace's end, at {duration_text(wall)}.")
        if self.end is not None and end <= start:
            raise ValueError(
                f"The range's end ({duration_text(end)}) must come after its start "
                f"({duration_text(start)}). Times are whole nanoseconds."
            )
        return start, end
