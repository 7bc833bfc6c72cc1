from playwright.sync_api import expect

from tests.helpers.hostile import SHOWN

IMPORTS = "from tests.helpers.hostile import *\n"
FOREIGN = "img[src=x], script, mjx-container"
# As an exported page does. The formula that is added shows when the typesetter has finished.
TYPESET = """(node) => {
    node.append("$x$");
    jupyterapp.shell.currentWidget.content.rendermime.latexTypesetter.typeset(node);
}"""


def assert_only_text(output):
    expect(output.locator(FOREIGN)).to_have_count(0)
    output.evaluate(TYPESET)
    expect(output.locator("> mjx-container")).to_have_count(1)
    assert output.locator(FOREIGN).count() == 1


def test_in_the_timeline(tab, show):
    widget = show(
        f"{IMPORTS}timeline = edited_timeline()\n"
        "timeline.selection = ops_of(timeline.what_ifs[0]._trace, 'copy')[-1]\ntimeline"
    )
    parts = {
        "title": ["title"],
        "badge": ["card"],
        "note": ["note"],
        "edits": ["op"],
        "finding": ["array"],
        "lines": ["line"],
        "coverage": ["op"],
        "source": ["file", "line"],
        "chain": ["op"],
        "facts": ["array", "thread0", "api"],
    }
    for part, pieces in parts.items():
        for piece in pieces:
            expect(widget.locator(f".sw-{part}").first).to_contain_text(piece + SHOWN)
    expect(widget.locator(".sw-offers")).to_contain_text(SHOWN)
    widget.locator(".sw-canvas").first.hover(position={"x": 500, "y": 16})
    expect(widget.locator(".sw-tooltip")).to_contain_text(f"label{SHOWN}")
    assert_only_text(tab.page.locator(".jp-OutputArea").first)


def test_in_a_question_a_check_and_a_printed_trace(tab, show):
    widget = show(
        f"{IMPORTS}text = HOSTILE[:-1]\n"
        "sw.Predict(text, answer=text, options={text: text, 'no': ''})",
        "display({'text/html': hostile_report().html()}, raw=True)",
        "print(hostile_trace())",
    )
    widget.locator(".sw-option").first.click()
    shown = SHOWN.removesuffix(r"\ud800")
    expect(widget.locator(".sw-right")).to_have_text(f"✓ {shown} (your guess){shown}")
    assert_only_text(tab.page.locator(".jp-OutputArea").first)
    check = tab.run_cell(1)
    expect(check.locator("code")).to_have_text(SHOWN)
    assert_only_text(check)
    expect(tab.run_cell(2)).to_contain_text(f"title{SHOWN}")
