"""Checks that happens-before permits the overlap that an exercise requires, or explains why not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.wording import line, named, sentence, stream_name
from sync_widgets.analysis.happens_before.locks import CriticalSections, streams_take_turns
from sync_widgets.analysis.happens_before.steps import (
    Reason,
    main_step,
    op_id_of,
)
from sync_widgets.analysis.happens_before.vector_clocks import guaranteed_order
from sync_widgets.analysis.observed.blocking import as_promised_wait
from sync_widgets.trace.records import Op, Run


class Overlap(NamedTuple):
    """At least `count` operations called `first` are each unordered with one called `second`."""

    first: str
    second: str
    count: int = 1  # type: ignore[assignment]  # hides tuple.count, which nobody needs here

    def __str__(self) -> str:
        subject = (
            f"`{self.first}`" if self.count == 1 else f"{self.count} `{self.first}` operations"
        )
        return f"{subject} can overlap {'another ' * (self.first == self.second)}`{self.second}`"


# The most informative first. {} is the operation that the edge leads into.
_WHY: dict[Reason, tuple[str, str]] = {
    "sync": ("the host waits in {}", "Queue the independent work first, or wait for less."),
    "query": ("the host has made a query in {}", "Queue the independent work first."),
    "blocking-copy": (
        "{} blocks the host until the work before it has finished",
        "Make that copy before the other work is queued, or give it pinned memory and a stream.",
    ),
    "staged-upload": ("{} first waits for its stream", "Give it pinned memory and a stream."),
    "legacy-waits": (
        "{} is in the legacy default stream, which waits for all blocking streams",
        "Give that call a stream: that of the other work on its data, if there is any.",
    ),
    "waits-for-legacy": (
        "{} waits for all earlier work in the legacy default stream",
        "Keep the work that should overlap out of the default stream.",
    ),
    "event": (
        "{} waits for an event that is recorded after it",
        "Record the event earlier, or wait for it later.",
    ),
    "handoff": ("one thread waits for another, in {}", "Start both threads before joining one."),
}


class Concurrency:
    """Which operations can run at the same time."""

    def __init__(self, run: Run) -> None:
        ops = map(_pageable_as_synchronous, map(_without_a_librarys_answer, run.ops))
        self.order = guaranteed_order(replace(run, ops=tuple(ops)))
        self.sections = CriticalSections(run, self.order)

    def allows(self, a: Op, b: Op) -> bool:
        is_ordered = self.order.before(a, b) or self.order.before(b, a)
        return not (a is b or is_ordered or _are_serialised(a, b) or self.sections.keep_apart(a, b))


def find(
    run: Run, wanted: Sequence[Overlap], called: Callable[[str], list[Op]]
) -> Iterator[Finding]:
    concurrency = Concurrency(run)
    told: list[set[Op]] = []
    for overlap in wanted:
        firsts, seconds = called(overlap.first), called(overlap.second)
        held = [a for a in firsts if not any(concurrency.allows(a, b) for b in seconds)]
        if (free := len(firsts) - len(held)) >= overlap.count:
            continue
        outcome = f"only {free} can" if free else "this code prevents that"
        opening = f"The exercise asks that {overlap}, but {outcome}."
        if pairs := [(a, b) for a in held for b in seconds if a is not b]:
            locked = [pair for pair in pairs if concurrency.sections.keep_apart(*pair)]
            pairs = [(a, b) for a, b in locked if not _are_serialised(a, b)] or pairs
            finding = _explained(opening, pairs, run, concurrency)
            if set(finding.ops) not in told:  # two demands often fail for one reason
                told.append(set(finding.ops))
                yield finding
        else:
            lack = overlap.second if firsts and not seconds else overlap.first
            message = f"The exercise asks that {overlap}, but it finds too few calls of `{lack}`."
            fix = f"Keep each `{lack}` that the exercise describes, as a call of its own."
            yield Finding("no-overlap", message, fix, ())


def _without_a_librarys_answer(op: Op) -> Op:
    """CuPy asks whether a staging buffer is free, and goes on whatever the answer."""
    return replace(op, ready=False) if op.ready and op.intent != "wait" else op


def _pageable_as_synchronous(op: Op) -> Op:
    """Treats a copy from or to pageable memory as synchronous, since it may block the host."""
    is_pageable = op.kind == "copy" and op.memory == "pageable"
    return as_promised_wait(op) if is_pageable else op


def _are_serialised(a: Op, b: Op) -> bool:
    """Two threads' work may be unordered, and yet serialised by a shared or legacy stream."""
    return a.thread != b.thread and streams_take_turns(a, b)


