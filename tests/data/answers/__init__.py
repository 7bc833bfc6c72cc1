"""Model-labelled answers to exercises. Each must get its label on a real GPU and a virtual one."""

from typing import Any, NamedTuple


class Answer(NamedTuple):
    exercise: Any
    function: Any
    faults: tuple[str, ...]


def answers_to(exercise, *faults):
    """Labels a function with the faults that a check must find in it, and no others."""
    return lambda function: Answer(exercise, function, faults)
