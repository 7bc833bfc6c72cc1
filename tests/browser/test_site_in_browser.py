"""The course's site, built from a wheel, and read from disk and from a web server's sub-path."""

import functools
import http.server
import re
import threading
from urllib.parse import unquote, urldefrag

import pytest
from playwright.sync_api import expect

from sync_widgets.common.formatting import duration_text
from sync_widgets.course import locations, notebooks
from sync_widgets.course.site.build import build_site
from sync_widgets.view.palette import LIGHT
from tests.helpers.course_replay import shares_the_replay
from tests.helpers.hostile import HOSTILE, SHOWN
from tests.helpers.lab import painted
from tests.helpers.saved_page import overflow, saved_page
from tests.helpers.screens import SCREENS, assert_controls_stay_in_view
from tests.helpers.small_course import IMPORTS, small_course
from tests.helpers.support import recorded

pytestmark = shares_the_replay

UNFOLD = "document.querySelectorAll('details').forEach((each) => { each.open = true })"
LESSONS = [f"{lesson.stem}.html" for lesson in locations.lessons()]
REFERENCES = ["do_i_need_a_sync.html", "forum_claims.html", "glossary.html"]


@pytest.fixture
def site(replayed):
    return replayed.site


@pytest.fixture
def served(site):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/site/"
        server.shutdown()


@pytest.fixture
def open_page(browser, site):
    return lambda name, **options: saved_page(browser, (site / name).as_uri(), **options)


def test_next_leads_through_the_course_and_every_link_has_a_target(browser, served):
    links, targets = set(), set()
    with saved_page(browser, f"{served}index.html", served) as page:
        expect(page.locator(".cards a").nth(3)).to_have_text(
            re.compile(r"3\. Stream ordering\s*30 minutes\s*You queue two kernels")
        )
        for name in ["index.html", *LESSONS, *REFERENCES]:
            page.wait_for_url(served + name)
            links |= set(page.evaluate("[...document.links].map((link) => link.href)"))
            ids = page.evaluate("[...document.querySelectorAll('[id]')].map((each) => each.id)")
            targets |= {(page.url, id) for id in ["", *ids]}
            if name != REFERENCES[-1]:
                page.locator(".cards a" if name == "index.html" else "[rel=next]").first.click()
        page.locator("[rel=prev]").last.click()
        page.wait_for_url(served + REFERENCES[-2])
    ours = [urldefrag(link) for link in links if not link.startswith("https:")]
    assert len(ours) > 60
    assert {(url, unquote(anchor)) for url, anchor in ours} <= targets


@pytest.mark.parametrize("lesson", locations.lessons(), ids=lambda path: path.stem)
def test_a_lesson_has_all_its_widgets_and_fits_a_phone(open_page, lesson):
    outputs = [out for cell in notebooks.read(lesson).cells for out in cell.get("outputs", ())]
    texts = [out.data["text/plain"] for out in outputs if "data" in out]
    checks = sum("sw-check" in out.data.get("text/html", "") for out in outputs if "data" in out)
    with open_page(f"{lesson.stem}.html", viewport={"width": 360, "height": 700}) as page:
        openings = {"timeline": "<Timeline", "question": "Predict: ", "game": "<Scheduler"}
        for kind, opening in openings.items():
            count = sum(text.startswith(opening) for text in texts)
            expect(page.locator(f".sw-{kind}")).to_have_count(count)
        for part in (".exercise .sw-check", ".exercise .aside", ".solution:not([open])"):
            expect(page.locator(part)).to_have_count(checks)
        page.evaluate(UNFOLD)
        for badge in page.locator(".sw-badge").all_text_contents():
            assert badge.startswith(("recorded on ", "simulated", "predicted"))
        assert "SYNC_WIDGETS_MODE is set" not in page.locator("main").inner_text()
        assert "(not on this site)" not in page.locator("main").inner_text()
        assert overflow(page) == 0


def cut_off_on_a4(page, margin_mm):
    """The table cells whose text reaches past the margin, or past a box that scrolls."""
    page.set_viewport_size({"width": round((210 - 2 * margin_mm) / 25.4 * 96), "height": 1000})
    page.emulate_media(media="print")
    return page.evaluate("""[...document.querySelectorAll('td, th')].filter((cell) => {
        const text = document.createRange();
        text.selectNodeContents(cell);
        const edge = Math.min(innerWidth, cell.closest('table').getBoundingClientRect().right);
        return text.getBoundingClientRect().right > edge + 0.5;
    }).map((cell) => cell.textContent)""")


def test_the_sheet_prints_whole_on_one_page(open_page):
    with open_page("do_i_need_a_sync.html", color_scheme="dark") as page:
        assert cut_off_on_a4(page, margin_mm=25) == cut_off_on_a4(page, margin_mm=10) == []
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1
        expect(page.locator("td").first).to_have_css("color", "rgb(27, 31, 36)")
        page.add_style_tag(content="main table { display: block; font-size: 15px }")  # as on screen
        assert "cudaStreamBeginCapture" in cut_off_on_a4(page, margin_mm=10)


@pytest.mark.parametrize("name", ["index.html", *REFERENCES])
def test_the_other_pages_fit_a_phone(open_page, name):
    with open_page(name, viewport={"width": 360, "height": 700}) as page:
        assert overflow(page) == 0