def _explained(
    opening: str, pairs: list[tuple[Op, Op]], run: Run, concurrency: Concurrency
) -> Finding:
    """Explains the missing overlap by the nearest pair in each of the two orders."""
    sides = ([(a, b) for a, b in pairs if a.id < b.id], [(b, a) for a, b in pairs if b.id < a.id])
    nearest = (min(side, key=lambda pair: pair[1].id - pair[0].id) for side in sides if side)
    told = sorted(set(nearest), key=lambda pair: pair[0].id)
    # The host's own work usually needs what came before it, so blame what it holds back. In a
    # loop, what it holds back is only the next iteration, so blame what the host waited for.
    is_loop = len({op for pair in pairs for op in pair if op.kind == "label"}) > 1
    told = [pair for pair in told if pair[is_loop].kind == "label"] or told
    sentences, fixes, ops = [opening], [], []
    for earlier, later in told:
        why, fix, culprit = _why_ordered(earlier, later, run, concurrency)
        verb = "follows" if concurrency.order.before(earlier, later) else "is serialised with"
        sentences.append(
            f"{sentence(_named(later, earlier))} {verb} {_named(earlier, later)}: {why}."
        )
        fixes.append(fix)
        ops += [culprit, earlier, later]
    message, fix = " ".join(sentences), " ".join(dict.fromkeys(fixes))
    return Finding("no-overlap", message, fix, tuple(dict.fromkeys(ops)))


def _why_ordered(earlier: Op, later: Op, run: Run, concurrency: Concurrency) -> tuple[str, str, Op]:
    if earlier.stream is None:
        fix = "Queue the GPU's work first, and let the host do its own work while that runs."
        return "the host queues it only afterwards", fix, later
    if earlier.stream == later.stream:
        fix = "Put independent work into different streams."
        return f"both are in {stream_name(later.stream)}", fix, later
    order = concurrency.order
    if concurrency.sections.keep_apart(earlier, later):
        fix = "Let the threads share nothing, so that they need no lock."
        return "one lock is held around both", fix, later
    if not order.before(earlier, later):
        why, fix = _WHY["legacy-waits"]
        culprit = later if later.stream and later.stream.kind == "legacy" else earlier
        return why.format(named(culprit)), fix, culprit
    step, goal, found = main_step(later), main_step(earlier), {}
    while step != goal:
        edge = min(edge for edge in order.edges[step] if order.reaches(goal, edge.earlier))
        found[edge.reason] = run.ops[op_id_of(step)]
        step = edge.earlier
    reason = next((reason for reason in _WHY if reason in found), None)
    if reason is None:
        return "the order of the calls requires it", "", later
    if reason in ("sync", "blocking-copy") and found[reason].intent == "launch":
        why = f"the launch on {line(found[reason])} waits, because it was given a NumPy array"
        return why, "Copy that array to the GPU once, and pass the copy.", found[reason]
    why, fix = _WHY[reason]
    return why.format(named(found[reason])), fix, found[reason]


def _named(op: Op, beside: Op) -> str:
    if op.kind == "label":
        return f"the host's `{op.name}`"
    return named(op, None if beside.kind == "label" else beside)
