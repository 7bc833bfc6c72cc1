"""A notebook that is saved, and opened again with the same kernel or a new one."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.helpers.lab import PREAMBLE
from tests.helpers.puzzles import puzzles

STATE = "application/vnd.jupyter.widget-state+json"
# As happens by itself on a busy machine.
LOAD_STATE_LATE = """async (state) => {
    const { content, context } = jupyterapp.shell.currentWidget;
    const manager = await content.widgets[1].outputArea.widgets[0].widgets[1]._manager.promise;
    context.model.setMetadata("widgets", state);
    await manager.restoreWidgets(context.model);
}"""
CELLS = (
    f"{PREAMBLE}sw.simulate()\n{puzzles()[2].definitions}",
    "sw.Predict('Which?', options={'Left': 'No.', 'Right': 'Yes.'}, answer='Right')",
    "sw.Predict('How many?', answer=3)",
    "sw.Sliders(lambda name: real_trace(name), name=['numba_streams', 'cupy_calls'])",
    puzzles()[2].edited(),
)


@pytest.fixture
def used(new_tab):
    """One question is answered, a slider is moved, and a puzzle is half played."""
    tab, page = new_tab, new_tab.page
    tab.fill(*CELLS)
    tab.command("notebook:run-all-cells")
    page.get_by_role("button", name="Left").click()
    page.locator(".sw-sliders input").press("End")
    expect(page.locator(".sw-timeline .sw-title").first).to_contain_text("cupy")
    page.locator(".sw-game-move").first.focus()
    page.keyboard.type("1111123")
    expect(page.locator(".sw-game")).to_have_attribute("data-moves", "7")
    return tab


def assert_as_left(page):
    expect(page.locator(".sw-reason", has_text="your guess").first).to_contain_text("Left")
    expect(page.locator(".sw-sliders")).to_contain_text("cupy_calls")
    expect(page.locator(".sw-timeline .sw-title").first).to_contain_text("cupy")
    expect(page.locator(".sw-game")).to_have_attribute("data-moves", "7")
    expect(page.locator(".sw-widget")).to_have_count(4)
    expect(page.locator(".jp-OutputArea img:visible")).to_have_count(0)
    mark = "widget => getComputedStyle(widget.parentNode, '::before')"
    marks = page.locator(".sw-widget").evaluate_all(
        f"all => all.map({mark}).map(s => [s.content, s.display])"
    )
    assert all("none" in each for each in marks)  # Jupyter's, for a widget with no kernel


def reopen_with_a_new_kernel(tab):
    tab.command("docmanager:save")
    tab.shut_down_kernels()
    tab.load(tab.own_notebook)


def saved(tab):
    return nbformat.read(tab.server.folder / tab.own_notebook, as_version=4)


def test_a_reload_keeps_live_widgets_and_a_restart_before_saving_loses_none(used):
    page = used.page
    used.command("docmanager:save")
    used.load(used.own_notebook)
    assert_as_left(page)
    page.locator(".sw-sliders input").press("Home")
    expect(page.locator(".sw-timeline .sw-title").first).to_contain_text("numba")
    page.locator(".sw-sliders input").press("End")
    assert_as_left(page)
    page.get_by_label("Your guess").fill("5")
    page.keyboard.press("Enter")
    assert page.evaluate("jupyterapp.shell.currentWidget.context.model.dirty")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    reopen_with_a_new_kernel(used)
    assert_as_left(page)
    expect(page.get_by_text("You guessed 5")).to_be_visible()


def test_it_reopens_as_left_again_and_again_and_says_how_to_go_on(used):
    page = used.page
    for _ in range(2):
        reopen_with_a_new_kernel(used)
        assert_as_left(page)
    page.locator(".sw-sliders input").press("Home")
    expect(page.locator(".sw-problem")).to_contain_text("Run the cells again")
    assert_as_left(page)

    expect(used.run_cell(3)).to_contain_text("Run All Above Selected Cell")
    for _ in range(2):
        used.command("notebook:run-all-above")
    expect(used.run_cell(3).locator(".sw-timeline")).to_be_visible()
    expect(page.locator(".sw-reason", has_text="your guess")).to_contain_text("Left")
    expect(used.run_cell(1).get_by_role("button", name="Left")).to_be_visible()  # asked afresh

    used.command("docmanager:save")
    models = saved(used).metadata.widgets[STATE].state.values()
    assert sum("_esm" in model.state for model in models) == 4  # and none of the replaced ones


def test_a_misspelt_name_is_not_blamed_on_the_kernel(new_tab):
    new_tab.fill(*CELLS[:2], "misspelt", "1 + 1")
    for cell in range(3):
        output = new_tab.run_cell(cell)
    expect(new_tab.run_cell(3)).to_contain_text("2")
    expect(output).to_contain_text("NameError")
    expect(output).not_to_contain_text("Run All Above")


def test_with_no_widget_state_it_shows_stills_and_no_error_until_the_state_arrives(used):
    used.command("docmanager:save")
    used.shut_down_kernels()
    notebook = saved(used)
    state = notebook.metadata.pop("widgets")
    nbformat.write(notebook, used.server.folder / "elsewhere.ipynb")
    used.trust("elsewhere.ipynb")
    used.load("elsewhere.ipynb")
    errors = used.page.get_by_text("model not found")
    expect(errors).to_have_count(4)
    expect(errors.filter(visible=True)).to_have_count(0)
    expect(used.page.locator(".jp-OutputArea :is(img, .sw-folded):visible")).to_have_count(4)

    used.page.evaluate(LOAD_STATE_LATE, state)
    assert_as_left(used.page)
