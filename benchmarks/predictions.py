"""Predicted against measured wall time: python benchmarks/predictions.py

It needs no GPU. Each row edits one real trace, and compares the prediction with the real trace of
the program that has the same edit in its code. The last table compares every real trace with its
own prediction, with no edit.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from tests.helpers.prediction_pairs import FURTHER_PAIRS, LESSON_PAIRS, unedited_rows, wall_times

if __name__ == "__main__":
    for pairs in (LESSON_PAIRS, FURTHER_PAIRS):
        print("\n| Edit | Before | Predicted | Measured | Error |\n|---|--:|--:|--:|--:|")
        for pair in pairs:
            before, predicted, measured = (ns / 1e6 for ns in wall_times(pair))
            figures = " | ".join(f"{ms:.1f}" for ms in (before, predicted, measured))
            print(f"| {pair.name} | {figures} | {predicted / measured - 1:+.1%} |")
    print("\n| With no edit | Traces | Within 1% | Within 15% | Worst | With a note |")
    print("|---|--:|--:|--:|--:|--:|", *unedited_rows(), sep="\n")
