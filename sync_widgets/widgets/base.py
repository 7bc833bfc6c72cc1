"""What the widgets share: their front end's assembly, and the still picture that follows them."""

import re
from abc import abstractmethod
from pathlib import Path

import anywidget
from IPython.display import display

from sync_widgets.widgets.sheet import Sheet

_FRONT_END = Path(__file__).with_name("js")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)


def bundle(entry: str) -> str:
    """anywidget takes one module, and users have no Node: join the entry and all it imports."""
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        source = (_FRONT_END / name).read_text("utf-8")
        for imported in _IMPORT.findall(source):
            add(imported)
        modules.setdefault(name, _IMPORT.sub("", source))

    add(entry)
    return "\n".join(modules.values())


class WidgetWithStill(anywidget.AnyWidget):
    _css = "".join(path.read_text("utf-8") for path in sorted(_FRONT_END.glob("*.css")))

    @abstractmethod
    def _still(self) -> Sheet: ...

    def _ipython_display_(self) -> None:
        # A reopened widget shows an error even if its own output holds a picture. So the picture
        # is a second output, which widgets.css hides for as long as the widget is alive.
        widget, metadata = self._repr_mimebundle_() or ({}, {})
        display(widget, metadata=metadata, raw=True)
        still = self._still()
        display(
            {"image/png": still.png(), "text/plain": repr(self)},
            metadata={"image/png": {"width": still.width}},
            raw=True,
        )
