import shutil

from playwright.sync_api import expect

from sync_widgets.course import locations

STILLS = ".jp-OutputArea img"


def test_a_first_visit_opens_the_jacobi_lesson_and_all_of_it_runs(tab):
    page = tab.page
    page.goto(f"{tab.server.url}?token={tab.server.token}")
    tab.wait_for_kernel()
    expect(page.locator(".jp-Notebook h1")).to_contain_text("The Jacobi double buffer")
    tab.command("notebook:run-all-cells")
    expect(page.locator(".jp-OutputArea").last).to_contain_text("GB/s")
    expect(page.locator(".sw-timeline")).to_have_count(9)
    expect(page.locator(".sw-badge").first).to_contain_text("recorded on NVIDIA")
    expect(page.locator(STILLS)).to_have_count(10)
    expect(page.locator(f"{STILLS}:visible")).to_have_count(0)

    field = page.locator(".sw-field")
    field.get_by_label("Next sweep").click()
    expect(field).to_contain_text("Sweep 2 of 80 reads B and writes A")
    expect(field.locator(".sw-written")).to_contain_text("A: written")
    field.get_by_role("slider").fill("77")
    field.get_by_label("Play or pause").click()
    expect(field).to_contain_text("Sweep 80 of 80")


def test_a_reopened_notebook_shows_the_still(tab, show):
    show("real_trace('numba_streams')").wait_for()
    expect(tab.page.locator(STILLS)).to_be_attached()
    tab.command("docmanager:save")
    tab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    tab.open("test_a_reopened_notebook_shows_the_still.ipynb")
    expect(tab.page.locator(STILLS)).to_be_visible()
    expect(tab.page.locator(".sw-widget")).to_have_count(0)


def test_an_untrusted_committed_lesson_shows_its_stills(tab):
    shutil.copy(locations.lessons()[-1], tab.server.folder / "untrusted.ipynb")
    tab.open("untrusted.ipynb")
    expect(tab.page.locator(f"{STILLS}:visible")).to_have_count(2)
    expect(tab.page.locator(".jp-Notebook")).not_to_contain_text("Error displaying")
