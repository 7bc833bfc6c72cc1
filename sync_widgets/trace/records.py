"""What a trace holds: the calls as issued, with their measured times."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from sync_widgets.common.formatting import printable
from sync_widgets.trace.regions import Region

OpKind = Literal[
    "kernel",
    "copy",
    "memset",
    "graph-launch",
    "graph-build",
    "event-record",
    "event-wait",
    "stream-sync",
    "event-sync",
    "device-sync",
    "stream-query",
    "event-query",
    "event-time",
    "alloc",
    "free",
    "compile",
    "stall",
    "label",
    "host-access",
    "clock-read",
    "thread-signal",
    "thread-resume",
    "other",
]
StreamKind = Literal["legacy", "per-thread", "blocking", "non-blocking", "unknown"]
Direction = Literal["host-to-device", "device-to-host", "device-to-device", "host-to-host"]
Memory = Literal["pageable", "pinned", "managed", "device"]
Origin = Literal["live", "recorded", "imported", "predicted", "simulated"]
Mode = Literal["read", "write", "atomic", "unknown", "keep"]
Intent = Literal["wait", "copy", "async-copy", "launch", "implicit"]
FlagAction = Literal["write", "geq", "eq", "and", "nor"]
Hazard = Literal[
    "read-after-write", "write-after-read", "write-after-write", "lost-update", "split-barrier"
]
Cause = Literal["overlap", "turns", "plain-update", "reread", "dynamic-shared"]
Scope = Literal["warp", "block", "grid"]
StatementForm = Literal["plain", "return", "header", "lambda"]

SCOPES: tuple[Scope, ...] = ("grid", "block", "warp")  # a fix for one covers those after it
DEVICE_WORK: frozenset[OpKind] = frozenset({"kernel", "copy", "memset"})
SYNCS: frozenset[OpKind] = frozenset({"stream-sync", "event-sync", "device-sync"})
QUERIES: frozenset[OpKind] = frozenset({"stream-query", "event-query"})
HANDOFFS: frozenset[OpKind] = frozenset({"thread-signal", "thread-resume"})
LOCK_PREFIX = "lock "  # a resume with such a name takes that lock, and a signal gives it back
BLOCKING_STREAMS: frozenset[StreamKind] = frozenset({"blocking", "per-thread"})


@dataclass(frozen=True, slots=True)
class Thread:
    id: int
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Stream:
    id: int
    name: str
    kind: StreamKind
    device: int = 0
    context: int = 0

    def __str__(self) -> str:
        return self.name


def context_name(device: int, context: int) -> str:
    return f"GPU {device}" if device else f"context {context}"


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Source:
    """In an imported trace, `line` is 0 and `file` names a PyTorch operator or a CUDA call."""

    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else self.file


class StreamVariable(NamedTuple):
    code: str  # such as `side` or `streams[1]`
    stream: int  # its id
    library: str


class Frame(NamedTuple):
    """A statement of the user's, as it ran. docs/trace-format.md explains the fields."""

    source: Source
    first_line: int
    last_line: int
    form: StatementForm
    function: int
    loops: tuple[int, ...]
    variables: tuple[str, ...]
    modules: tuple[tuple[str, str], ...]
    streams: tuple[StreamVariable, ...]


class Access(NamedTuple):
    """Bytes that an operation uses. docs/trace-format.md explains the fields."""

    mode: Mode
    region: Region
    certain: bool = True
    memory: Memory = "device"
    name: str | None = None
    allocation: int | None = None
    block: int | None = None


class Flag(NamedTuple):
    """A stream writes this value to memory, or waits until the memory compares so with it."""

    action: FlagAction
    address: int
    width: int
    value: int


class ThreadAction(NamedTuple):
    """What one GPU thread does in a fault. docs/trace-format.md explains the fields."""

    block: tuple[int, ...]
    thread: tuple[int, ...]
    verb: Literal["read", "write", "atomic", "wait", "skip", "exit"]
    source: Source | None = None
    array: str | None = None
    element: tuple[int, ...] | None = None


class KernelFault(NamedTuple):
    """A data race or a divergent barrier, between two threads of one launch."""

    hazard: Hazard
    scope: Scope  # the smallest group that holds both threads
    first: ThreadAction
    second: ThreadAction
    space: Literal["global", "shared"] | None = None
    certain: bool = True
    cause: Cause | None = None  # what else was seen that points to the fix


def hazard_between(first: str, second: str) -> Hazard:
    """For the modes of two accesses, in the order of the code."""
    if first == "read":
        return "write-after-read"
    return "read-after-write" if second == "read" else "write-after-write"


