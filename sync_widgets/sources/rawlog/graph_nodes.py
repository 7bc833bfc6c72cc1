"""Matches the activity records of one graph launch to the nodes of its graph."""

import graphlib
from typing import NamedTuple

from sync_widgets.sources.rawlog.log import RawActivity, RawNode

_PLAIN_NODES = ("kernel", "memcpy", "memset", "empty")
_NODE_NUMBER = 0xFFFFFFFF  # the high half of an id numbers the graph, which is cloned to be run


class NodeWork(NamedTuple):
    record: RawActivity
    node: RawNode | None
    after: tuple[int, ...]  # positions in the launch's work


def work_in_order(records: list[RawActivity], nodes: list[RawNode]) -> list[NodeWork]:
    """By start, with each after the work that it depends on."""
    position = {node["id"] & _NODE_NUMBER: index for index, node in enumerate(nodes)}
    ran = {position.get(record.get("node", 0) & _NODE_NUMBER): record for record in records}
    if None in ran or len(ran) != len(records):
        return [NodeWork(record, None, ()) for record in records]
    nearest: dict[int, set[int]] = {}  # the earlier nodes that ran, looking through the others
    rank: dict[int, tuple[int, int]] = {}
    dependencies = {index: node["after"] for index, node in enumerate(nodes)}
    for index in graphlib.TopologicalSorter(dependencies).static_order():
        nearest[index] = {n for d in dependencies[index] for n in ([d] if d in ran else nearest[d])}
        if index in ran:
            starts = [ran[index]["start"], *(rank[earlier][0] for earlier in nearest[index])]
            rank[index] = (max(starts), len(rank))
    place = {index: at for at, index in enumerate(sorted(rank, key=rank.__getitem__))}
    return [
        NodeWork(ran[index], nodes[index], tuple(sorted(place[n] for n in nearest[index])))
        for index in place
    ]


def blind_spot_of(nodes: list[RawNode]) -> str | None:
    odd = next((node["kind"] for node in nodes if node["kind"] not in _PLAIN_NODES), None)
    return odd and f"the graph has a {odd.replace('_', ' ')} node"
