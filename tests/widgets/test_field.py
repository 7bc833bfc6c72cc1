import base64

import numpy as np
import pytest
import traitlets

import sync_widgets as sw

SOLUTION = np.array([[0.0, 1.0, 0.5]])
START, ONCE, TWICE = [[0, 1, 0]], [[0, 1, 0.25]], [[0, 1, 0.5]]
HISTORY = [(START, START), (START, ONCE), (TWICE, ONCE)]


def test_each_step_names_its_buffers_and_measures_the_written_one():
    steps = sw.Field(HISTORY, SOLUTION)._view["steps"]
    assert [step["caption"] for step in steps] == [
        "Before the first sweep. Largest error: 0.5",
        "Sweep 1 of 2 reads A and writes B. Largest error: 0.25",
        "Sweep 2 of 2 reads B and writes A. Largest error: 0",
    ]
    assert [list(base64.b64decode(step["error"])) for step in steps] == [
        [0, 0, 254],
        [0, 0, 127],
        [0, 0, 0],
    ]


@pytest.mark.filterwarnings("error")
def test_a_solver_that_blew_up_can_still_be_shown():
    field = sw.Field([(START, START), (START, [[0, np.inf, np.nan]])], SOLUTION, sweep=1)
    assert list(base64.b64decode(field._view["steps"][1]["buffers"][1])) == [0, 255, 255]
    assert field._still().png().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("history", "solution", "message"),
    [
        ([START, ONCE], SOLUTION, "history of shape"),
        (HISTORY, SOLUTION.T, "history of shape"),
        ([(START, START), (ONCE, START)], SOLUTION, "Sweep 1 changed buffer A"),
        (HISTORY, SOLUTION * np.nan, "NaN"),
    ],
)
def test_wrong_input_is_explained(history, solution, message):
    with pytest.raises(ValueError, match=message):
        sw.Field(history, solution)


def test_the_sweep_stays_in_range():
    with pytest.raises(traitlets.TraitError, match="from 0 to 2"):
        sw.Field(HISTORY, SOLUTION).sweep = 3
