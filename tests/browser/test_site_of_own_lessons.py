"""The site of an instructor's folder: its pages, its what-if edits and its readers' guesses."""

import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from PIL import Image
from playwright.sync_api import expect

from sync_widgets.cli.main import main
from sync_widgets.course import notebooks
from tests.browser.test_learning_in_lab import click_bar
from tests.helpers import sample_lesson
from tests.helpers.saved_page import saved_page
from tests.helpers.small_course import IMPORTS, small_course

QUESTIONS = """import sync_widgets as sw
display(sw.Predict(open("data/question.txt").read(), answer=0))"""
EDITS = "# Édits\n\nPress **Move to** a new stream. ![A plot](my%20plot.png) [Back](index.ipynb)"
REFUSE_STORAGE = """Object.defineProperty(window, 'localStorage', {
    get() { throw new DOMException('refused', 'SecurityError') } })"""


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    course = tmp_path_factory.mktemp("own") / "mein Kurs ü"
    shutil.copytree(sample_lesson.RECORDINGS, course / "data" / "my_lesson")
    path = sample_lesson.write_lesson(course, sample_lesson.opening_cells())
    saved = notebooks.read(path)
    stale = new_output("display_data", {"text/plain": "an old output"})
    saved.cells[1].outputs, saved.metadata["widgets"] = [stale], {"state": {}}
    saved.cells.insert(0, new_code_cell("on_colab = False", metadata={"tags": ["colab"]}))
    saved.cells += [new_markdown_cell("They race."), new_markdown_cell("So it may be 1.")]
    nbformat.write(saved, path)
    (course / "data" / "question.txt").write_text("How many?")
    small_course(course, QUESTIONS, "print('the count')", opening="No title.", name="index.ipynb")
    timeline = f"{IMPORTS}from tests.helpers.support import recorded\nrecorded('one_stream')[1]"
    small_course(course, timeline, opening=EDITS, name="what if #2.ipynb")
    Image.new("RGB", (30, 20)).save(course / "my plot.png")
    for stray in ("Untitled.ipynb", "my_lesson.mine-1.ipynb"):
        small_course(course, "1 / 0", name=stray)
    before, folder = files_in(course), course.with_name("site")
    assert main(["site", str(folder), "--lessons", str(course), "--title", "GPUs <b>101"]) == 0
    assert files_in(course) == before
    return folder


@pytest.fixture
def open_page(browser, site):
    return lambda name: saved_page(browser, (site / name).as_uri(), site.parent.as_uri())


def test_the_index_is_about_their_lessons_alone(open_page):
    with open_page("index.html") as page:
        expect(page.locator("h1")).to_have_text("GPUs <b>101")
        expect(page.locator(".cards b")).to_have_text(["index", "Two streams, one array", "Édits"])
        expect(page.locator(".cards small")).to_have_text(["10 minutes"])
        text = page.locator("main").inner_text()
        assert [ours for ours in ("real GPU", "stands alone", "Reference") if ours in text] == []
        page.get_by_text("Édits").click()
        expect(page.get_by_alt_text("A plot")).to_have_js_property("naturalWidth", 30)
        page.get_by_text("Back").click()
        expect(page.locator("h1")).to_have_text("index")


def test_their_recording_replays_behind_their_question(open_page):
    with open_page("my_lesson.html") as page:
        expect(page.get_by_text("So it may be 1.")).to_be_hidden()
        page.get_by_role("button", name="Yes").click()
        expect(page.get_by_text("So it may be 1.")).to_be_visible()
        expect(page.locator(".sw-badge")).to_contain_text("recorded on NVIDIA")
        expect(page.locator(".cell-number").first).to_have_text("Cell In[2]")
        assert not any(text in page.content() for text in ("an old output", "on_colab"))


def test_the_edit_that_they_ask_for_works_and_its_race_can_go_wrong(open_page):
    with open_page("what if #2.html") as page:
        timeline = page.locator(".sw-timeline")
        click_bar(timeline, "wait")
        expect(timeline.locator(".sw-offers")).to_contain_text("Others need a notebook")
        timeline.get_by_label("Close the details").click()
        click_bar(timeline, "kernel", share=0.75)
        timeline.get_by_role("button", name="Move to a new stream").click()
        expect(timeline.locator(".sw-edits")).to_contain_text("Move kernel consume")
        timeline.get_by_text("Show it going wrong").click()
        expect(timeline.locator(".sw-panel")).to_have_count(3)
        timeline.get_by_label("Close this schedule").click()
        expect(timeline.locator(".sw-panel")).to_have_count(2)
        timeline.get_by_label("Reset all edits").click()
        expect(timeline.locator(".sw-panel")).to_have_count(1)


def guess(page, number):
    page.get_by_label("Your guess").fill(number)
    page.keyboard.press("Enter")


def test_a_guess_outlasts_next_back_and_a_reload_until_it_is_taken_back(open_page):
    with open_page("index-2.html") as page:
        guess(page, "0")
        page.locator("[rel=next]").first.click()
        page.get_by_role("button", name="Yes").click()
        for move in (page.go_back, page.reload):
            move()
            expect(page.locator(".sw-outcome")).to_contain_text("You guessed 0,")
            expect(page.locator(".printed")).to_be_visible()
        page.get_by_text("Guess again").click()
        for move in (lambda: None, page.reload):
            move()
            expect(page.get_by_label("Your guess")).to_be_visible()
            expect(page.locator(".printed")).to_be_hidden()
        page.locator("[rel=next]").first.click()
        expect(page.locator(".sw-wrong")).to_contain_text("Yes (your guess)")


def test_a_changed_question_gets_no_old_guess(browser, tmp_path):
    def build(question):
        code = f"import sync_widgets as sw\nsw.Predict({question!r}, answer=1)"
        main(["site", str(tmp_path / "site"), "--lessons", str(small_course(tmp_path / "c", code))])

    build("How many?")
    with saved_page(browser, (tmp_path / "site/00_small.html").as_uri()) as page:
        guess(page, "2")
        build("How few?")
        page.reload()
        expect(page.locator(".sw-question")).to_contain_text("How few?")
        expect(page.get_by_label("Your guess")).to_be_visible()


@pytest.mark.parametrize("script", [REFUSE_STORAGE, "Storage.prototype.getItem = () => '[7]'"])
def test_a_guess_works_where_storage_is_refused_or_holds_nonsense(open_page, script):
    with open_page("index-2.html") as page:
        page.add_init_script(script)
        page.reload()
        guess(page, "3")
        expect(page.locator(".printed")).to_be_visible()
