"""A reader of the site can do what its lessons say, and find what they cite."""

import base64
import json
import re
import zlib

import pytest
from playwright.sync_api import expect

from sync_widgets.course import locations, notebooks
from sync_widgets.course.site.site_text import site_text
from tests.browser.test_learning_in_lab import click_bar
from tests.helpers.course_replay import shares_the_replay
from tests.helpers.saved_page import saved_page

pytestmark = shares_the_replay
each_lesson = pytest.mark.parametrize("lesson", locations.lessons(), ids=lambda path: path.stem)

UNFOLD = "document.querySelectorAll('details').forEach((each) => { each.open = true })"
NEEDS_A_NOTEBOOK = re.compile(
    r"shift\+enter|\b(re)?run (the|this|that|its|each) (next )?cells?\b|\byou run\b|\bthen run it\b"
    r"|\bedit (it|the|any|those|`)|\byou (can |have |must )?edit|\byour (own )?edits"
    r"|until the check passes|make the change|change this line|\b(this|your) notebook"
    r"|runs on your GPU",
    re.IGNORECASE,
)
CONTROL = re.compile(r"\b(?:[Pp]ress|[Ss]elect|[Oo]pen|with|or|then) \*\*([^a-z*][^*]*)\*\*")
CITATION = re.compile(r"(?:line (\d+) of (?:[Cc]ell )?)?In\[(\d+)\](?:(?:, line |:)(\d+))?")
QUOTATION = re.compile(r"Cell In\[(\d+)\], line (\d+):? ([^\n…]+)")


@pytest.fixture
def open_lesson(browser, replayed):
    return lambda stem: saved_page(browser, (replayed.site / f"{stem}.html").as_uri())


def texts_in(saved):
    """All that a saved widget can come to show, in any of its scenes."""
    match saved:
        case {"deflated": {"base64": scene}}:
            yield from texts_in(json.loads(zlib.decompress(base64.b64decode(scene))))
        case {"utf8": view}:
            yield from texts_in(json.loads(view))
        case dict() | list():
            for part in saved.values() if isinstance(saved, dict) else saved:
                yield from texts_in(part)
        case str():
            yield saved


def all_text(page, file):
    saved = re.findall(r'class="saved-widget"[^>]*>(.*?)</script>', file.read_text("utf-8"))
    in_widgets = {text for each in saved for text in texts_in(json.loads(each))}
    return "\n".join([page.locator("main").text_content(), *in_widgets])


def markdown_of(lesson):
    cells = notebooks.read(lesson).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


@each_lesson
def test_no_page_asks_for_what_only_a_notebook_can_do(open_lesson, replayed, lesson):
    assert NEEDS_A_NOTEBOOK.search(markdown_of(lesson)), "The notebook itself does ask for that."
    with open_lesson(lesson.stem) as page:
        text = all_text(page, replayed.site / f"{lesson.stem}.html")
    assert [line for line in text.splitlines() if NEEDS_A_NOTEBOOK.search(line)] == []
    assert "google.colab" not in text
    assert "data-site" not in text


@each_lesson
def test_every_cited_cell_has_its_number_and_that_line(open_lesson, replayed, lesson):
    code = [cell.source for cell in notebooks.read(lesson).cells if cell.cell_type == "code"]
    with open_lesson(lesson.stem) as page:
        cited = CITATION.findall(all_text(page, replayed.site / f"{lesson.stem}.html"))
        quotes = page.locator(".sw-lines > span, .printed").all_text_contents()
        page.evaluate("document.querySelectorAll('.linenos').forEach((each) => each.remove())")
        labels = page.locator(".cell-number").all_text_contents()
        sources = page.locator(".cell pre").all_text_contents()
    shown = {int(CITATION.search(n)[2]): s.strip() for n, s in zip(labels, sources, strict=True)}
    assert shown == {number: code[number - 1].strip() for number in shown}
    assert any(before or after for before, _, after in cited)
    for before, cell, after in cited:
        assert int(before or after or 1) <= len(shown[int(cell)].splitlines())
    for cell, line, quoted in QUOTATION.findall("\n".join(quotes)):
        assert shown[int(cell)].splitlines()[int(line) - 1].strip().startswith(quoted.split("#")[0])


