"""The decks that nbconvert makes, on a 16:9 screen with no network."""

import contextlib
import shutil

import nbformat
import pytest
from nbconvert import SlidesExporter
from playwright.sync_api import expect
from traitlets.config import Config

from sync_widgets.course import locations, notebooks
from tests.helpers.support import ROOT

LIBRARIES = ROOT / "node_modules"
pytestmark = pytest.mark.skipif(
    not (LIBRARIES / "reveal.js").exists(), reason="reveal.js comes with `npm ci`"
)

_SLIDE = "section.present > section.present"
_STEP = """() => [
    [...document.querySelectorAll("section > section")].findIndex(
        (each) => each.matches(".present > .present")),
    document.querySelectorAll(".fragment.visible").length,
]"""
_FAULTS = """(slide) => {
    const faults = [];
    for (const each of [slide, ...slide.querySelectorAll("*")]) {
        if (!each.checkVisibility()) continue;
        const hidden = Math.max(
            each.scrollHeight - each.clientHeight, each.scrollWidth - each.clientWidth);
        if (hidden > 6 && getComputedStyle(each).overflow !== "visible")
            faults.push(`${hidden} px of ${each.className} are cut off`);
        if (each.tagName === "IMG" && !each.naturalWidth) faults.push(`${each.src} is missing`);
    }
    return faults.map((fault) => `${slide.querySelector(".jp-Cell").id}: ${fault}`);
}"""


@contextlib.contextmanager
def deck(browser, notebook, folder):
    shutil.copytree(locations.LESSONS / "diagrams", folder / "diagrams")
    shutil.copy(locations.LESSONS / "rise.css", folder)
    exporter = SlidesExporter(
        reveal_url_prefix=(LIBRARIES / "reveal.js").as_uri(),
        require_js_url=(LIBRARIES / "requirejs/require.js").as_uri(),
        reveal_transition="none",
        config=Config({"Highlight2HTML": {"extra_formatter_options": {"linenos": "inline"}}}),
    )
    (folder / "deck.html").write_text(exporter.from_notebook_node(notebook)[0], "utf-8")
    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.route(lambda url: not url.startswith("file:"), lambda route: route.abort())
        page.goto((folder / "deck.html").as_uri())
        page.wait_for_selector(".reveal.ready")
        yield page


def steps(page):
    step = None
    while step != (step := page.evaluate(_STEP)):
        yield page.locator(_SLIDE)
        page.keyboard.press("ArrowRight")


@pytest.mark.parametrize("number", [8, 9, 10])  # the longest code, tables, and the fullest slides
def test_nothing_is_cut_off_or_missing_even_with_an_answer_open(browser, number, tmp_path):
    faults, answers = [], 0
    with deck(browser, notebooks.read(locations.lessons()[number]), tmp_path) as page:
        for slide in steps(page):
            faults += slide.evaluate(_FAULTS)
            for answer in slide.locator(".sw-folded details:visible").all():
                answer.evaluate("(fold) => { fold.open = true }")
                faults += slide.evaluate(_FAULTS)
                answer.evaluate("(fold) => { fold.open = false }")
                answers += 1
        expect(page.locator("section.future")).to_have_count(0)
    assert answers >= 3
    assert faults == []


def test_a_tall_picture_has_the_slides_height_and_its_text_beside_it(browser, tmp_path):
    with deck(browser, notebooks.read(locations.lessons()[5]), tmp_path) as page:
        tall = ".celltag_tall-picture .jp-OutputArea"
        slide = next(each for each in steps(page) if each.locator(f"{tall}:visible").count())
        picture, text = (slide.locator(f"{tall} {part}").bounding_box() for part in ("img", "pre"))
    assert picture["height"] > 620
    assert text["x"] + text["width"] <= picture["x"]


def test_the_question_and_its_code_come_first_and_then_one_picture(browser, tmp_path):
    """In a lesson as JupyterLab saves it, with a widget before each still."""
    notebook = notebooks.read(locations.lessons()[3])
    state = {"model": {"model_name": "AnyModel", "state": {}}}
    notebook.metadata.widgets = {"application/vnd.jupyter.widget-state+json": {"state": state}}
    view = {"application/vnd.jupyter.widget-view+json": {"model_id": "model"}}
    for cell in notebook.cells:
        if cell.get("outputs"):
            cell.outputs.insert(-1, nbformat.v4.new_output("display_data", view))
    with deck(browser, notebook, tmp_path) as page:
        slide = next(each for each in steps(page) if each.locator(".sw-folded").count())
        expect(slide.get_by_text("Predict:")).to_be_visible()
        expect(slide.get_by_text("def one_stream")).to_be_visible()
        expect(slide.locator(".linenos:visible").nth(1)).to_have_text("2")
        expect(slide.get_by_text("✓")).to_be_hidden()
        expect(slide.locator("img")).to_be_hidden()
        page.keyboard.press("ArrowRight")
        expect(slide.locator("img")).to_be_in_viewport(ratio=1)
        expect(slide.get_by_text("def one_stream")).to_be_hidden()
        widgets = slide.locator(".jp-OutputArea-child:has(.jupyter-widgets)")
        assert [each.is_visible() for each in widgets.all()] == [False, False]
