"""Answers to the exercise of the opening lesson."""

from numba import cuda

from tests.data.answers import answers_to
from tests.data.answers.lessons import Lesson

lesson = Lesson("00_start_here")
square, blocks = map(lesson.names.get, ("square", "blocks"))
POWER = lesson.names["start"].fourth_power

power_starter = lesson.starter(POWER, "wrong-values", "needless-sync")
power_solution = lesson.solution("start_fourth_power")


@cuda.jit
def to_the_fourth(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] = x[i] * x[i] * x[i] * x[i]


@answers_to(POWER)
def power_by_a_new_kernel(numbers):
    x = cuda.to_device(numbers)
    to_the_fourth[blocks(x), 256](x)
    return x.copy_to_host()


@answers_to(POWER, "race")
def power_lucky_race(numbers):
    x = cuda.to_device(numbers)
    for stream in cuda.stream(), cuda.stream():
        square[blocks(x), 256, stream](x)
    return x.copy_to_host()


@answers_to(POWER, "needless-sync")
def power_syncs_everywhere(numbers):
    x = cuda.to_device(numbers)
    for _ in range(2):
        square[blocks(x), 256](x)
        cuda.synchronize()
    return x.copy_to_host()


@answers_to(POWER, "wrong-values")
def power_launches_four_times(numbers):
    x = cuda.to_device(numbers)
    for _ in range(4):
        square[blocks(x), 256](x)
    return x.copy_to_host()


@answers_to(POWER, "wrong-values")
def power_in_one_block(numbers):
    x = cuda.to_device(numbers)
    square[1, 256](x)
    square[1, 256](x)
    return x.copy_to_host()
