"""`default-stream-barrier`: default-stream work that serialised independent streams."""

import collections
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sync_widgets.findings.evidence import Evidence, gpu_time, grouped
from sync_widgets.findings.finding import Finding
from sync_widgets.findings.wording import in_all, in_numba, line, named, sentence, stream_name
from sync_widgets.order.guarantees import Order
from sync_widgets.order.steps import Edge, is_queued, main_step, work_step
from sync_widgets.readable import duration_text
from sync_widgets.trace.records import BLOCKING_STREAMS, DEVICE_WORK, Op, Stream

_LEAST_NS = 200_000
_LEAST_SHARE = 0.05
_LEGACY_RULE = ("legacy-waits", "waits-for-legacy", "staged-upload", "seen")


@dataclass
class _Burst:
    """A blocking stream's work between two operations of the legacy stream."""

    ops: list[Op]
    barrier: Op | None = None  # the one that ends it


class _Delay(NamedTuple):
    barrier: Op
    ahead: Op
    behind: Op
    ns: int


def find(evidence: Evidence) -> Iterator[Finding]:
    for delays in grouped(_delays(evidence), lambda delay: delay.barrier.source):
        barrier, ahead, behind, _ = delays[0]
        by_barrier = grouped(delays, lambda delay: delay.barrier.id)
        lost = sum(max(delay.ns for delay in group) for group in by_barrier)
        # After a single download the host may well have needed the result to go on.
        is_one_download = barrier.direction == "device-to-host" and len(by_barrier) == 1
        if lost < _LEAST_NS or not evidence.matters(lost, _LEAST_SHARE) or is_one_download:
            continue
        subject = sentence(named(barrier))
        if _is_argument_handover(barrier):
            subject = (
                f"For a CuPy array passed to a Numba kernel ({line(barrier)}), an event record"
            )
        message = (
            f"{subject} goes to the default stream, which waits for all ordinary streams and "
            f"holds them all back. So {named(behind, barrier)} in {stream_name(behind.stream)} "
            f"waited for {named(ahead, barrier)} in {stream_name(ahead.stream)}, though they share "
            f"no data. Up to {duration_text(lost)} of overlap was lost{in_all(len(by_barrier))}."
        )
        ops = tuple(dict.fromkeys(op for delay in delays for op in delay[:3]))
        yield Finding("default-stream-barrier", message, _fix(barrier), ops, len(by_barrier))


def _delays(evidence: Evidence) -> Iterator[_Delay]:
    timed = {op.id for timer in evidence.timers for op in timer}
    needed: Order | None = None
    for earlier, later in _neighbours(evidence):
        barrier = earlier.barrier
        ahead, behind = (max(burst.ops, key=gpu_time) for burst in (earlier, later))
        if barrier is None or barrier.id in timed or not evidence.seen_order.before(ahead, behind):
            continue
        issued = barrier.call_start if barrier.id in evidence.blocking else later.ops[0].call_start
        durations = (sum(map(gpu_time, burst.ops)) for burst in (earlier, later))
        if (ns := min(earlier.ops[-1].end - issued, *durations)) > 0:
            needed = needed or _order_without_the_legacy_rule(evidence)
            if not needed.before(ahead, behind):
                yield _Delay(barrier, ahead, behind, ns)


def _neighbours(evidence: Evidence) -> list[tuple[_Burst, _Burst]]:
    """Each burst, after the one that finished last of those in other streams before it."""
    pairs = []
    open_bursts: dict[Stream, _Burst] = {}
    closed: dict[Stream, _Burst] = {}
    for op in evidence.run.ops:
        if not op.stream or not is_queued(op):
            continue
        if op.stream.kind == "legacy":
            for burst in open_bursts.values():
                burst.barrier = op
            closed, open_bursts = open_bursts or closed, {}
        elif op.stream.kind in BLOCKING_STREAMS and op.kind in DEVICE_WORK:
            if op.stream not in open_bursts:
                open_bursts[op.stream] = _Burst([])
                if others := [burst for stream, burst in closed.items() if stream != op.stream]:
                    last = max(others, key=lambda burst: burst.ops[-1].end)
                    pairs.append((last, open_bursts[op.stream]))
            open_bursts[op.stream].ops.append(op)
    return pairs


def _order_without_the_legacy_rule(evidence: Evidence) -> Order:
    """What the data, the events and the host's waits ask for. Unchecked work keeps its place."""
    order, ops = evidence.seen_order, evidence.run.ops
    for_data = collections.defaultdict(list)
    for first, _, second, _, _ in evidence.conflicts:
        if order.before(first, second):
            for_data[main_step(second)].append(Edge(main_step(first), "stream"))
    last_in_legacy: dict[int | None, Op] = {}  # its lane's own order, as far as data needs it
    for op in ops:
        if op.stream and op.stream.kind == "legacy" and is_queued(op):
            for key in {a.region.address for a in op.accesses or ()}:
                if key in last_in_legacy:
                    for_data[work_step(op)].append(Edge(work_step(last_in_legacy[key]), "stream"))
                last_in_legacy[key] = op

    def stays(step: int, edge: Edge) -> bool:
        op = ops[step // 2]
        in_legacy = edge.reason == "stream" and op.stream is not None and op.stream.kind == "legacy"
        is_implied = in_legacy or edge.reason in _LEGACY_RULE
        is_join = op.kind == "event-record" and op.intent != "launch" and op.event in awaited
        return not is_implied or is_join or bool(op.unchecked or ops[edge.earlier // 2].unchecked)

    awaited = {op.event for op in ops if op.kind in ("event-wait", "event-sync")}
    edges = [
        [edge for edge in incoming if stays(step, edge)] + for_data.get(step, [])
        for step, incoming in enumerate(order.edges)
    ]
    return Order(edges, order.lanes)


def _is_argument_handover(op: Op) -> bool:
    return op.kind == "event-record" and op.intent == "launch"


def _fix(barrier: Op) -> str:
    if _is_argument_handover(barrier):
        return "Convert each array once beforehand, with `cuda.as_cuda_array(array, sync=False)`."
    if not in_numba(barrier):
        return f"Move {line(barrier)} inside the `with stream:` block of the work it belongs to."
    if barrier.kind == "event-record":
        return f"On {line(barrier)}, name the stream that the event is for: `.record(stream)`."
    how = "`kernel[blocks, threads, stream]`" if barrier.kind == "kernel" else "`stream=stream`"
    return f"Give {line(barrier)} the stream of the work it belongs to: {how}."
