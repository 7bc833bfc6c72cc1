"""Renders the course's Markdown and code as HTML."""

import base64
import html
import mimetypes
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import mistune
import pygments
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.util import ClassNotFound

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable
from sync_widgets.course.site.contents import read_text
from sync_widgets.course.site.site_text import site_text
from sync_widgets.export.pages import printable_lines

_SOLUTION = Markup('<details class="solution" id="{}"><summary>{}</summary>{}</details>')
_FOLD = re.compile(r"<details>\s*<summary>[^<>]*</summary>|</details>")
_IMAGE = Markup('<img src="data:{};base64,{}" alt="{}">')
_DOWNLOAD = Markup('<a href="data:application/octet-stream;base64,{}" download="{}">{}</a>')
_LINK_TAG = re.compile(r"</?a\b[^>]*>")

Attachments = Mapping[str, Mapping[str, str]]


def highlighted(code: str, language: str = "python") -> Markup:
    """Its lines are numbered, because findings refer to them."""
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    formatter = HtmlFormatter(cssclass="code", linenos="inline" if "\n" in code.strip() else False)
    return Markup(pygments.highlight(printable_lines(code), lexer, formatter))


def code_colours() -> Markup:
    light, dark = (
        "\n".join(HtmlFormatter(style=style).get_token_style_defs(".code"))  # type: ignore[no-untyped-call]
        for style in ("default", "github-dark")
    )
    scheme = "@media {} (prefers-color-scheme: {}) {{\n{}\n}}\n"
    return Markup(
        scheme.format("print,", "light", light) + scheme.format("screen and", "dark", dark)
    )


class Prose(mistune.HTMLRenderer):
    """Links lead to the site's pages, and a solution is folded under its link's paragraph."""

    def __init__(
        self, source: Path, course: Path, urls: Mapping[Path, str], warn: Callable[[str], object]
    ) -> None:
        """`urls` has the page of each file that has one, by the file's absolute path."""
        super().__init__(escape=True)
        self._source, self._course, self._urls, self._warn = source, course, urls, warn
        self._solutions: list[str] = []
        self._attachments: Attachments = {}
        plugins = ["table", "strikethrough", "url"]
        self._markdown = mistune.create_markdown(renderer=self, plugins=plugins)

    def html(self, text: str, attachments: Attachments | None = None) -> Markup:
        self._attachments = attachments or {}
        rendered = self._markdown(printable_lines(site_text(text)))
        return Markup(rendered) + Markup(self._pending_solutions())

    def without_links(self, text: str) -> Markup:
        """For a place that is a link itself."""
        return Markup(_LINK_TAG.sub("", self.html(text)))

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        # Jupyter's anchors, which the lessons link to.
        anchor = html.unescape(re.sub(r"<[^>]*>", "", text)).replace(" ", "-")
        return f'<h{level} id="{html.escape(anchor)}">{text}</h{level}>\n'

    def block_code(self, code: str, info: str | None = None) -> str:
        return str(highlighted(code, info or "text"))

    def block_html(self, html: str) -> str:
        """A lesson may fold an answer away. All other HTML is shown as text."""
        if _FOLD.fullmatch(html.strip()):
            return html.replace("<details>", '<details class="folded">')
        return super().block_html(html)

    def inline_html(self, html: str) -> str:
        return "<br>" if re.fullmatch(r"<br ?/?>", html) else super().inline_html(html)

    def paragraph(self, text: str) -> str:
        return super().paragraph(text) + self._pending_solutions()

    def link(self, text: str, url: str, title: str | None = None) -> str:
        text = _LINK_TAG.sub("", text)  # a badge has become a link itself
        parts = urlsplit(url)
        if parts.scheme or parts.netloc or not parts.path:
            return super().link(text, url, title)
        file = self._file_at(parts.path)
        if file in self._urls:
            return super().link(text, parts._replace(path=self._urls[file]).geturl(), title)
        if not self._may_publish(file):
            self._warn(f"{self._source} links to {unquote(parts.path)}, which is not on the site.")
            return f"{text} (not on this site)"
        if file.suffix != ".py":
            return str(_DOWNLOAD.format(_encoded(file), file.name, Markup(text)))
        anchor = "solution-" + re.sub(r"\W", "-", file.stem)
        summary = "A solution" if file.parent.name == "solutions" else printable(file.name)
        self._solutions.append(_SOLUTION.format(anchor, summary, highlighted(read_text(file))))
        return super().link(text, f"#{anchor}", title)

    def image(self, text: str, url: str, title: str | None = None) -> str:
        """A picture goes into the page itself, which may fetch nothing."""
        parts, alt = urlsplit(url), Markup(text).striptags()
        if parts.netloc:
            return super().link(text or "A picture on the web", url, title)
        if parts.scheme == "data":
            return super().image(text, url, title)
        if parts.scheme == "attachment":
            forms = self._attachments.get(unquote(url.partition(":")[2]), {})
        else:
            file = self._file_at(parts.path)
            kind = mimetypes.guess_type(file)[0]
            forms = {kind: _encoded(file)} if kind and file.is_file() else {}
        for kind, content in forms.items():
            if kind.startswith("image/"):
                return str(_IMAGE.format(kind, content, alt))
        message = f"{self._source} shows {unquote(url)}, which is missing or is no picture."
        raise SyncWidgetsError(printable(message))

    def _file_at(self, path: str) -> Path:
        return Path(os.path.normpath(self._source.parent / unquote(path)))

    def _may_publish(self, file: Path) -> bool:
        """A notebook with no page was left out on purpose, and its outputs may hold answers."""
        return file.is_relative_to(self._course) and file.is_file() and file.suffix != ".ipynb"

    def _pending_solutions(self) -> str:
        solutions, self._solutions = self._solutions, []
        return "".join(solutions)


def _encoded(file: Path) -> str:
    return base64.b64encode(file.read_bytes()).decode()
