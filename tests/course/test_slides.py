"""Each lesson's slide metadata makes a deck of its question, diagrams, predictions and results."""

import functools

import pytest

from sync_widgets.course import locations, notebooks, working_copy

each_lesson = pytest.mark.parametrize("lesson", locations.lessons(), ids=lambda path: path.stem)


@functools.cache
def cells_of(lesson):
    return notebooks.read(lesson).cells


def slide_type(cell):
    return cell.metadata.slideshow.slide_type


def is_shown(cell):
    return slide_type(cell) not in ("skip", "notes")


def is_prediction(cell):
    texts = (output.get("data", {}).get("text/plain", "") for output in cell.get("outputs", ()))
    return any(text.startswith("Predict: ") for text in texts)


def is_result(cell):
    return bool(cell.get("outputs")) and not is_prediction(cell)


def slides_of(lesson):
    slides = []
    for cell in cells_of(lesson):
        if slide_type(cell) == "slide":
            slides.append([])
        if slide_type(cell) != "skip":
            slides[-1].append(cell)
    return slides


@each_lesson
def test_every_cell_has_a_type_and_none_is_a_subslide_that_the_right_arrow_would_miss(lesson):
    types = set(map(slide_type, cells_of(lesson)))
    assert types <= {"slide", "-", "fragment", "notes", "skip"}


@each_lesson
def test_the_first_slide_is_the_title_and_the_question_and_its_notes_link_the_style(lesson):
    title, notes = slides_of(lesson)[0]
    heading, question = title.source.split("\n\n")
    assert heading.startswith("# ")
    assert question.endswith("?**")
    assert slide_type(notes) == "notes"
    assert '<link rel="stylesheet" href="rise.css">' in notes.source


@each_lesson
def test_the_diagrams_predictions_and_key_points_are_shown(lesson):
    wanted = [
        cell
        for cell in cells_of(lesson)
        if is_prediction(cell) or "](diagrams/" in cell.source or "## Key points" in cell.source
    ]
    assert len(wanted) >= 5
    assert [cell.id for cell in wanted if not is_shown(cell)] == []


@each_lesson
def test_a_predictions_result_is_shown_and_takes_another_key_press(lesson):
    cells = cells_of(lesson)
    for place in (place for place, cell in enumerate(cells) if is_prediction(cell)):
        result = next(filter(is_result, cells[place:]))
        assert slide_type(result) in ("slide", "fragment"), cells[place].id


@each_lesson
def test_a_slide_ends_with_its_result_and_has_one_cell_of_notes_at_most(lesson):
    """rise.css gives a result the whole slide, and reveal.js reads only the first notes."""
    for slide in slides_of(lesson):
        shown = list(filter(is_shown, slide))
        assert not any(map(is_result, shown[:-1])), slide[0].id
        assert len(slide) - len(shown) <= 1, slide[0].id


@pytest.mark.parametrize(
    ("question", "code"), [("how_many_waits", "first_draft"), ("why_safe", "overlapped")]
)
def test_a_question_about_the_capstones_code_is_on_that_codes_slide(question, code):
    texts = ("".join(cell.source for cell in each) for each in slides_of(locations.lessons()[9]))
    assert f"def {code}(" in next(text for text in texts if question in text)


def test_an_instructors_copy_has_the_style_and_the_metadata(tmp_path):
    working_copy.copy_lessons(tmp_path)
    assert (tmp_path / "rise.css").read_bytes() == (locations.LESSONS / "rise.css").read_bytes()
    lesson = locations.lessons()[0]
    copied = cells_of(tmp_path / lesson.name)
    assert list(map(slide_type, copied)) == list(map(slide_type, cells_of(lesson)))
