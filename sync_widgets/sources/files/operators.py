"""Attributes each CUDA call to its enclosing PyTorch operator, in place of a source line."""

import collections
import itertools
import re
from collections.abc import Iterable

from sync_widgets.sources.files.spans import Span
from sync_widgets.sources.rawlog.descriptions import Fields
from sync_widgets.trace.records import SYNCS, Intent, Source

# Operators that are explicit copies. Reading a scalar is a device-to-host copy.
_COPIES = {"aten::to", "aten::copy_", "aten::_to_copy", "aten::item", "aten::_local_scalar_dense"}
# Other operators, such as those of autograd, may hold any of the user's code.
_LEAVES = ("aten::", "triton_")  # the second are the kernels that torch.compile generates
_BACKWARD = re.compile(r"(torch::)?autograd::|\w+Backward\d+\b")


def attribute(calls: Iterable[tuple[Span, Fields]], spans: Iterable[Span]) -> None:
    """Fills in the fields of the calls, which are in order. The file's own links are unreliable."""
    outermost = _outermost(spans)
    by_operator: dict[int, tuple[Span, list[Fields]]] = {}
    calls = list(calls)
    for call, fields in calls:
        pending = outermost[call.process, call.thread]
        while pending and pending[0].end < call.end:
            pending.popleft()
        if pending and pending[0].start <= call.start:
            by_operator.setdefault(id(pending[0]), (pending[0], []))[1].append(fields)
    # With no wait at all the file has been filtered, and every copy would seem asynchronous.
    has_waits = any(fields["kind"] in SYNCS for _, fields in calls)
    for number, (operator, group) in enumerate(by_operator.values()):
        attribution = {
            "source": Source(operator.name, 0, ""),
            "library": "torch",
            "invocation": number,
        }
        attribution["intent"] = _intent(operator.name, group) if has_waits else None
        for fields in group:
            fields |= attribution
        for earlier, later in itertools.pairwise(group):
            # PyTorch's blocking copy is the Async call, and then a wait for its stream.
            if (earlier["kind"], later["kind"]) == ("copy", "stream-sync"):
                later["stream"] = later.get("stream") or earlier.get("stream")


def autograd_threads(spans: Iterable[Span]) -> set[tuple[int, str]]:
    """Those that begin with a backward pass. One that runs its own has had a forward pass first."""
    first: dict[tuple[int, str], str] = {}
    for span in spans:
        if span.category in ("operator", "label"):
            first.setdefault((span.process, span.thread), span.name)
    return {thread for thread, name in first.items() if _BACKWARD.match(name)}


def _outermost(spans: Iterable[Span]) -> dict[tuple[int, str], collections.deque[Span]]:
    """By process and thread."""
    found: dict[tuple[int, str], collections.deque[Span]] = collections.defaultdict(
        collections.deque
    )
    for span in spans:
        if span.category == "operator" and span.name.startswith(_LEAVES):
            own = found[span.process, span.thread]
            if not own or span.end > own[-1].end:
                own.append(span)
    return found


def _intent(operator: str, calls: list[Fields]) -> Intent:
    if operator not in _COPIES:
        return "implicit"
    is_queued = any(fields["kind"] == "copy" and fields.get("asynchronous") for fields in calls)
    waits = any(fields["kind"] in SYNCS for fields in calls)
    return "async-copy" if is_queued and not waits else "copy"
