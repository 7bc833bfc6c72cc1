"""Seconds per check with no GPU, for every labelled answer: its first check, and its second."""

import os
import time

from benchmarks.measuring import print_table, spread
from tests.helpers.answer_list import ANSWERS


def seconds(answer) -> float:
    start = time.perf_counter()
    answer.exercise.check(answer.function)
    return time.perf_counter() - start


if __name__ == "__main__":
    os.environ["SYNC_WIDGETS_MODE"] = "replay"
    first, warm = zip(*((seconds(each), seconds(each)) for each in ANSWERS.values()), strict=True)
    row = [
        str(len(first)),
        spread(first, 2),
        spread(warm, 2),
        str(sum(each <= 0.5 for each in warm)),
    ]
    print_table("Checks with no GPU", ["Answers", "First, s", "Warm, s", "Within 0.5 s"], [row])
