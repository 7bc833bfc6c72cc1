"""Raw log -> Run. Pure, so that it is tested on real logs without a GPU."""

import collections
import itertools
from collections.abc import Iterator

from sync_widgets.capturing import identities
from sync_widgets.capturing.accesses.finder import UNREAD, AccessFinder
from sync_widgets.capturing.apis import role_of
from sync_widgets.capturing.descriptions import Fields, describe_call, describe_work
from sync_widgets.capturing.gaps import notes_on
from sync_widgets.capturing.graph_building import executed_calls
from sync_widgets.capturing.graph_nodes import blind_spot_of, work_in_order
from sync_widgets.capturing.host_code.operations import host_operations
from sync_widgets.capturing.intents import intents_of
from sync_widgets.capturing.raw_log import OWN_KERNEL, RawActivity, RawCall, RawLog, RawSpan
from sync_widgets.trace.records import DEVICE_WORK, Op, Provenance, Run, Source, Stream

_WATCHED = ("cuda-calls", "gpu-work", "compiling", "accesses")
_HOST_FUNCTIONS = ("cuLaunchHostFunc", "cuStreamAddCallback")
_BOOKKEEPING = ("event-create", "event-destroy")
# Retaining a context that exists takes microseconds; creating one takes a good part of a second.
_CONTEXT_CREATION_NS = 10_000_000
_DRIVER_DELAYS = {
    "COMMAND_BUFFER_FULL": ("stall", "launch queue full"),
    "LAZY_FUNCTION_LOADING": ("compile", "loading GPU code"),
    "RUNTIME_TRIGGERED_MODULE_LOADING": ("compile", "loading GPU code"),
    "DRIVER_COMPILER": ("compile", "compiling (driver)"),
}


def run_from_log(log: RawLog, title: str = "") -> Run:
    return _Conversion(log).run(title)


def _numbered(in_order: list[Fields]) -> list[Op]:
    """Until here, an operation refers to another by holding its fields."""
    ids: dict[int, int] = {}
    ops: list[Op] = []
    for fields in in_order:
        links: Fields = {
            "parent": ids.get(id(fields.get("parent"))),
            "after": tuple(ids[id(op)] for op in fields.get("after", ()) if id(op) in ids) or None,
        }
        ids[id(fields)] = len(ops)
        ops.append(Op(id=len(ops), **fields | links))
    return ops


