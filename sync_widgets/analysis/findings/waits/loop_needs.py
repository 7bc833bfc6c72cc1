"""What a wait in a loop needs in most iterations, it may as well cover in the others.

A pipeline's first and last iterations need less than the rest, but all share one line.
"""

import collections
from collections.abc import Iterator, Mapping, Sequence

Streams = frozenset[int | None]


def usual_needs(calls: Sequence[Streams]) -> Mapping[Streams, Streams]:
    """`calls` has what each call of one line needs. Maps some of those to what the line needs."""
    inner = collections.Counter(calls[1:-1])

    def is_usual(streams: Streams) -> bool:
        return 2 * sum(count for each, count in inner.items() if streams <= each) >= inner.total()

    uses = collections.Counter(stream for each in calls[1:-1] for stream in each)
    common = frozenset(stream for stream, count in uses.items() if 2 * count >= inner.total())

    def companions(streams: Streams) -> Iterator[int | None]:
        return (other for other in common - streams if is_usual(streams | {other}))

    return {each: each.union(companions(each)) for each in set(calls) if each < common}
