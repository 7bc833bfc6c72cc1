"""A one-line notice of where a result came from: small print in a notebook, or else stderr."""

import html
import sys

from sync_widgets.common.cells import running_shell

_announced_in_cell: dict[str, int] = {}


def announce(text: str, already_said: set[str] | None = None) -> None:
    """Once in each cell. Outside notebooks, each time, unless `already_said` remembers it."""
    shell = running_shell()
    if not shell:
        if text not in (already_said or ()):
            print(text, file=sys.stderr)
        if already_said is not None:
            already_said.add(text)
    elif _announced_in_cell.get(text) != shell.execution_count:
        from IPython.display import publish_display_data

        _announced_in_cell[text] = shell.execution_count
        small = f'<small style="opacity: 0.7">{html.escape(text)}</small>'
        publish_display_data({"text/plain": text, "text/html": small})
