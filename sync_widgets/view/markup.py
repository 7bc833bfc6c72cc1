"""HTML for outputs that have to work with no widget and no script."""

import html
import re

from sync_widgets.common.formatting import printable

BOX = (
    "border: 1px solid #8888; border-radius: 6px; margin: 6px 0; padding: 8px 12px; "
    "overflow-wrap: anywhere"
)


def prose(text: str) -> str:
    """Only `backticks` mean anything in the text."""
    parts = map(_escaped, re.split(r"`([^`]+)`", text))
    return "".join(f"<code>{part}</code>" if i % 2 else part for i, part in enumerate(parts))


def folded(summary: str, content: str) -> str:
    handle = (
        f'<summary style="cursor: pointer; display: list-item"><b>{prose(summary)}</b></summary>'
    )
    return f'<details style="margin-top: 6px">{handle}{content}</details>'


def _escaped(text: str) -> str:
    text = re.sub(r"[^\t\n]+", lambda line: printable(line[0]), text)
    # Notebooks set whatever stands between such signs as mathematics, unless a tag parts them.
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(text))
