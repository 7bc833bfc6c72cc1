"""The raw log: what CUPTI or the virtual GPU reported, as plain JSON values.

It is internal and may change. Times are in ns, on the source's own clock.
"""

from typing import Any, Literal, NotRequired, TypedDict

from sync_widgets.libraries.kernels import KernelEntry
from sync_widgets.trace.records import Memory, Mode


class RawCall(TypedDict):
    api: str
    correlation: int
    thread: int
    source: int | None
    start: int
    end: NotRequired[int]  # absent while the call has not returned
    overhead: NotRequired[int]  # what our callback took, just before the start
    overhead_after: NotRequired[int]  # and just after the end
    stack_time: NotRequired[int]  # when its stack was logged, if not just before the start
    result: NotRequired[str]  # absent on success
    invocation: NotRequired[int]
    # Stream and event are indexes into the log's lists; kernel arguments are hex strings.
    args: dict[str, Any]


class RawSpan(TypedDict):
    kind: Literal["compile", "label"]
    name: str
    thread: int
    source: int | None
    start: int
    end: NotRequired[int]


class RawHandle(TypedDict):
    """One stream or event. A handle value that the driver hands out again gets a new entry."""

    handle: int
    names: list[str]
    packages: NotRequired[dict[str, str]]  # by name: two libraries can wrap one handle
    flags: NotRequired[int | None]
    cupti_id: NotRequired[int | None]
    thread: NotRequired[int]
    context: NotRequired[int | None]


class RawContext(TypedDict):
    device: int
    primary: int | None  # the context that a green one is part of


class RawThread(TypedDict):
    id: int
    name: str


class RawSource(TypedDict):
    file: str
    line: int
    text: str


class RawMachine(TypedDict):
    card: str
    driver: str
    date: str
    libraries: dict[str, str]


class RawInvocation(TypedDict):
    """One call from the user's code into a library, which may make many driver calls."""

    callee: str | None
    library: str | None  # None for one with no adapter
    step: int  # the same for all invocations in one run of a statement on one thread
    arrays: NotRequired[list[int]]


class RawAllocation(TypedDict):
    address: int
    bytes: int
    memory: Memory


class RawNode(TypedDict):
    id: int
    kind: str
    args: dict[str, Any]
    after: list[int]  # positions in its graph
    overlaps: NotRequired[list[int]]  # those of them whose edge does not wait for their end


# Mode, whether it uses all elements, name, allocation, address, item size, shape and strides.
RawOperand = tuple[Mode, bool, str | None, int, int, int, tuple[int, ...], tuple[int, ...]]


class RawOperator(TypedDict):
    """One of a library's operators. It made its thread's calls during its span."""

    name: str
    thread: int
    caller: int  # the thread that it ran for
    span: tuple[int, int]
    operands: list[RawOperand]
    overhead: NotRequired[int]  # what logging it took, after its span


class RawHelpedCall(TypedDict):
    """A library call that waited while the library's own threads did its work."""

    thread: int
    source: int | None
    invocation: int | None
    span: tuple[int, int]


RawActivity = dict[str, Any]
# Name, address, item size, shape, strides, whether the call got exactly this view, and as output.
RawArray = tuple[str, int, int, tuple[int, ...], tuple[int, ...], bool, bool]
# A pool hands out a block: time, thread, step, address and size. A size of 0 takes it back.
RawBlock = tuple[int, int, int, int, int]


class RawLog(TypedDict):
    machine: RawMachine
    times_only: NotRequired[bool]  # neither memory nor the user's Python was watched
    start: int
    end: int
    threads: list[RawThread]  # the thread that opened the capture comes first
    sources: list[RawSource]
    streams: list[RawHandle]
    events: list[RawHandle]
    contexts: NotRequired[list[RawContext]]
    calls: list[RawCall]
    spans: list[RawSpan]
    activities: list[RawActivity]
    delays: NotRequired[list[RawActivity]]  # that sw.stress added: stream (an index), start, end
    invocations: list[RawInvocation]
    arrays: list[RawArray]
    allocations: list[RawAllocation]
    blocks: list[RawBlock]
    operators: list[RawOperator]
    helped_calls: list[RawHelpedCall]
    kernels: list[KernelEntry]
    graphs: list[list[RawNode]]
    host: list[dict[str, Any]]
    host_blind_spot: str | None
    dropped: int
    cut_short: bool  # it ended at the limit of calls, and the block went on
    exit_error: str | None
    adapter_notes: list[str]  # a sentence for each hook of a library's that failed
    failures: list[str]
    lost: int  # failures that cost a whole call or record; the others leave one unchecked


ADDRESSES = range(1 << 20, 1 << 57)  # no other number is taken for a pointer
MOST_CALLS = 200_000
LEGACY_HANDLE = 1
PER_THREAD_HANDLE = 2
OWN_KERNEL = "sync_widgets_warm_up"


def empty_log(machine: RawMachine, checks: bool = True) -> RawLog:
    return RawLog(
        machine=machine,
        times_only=not checks,
        start=0,
        end=0,
        threads=[],
        sources=[],
        streams=[],
        events=[],
        calls=[],
        spans=[],
        activities=[],
        invocations=[],
        arrays=[],
        allocations=[],
        blocks=[],
        operators=[],
        helped_calls=[],
        kernels=[],
        graphs=[],
        host=[],
        host_blind_spot=None,
        dropped=0,
        cut_short=False,
        exit_error=None,
        adapter_notes=[],
        failures=[],
        lost=0,
    )
