"""What an answer did, as an exercise's `kernels` and `demands` see it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.course.exercises import overlap, timing
from sync_widgets.course.exercises.attempts import Attempt
from sync_widgets.course.exercises.data_flow import READS, WRITES, DataFlow, regions
from sync_widgets.course.exercises.data_flow import overlap as share_bytes
from sync_widgets.course.exercises.origin import Origins
from sync_widgets.course.exercises.results import Located, located
from sync_widgets.trace.records import Op

COPIES = ("upload", "download", "device copy")


class Launch(NamedTuple):
    op: Op
    reads: set[int]  # the positions of arguments
    writes: set[int]
    feeds: set[int]  # the positions of the parts of the result that its output reaches
    step: int  # 1 if it reads no kernel's output, and else one more than that kernel's
    is_last: bool  # it feeds the result, and through no other kernel
    reads_shared_memory: bool  # this and the next are known only with `inside_kernels`
    has_grid_sync: bool


Kernels = Mapping[str, Callable[[Launch], Any]]


class Work:
    def __init__(self, attempt: Attempt, expected: Any, evidence: Evidence) -> None:
        self.ops, self.threads = attempt.run.ops, attempt.run.threads
        self._evidence, self._arguments = evidence, attempt.arguments
        self._flow = DataFlow(attempt.run)
        self._concurrency = overlap.Concurrency(attempt.run)
        origins = Origins(self._flow, attempt.host, [a for each in self._arguments for a in each])
        self._feeds: dict[int, set[int]] = {}
        self.origin_faults = []
        for position, results in _parts(attempt.returned, expected).items():
            name = f"Part {position + 1} of the result" if type(expected) is tuple else "The result"
            for origin in (origins.of(result, name) for result in results):
                self.origin_faults += [origin.fault] if origin.fault else []
                for op in origin.feeders:
                    self._feeds.setdefault(op.id, set()).add(position)
        kernels = [op for op in evidence.work if op.kind == "kernel"]
        fed = [
            parent for op in kernels if op.id in self._feeds for parent in self._flow.parents(op)
        ]
        earlier = {op.id for op in self._flow.with_ancestors(fed)}
        calls = [call["args"] for call, _ in attempt.host.launches]
        calls = calls if len(calls) == len(kernels) else [{}] * len(kernels)
        self.launches = [
            Launch(
                op,
                self.arguments_read(op),
                self.arguments_written(op),
                self._feeds.get(op.id, set()),
                self._flow.step(op),
                op.id in self._feeds and op.id not in earlier,
                args.get("reads_shared", False),
                args.get("cooperative", False),
            )
            for op, args in zip(kernels, calls, strict=True)
        ]

    def arguments_read(self, op: Op) -> set[int]:
        return self._arguments_in(op, READS)

    def arguments_written(self, op: Op) -> set[int]:
        return self._arguments_in(op, WRITES)

    def can_overlap(self, first: Op, second: Op) -> bool:
        return self._concurrency.allows(first, second)

    def is_after(self, later: Op, earlier: Op) -> bool:
        """Whether the order of the calls guarantees it."""
        return self._evidence.order.before(earlier, later)

    def timers_around(self, launches: Sequence[Launch]) -> list[tuple[Op, Op]]:
        """The pairs of clock reads or event records that cover them, and nothing else."""
        sound = timing.sound_timers(self._evidence, [launch.op for launch in launches])
        return [(timer.start, timer.stop) for timer in sound]

    def called(self, name: str, kernels: Kernels, is_sound: bool) -> list[Op]:
        """Where the result is wrong or undefined, its origin says little, so names count too."""
        by_name = [op for op in self._evidence.work if op.name == name]
        if name in kernels:
            found = [launch.op for launch in self.launches if kernels[name](launch)]
        elif name in COPIES:
            found = [op for op in by_name if op.id in self._feeds]
            if name == "download" and not found:  # a kernel may write straight to the host
                found = [launch.op for launch in self.launches if _delivers(launch)]
        else:
            return by_name
        return found if is_sound else found + by_name

    def _arguments_in(self, op: Op, modes: Sequence[str]) -> set[int]:
        used = regions(op, modes)
        return {
            position
            for position, arrays in enumerate(self._arguments)
            if any(each.region and share_bytes(each.region, at) for each in arrays for at in used)
        }


def _delivers(launch: Launch) -> bool:
    accesses = launch.op.accesses or ()
    return any(each.memory != "device" and each.mode in WRITES for each in accesses)


def _parts(returned: Any, expected: Any) -> dict[int, list[Located]]:
    """By position, without those that may be anything."""
    if not isinstance(expected, tuple):
        returned, expected = [returned], [expected]
    elif not isinstance(returned, tuple | list):
        return {}
    pairs = enumerate(zip(returned, expected, strict=False))
    return {at: located(part) for at, (part, wanted) in pairs if wanted is not ...}
