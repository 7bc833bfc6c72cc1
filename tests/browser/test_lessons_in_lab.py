import shutil

import numpy as np
from playwright.sync_api import expect

from sync_widgets.course import locations
from sync_widgets.view.palette import LIGHT
from tests.helpers.lab import painted

STILLS = ".jp-OutputArea img"
# JupyterLab asks about news some seconds after it starts, unless this has a value.
NEWS_SETTING = """async () => {
    const id = "@jupyterlab/apputils-extension:notification";
    return (await jupyterapp.serviceManager.settings.fetch(id)).schema.properties.fetchNews.default;
}"""


def test_a_first_visit_opens_the_first_lesson_whose_links_lead_to_an_experiment(new_tab):
    page = new_tab.page
    page.goto(f"{new_tab.server.url}?token={new_tab.server.token}")
    new_tab.wait_for_kernel()
    expect(page.locator(".jp-Notebook h1")).to_contain_text("Start here")
    expect(page.locator(".jp-CodeCell .cm-lineNumbers").first).to_be_attached()
    assert page.evaluate(NEWS_SETTING) == "false"
    page.get_by_role("link", name="what the forums claim").click()
    page.get_by_role("link", name="7: A buffer in global memory").click()
    expect(page.get_by_role("heading", name="A buffer in global memory")).to_be_in_viewport()


def test_the_pipelines_sliders_work_from_recordings(tab):
    tab.open("04_async_copies.ipynb")
    tab.command("notebook:run-all-cells")
    expect(tab.page.locator(".sw-check")).to_have_count(2)
    output = tab.page.locator(".jp-OutputArea", has=tab.page.locator(".sw-sliders"))
    timeline, (chunks, streams) = output.locator(".sw-timeline"), output.get_by_role("slider").all()
    expect(timeline).to_contain_text("chunks: 1, streams: 1")
    chunks.press("End")
    expect(timeline).to_contain_text("chunks: 16, streams: 1")
    expect(timeline).to_contain_text("GPU overlap none")
    streams.press("ArrowRight")
    expect(timeline).to_contain_text("chunks: 16, streams: 2")
    expect(timeline).not_to_contain_text("GPU overlap none")
    expect(timeline.locator(".sw-badge")).to_contain_text("recorded on NVIDIA")
    expect(output.locator("img:visible")).to_have_count(0)


def test_a_childs_bar_is_drawn_and_does_not_pass_for_its_parent(show):
    widget = show("recorded(call='a tail launch')[1]")
    expect(widget).to_contain_text("timed on the device")
    for style, is_selected in ("device-timed", False), ("kernel", True):
        y, x = np.argwhere(painted(widget, LIGHT.styles[style].fill))[-1]
        widget.locator(".sw-canvas").click(position={"x": int(x) - 2, "y": int(y) - 2})
        line = widget.locator(".sw-details").get_by_text("parent((1,), (1,)")
        expect(line).to_have_count(int(is_selected))


def test_all_of_the_jacobi_lesson_runs(tab):
    page = tab.page
    tab.open("02_jacobi.ipynb")
    tab.command("notebook:run-all-cells")
    expect(page.locator(".jp-OutputArea").last).to_contain_text("GB/s")
    expect(page.locator(".sw-timeline")).to_have_count(8)
    expect(page.locator(".sw-badge").first).to_contain_text("recorded on NVIDIA")
    expect(page.locator(STILLS)).to_have_count(9)
    expect(page.locator(f"{STILLS}:visible")).to_have_count(0)

    field = page.locator(".sw-field")
    field.get_by_label("Next sweep").click()
    expect(field).to_contain_text("Sweep 2 of 80 reads B and writes A")
    expect(field.locator(".sw-written")).to_contain_text("A: written")
    field.get_by_role("slider").fill("77")
    field.get_by_label("Play or pause").click()
    expect(field).to_contain_text("Sweep 80 of 80")


def test_an_untrusted_committed_lesson_shows_its_stills(tab):
    shutil.copy(locations.LESSONS / "00_start_here.ipynb", tab.server.folder / "untrusted.ipynb")
    tab.open("untrusted.ipynb")
    expect(tab.page.locator(f"{STILLS}:visible")).to_have_count(3)
    expect(tab.page.locator(".jp-Notebook")).not_to_contain_text("Error displaying")
