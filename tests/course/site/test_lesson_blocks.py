"""What a lesson's page folds away until its reader has guessed."""

from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import sync_widgets as sw
from sync_widgets.course.site.lesson_blocks import lesson_blocks
from sync_widgets.course.site.prose import Prose
from sync_widgets.course.site.saved_widgets import SAVED_WIDGET

ANSWER = {"tags": ["answer"]}


def question(text="How many?", source="quiz.first", answer=1):
    scene = {"state": {"_view": sw.Predict(text, answer=answer)._view()}}
    saved = {SAVED_WIDGET: {"kind": "question", "scenes": [scene]}}
    return new_code_cell(source, outputs=[new_output("display_data", saved)])


def printing(text, **metadata):
    return new_code_cell("run()", outputs=[new_output("stream", text=text)], metadata=metadata)


def blocks_of(*cells):
    cells = [new_markdown_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    return lesson_blocks(new_notebook(cells=cells), Prose(Path(), Path(), {}, pytest.fail))


def outline(blocks):
    """Prose and printed text as they read. A result is a list, led by its number of questions."""
    return [
        [len(label.split()), *outline(content)]
        if kind == "result"
        else (content.striptags() if kind in ("prose", "heading") else content)
        if kind in ("prose", "heading", "text")
        else kind
        for kind, content, label, _ in blocks
    ]


def test_a_result_holds_all_its_explanation_up_to_the_next_heading():
    cells = question(), "Look.", printing("1"), "Why.", "More.", printing("2"), "So.\n## Next\nOn."
    folded = [1, "1", "Why.", "More.", "code", "2", "So."]
    assert outline(blocks_of(*cells)) == ["question", "Look.", "code", folded, "Next", "On."]


def test_questions_in_a_row_share_their_results():
    cells = question("A?"), question("B?"), printing("1"), "## Next", printing("2", **ANSWER), "So."
    assert outline(blocks_of(*cells))[2:] == ["code", [2, "1"], "Next", "code", [2, "2", "So."]]


def test_a_result_waits_for_no_question_of_an_earlier_part():
    cells = question("A?"), "## Next", question("B?"), printing("1"), question("C?"), printing("2")
    shown = outline(blocks_of(*cells))
    assert shown[2:] == ["question", "code", [1, "1"], "question", "code", [1, "2"]]


def test_prose_can_be_an_answer_too():
    answer = new_markdown_cell("## Why\nSix.", metadata=ANSWER)
    assert outline(blocks_of(question(), answer)) == ["question", "Why", [1, "Six."]]


@pytest.mark.parametrize("tag", ["colab", "notebook-only"])
def test_a_cell_can_be_kept_from_the_site(tag):
    prose = new_markdown_cell("Run it.", metadata={"tags": [tag]})
    assert outline(blocks_of(printing("1", tags=[tag]), prose, "On.")) == ["On."]


def test_a_question_written_in_a_cell_does_not_show_its_answer():
    written = 'sw.Predict(\n    "How many?",\n    answer=777,\n)'
    assert outline(blocks_of(question(source=f"q = {written}\nq"))) == ["question"]
    (code,) = blocks_of(new_code_cell(f"q = {written}\n%time launch()"))
    assert code.content.striptags() == "1q = sw.Predict(...) 2 3 4 5%time launch()"


def test_a_questions_id_follows_what_it_asks_and_not_its_place():
    (alone,) = blocks_of(question())
    others = question("Other?"), question(answer=2), question(), question()
    ids = [block.label for block in blocks_of(*others)]
    assert (ids.index(alone.label), len(set(ids))) == (2, 4)
