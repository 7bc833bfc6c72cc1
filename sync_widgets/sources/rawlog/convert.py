"""Raw log -> Run. Pure, so that it is tested on real logs without a GPU."""

import collections
import itertools
import operator
from collections.abc import Iterator
from typing import cast

from sync_widgets.sources.rawlog import identities
from sync_widgets.sources.rawlog.accesses.finder import UNREAD, AccessFinder
from sync_widgets.sources.rawlog.accesses.pool_blocks import PoolBlocks
from sync_widgets.sources.rawlog.accesses.unread_graphs import UNREAD_GRAPH, add_likely_arrays
from sync_widgets.sources.rawlog.adapter_gaps import adapter_notes
from sync_widgets.sources.rawlog.call_effects import CallEffects
from sync_widgets.sources.rawlog.contexts import Contexts
from sync_widgets.sources.rawlog.delays import delays_in
from sync_widgets.sources.rawlog.descriptions import Fields, describe_call, describe_work, numbered
from sync_widgets.sources.rawlog.driver_calls import role_of
from sync_widgets.sources.rawlog.gaps import missing_records, notes_on, order_notes, watched_in
from sync_widgets.sources.rawlog.graph_nodes import blind_spot_of
from sync_widgets.sources.rawlog.graph_operations import graph_operations
from sync_widgets.sources.rawlog.helper_threads import without_helper_threads
from sync_widgets.sources.rawlog.host_operations import host_operations
from sync_widgets.sources.rawlog.intents import intents_of
from sync_widgets.sources.rawlog.log import OWN_KERNEL, RawActivity, RawCall, RawLog, RawSpan
from sync_widgets.sources.rawlog.overhead import carry_overhead, overhead_by_call
from sync_widgets.sources.rawlog.stacks import Stacks
from sync_widgets.sources.rawlog.stream_capture import executed_calls
from sync_widgets.trace.records import DEVICE_WORK, Origin, Provenance, Run, Source, Stream

_START = operator.itemgetter("start")
_BOOKKEEPING = ("event-create", "event-destroy")
# Retaining a context that exists takes microseconds; creating one takes a good part of a second.
_CONTEXT_CREATION_NS = 10_000_000
_DRIVER_DELAYS = {
    "COMMAND_BUFFER_FULL": ("stall", "launch queue full"),
    "LAZY_FUNCTION_LOADING": ("compile", "loading GPU code"),
    "RUNTIME_TRIGGERED_MODULE_LOADING": ("compile", "loading GPU code"),
    "DRIVER_COMPILER": ("compile", "compiling (driver)"),
}


def run_from_log(log: RawLog, title: str = "", origin: Origin = "live") -> Run:
    return _Conversion(without_helper_threads(log)).run(title, origin)