def test_a_guess_uncovers_its_answer_its_result_and_no_other(open_page):
    with open_page("03_stream_ordering.html") as page:
        question, result = page.locator(".sw-question").first, page.locator(".result").first
        spoilers = ["one_stream: x is 41, y is 42", "Both launches returned almost at once"]
        for spoiler in spoilers:
            expect(result.get_by_text(spoiler)).to_be_hidden()
        expect(question.locator(".sw-reason")).to_have_count(0)
        expect(page.get_by_role("heading", name="Two streams", exact=True)).to_be_visible()
        question.get_by_text("It depends on luck").click()
        expect(question.locator(".sw-outcome")).to_have_text("Not right.")
        for spoiler in spoilers:
            expect(result.get_by_text(spoiler)).to_be_visible()
        expect(page.locator(".result[open]")).to_have_count(1)
        result.evaluate("result => result.scrollIntoView()")  # from under its own toolbar
        assert painted(result, LIGHT.styles["kernel"].fill).any()


def test_an_exercise_keeps_its_fix_and_its_solution_folded(open_page):
    with open_page("03_stream_ordering.html") as page:
        exercise, solution = page.locator(".exercise").first, page.locator(".solution").first
        exercise.get_by_text("Show it going wrong").click()
        expect(exercise.locator(".sw-going-wrong")).to_contain_text("is delayed")
        expect(exercise.locator(".sw-fix")).to_have_count(0)
        expect(solution.locator("pre")).to_be_hidden()
        page.get_by_role("link", name="a solution").first.click()
        expect(solution.locator("pre")).to_be_visible()
        expect(solution).to_contain_text("x_ready.wait(second)")


def test_the_race_that_goes_wrong_is_the_one_that_was_asked_for(open_page):
    with open_page("03_stream_ordering.html") as page:
        page.evaluate(UNFOLD)
        timeline = page.locator(".sw-timeline", has_text="non-blocking stream").first
        for _ in range(2):
            timeline.get_by_text("Show it going wrong").click()
            titles = [
                "blocking stream",
                "non-blocking stream",
                "Going wrong: one order that CUDA allows",
            ]
            expect(timeline.locator(".sw-title")).to_have_text(titles)
        timeline.get_by_label("Close this schedule").click()
        expect(timeline.locator(".sw-panel")).to_have_count(2)


def test_a_puzzle_can_be_lost_undone_and_won_with_no_python(open_page):
    with open_page("03_stream_ordering.html") as page:
        game = page.locator(".sw-game").first
        game.locator(".sw-game-move").first.focus()
        page.keyboard.type("1112233")
        expect(game.get_by_role("status")).to_contain_text("same as in the serial order")
        page.keyboard.type("uuu323")
        expect(game.get_by_role("status")).to_contain_text("You broke it!")
        expect(game.get_by_role("status")).to_contain_text("Which line would you add")


def test_the_field_steps(open_page):
    with open_page("02_jacobi.html") as page:
        page.evaluate(UNFOLD)
        field = page.locator(".sw-field")
        field.get_by_label("Next sweep").click()
        expect(field.locator(".sw-title")).to_contain_text("Sweep 2 of 80 reads B and writes A")


def test_the_sliders_choose_among_the_recordings(open_page):
    _, trace = recorded("pipeline", call="chunks=8, streams=2")
    with open_page("04_async_copies.html") as page:
        page.evaluate(UNFOLD)
        page.locator(".sw-sliders").get_by_label("chunks").fill("3")
        page.locator(".sw-sliders").get_by_label("streams").fill("1")
        expect(page.locator(".sw-sliders b")).to_have_text(["8", "2"])
        timeline = page.locator(".sw-sliders + div")
        expect(timeline.locator(".sw-title")).to_have_text(trace.title)
        expect(timeline.locator(".sw-summary b").first).to_have_text(duration_text(trace._run.end))


def test_names_stay_text_in_every_part_of_a_lesson(browser, tmp_path):
    text, shown = HOSTILE[:-1], SHOWN.removesuffix(r"\ud800")  # a notebook holds no surrogate
    course = small_course(
        tmp_path / "course",
        f"{IMPORTS}from tests.helpers.hostile import *\ntext = HOSTILE[:-1]",
        f"# code{text}\nprint('printed' + text)",
        "sw.Predict('ask' + text, answer=text, options={text: 'why' + text, 'no': ''})",
        "sw.Sliders(lambda **_: hostile_trace(), **{'slider' + text: ['choice' + text]})",
        "display({'text/html': hostile_report().html()}, raw=True)",
        opening=f"# lesson{text}\n\n**question{text}**\n\nAbout 5 minutes. [A](solutions/a.py)",
    )
    (course / "solutions").mkdir()
    (course / "solutions" / "a.py").write_text(f"# solution{text}", "utf-8")
    build_site(course, tmp_path / "site")
    with saved_page(browser, (tmp_path / "site/index.html").as_uri(), tmp_path.as_uri()) as page:
        for piece in ("lesson", "question"):
            expect(page.locator(".cards a")).to_contain_text(piece + shown)
        assert page.locator("img, script").count() == 0
        page.locator(".cards a").click()
        page.locator(".sw-option").first.click()
        page.evaluate(UNFOLD)
        seen = page.locator("main").inner_text()
        pieces = "lesson question solution code printed ask why slider choice title card array"
        assert [piece for piece in pieces.split() if piece + shown not in seen] == []
        assert page.title() == f"0. lesson{shown}"
        assert page.locator("img").count() == 0


def test_a_tall_timeline_in_a_lesson_keeps_its_controls_in_view(browser, tmp_path):
    cells = f"{IMPORTS}from tests.helpers.screens import TALL", "TALL", "print('\\n' * 60)"
    build_site(small_course(tmp_path / "course", *cells), tmp_path / "site")
    for options in SCREENS.values():
        with saved_page(browser, (tmp_path / "site/00_small.html").as_uri(), **options) as page:
            assert_controls_stay_in_view(page.locator(".sw-widget"))
