"""HTML for outputs that have to work with no widget and no script."""

import html
import re

from sync_widgets.common.formatting import printable

BOX = (
    "border: 1px solid #8888; border-radius: 6px; margin: 6px 0; padding: 8px 12px; "
    "overflow-wrap: anywhere"
)
_CODE = re.compile(r"(`{2,99}) (.{1,999}?) \1|`([^`]+)`", re.DOTALL)  # as in widgets/js/dom.js


def prose(text: str) -> str:
    """Only `backticks` mean anything in the text."""
    parts = ((i % 4, part) for i, part in enumerate(_CODE.split(text)) if part and i % 4 != 1)
    return "".join(f"<code>{_escaped(p)}</code>" if group else _escaped(p) for group, p in parts)


def as_code(name: str) -> str:
    """For `prose`. As in Markdown, a longer run and a space fence the name's own backticks in."""
    longest = max(map(len, re.findall("`+", name)), default=0)
    fence, space = "`" * (longest + 1), " " * bool(longest)
    return f"{fence}{space}{name}{space}{fence}"


def folded(summary: str, content: str) -> str:
    handle = (
        f'<summary style="cursor: pointer; display: list-item"><b>{prose(summary)}</b></summary>'
    )
    return f'<details style="margin-top: 6px">{handle}{content}</details>'


def _escaped(text: str) -> str:
    text = re.sub(r"[^\t\n]+", lambda line: printable(line[0]), text)
    # Notebooks set whatever stands between such signs as mathematics, unless a tag parts them.
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(text))
