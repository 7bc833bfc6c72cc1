"""Renders the Jinja templates into self-contained pages, whose CSP forbids any fetch."""

import base64
import functools
import hashlib
import re
from typing import Any

import jinja2
from markupsafe import Markup

from sync_widgets.common.formatting import printable
from sync_widgets.widgets.base import STYLE, bundle

_NO_SPACING = re.compile(r"[^\t\n\xa0\u2000-\u200a\u202f]+")


def page(template: str, **values: Any) -> bytes:
    return _environment().get_template(template).render(values).encode()


def printable_lines(text: str) -> str:
    return _NO_SPACING.sub(lambda part: printable(part[0]), text.replace("\r\n", "\n"))


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_escape_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = bundle("page.js")
    environment.globals |= {
        "widget_style": Markup(STYLE),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment


def _escape_controls(value: object) -> object:
    return printable_lines(value) if type(value) is str else value
