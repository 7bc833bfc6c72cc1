"""Reaching definitions over a trace's accesses: whose output each operation reads.

It goes by the order of the calls, which is the order of the accesses in a run with no race. A
write that is not certain may have happened, but hides nothing that was written before it.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sync_widgets.trace.records import DEVICE_WORK, Op, Run
from sync_widgets.trace.regions import Region

READS = ("read", "atomic", "unknown")
WRITES = ("write", "atomic", "unknown")
_EVERYTHING = Region(0, 1 << 64)


class Write(NamedTuple):
    region: Region
    op: Op


class DataFlow:
    def __init__(self, run: Run) -> None:
        self.ops = run.ops
        self._live: list[Write] = []
        self._parents: dict[int, set[int]] = {}
        self._steps: dict[int, int] = {}
        for op in run.ops:
            if op.kind in (*DEVICE_WORK, "host-access") and not op.error:
                self._add(op)

    def writes_to(self, region: Region, on_host: bool = False) -> list[Write]:
        """Those that may still show at the end of the run, oldest first."""
        found = [write for write in self._live if overlap(write.region, region)]
        # On the virtual GPU, a host array may get the address of a device array that was freed.
        return [write for write in found if not (on_host and _is_on_the_device(write))]

    def last_writes_to(self, region: Region, on_host: bool) -> list[Write]:
        """Those that no later write touches."""
        writes = self.writes_to(region, on_host)
        return [
            write
            for place, write in enumerate(writes)
            if not any(
                later.op is not write.op and overlap(later.region, write.region)
                for later in writes[place + 1 :]
            )
        ]

    def parents(self, op: Op) -> list[Op]:
        return [self.ops[id] for id in self._parents.get(op.id, ())]

    def step(self, op: Op) -> int:
        """The most kernels that its data has passed through, itself included."""
        return self._steps.get(op.id, 0)

    def with_ancestors(self, ops: Iterable[Op]) -> list[Op]:
        found, pending = set(), [op.id for op in ops]
        while pending:
            if (id := pending.pop()) not in found:
                found.add(id)
                pending += self._parents.get(id, ())
        return [self.ops[id] for id in sorted(found)]

    def _add(self, op: Op) -> None:
        read = [] if op.kind == "host-access" else regions(op, READS)
        parents = {write.op.id: write.op for region in read for write in self.writes_to(region)}
        if op.direction == "host-to-device":
            # Only the copies that Numba makes for a NumPy argument are followed through the host.
            parents = {id: each for id, each in parents.items() if each.intent == "launch"}
        self._parents[op.id] = set(parents)
        steps = max(map(self.step, parents.values()), default=0)
        self._steps[op.id] = steps + (op.kind == "kernel")
        if op.kind == "host-access":
            written = [each.region for each in op.accesses or () if each.mode == "write"]
        else:
            written = regions(op, WRITES)
        for access in op.accesses or ():
            if access.mode == "write" and access.certain:
                self._live = [each for each in self._live if not access.region.covers(each.region)]
        self._live += (Write(region, op) for region in written)


def _is_on_the_device(write: Write) -> bool:
    accesses = write.op.accesses or ()
    return any(each.region == write.region and each.memory == "device" for each in accesses)


def regions(op: Op, modes: Iterable[str]) -> list[Region]:
    """A kernel that could not be checked may use anything."""
    if op.kind == "kernel" and op.unchecked:
        return [_EVERYTHING]
    return [access.region for access in op.accesses or () if access.mode in modes]


def overlap(first: Region, second: Region) -> bool:
    return first.overlaps(second) is not False
