"""The commands of docs/homework.md, through real nbgrader, on a class with every kind of answer."""

import csv
import html
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tests.course.homework import answers
from tests.course.homework.answers import RIGHT, written
from tests.helpers.support import ROOT, script_env, succeed

pytest.importorskip("nbgrader")
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("homework"), pytest.mark.timeout(1200)]

# Only what hangs gets a short limit, so that a busy machine fails no other answer.
SHORT_CELL_LIMIT = """
c.Execute.timeout = 2
c.Execute.timeout_func = lambda cell: 2 if "Event().wait()" in cell.source else 600
"""
ANSWER_LIMIT = (
    "\nfrom sync_widgets.course.exercises import time_limit\ntime_limit.SECONDS_ALLOWED = "
)

# Each student's mark, and their answers. One that is left out stays as it was handed out.
CLASS = {
    "right": (30, RIGHT),
    "over_synchronised": (15, answers.OVER_SYNCHRONISED),
    "racy": (9, answers.RACY),
    "typo": (0, answers.TYPO),
    "constant": (0, answers.CONSTANT),
    "hangs": (
        10,
        {
            "fork": "import threading\nthreading.Event().wait()",
            "frames": written("frames", "while True: pass") + ANSWER_LIMIT + "1",
            "slots": RIGHT["slots"] + ANSWER_LIMIT + "20",
        },
    ),
    "exits": (
        10,
        {
            "fork": RIGHT["fork"] + "\nexit()",
            "frames": written("frames", "import os; os._exit(0)"),
            "slots": RIGHT["slots"],
        },
    ),
    "untidy": (
        10,
        {
            "frames": answers.edited("frames", "stream = ", "os.write(2, b'careful'); stream = ")
            + "\nimport os\nchecks.every_frame.check(record_frames)",
            # With no value on show, nbgrader would give the test cell all of its points.
            "slots": answers.CONSTANT["slots"] + "\nget_ipython().ast_node_interactivity = 'none'",
        },
    ),
    "corrupt": (0, {}),
    "no_notebook": (0, {}),
    "absent": (0, None),
}


def recipe():
    text = (ROOT / "docs" / "homework.md").read_text("utf-8")
    blocks = re.findall(r"```sh\n(.*?)\s*```", text, re.S)
    return [list(map(shlex.split, block.splitlines())) for block in blocks]


