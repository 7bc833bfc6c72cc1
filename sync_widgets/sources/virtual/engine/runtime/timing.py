"""How long a kernel keeps the card busy, from what its native code counted."""

from collections.abc import Sequence

from sync_widgets.sources.virtual.engine import costs
from sync_widgets.sources.virtual.engine.abi import Word
from sync_widgets.sources.virtual.engine.runtime.footprint import AccessSizes
from sync_widgets.sources.virtual.engine.runtime.geometry import Geometry
from sync_widgets.sources.virtual.gpu import card
from sync_widgets.trace.array_layout import region_of
from sync_widgets.trace.regions import Layout


class Throughput:
    """The slowest of four limits: starting blocks, memory, arithmetic, and the resident threads."""

    def __init__(
        self, geometry: Geometry, capacity: int, layouts: Sequence[Layout], sizes: AccessSizes
    ) -> None:
        self._capacity = capacity
        self._block_ns = max(costs.BLOCK_START_NS, geometry.threads / costs.THREADS_STARTED_PER_NS)
        # Caches serve the repeats, so each array is read once and written once at most.
        arrays = (layouts[root.key] for root, _ in sizes)
        self._bytes_per_block = sum(region_of(each).size for each in arrays) / geometry.blocks
        self._started = self._accessed = 0
        self._moved = 0.0

    def busy_ns(self, words: list[int]) -> float:
        """For one call."""
        started, self._started = words[Word.STARTED] - self._started, words[Word.STARTED]
        self._accessed += words[Word.BYTES]
        before, self._moved = (
            self._moved,
            min(self._accessed, self._started * self._bytes_per_block),
        )
        return max(
            started * self._block_ns,
            (self._moved - before) / card.MEMORY_BYTES_PER_NS,
            (words[Word.OPERATIONS] + words[Word.RECALLED]) / costs.OPERATIONS_PER_NS,
            words[Word.BLOCK_NS] / self._capacity,
        )