# Each is pressed below. A lesson that names another control needs a test here too.
FOLLOWED = {
    "00_start_here": {"+"},
    "02_jacobi": {"Why?", "Next", "Play", "Apply to all 13", "Remove the wait", "+"},
    "06_errors_arrive_late": {"Why?"},
    "09_capstone": {"Where the time went", "✕", "−"},
}


@each_lesson
def test_the_controls_that_a_lesson_names_are_on_its_page(open_lesson, lesson):
    named = set(CONTROL.findall(site_text(markdown_of(lesson))))
    assert named == FOLLOWED.get(lesson.stem, set())
    with open_lesson(lesson.stem) as page:
        page.evaluate(UNFOLD)
        for name in named - {"Apply to all 13", "Remove the wait", "✕"}:  # these need a selection
            controls = page.locator(".sw-widget :is(button, summary)", has_text=name)
            expect(controls.first).to_be_visible()


def wall_ms(panel):
    return float(panel.locator(".sw-summary b").first.inner_text().removesuffix("ms"))


def test_lesson_2s_waits_can_be_removed_once_the_needed_ones_are_guessed(open_lesson):
    with open_lesson("02_jacobi") as page:
        expect(page.locator(".sw-timeline:visible", has_text="swap_and_sync")).to_have_count(0)
        page.get_by_label("Your guess").first.fill("0")
        page.keyboard.press("Enter")
        timeline = page.locator(".sw-timeline", has_text="copy_back").filter(has_text="swap_and")
        predicted, walls = timeline.locator(".sw-edited"), []
        for whole_line, edit in ((False, "Remove the device sync"), (True, "Remove 13 calls")):
            click_bar(timeline, "wait", panel=1)
            timeline.get_by_label("Apply to all 13").set_checked(whole_line)
            timeline.get_by_role("button", name="Remove the wait").click()
            expect(predicted.locator(".sw-edits")).to_contain_text(edit)
            expect(predicted.locator(".sw-badge")).to_contain_text("predicted")
            expect(predicted.locator(".sw-finding")).to_have_count(0 if whole_line else 1)
            walls.append(wall_ms(predicted))
            click_bar(timeline, "kernel", panel=2)
            expect(timeline.locator(".sw-offers")).to_contain_text("one edit at a time")
            timeline.get_by_label("Undo the last edit").click()
            expect(predicted).to_have_count(0)
        assert walls[1] < walls[0] <= wall_ms(timeline.locator(".sw-panel").nth(1))


def test_lesson_9s_steps_zoom_in_on_the_sweeps(open_lesson):
    with open_lesson("09_capstone") as page:
        page.evaluate(
            "document.querySelectorAll('.result').forEach((each) => { each.open = true })"
        )
        timeline = page.locator(".sw-timeline").first
        timeline.get_by_text("Where the time went").click()
        timeline.locator(".sw-spent").get_by_text("sweep", exact=True).last.click()
        expect(timeline.locator(".sw-details-heading")).to_contain_text("sweep")
        timeline.get_by_text("✕").click()
        expect(timeline.locator(".sw-details-heading")).to_have_count(0)


@pytest.mark.parametrize(
    ("stem", "guesses", "answers"),
    [
        ("04_async_copies", ["About a third of the time"], ["best possible time is a third"]),
        ("06_errors_arrive_late", ["The third launch", "Nothing"], ["This is a sticky error"]),
        ("09_capstone", ["The 80 sweeps", 2], ["Most of it is copies", "It has three causes"]),
    ],
)
def test_an_answer_waits_for_every_question_that_it_gives_away(open_lesson, stem, guesses, answers):
    with open_lesson(stem) as page:
        for guess in guesses:
            for answer in answers:
                expect(page.get_by_text(answer)).to_be_hidden()
            if isinstance(guess, str):
                page.get_by_role("button", name=guess, exact=True).click()
            else:
                page.get_by_label("Your guess").fill(str(guess))
                page.keyboard.press("Enter")
        for answer in answers:
            expect(page.get_by_text(answer)).to_be_visible()
