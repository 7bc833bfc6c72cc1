"""Whatever a user's names and lines hold stays text. tests/browser/ checks the live widgets."""

import json
from html.parser import HTMLParser

import pytest

import sync_widgets as sw
from tests.helpers.hostile import (
    HOSTILE,
    SHOWN,
    edited_timeline,
    hostile_question,
    hostile_report,
    hostile_trace,
)
from tests.helpers.support import ops_of


@pytest.mark.filterwarnings("error")
def test_the_still_draws_every_name_as_typed():
    sheet = edited_timeline()._still()
    sheet.png()
    texts = [text.get_text() for text in sheet.axes.texts]
    assert all(map(str.isprintable, texts))
    for piece in ("title", "card", "note", "label", "span", "op", "array", "line"):
        assert any(piece + SHOWN in text for text in texts), piece
    for lane in ("thread0</", "stream"):  # cut short, to fit beside the lanes
        assert any(text.startswith(lane) and text.endswith("…") for text in texts), lane


@pytest.mark.parametrize(
    "make",
    [
        hostile_trace,
        edited_timeline,
        hostile_question,
        lambda: edited_timeline().what_ifs[0],
        lambda: hostile_trace().findings(),
        lambda: sw.Sliders(lambda **_: hostile_trace(), **{HOSTILE: [1]}),
    ],
)
def test_no_repr_can_steer_a_terminal(make):
    text = repr(make())
    assert SHOWN in text
    assert all(map(str.isprintable, text.split("\n")))


def test_the_offered_edits_can_be_sent_as_utf_8():
    trace = hostile_trace("TwoBlockingStreams.broken")
    timeline = sw.Timeline(trace)
    timeline.selection = ops_of(trace, "kernel")[0]
    assert b"</script>" in json.dumps(timeline._offered, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    "html", [hostile_question()._html(), hostile_report().html()], ids=["question", "check"]
)
def test_plain_html_holds_no_tag_and_no_formula_of_the_users(html):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(html)
    assert "img" not in tags
    assert "".join(texts).count(SHOWN) >= 4
    assert max(text.count("$") for text in texts) == 1
