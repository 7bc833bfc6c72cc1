"""Builds small databases in the layout of Nsight Systems' SQLite export."""

import collections
import contextlib
import itertools
import sqlite3

import sync_widgets as sw

ACTIVITY = "CUPTI_ACTIVITY_KIND_"
NONE = 2**32 - 1


class Export:
    """Times are in µs. As in a real export, a table exists only once it has a row."""

    def __init__(self):
        self.tables = collections.defaultdict(list)
        self.process, self.thread, self.device = 40, 41, 0
        self._correlations = collections.defaultdict(lambda: itertools.count(1))

    @property
    def pid(self):
        return 1 << 48 | self.process << 24

    @property
    def tid(self):
        return self.pid | self.thread

    def add(self, table, **row):
        self.tables[table].append(row)

    def string(self, text):
        self.add("StringIds", id=len(self.tables["StringIds"]), value=text)
        return len(self.tables["StringIds"]) - 1

    def call(self, name, start, end, result=0):
        self._latest = next(self._correlations[self.process])
        row = {"globalTid": self.tid, "correlationId": self._latest, "returnValue": result}
        self.add(f"{ACTIVITY}RUNTIME", **_times(start, end), nameId=self.string(name), **row)
        return self

    def record(self, table, stream, *interval, **row):
        """An activity of the latest call."""
        place = {"deviceId": self.device, "contextId": self.device + 1, "streamId": stream}
        owner = {"correlationId": self._latest, "globalPid": self.pid}
        self.add(ACTIVITY + table, **(_times(*interval) if interval else {}) | place | owner | row)
        return self

    def kernel(self, name, stream, start, end):
        names = {"shortName": self.string(name), "demangledName": self.string(f"{name}(float *)")}
        sizes = {f"{part}{axis}": 2 for part in ("grid", "block") for axis in "XYZ"}
        return self.record("KERNEL", stream, start, end, **names, **sizes)

    def launch(self, name, stream, at, start, end):
        return self.call("cudaLaunchKernel_v7000", at, at + 2).kernel(name, stream, start, end)

    def download(self, stream, at, start, end, into=0):
        self.call("cudaMemcpyAsync_v3020", at, end + 1)
        return self.record(
            "MEMCPY", stream, start, end, bytes=64, copyKind=2, srcKind=2, dstKind=into
        )

    def sync(self, name, start, end, stream=NONE, event=NONE, result=0):
        self.call(f"{name}_v3020", start, end, result)
        return self.record("SYNCHRONIZATION", stream, start, end, eventId=event)

    def nvtx(self, kind, start, end, **row):
        self.add("NVTX_EVENTS", eventType=kind, globalTid=self.tid, **_times(start, end), **row)

    def write(self, path, script=""):
        path.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for table, rows in self.tables.items():
                columns = list(dict.fromkeys(column for row in rows for column in row))
                database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
                values = [[row.get(column) for column in columns] for row in rows]
                marks = ", ".join("?" * len(columns))
                database.executemany(f"INSERT INTO {table} VALUES ({marks})", values)
            database.executescript(script)
        return path

    def load(self, folder, script=""):
        return sw.load(self.write(folder / "run.sqlite", script))


def _times(start, end):
    return {"start": start * 1000, "end": None if end is None else end * 1000}


def two_streams():
    """A row in most tables: one stream fills and produces, and another waits and consumes."""
    export = Export()
    export.add("TARGET_INFO_GPU", id=0, name="Test card")
    export.add("TARGET_INFO_CUDA_CONTEXT_INFO", processId=40, nullStreamId=7)
    for stream, flag in ((13, 1), (14, 2)):
        export.add("TARGET_INFO_CUDA_STREAM", processId=40, streamId=stream, flag=flag)
    export.add("ThreadNames", globalTid=export.tid, nameId=export.string("solver"))
    export.nvtx(59, 5, 400, text="step", textId=None, domainId=0)
    export.call("cudaMemsetAsync_v3020", 10, 12).record("MEMSET", 7, 13, 15, bytes=8, memKind=2)
    export.launch("produce", 13, 20, 25, 100)
    export.call("cudaEventRecord_v3020", 30, 31).record("CUDA_EVENT", 13, eventId=3)
    export.sync("cudaStreamWaitEvent", 32, 33, stream=14, event=3)
    export.launch("consume", 14, 40, 101, 200)
    export.download(14, 50, 201, 210)
    return export.sync("cudaStreamSynchronize", 212, 214, stream=14)
