"""Predictions, what-if edits and exercises, as a learner uses them."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from sync_widgets.course import locations, notebooks
from sync_widgets.view.palette import LIGHT
from tests.helpers.lab import painted

JACOBI = locations.LESSONS / "02_jacobi.ipynb"
SOURCES = [cell.source for cell in notebooks.read(JACOBI).cells]


def cell_with(text):
    (index,) = (index for index, source in enumerate(SOURCES) if text in source)
    return index


@pytest.fixture
def lesson(tab):
    """Opens the lesson, and gives a function that runs the one cell that has some text."""
    tab.open(JACOBI.name)
    for text in ("import functools", "def plate", "def sweep(", "def run("):
        tab.run_cell(cell_with(text))
    return lambda text: tab.run_cell(cell_with(text))


def rewrite(tab, index, source):
    script = """([index, source]) => jupyterapp.shell.currentWidget.content.widgets[index]
        .model.sharedModel.setSource(source)"""
    tab.page.evaluate(script, [index, source])


def click_bar(widget, style, panel=0, share=0.5):
    """That far along the bars of this style, in the lowest row that has any."""
    widget.locator(".sw-canvas").nth(panel).scroll_into_view_if_needed()
    pixels = painted(widget, LIGHT.styles[style].fill, panel)
    y = np.nonzero(pixels.sum(axis=1) > 8)[0][-3]
    x = np.quantile(np.nonzero(pixels[y])[0], share, method="nearest")
    widget.locator(".sw-canvas").nth(panel).click(position={"x": int(x), "y": int(y)})


def press(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


def test_a_guess_comes_before_the_answer(lesson, tab):
    output = lesson("jacobi.in_place")
    choice = output.locator(".sw-question")
    expect(choice.get_by_role("button")).to_have_count(3)
    expect(choice).not_to_contain_text("overwritten")
    expect(output.locator(".sw-folded")).to_be_hidden()
    press(choice, "Yes")
    expect(choice.locator(".sw-outcome")).to_have_text("Not right.")
    expect(choice.locator(".sw-wrong")).to_contain_text("Yes (your guess)")
    expect(choice.locator(".sw-right")).to_contain_text("overwritten")
    expect(choice.locator(".sw-reason")).to_have_count(3)

    number = lesson("jacobi.needed_syncs").locator(".sw-question")
    press(number, "Show the answer")
    expect(number.locator(".sw-outcome")).to_have_count(0)
    number.get_by_label("Your guess").press_sequentially("00")  # the keys that restart a kernel
    tab.page.keyboard.press("Enter")
    expect(number).to_contain_text("Right. You guessed 0")
    spare = cell_with("import functools")
    rewrite(tab, spare, "jacobi.in_place.guess, jacobi.needed_syncs.guess")
    expect(tab.run_cell(spare)).to_contain_text("('Yes', 0)")


def test_a_static_notebook_folds_answers_and_hints(tab):
    shutil.copy(JACOBI, tab.server.folder / "static.ipynb")
    tab.open("static.ipynb")
    question = tab.page.locator(".sw-folded").first
    expect(question.get_by_text("overwritten")).to_be_hidden()
    question.get_by_text("Show the answer").click()
    expect(question.get_by_text("overwritten")).to_be_visible()
    report = tab.page.locator(".sw-check").first
    report.get_by_text("Hint 1 of").click()
    expect(report.get_by_text("Count the kernels")).to_be_visible()


def test_removing_the_syncs_as_the_lesson_says(lesson):
    lesson("def copy_back")
    widget = lesson("def swap_and_sync").locator(".sw-timeline")
    click_bar(widget, "avoidable-wait", panel=1)
    widget.get_by_label("Apply to all 13").check()
    press(widget, "Remove the wait")
    predicted = widget.locator(".sw-panel").nth(2)
    expect(predicted.locator(".sw-badge")).to_contain_text("predicted from a run on NVIDIA")
    expect(predicted).to_contain_text("Remove 13 calls of device sync")
    expect(predicted).to_contain_text("No findings")
    assert painted(widget, LIGHT.styles["kernel"].fill, 2).any()
    press(widget, "Undo the last edit")
    expect(widget.locator(".sw-panel")).to_have_count(2)


def test_making_a_race_seeing_it_go_wrong_and_mending_it(show, tab):
    widget = show(
        "timeline = sw.Timeline(recorded('one_stream')[1])\ntimeline",
        "print(len(timeline.what_ifs[0].edits))\ntimeline.what_ifs[0].undo()",
    )
    predicted = widget.locator(".sw-edited")
    click_bar(widget, "kernel", share=0.8)
    press(widget, "Move to a new stream")
    expect(predicted.locator(".sw-finding")).to_contain_text("race")
    press(widget, "Show it going wrong")
    expect(widget.locator(".sw-going-wrong")).to_contain_text(
        re.compile(r"kernel consume \(line 3 of Cell In\[\d+\]\) finds in x the values that it had")
    )
    press(widget, "Close this schedule")
    expect(widget.locator(".sw-going-wrong")).to_have_count(0)

    click_bar(widget, "kernel", panel=1)
    widget.get_by_role("button", name="Wait for an event after kernel produce (line 2 of").click()
    expect(predicted).to_contain_text("No findings")
    click_bar(widget, "kernel", panel=1)
    press(widget, "Make non-blocking new_stream")
    expect(predicted.get_by_role("listitem")).to_have_count(3)
    expect(tab.run_cell(1)).to_have_text("3")
    expect(predicted.get_by_role("listitem")).to_have_count(2)
    press(widget, "Reset all edits")
    expect(predicted).to_have_count(0)


def test_narrowing_a_device_sync_clears_its_finding(show):
    widget = show("recorded('device_sync')[1]")
    expect(widget.locator(".sw-finding")).to_contain_text("device-wide-sync")
    click_bar(widget, "avoidable-wait")
    press(widget, "Wait only for quick_stream")
    expect(widget.locator(".sw-edited")).to_contain_text("No findings")


def test_an_exercise_from_its_starter_to_its_solution(lesson, tab):
    index = cell_with("def solve(")

    def submit(old, new):
        rewrite(tab, index, SOURCES[index].replace(old, new))
        return tab.run_cell(index)

    output = tab.run_cell(index)
    expect(output.locator(".sw-check")).to_contain_text("Fix the solver: not yet")
    expect(output.locator(".sw-badge")).to_contain_text("simulated on a model of")
    expect(output.locator(".sw-finding")).to_contain_text("needless-sync")
    expect(output.locator(".sw-fix")).to_have_count(0)
    timeline = output.locator(".sw-timeline")
    click_bar(timeline, "avoidable-wait", share=0.8)
    expect(timeline.locator(".sw-details")).to_contain_text("Cell In[5], line 4")
    expect(output.get_by_text("Hint 2 of")).to_be_hidden()
    output.get_by_text("Hint 1 of").click()
    expect(output.get_by_text("Count the kernels")).to_be_visible()
    expect(output.get_by_text("swap the names")).to_be_hidden()
    output.get_by_text("Hint 2 of").click()
    expect(output.get_by_text("swap the names")).to_be_visible()

    output = submit("return a", "return a / missing")
    expect(output).to_contain_text("NameError")
    expect(output).to_contain_text("Cell In[6], line 6, in solve")
    expect(output).not_to_contain_text("sync_widgets/")

    endless = "open('started', 'w').close()\n    while True:\n        pass"
    rewrite(tab, index, SOURCES[index].replace("return a", endless))
    tab.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
    while not (tab.server.folder / "started").exists():
        tab.page.wait_for_timeout(100)
    tab.command("notebook:interrupt-kernel")
    expect(output).to_contain_text("KeyboardInterrupt")

    rewrite(tab, index, "%load solutions/jacobi_fix_the_solver.py")
    tab.run_cell(index)
    expect(tab.run_cell(index).locator(".sw-check")).to_contain_text("Fix the solver: passed")
    expect(lesson("def in_place").locator(".sw-badge")).to_contain_text("recorded on NVIDIA")


def test_an_edited_experiment_is_simulated(lesson, tab):
    index = cell_with("def copy_back")
    rewrite(tab, index, SOURCES[index].replace("LARGE", "SMALL"))
    output = tab.run_cell(index)
    expect(output).to_contain_text("Simulated on the virtual GPU")
    expect(output).to_contain_text("copy_back: right")
    expect(output.locator(".sw-badge")).to_contain_text("simulated")


def test_after_a_guess_the_keys_still_save_and_go_on(tab, show):
    question = show("sw.Predict('How many?', answer=3)", "'the next ' + 'cell'")
    question.get_by_label("Your guess").fill("5")
    tab.page.keyboard.press("Shift+Enter")
    expect(tab.page.locator(".jp-Notebook .jp-Cell").nth(1)).to_be_focused()
    tab.page.keyboard.press("Shift+Enter")
    expect(tab.page.get_by_text("'the next cell'")).to_be_visible()
    question.get_by_text("You guessed 5").click()
    tab.page.keyboard.press("Control+s")
    tab.page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
    assert "the next cell" in (tab.server.folder / tab.own_notebook).read_text("utf-8")
