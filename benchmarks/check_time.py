"""Seconds per check with no GPU, for every labelled answer: python benchmarks/check_time.py"""

import os
import statistics
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from tests.helpers.answer_list import ANSWERS

if __name__ == "__main__":
    os.environ["SYNC_WIDGETS_MODE"] = "replay"
    seconds = []
    for answer in ANSWERS.values():
        start = time.perf_counter()
        answer.exercise.check(answer.function)
        seconds.append(time.perf_counter() - start)
    print(
        f"{len(seconds)} checks: median {statistics.median(seconds):.1f}, most {max(seconds):.1f}"
    )
