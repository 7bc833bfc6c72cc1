"""Answers to the exercise of the lesson on child kernels."""

from numba import cuda

from tests.data.answers import answers_to
from tests.data.answers.lessons import Lesson

lesson = Lesson("08_kernels_that_launch_kernels")
KEEP = lesson.names["children"].keep_it_on_the_gpu

keep_starter = lesson.starter(KEEP, "no-overlap")
keep_solution = lesson.solution("children_keep_it_on_the_gpu")
add_up, scale_by_number = map(lesson.names.get, ("add_up", "scale"))
scale = keep_solution.function.__globals__["scale"]


@answers_to(KEEP)
def keep_with_an_event(x, total, other_work):
    first, second, added = cuda.stream(), cuda.stream(), cuda.event()
    add_up[x.size // 32, 32, first](x, total)
    added.record(first)
    added.wait(second)
    scale[x.size // 32, 32, second](x, total)
    other_work()
    return x.copy_to_host()


@answers_to(KEEP, "race")
def keep_lucky_race(x, total, other_work):
    add_up[x.size // 32, 32, cuda.stream()](x, total)
    scale[x.size // 32, 32, cuda.stream()](x, total)
    other_work()
    return x


@answers_to(KEEP, "no-overlap")
def keep_indexes_the_total_on_the_host(x, total, other_work):
    add_up[x.size // 32, 32](x, total)
    scale_by_number[x.size // 32, 32](x, total[0])
    other_work()
    return x


@answers_to(KEEP, "no-overlap")
def keep_only_moves_the_other_work(x, total, other_work):
    add_up[x.size // 32, 32](x, total)
    other_work()
    scale_by_number[x.size // 32, 32](x, total.copy_to_host()[0])
    return x


@answers_to(KEEP, "needless-sync", "no-overlap")
def keep_syncs_everywhere(x, total, other_work):
    add_up[x.size // 32, 32](x, total)
    cuda.synchronize()
    scale[x.size // 32, 32](x, total)
    cuda.synchronize()
    other_work()
    return x
