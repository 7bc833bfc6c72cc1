"""Saving, loading and refusing trace files: python -m benchmarks.files

The long traces are real ones, repeated. Generated runs would pack too well.
"""

import dataclasses
import functools
import gzip
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import sync_widgets as sw
from benchmarks.measuring import interleaved, print_table, seconds, spread
from sync_widgets.trace import file_format, storage
from sync_widgets.trace.records import Access, Op, Run
from tests.helpers.nsight import Export
from tests.helpers.support import case_trace, real_trace

_ROUNDS = 5
_SIZES = (15_000, 100_000)
_MIB = 2**20
_TIMES = ("call_start", "call_end", "device_start", "device_end")
# VmHWM is this process's own peak, while ru_maxrss starts at its parent's.
_REFUSE = """
import pathlib, sys, time
import sync_widgets as sw
start = time.perf_counter()
try:
    sw.load(sys.argv[1])
except sw.SyncWidgetsError:
    peak = pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(time.perf_counter() - start, int(peak) * 1024)
else:
    sys.exit("It was not refused.")
"""


def launches() -> Run:
    return real_trace("full_queue")._run


def densest() -> Run:
    """Of the real logs, this takes the most bytes for each operation."""
    return case_trace("BuiltinSumOverDeviceRows.broken")._run


def repeated(run: Run, operations: int) -> Run:
    """Each repeat comes later and uses other memory, so that the file cannot share its accesses."""
    end = run.end
    repeats = (_moved(op, n * len(run.ops), n * end) for n in itertools.count() for op in run.ops)
    ops = tuple(itertools.islice(repeats, operations))
    return dataclasses.replace(run, ops=ops, host_end=max(op.call_end for op in ops))


def _moved(op: Op, places: int, ns: int) -> Op:
    def elsewhere(access: Access) -> Access:
        address = access.region.address + places * _MIB
        return access._replace(region=access.region._replace(address=address))

    shifts = dict.fromkeys(_TIMES, ns) | dict.fromkeys(("id", "parent", "invocation"), places)
    moved = {key: old + by for key, by in shifts.items() if (old := getattr(op, key)) is not None}
    after = op.after and tuple(index + places for index in op.after)
    accesses = op.accesses and tuple(map(elsewhere, op.accesses))
    return dataclasses.replace(op, **moved, after=after, accesses=accesses)


def _round_trip(trace: sw.Trace, path: Path) -> tuple[float, float]:
    return seconds(lambda: trace.save(path)), seconds(lambda: sw.load(path))


def _good_files(folder: Path) -> Iterator[list[object]]:
    for size in _SIZES:
        runs = {"a loop of launches": launches(), "new slices at every launch": densest()}
        cases = {
            name: functools.partial(_round_trip, sw.Trace(repeated(run, size)), folder / name)
            for name, run in runs.items()
        }
        for name, times in interleaved(cases, _ROUNDS).items():
            saves, loads = zip(*times, strict=True)
            megabytes = (folder / name).stat().st_size / 1e6
            yield [name, f"{size:,}", spread(saves, 2), spread(loads, 2), f"{megabytes:.2f}"]


def _nsight_exports(folder: Path) -> Iterator[list[object]]:
    for size in _SIZES:
        export = Export()
        for at in range(1, 10 * size, 10):
            export.launch("step", 7, at, at + 3, at + 9)
        load = functools.partial(sw.load, export.write(folder / "run.sqlite"))
        yield [f"{size:,}", spread((seconds(load) for _ in range(_ROUNDS)), 2)]


def _list_of(item: bytes, count: int) -> Iterator[bytes]:
    yield b"["
    yield from itertools.repeat((item + b",") * 1000, count // 1000 - 1)
    yield item + b"]"


def _bad_contents() -> dict[str, Iterable[bytes]]:
    document = file_format.encode(repeated(launches(), _SIZES[0]))
    whole = json.dumps(document).encode()
    document["ops"][-1]["call_end"] = "late"
    return {
        "empty": [],
        "15,000 operations, cut short": [whole[:-9]],
        "15,000 operations, the last wrongly typed": [json.dumps(document).encode()],
        "15,000 operations, of a newer version": [json.dumps(document | {"version": 99}).encode()],
        "nested a million deep": [b"[" * 1_000_000],
        "1 GiB of spaces": itertools.repeat(b" " * _MIB, 1024),
        "80 million empty objects": _list_of(b"{}", 80_000_000),
        "as many empty objects as are allowed": _list_of(b"{}", storage.MOST_VALUES // 2),
        "as many short strings as are allowed": _list_of(b'"ab"', storage.MOST_VALUES),
    }


def _refusal(path: Path) -> tuple[float, float]:
    printed = subprocess.check_output([sys.executable, "-c", _REFUSE, path])
    elapsed, peak = map(float, printed.split())
    return elapsed, peak / 1e6


def _bad_files(folder: Path) -> Iterator[list[object]]:
    cases = {}
    for name, pieces in _bad_contents().items():
        with gzip.open(folder / name, "wb", compresslevel=1) as file:
            file.writelines(pieces)
        cases[name] = functools.partial(_refusal, folder / name)
    for name, results in interleaved(cases, _ROUNDS, warm_ups=0).items():
        times, peaks = zip(*results, strict=True)
        yield [name, spread(times, 3), spread(peaks, 0)]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Trace", "Operations", "Save, s", "Load, s", "File, MB"]
        print_table("Trace files", header, _good_files(Path(scratch)))
        print_table("Nsight exports", ["Launches", "Load, s"], _nsight_exports(Path(scratch)))
        header = ["File", "Refused in, s", "The process's peak, MB"]
        print_table("Bad files, each in a fresh process", header, _bad_files(Path(scratch)))


if __name__ == "__main__":
    main()