class _Conversion:
    def __init__(self, log: RawLog) -> None:
        self._log = log
        self._origin = log["start"]
        self._threads = identities.threads_of(log)
        self._streams = identities.streams_of(log, self._threads)
        self._events = identities.events_of(log)
        self._sources = [Source(**source) for source in log["sources"]]
        self._stream_by_cupti_id = {
            raw["cupti_id"]: self._streams[index] for index, raw in enumerate(log["streams"])
        }
        self._calls = sorted(executed_calls(log["calls"]), key=lambda call: call["start"])
        self._intents = intents_of(log, self._calls)
        self._accesses = AccessFinder(log)
        self._executables: dict[int, int] = {}
        self._graph_numbers = itertools.count()
        self._compiles = [span for span in log["spans"] if span["kind"] == "compile"]
        self._work: dict[int, list[RawActivity]] = collections.defaultdict(list)
        for record in log["activities"]:
            if record["kind"] != "overhead":
                self._work[record["correlation"]].append(record)

    def run(self, title: str) -> Run:
        log = self._log
        groups = [self._ops_of(call) for call in self._calls if self._shows(call)]
        groups += [
            [self._host_side(s) | {"kind": s["kind"], "name": s["name"]}] for s in log["spans"]
        ]
        groups += [[fields] for fields in (*self._driver_delays(), *self._work_without_a_call())]
        groups += [[fields] for fields in self._python_steps()]
        groups.sort(key=lambda group: group[0]["call_start"])
        in_order = list(itertools.chain.from_iterable(groups))
        self._accesses.fill_in_names(in_order)
        ops = _numbered(in_order)
        used = {op.thread for op in ops} | {next(iter(self._threads.values()))}
        untimed = sum(
            op.kind in DEVICE_WORK and op.device_start is None and not op.error and op.bytes != 0
            for op in ops
        )
        return Run(
            title=title,
            provenance=Provenance(origin="live", **log["machine"]),
            host_end=log["end"] - self._origin,
            ops=tuple(ops),
            threads=tuple(thread for thread in self._threads.values() if thread in used),
            streams=tuple(self._streams),
            watched=_WATCHED if log["host_blind_spot"] else (*_WATCHED, "host-code"),
            notes=notes_on(log, untimed),
            exit_error=log["exit_error"],
        )

    def _shows(self, call: RawCall) -> bool:
        role = role_of(call["api"])
        if "result" in call:
            return True
        if role == "context-create":
            return call.get("end", 0) - call["start"] > _CONTEXT_CREATION_NS
        if role == "code-load":
            return not self._while_compiling(call["thread"], call["start"])
        return role not in _BOOKKEEPING

    def _while_compiling(self, thread: int, time: int) -> bool:
        return any(
            span["thread"] == thread and span["start"] <= time <= span.get("end", time)
            for span in self._compiles
        )

    def _ops_of(self, call: RawCall) -> list[Fields]:
        args = call["args"]
        fields = self._host_side(call) | describe_call(call)
        if "stream" in args:
            fields["stream"] = self._streams[args["stream"]]
        if "event" in args:
            fields["event"] = self._events[args["event"]]
        if "start_event" in args:
            fields["start_event"] = self._events[args["start_event"]]
        if (index := call.get("invocation")) is not None:
            library = self._log["invocations"][index]["library"]
            fields |= {"invocation": index, "intent": self._intents[index], "library": library}
        if fields["api"] in _HOST_FUNCTIONS:
            fields["unchecked"] = "it runs a function on the host"
        elif fields["kind"] == "graph-build":
            self._executables.pop(args.get("created", 0), None)  # the handle has a new owner
        records = []
        if fields["kind"] in (*DEVICE_WORK, "graph-launch"):
            records = sorted(self._work.pop(call["correlation"], []), key=lambda r: r["start"])
        if fields["kind"] == "graph-launch":
            return self._graph_launch(call, fields, records)
        # A record can bear the name of a kernel that was unloaded; the call's name is current.
        name = {key: fields[key] for key in ("name", "symbol") if "symbol" in fields}
        work = [fields | self._device_side(record) | name for record in records] or [fields]
        return [op if op["error"] else op | self._accesses.of(call, args, op) for op in work]

    def _graph_launch(
        self, call: RawCall, launch: Fields, records: list[RawActivity]
    ) -> list[Fields]:
        # A graph's branches run on the driver's own streams; they belong to the launch's stream.
        args = call["args"]
        nodes = self._log["graphs"][args["nodes"]] if "nodes" in args else []
        work: list[Fields] = []
        for record, node, after in work_in_order(records, nodes):
            op = launch | self._device_side(record)
            op |= self._accesses.of(call, node["args"] if node else {}, op)
            work.append(op | {"parent": launch, "after": [work[index] for index in after]})
        executable = args.get("graph", 0)
        if executable not in self._executables:
            self._executables[executable] = next(self._graph_numbers)
        launch |= {"graph": self._executables[executable], "unchecked": blind_spot_of(nodes)}
        return [launch, *work]

    def _python_steps(self) -> list[Fields]:
        steps: list[Fields] = []
        active = {call["thread"] for call in self._calls}
        # Python's name for a thread that it did not start, such as that of host functions.
        active |= {raw["id"] for raw in self._log["threads"] if raw["name"].startswith("Dummy-")}
        for raw in host_operations(self._log["host"], active):
            fields = {key: raw.get(key) for key in ("kind", "name", "accesses", "unchecked")}
            after = [steps[index] for index in raw.get("after", ())]
            steps.append(self._host_side(raw) | fields | {"after": after})
        return steps

    def _host_side(self, raw: RawCall | RawSpan | Fields) -> Fields:
        # Other threads can make calls in the moments around the block.
        start = max(raw["start"] - self._origin, 0)
        return {
            "thread": self._threads[raw["thread"]],
            "source": None if raw["source"] is None else self._sources[raw["source"]],
            "call_start": start,
            "call_end": max(raw.get("end", self._log["end"]) - self._origin, start),
        }

    def _device_side(self, record: RawActivity) -> Fields:
        fields = describe_work(record)
        if 0 < record["start"] <= record["end"]:  # after a fault, CUPTI reports zeros
            fields["device_start"] = record["start"] - self._origin
            fields["device_end"] = record["end"] - self._origin
        return fields

    def _driver_delays(self) -> Iterator[Fields]:
        calls = {call["correlation"]: call for call in self._log["calls"]}
        for record in self._log["activities"]:
            call = calls.get(record["correlation"])
            delay = _DRIVER_DELAYS.get(record.get("reason", ""))
            if not call or not delay or record["start"] < self._origin:
                continue
            if not self._while_compiling(call["thread"], record["start"]):
                yield self._host_side(call) | {
                    "kind": delay[0],
                    "name": delay[1],
                    "call_start": record["start"] - self._origin,
                    "call_end": record["end"] - self._origin,
                }

    def _work_without_a_call(self) -> Iterator[Fields]:
        """Work that reached the GPU through an entry point that we do not watch."""
        for records in self._work.values():
            for record in records:
                start = record["start"] - self._origin
                if start >= 0 and record.get("symbol") != OWN_KERNEL:
                    times = {"call_start": start, "call_end": start}
                    place = {"stream": self._stream_of(record), "unchecked": UNREAD}
                    yield self._device_side(record) | times | place

    def _stream_of(self, record: RawActivity) -> Stream:
        cupti_id = record["stream"]
        if cupti_id not in self._stream_by_cupti_id:
            self._streams.append(Stream(len(self._streams), f"driver stream {cupti_id}", "unknown"))
            self._stream_by_cupti_id[cupti_id] = self._streams[-1]
        return self._stream_by_cupti_id[cupti_id]