class _Conversion:
    def __init__(self, log: RawLog) -> None:
        self._log = log
        self._origin = log["start"]
        self._threads = identities.threads_of(log)
        self._contexts = Contexts(log)
        self._streams = identities.streams_of(log, self._threads, self._contexts)
        self._events = identities.events_of(log)
        self._sources = [Source(**source) for source in log["sources"]]
        self._stacks = Stacks(log, self._sources)
        self._stream_by_cupti_id = {
            raw["cupti_id"]: self._streams[index] for index, raw in enumerate(log["streams"])
        }
        self._calls = sorted(executed_calls(log["calls"]), key=_START)
        self._operator_overhead = overhead_by_call(self._calls, log["operators"])
        self._intents = intents_of(log, self._calls)
        self._accesses = AccessFinder(log)
        self._effects = CallEffects(log, self._accesses, self._events)
        self._executables: dict[int, int] = {}
        self._unread_graphs: list[Fields] = []  # the first node of each launch
        self._graph_numbers = itertools.count()
        self._compiles = [span for span in log["spans"] if span["kind"] == "compile"]
        self._work: dict[int, list[RawActivity]] = collections.defaultdict(list)
        for record in log["activities"]:
            if record["kind"] != "overhead":
                self._work[record["correlation"]].append(record)

    def run(self, title: str, origin: Origin) -> Run:
        log = self._log
        shown = list(filter(self._shows, self._calls))
        groups = list(map(self._ops_of, shown))
        for call, group in zip(shown, groups, strict=True):
            last = next(op for op in reversed(group) if not op.get("parent"))
            last["overhead_after"] = call.get("overhead_after", 0)
        groups += [
            [self._host_side(s) | {"kind": s["kind"], "name": s["name"]}] for s in log["spans"]
        ]
        groups += [[fields] for fields in (*self._driver_delays(), *self._work_without_a_call())]
        groups += [[fields] for fields in self._python_steps()]
        groups.sort(key=lambda group: group[0]["call_start"])
        in_order = list(itertools.chain.from_iterable(groups))
        add_likely_arrays(in_order, self._unread_graphs)
        self._accesses.fill_in_names(in_order)
        carry_overhead(in_order)
        ops = numbered(in_order)
        used = {op.thread for op in ops} | {next(iter(self._threads.values()))}
        untimed = sum(
            op.kind in DEVICE_WORK and op.device_start is None and not op.error and op.bytes != 0
            for op in ops
        )
        missing = missing_records(log)
        return Run(
            title=title,
            provenance=Provenance(origin=origin, **log["machine"]),
            host_end=log["end"] - self._origin,
            ops=tuple(ops),
            threads=tuple(thread for thread in self._threads.values() if thread in used),
            streams=tuple(self._streams),
            watched=watched_in(log, missing),
            notes=(
                *notes_on(log, untimed, missing),
                *order_notes(ops, self._streams),
                *adapter_notes(log, self._accesses.undecoded_kernels),
            ),
            exit_error=log["exit_error"],
            delays=delays_in(log, ops, self._streams),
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
        fields = self._host_side(call)
        fields |= describe_call(call)
        overhead = call.get("overhead", 0) + self._operator_overhead.get(call["correlation"], 0)
        fields["overhead"] = min(overhead, fields["call_start"]) or None
        if "stream" in args:
            fields["stream"] = self._streams[args["stream"]]
        fields |= self._contexts.covered_by(call, fields, self._streams)
        if "event" in args:
            fields["event"] = self._events[args["event"]]
        if "start_event" in args:
            fields["start_event"] = self._events[args["start_event"]]
        if (index := call.get("invocation")) is not None:
            fields["library"] = self._log["invocations"][index]["library"]
            fields["invocation"], fields["intent"] = index, self._intents[index]
        if fields["kind"] == "graph-build":
            self._executables.pop(args.get("created", 0), None)  # the handle has a new owner
        records = []
        if fields["kind"] in DEVICE_WORK or fields["kind"] == "graph-launch":
            records = self._work.pop(call["correlation"], [])
            records.sort(key=_START)
        if fields["kind"] == "graph-launch":
            return self._graph_launch(call, fields, records)
        work = [fields, *(fields | {"overhead": None} for _ in records[1:])]
        for op, record in zip(work, records, strict=False):
            op |= self._device_side(record)
            if args.get("symbol"):
                # A record can bear the name of a kernel that was unloaded; the call's is current.
                op |= describe_call(call)
            elif record.get("direction") == "PTOP":
                op |= self._contexts.of_peer_copy(op)
        if fields["error"]:
            return work
        for op in work:
            op |= self._accesses.of(call, args, op)
        return self._effects.of(call, work)

    def _graph_launch(
        self, call: RawCall, launch: Fields, records: list[RawActivity]
    ) -> list[Fields]:
        # A graph's branches run on the driver's own streams; they belong to the launch's stream.
        args = call["args"]
        nodes = self._log["graphs"][args["nodes"]] if "nodes" in args else []
        work = graph_operations(call, launch, records, nodes, self._effects, self._device_side)
        if work and not nodes and not self._log.get("times_only"):
            for op in work:
                op["unchecked"] = UNREAD_GRAPH
            work[0]["accesses"] = self._accesses.results_of_graph(call) or None
            self._unread_graphs.append(work[0])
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
        blocks = PoolBlocks(self._log["blocks"])
        for raw in host_operations(self._log["host"], active):
            blocks.advance_to(raw["start"])
            if "accesses" in raw:
                raw["accesses"] = tuple(
                    a._replace(block=blocks.number_at(a.region.address)) for a in raw["accesses"]
                )
            fields = {key: raw.get(key) for key in ("kind", "name", "accesses", "unchecked")}
            after = [steps[index] for index in raw.get("after", ())]
            steps.append(self._host_side(raw) | fields | {"after": after})
        return steps

    def _host_side(self, raw: RawCall | RawSpan | Fields) -> Fields:
        # Other threads can make calls in the moments around the block.
        start = max(raw["start"] - self._origin, 0)
        stack_time = cast(int, raw.get("stack_time", raw["start"]))
        return {
            "thread": self._threads[raw["thread"]],
            "source": None if raw["source"] is None else self._sources[raw["source"]],
            "stack": self._stacks.at(raw["thread"], raw["source"], stack_time),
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
        delays = [one for one in self._log["activities"] if one.get("reason") in _DRIVER_DELAYS]
        calls = {call["correlation"]: call for call in self._log["calls"]} if delays else {}
        for record in delays:
            call, delay = calls.get(record["correlation"]), _DRIVER_DELAYS[record["reason"]]
            if not call or record["start"] < self._origin:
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
        for records in () if self._log["cut_short"] else self._work.values():
            for record in records:
                start = record["start"] - self._origin
                if start >= 0 and record.get("symbol") != OWN_KERNEL:
                    times = {"call_start": start, "call_end": start}
                    place = {"stream": self._stream_of(record), "unchecked": UNREAD}
                    yield self._device_side(record) | times | place

    def _stream_of(self, record: RawActivity) -> Stream:
        cupti_id = record["stream"]
        if cupti_id not in self._stream_by_cupti_id:
            name, place = f"driver stream {cupti_id}", self._contexts.of_record(record)
            self._streams.append(Stream(len(self._streams), name, "unknown", *place))
            self._stream_by_cupti_id[cupti_id] = self._streams[-1]
        return self._stream_by_cupti_id[cupti_id]