class KernelCheck(NamedTuple):
    """What a look at a launch's threads found, and why it may have missed more."""

    faults: tuple[KernelFault, ...] = ()
    gap: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Op:
    """One host call and the GPU work it caused. Times are ns since the capture began."""

    id: int
    kind: OpKind
    name: str
    call_start: int
    call_end: int
    device_start: int | None = None
    device_end: int | None = None
    thread: Thread | None = None
    stream: Stream | None = None
    event: Event | None = None
    source: Source | None = None
    api: str | None = None
    error: str | None = None
    parent: int | None = None
    symbol: str | None = None
    grid: tuple[int, ...] | None = None
    block: tuple[int, ...] | None = None
    bytes: int | None = None
    direction: Direction | None = None
    memory: Memory | None = None
    asynchronous: bool | None = None
    ready: bool | None = None
    start_event: Event | None = None
    graph: int | None = None
    contexts: tuple[int, ...] | None = None
    flag: Flag | None = None
    early: Literal["kernel", "copy"] | None = None
    unmodelled: str | None = None
    after: tuple[int, ...] | None = None
    accesses: tuple[Access, ...] | None = None
    unchecked: str | None = None
    invocation: int | None = None
    intent: Intent | None = None
    library: str | None = None
    overhead: int | None = None
    stack: tuple[Frame, ...] | None = None
    inside: KernelCheck | None = None

    @property
    def start(self) -> int:
        """When the GPU began this work; for anything else, when the host call began."""
        return self.call_start if self.device_start is None else self.device_start

    @property
    def end(self) -> int:
        return self.call_end if self.device_end is None else self.device_end

    def covers(self, stream: Stream) -> bool:
        """For a call on whole contexts, such as a device sync: whether the stream is in one."""
        return self.contexts is None or stream.context in self.contexts

    def __repr__(self) -> str:
        place = printable(str(self.stream or self.thread))
        return f"<Op {self.id}: {self.kind} {self.name!r} on {place}, {self.start}..{self.end} ns>"


class DeviceSpan(NamedTuple):
    """An interval that kernel `op` timed on the device. It is drawn, but never analysed."""

    op: int
    name: str
    start: int
    end: int


class Delay(NamedTuple):
    """An interval in which `sw.stress` held operation `op` back. It is not part of the program."""

    op: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Provenance:
    origin: Origin
    card: str
    driver: str
    date: str
    libraries: dict[str, str] = field(default_factory=dict)

    @property
    def has_times(self) -> bool:
        """Checks of the first release saved traces whose times only put the bars in order."""
        return (self.origin, self.card) != ("simulated", "no GPU")

    def afterwards(self) -> "Provenance":
        """The provenance once the run is replayed or exported: "live" becomes "recorded"."""
        return replace(self, origin="recorded") if self.origin == "live" else self

    def __str__(self) -> str:
        if not self.has_times:
            return "simulated: order, not time"
        if self.origin == "simulated":
            return f"simulated on a model of {self.card}"
        if self.origin == "imported":
            return f"imported from a run on {self.card}"
        if self.origin == "predicted":
            return f"predicted from a run on {self.card}"
        return f"{self.origin} on {self.card}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """Everything known about one capture. `ops` are in the order the host issued them."""

    title: str
    provenance: Provenance
    host_end: int
    ops: tuple[Op, ...]
    threads: tuple[Thread, ...]
    streams: tuple[Stream, ...]
    watched: tuple[str, ...]
    notes: tuple[str, ...]
    exit_error: str | None = None
    device_spans: tuple[DeviceSpan, ...] = ()
    delays: tuple[Delay, ...] = ()

    def whole_of(self, op: Op) -> Op:
        """The kernel or copy that an early part belongs to. Any other operation is its own."""
        while op.early and op.id + 1 < len(self.ops):
            op = self.ops[op.id + 1]
        return op

    @property
    def is_timed(self) -> bool:
        return self.provenance.has_times

    @property
    def is_imported(self) -> bool:
        return self.provenance.origin == "imported"

    @property
    def is_times_only(self) -> bool:
        """Whether it was captured with `check=False`."""
        return "accesses" not in self.watched and not self.is_imported

    @property
    def is_complete(self) -> bool:
        return "cuda-calls" in self.watched and "gpu-work" in self.watched

    @property
    def end(self) -> int:
        """When both the captured block and the work it queued had finished."""
        spans = (span.end for span in self.device_spans)
        return max([self.host_end, *(op.end for op in self.ops), *spans])
