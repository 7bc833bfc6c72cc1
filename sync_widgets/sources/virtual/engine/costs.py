"""What a kernel's instructions cost on the modelled card, fitted to the lessons' recordings."""

from typing import NamedTuple


class Cost(NamedTuple):
    ns: int = 0  # on the clock of the thread
    operations: int = 0  # of the whole card's throughput, where a float32 addition is 1
    bytes: int = 0  # of global memory


ARITHMETIC = Cost(2, 1)
DOUBLE_ARITHMETIC = Cost(4, 2)
DIVISION = Cost(16, 8)
MATH_FUNCTION = Cost(24, 12)
SHARED_ACCESS = Cost(6, 4)
GLOBAL_ACCESS = Cost(20, 4)  # far below one access's latency, since a thread overlaps them
GLOBAL_ATOMIC = Cost(200, 16)
COLLECTIVE = Cost(15, 4)
LOOP_ROUND = Cost(1, 1)  # of a loop that does nothing else; compilers unroll the others
THREAD_SWITCH = Cost(0, 4)

OPERATIONS_PER_NS = 24_000
THREADS_STARTED_PER_NS = 240
BLOCK_START_NS = 0.6
LAUNCH_NS = 1_250
GRID_SYNC_NS = 1_000
LONGEST_SLEEP_NS = 1_000_000
SLEEP_PER_MILLE = 1_045  # the card oversleeps
