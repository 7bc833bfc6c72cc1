"""What a notebook's cell says on the site, where that differs from what Jupyter shows."""

import html
import re
from collections.abc import Callable

from nbformat import NotebookNode

_TAGS_OF_HIDDEN_CELLS = {"notebook-only", "colab"}
_CODE = r"(?P<code>(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`))"
_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_ATTRIBUTES = rf"(?:\s+(?:href|src|alt|title|width|height|align|style|target)={_QUOTED})+\s*"


def is_on_the_site(cell: NotebookNode) -> bool:
    return not _TAGS_OF_HIDDEN_CELLS.intersection(cell.metadata.get("tags", ()))


def site_text(markdown: str) -> str:
    """`<span data-site="this">that</span>` reads "that" in a notebook, and "this" on the site.

    The site shows HTML as text, so the few tags that notebooks often have become Markdown.
    """
    for pattern, replace in (
        (r"<!--.*?-->", lambda _: ""),
        (rf"<span data-site={_QUOTED}>.*?</span>", lambda span: _attribute(span, "data-site")),
        (rf"<img{_ATTRIBUTES}/?>", _image),
        (rf"<a{_ATTRIBUTES}>.*?</a>", _link),
        (r"<details>\s*<summary>[^<>]*</summary>|</details>", lambda fold: f"\n\n{fold}\n\n"),
    ):
        markdown = _replaced_outside_code(pattern, replace, markdown.replace("\r\n", "\n"))
    return markdown


def _replaced_outside_code(pattern: str, replace: Callable[[str], str], text: str) -> str:
    return re.sub(f"(?s){_CODE}|{pattern}", lambda found: found["code"] or replace(found[0]), text)


def _attribute(element: str, name: str) -> str:
    found = re.search(rf"\s{name}=({_QUOTED})", element)
    return html.unescape(found[1][1:-1]) if found else ""


def _image(element: str) -> str:
    return f"![{_attribute(element, 'alt')}](<{_attribute(element, 'src')}>)"


def _link(element: str) -> str:
    content = element.partition(">")[2].removesuffix("</a>").strip()
    return f"[{content}](<{_attribute(element, 'href')}>)"
