import base64

import pytest

from sync_widgets import SyncWidgetsError
from sync_widgets.course.site.prose import Prose

BADGE = "https://colab.research.google.com/assets/colab-badge.svg"


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def prose(tmp_path, warnings):
    course = tmp_path / "course"
    course.mkdir()
    for name in ("two words.svg", "ü.png", "notes.txt", "draft.ipynb", "../private.py"):
        (course / name).write_text("<svg/>")
    urls = {course / "a b.ipynb": "a%20b.html"}
    return Prose(course / "lesson.ipynb", course, urls, warnings.append)


def data_url(kind):
    return f"data:{kind};base64,{base64.b64encode(b'<svg/>').decode()}"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('![`a` < "b"](two%20words.svg)', "image/svg+xml"),
        ('![`a` < "b"](ü.png)', "image/png"),
        ("<img width='40' src=\"two words.svg\" alt='a &lt; \"b\"'/>", "image/svg+xml"),
        ('![`a` < "b"](attachment:pasted%20one.png)', "image/jpeg"),
    ],
)
def test_a_picture_goes_into_the_page_with_its_alt_text_as_plain_text(prose, text, kind):
    attachments = {"pasted one.png": {"image/jpeg": base64.b64encode(b"<svg/>").decode()}}
    shown = prose.html(text, attachments)
    assert shown == f'<p><img src="{data_url(kind)}" alt="a &lt; &#34;b&#34;"></p>\n'


@pytest.mark.parametrize("name", ["missing.svg", "notes.txt", "attachment:gone.png"])
def test_an_image_that_the_page_could_not_show_is_named(prose, name):
    with pytest.raises(SyncWidgetsError, match=f"lesson.ipynb shows {name}, which is missing or"):
        prose.html(f"![A picture]({name})")


@pytest.mark.parametrize(
    "badge",
    [
        f"[![Open in Colab]({BADGE})](https://example.org/a.ipynb)",
        f'<a href="https://example.org/a.ipynb" target="_parent">\n'
        f'<img src="{BADGE}" alt="Open in Colab"/></a>',
    ],
)
def test_a_badge_becomes_a_link(prose, badge):
    assert prose.html(badge) == '<p><a href="https://example.org/a.ipynb">Open in Colab</a></p>\n'


def test_links_lead_to_pages_and_to_downloads(prose, warnings):
    shown = prose.html("[Next](./a%20b.ipynb#Part) [data](notes.txt)")
    download = f'href="{data_url("application/octet-stream")}" download="notes.txt"'
    assert shown == f'<p><a href="a%20b.html#Part">Next</a> <a {download}>data</a></p>\n'
    assert warnings == []


@pytest.mark.parametrize("name", ["solutions/gone.py", "draft.ipynb", "../private.py"])
def test_a_link_to_what_the_site_lacks_says_so_to_both_reader_and_author(prose, warnings, name):
    assert prose.html(f"[This]({name})") == "<p>This (not on this site)</p>\n"
    (warning,) = warnings
    assert warning.endswith(f"lesson.ipynb links to {name}, which is not on the site.")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('<span data-site="Read `x`.">Run\n`x`.</span> Go.', "Read <code>x</code>. Go."),
        ("Go.<span data-site=''> Run it.</span>", "Go."),
        ('Go.<span data-site=" &quot;A&quot; > b"></span>', "Go. &quot;A&quot; &gt; b"),
        ('`<span data-site="a">b</span>`', "<code>&lt;span data-site=&quot;a&quot;&gt;b"),
        ("Go.<!-- The answer\nis `6`. --><br>On.", "Go.<br>On."),
    ],
)
def test_the_site_gets_its_own_words_and_no_comments(prose, text, shown):
    assert prose.html(text).removesuffix("</p>\n").removesuffix("&lt;/span&gt;</code>") == (
        f"<p>{shown}"
    )


@pytest.mark.parametrize("gap", ["\n\n", "\n", "\r\n", ""])
def test_an_answer_can_be_folded_away(prose, gap):
    shown = prose.html(f"<details><summary>Answer</summary>{gap}*Six*{gap}</details>")
    assert shown.replace("\n", "") == (
        '<details class="folded"><summary>Answer</summary><p><em>Six</em></p></details>'
    )


@pytest.mark.parametrize(
    "text",
    ["<details open>", "<details><summary><b>A</b></summary>", '<img src="ü.png" onload="a()">'],
)
def test_other_html_stays_text(prose, text):
    assert prose.html(text).startswith(f"<p>&lt;{text[1:4]}")


def test_code_in_an_unknown_language_is_shown_plain(prose):
    assert "a &lt; b" in prose.html("```no-such-language\na < b\n```")