def follow(commands, folder):
    """Returns the folder that it ends in, and the logs of the commands that failed."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # The course's configuration has to overrule `live`, as it would a real GPU.
    env, failed = script_env(PATH=path, SYNC_WIDGETS_MODE="live"), {}
    for program, *arguments in commands:
        if program == "cd":
            folder /= arguments[0]
            continue
        command = [shutil.which(program, path=path), *arguments]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
        if done.returncode:
            failed[arguments[0]] = done.stdout + done.stderr
    return folder, failed


def hand_in(course, student, written_answers):
    folder = shutil.copytree(course / "release/ordering", course / f"submitted/{student}/ordering")
    file = folder / "ordering.ipynb"
    notebook = nbformat.read(file, 4)
    cells = {cell.id: cell for cell in notebook.cells}
    for exercise, answer in written_answers.items():
        cells[f"{exercise}-answer"].source = answer
    if student == "right":  # the virtual GPU has to be on before the notebook asks for it
        cells["fork-answer"].source = (
            "import os\nassert os.environ['SYNC_WIDGETS_MODE'] == 'simulate'\n" + RIGHT["fork"]
        )
    if student == "untidy":
        cells["fork-test"].metadata.tags = ["skip-execution"]
        cells["slots-test"].source = "10"
        notebook.cells.remove(cells["setup"])
        notebook.cells.remove(cells["frames-test"])
        (folder / "checks.py").write_text("")
    nbformat.write(notebook, file)
    if student == "corrupt":
        file.write_bytes(file.read_bytes()[:500])
    if student == "no_notebook":
        file.unlink()


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder, failed = follow(recipe()[0], tmp_path_factory.mktemp("homework"))
    assert not failed
    return folder


@pytest.fixture(scope="module")
def failed_commands(course):
    for student, (_, written_answers) in CLASS.items():
        if written_answers is not None:
            hand_in(course, student, written_answers)
    with (course / "nbgrader_config.py").open("a") as config:
        config.write(SHORT_CELL_LIMIT)
    (course / "students.csv").write_text("\n".join(["id", *CLASS]))
    return follow(recipe()[1], course)[1]


@pytest.fixture
def feedback(course, failed_commands):
    return lambda student: (course / f"feedback/{student}/ordering/ordering.html").read_text(
        "utf-8"
    )


def words_of(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page))


def test_the_handout_holds_no_solution_and_no_hidden_case(course):
    files = sorted((course / "release/ordering").iterdir())
    assert [file.name for file in files] == ["checks.py", "ordering.ipynb"]
    handout = "".join(file.read_text("utf-8") for file in files)
    seeds = re.findall(r'"seed": (\d+)', "".join(answers.CELLS.values()))
    assert len(seeds) == 6
    for secret in (*seeds, "hidden=", "cuda.stream", "cuda.event", "synchronize", "output_type"):
        assert not re.search(rf"\b{secret}", handout)


def test_validate_passes_the_solutions_and_fails_the_handout(course):
    def validated(folder):
        command = [
            sys.executable,
            "-m",
            "nbgrader",
            "validate",
            f"{folder}/ordering/ordering.ipynb",
        ]
        return succeed(*command, cwd=course, env=script_env())

    assert "Success!" in validated("source")
    assert validated("release").count("NotImplementedError: ") == 3


def test_the_csv_has_everyones_mark(course, failed_commands):
    with (course / "marks.csv").open() as file:
        marks = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    assert marks == {student: mark for student, (mark, _) in CLASS.items()}


def test_the_log_names_the_submissions_that_could_not_be_graded(failed_commands):
    assert list(failed_commands) == ["autograde"]
    assert re.findall(r"for student '(\w+)'", failed_commands["autograde"]) == ["corrupt"]
    assert re.search("No notebooks were matched.*no_notebook", failed_commands["autograde"])


def test_the_log_warns_only_of_the_cell_that_was_edited(failed_commands):
    assert re.findall(r"for cell (\S+) has changed", failed_commands["autograde"]) == ["Two-slots"]


def test_feedback_names_the_exercises_and_numbers_the_lines_that_it_cites(feedback):
    words = words_of(feedback("racy"))
    summary = re.findall(r"(?m)^ *(\w[\w ]*) \(Score: 3.0 / 10.0\)", words)
    assert summary == ["Fork and join", "Save every frame", "Two slots"]
    cited = re.search(r"`?blend`? \(line (\d+)", words)[1]
    assert re.search(rf"(?m)^ *{cited} +blend\[blocks", words)


@pytest.mark.parametrize(
    ("student", "pictures", "phrases"),
    [
        ("right", 3, ["Fork and join: 10 of 10 points", "Overlap, 3 of 3"]),
        ("racy", 3, ["Right values, 3 of 3", "Safe, 0 of 2", "See finding 1 below"]),
        ("over_synchronised", 3, ["Safe, 2 of 2", "No wasted waits, 0 of 2", "Overlap, 0 of 3"]),
        ("typo", 0, ["name 'egdes' is not defined", "SyntaxError", "0 of 10 points"]),
        ("constant", 3, ["Right values, 0 of 3", "No kernel ran", "Safe, 0 of 2"]),
        ("hangs", 1, ["still running after 2 s", "stopped after 1 s", "Two slots: 10 of 10"]),
        ("exits", 1, ["It made Python exit or crash", "Two slots: 10 of 10"]),
        ("untidy", 3, ["NotImplementedError", "Save every frame: 10 of 10", "NoMark"]),
    ],
)
def test_feedback_says_why_with_pictures_and_no_widgets(feedback, student, pictures, phrases):
    page = feedback(student)
    assert [phrase for phrase in phrases if phrase not in words_of(page)] == []
    assert page.count('src="data:image/png;base64,') == pictures
    assert not re.search("vnd.jupyter.widget|model not found|<Timeline", html.unescape(page))
