"""GPU work as the scheduler sees it: a generator that takes effect bit by bit."""

from collections.abc import Iterator
from typing import NamedTuple


class Stretch(NamedTuple):
    """Modelled time that passes before the work goes on, or ends."""

    ns: int
    share: float = 0.0  # of the multiprocessors that it holds meanwhile, from 0 to 1


# Each `next` does what happens at the current modelled time. It returns within about 0.1 s of real
# time, so that an interrupt is heard. The scheduler interleaves the works that run at once.
Work = Iterator[Stretch]


def lasting(work: Work, least_ns: int) -> Work:
    """The same work, which then holds its engine until that much time has passed."""
    share = 0.0
    for stretch in work:
        least_ns, share = least_ns - stretch.ns, stretch.share
        yield stretch
    if least_ns > 0:
        yield Stretch(least_ns, share)
