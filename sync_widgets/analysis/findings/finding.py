"""A Finding: one fault, with its message, its fix and its operations."""

from dataclasses import dataclass

from sync_widgets.common.cells import running_cell, seen_from
from sync_widgets.common.formatting import printable
from sync_widgets.trace.records import KernelFault, Op, Source

RACES = ("race", "possible-race")


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault. `count` says how often it happened, and `ops` holds those of every time."""

    kind: str  # one of rules.KINDS, or one that only an exercise looks for
    message: str
    fix: str
    ops: tuple[Op, ...]
    count: int = 1
    inside: KernelFault | None = None  # the two threads, for a fault inside a kernel

    @property
    def kernel_lines(self) -> list[Source]:
        """Those of its two threads, for a fault inside a kernel."""
        actions = (self.inside.first, self.inside.second) if self.inside else ()
        return list(dict.fromkeys(action.source for action in actions if action.source))

    def __repr__(self) -> str:
        times = f" ({self.count} times)" if self.count > 1 else ""
        fix = f" Fix: {self.fix}" if self.fix else ""
        return printable(seen_from(running_cell(), f"{self.kind}{times}: {self.message}{fix}"))


def is_race(finding: Finding) -> bool:
    """Between operations, or between the threads of a kernel."""
    return finding.kind in RACES or finding.inside is not None


def is_between_operations(finding: Finding) -> bool:
    """Whether it is a race that another order of the operations would show."""
    return finding.kind in RACES and not finding.inside
