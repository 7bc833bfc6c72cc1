"""Reads Chrome's Trace Event Format as a strict viewer does, and fails on what one would drop."""

import collections
import json
from typing import NamedTuple


class Slice(NamedTuple):
    process: str
    track: str
    name: str
    start: int
    end: int
    args: dict
    parent: "Slice | None"


class Read(NamedTuple):
    about: dict
    slices: list
    arrows: list  # (name, tail, head)


def read(content):
    document = json.loads(content)
    events = document["traceEvents"]
    names = {
        (event["name"], event["pid"], event["tid"]): event["args"]["name"]
        for event in events
        if event["ph"] == "M" and event["name"] in ("process_name", "thread_name")
    }
    slices, arrows, begun, stacks = [], [], {}, collections.defaultdict(list)
    for event in sorted((e for e in events if e["ph"] != "M"), key=lambda e: e["ts"]):
        assert event["ph"] in "Xisf"
        assert all(isinstance(event[key], str) for key in ("cat", "name"))
        pid, tid, time = event["pid"], event["tid"], round(event["ts"] * 1000)
        stack = stacks[pid, tid]
        if event["ph"] in "sf":
            assert stack, "an arrow has no slice"
            assert stack[-1].start == time
            key = event["cat"], event["name"], event["id"]
            if event["ph"] == "s":
                assert key not in begun
                begun[key] = stack[-1]
            else:
                assert event["bp"] == "e"
                arrows.append((event["name"], begun.pop(key), stack[-1]))
            continue
        end = time + (round(event["dur"] * 1000) if event["ph"] == "X" else 0)
        while stack and stack[-1].end <= time:
            stack.pop()
        parent = stack[-1] if stack else None
        assert 0 <= time <= end <= (parent.end if parent else end), "slices overlap in part"
        owners = names["process_name", pid, 0], names["thread_name", pid, tid]
        stack.append(Slice(*owners, event["name"], time, end, event["args"], parent))
        slices.append(stack[-1])
    assert not begun
    return Read(document["otherData"], slices, arrows)
