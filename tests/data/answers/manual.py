"""The exercise that docs/exercises.md writes, run as it stands there."""

import re

from numba import cuda

from tests.data.answers import Answer, answers_to
from tests.data.answers.lessons import Page
from tests.helpers.support import ROOT

page = Page()
exercise, starter, _ = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs" / "exercises.md").read_text("utf-8"), re.DOTALL
)
page.run(exercise, "manual-exercise")
BOTH, add = page.names["two_arrays"], page.names["add"]

manual_starter = Answer(*page.define(starter, "manual-starter"), ("no-overlap",))


@answers_to(BOTH)
def manual_in_two_streams(x, y):
    for array, amount in (x, 1), (y, 2):
        add.forall(array.size, stream=cuda.stream())(array, amount)
    return x, y


@answers_to(BOTH, "no-overlap")
def manual_with_one_in_the_default_stream(x, y):
    add.forall(x.size, stream=cuda.stream())(x, 1)
    add.forall(y.size)(y, 2)
    return x, y
