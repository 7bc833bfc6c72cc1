"""A matplotlib figure addressed like a canvas: in CSS pixels, from the top left."""

import io
import warnings
from typing import Any, Literal

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from PIL import Image, ImageColor

from sync_widgets.common.formatting import printable
from sync_widgets.view.palette import LIGHT

_SCALE = 1.25  # sharp on a projector, yet small in a committed notebook
_FILE_SCALE, _FILE_MARGIN = 2, 10
_FONT, CODE_FONT = "DejaVu Sans", "DejaVu Sans Mono"  # these ship with matplotlib
_TEXT: dict[str, Any] = {"color": LIGHT.ink, "va": "center_baseline", "family": _FONT, "zorder": 6}


class Sheet:
    def __init__(self, width: int, height: float, colours: int = 64) -> None:
        self.width = width
        self._colours = colours
        # At 72 units to the inch, one point of font size or line width is one pixel.
        self.figure = Figure(figsize=(width / 72, height / 72), dpi=72 * _SCALE)
        self.figure.set_layout_engine("none")
        self.figure.set_facecolor(LIGHT.paper)
        self._canvas = FigureCanvasAgg(self.figure)
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self.axes.set_autoscale_on(False)
        self.axes.set_axis_off()

    def text(self, x: float, y: float, text: str, size: float = 12, **style: Any) -> Text:
        style = _TEXT | style
        return self.axes.text(
            x, y, printable(text), size=size, parse_math=False, usetex=False, **style
        )

    def text_width(
        self, text: str, size: float = 12, weight: Any = "normal", family: str = _FONT
    ) -> float:
        font = FontProperties(family=family, size=size, weight=weight)
        with warnings.catch_warnings():
            _ignore_missing_glyphs()
            width = self._canvas.get_renderer().get_text_width_height_descent(  # type: ignore[no-untyped-call]
                printable(text), font, False
            )[0]
        return float(width) / _SCALE

    def shortened(self, text: str, room: float, size: float = 12, weight: str = "normal") -> str:
        """As much as fits, or nothing when that would be too little to read."""
        if room < size:
            return ""
        text = text[: int(room)]
        width = self.text_width(text, size, weight)
        if width <= room:
            return text
        kept = int(len(text) * room / width) - 2
        return f"{text[:kept].rstrip()}…" if kept >= 5 else ""

    def box(self, x: float, y: float, width: float, height: float, **style: Any) -> None:
        style.setdefault("linewidth", 0)
        self.axes.add_artist(Rectangle((x, y), width, height, **style))

    def png(self) -> bytes:
        with warnings.catch_warnings():
            _ignore_missing_glyphs()
            pixels, size = self._canvas.print_to_buffer()  # type: ignore[no-untyped-call]
        image = Image.frombytes("RGBA", size, pixels).convert("RGB")
        file = io.BytesIO()
        _with_palette(image, self._colours).save(file, "PNG", optimize=True)
        return file.getvalue()

    def file(self, kind: Literal["png", "svg"], description: str) -> bytes:
        """For a slide or a paper, where sharpness matters more than size."""
        file = io.BytesIO()
        metadata = {"Description": description} | ({"Date": None} if kind == "svg" else {})
        frame = self.figure.bbox_inches.padded(_FILE_MARGIN / 72)
        with warnings.catch_warnings():
            _ignore_missing_glyphs()
            self.figure.savefig(
                file, format=kind, dpi=72 * _FILE_SCALE, bbox_inches=frame, metadata=metadata
            )
        return file.getvalue()


def _with_palette(image: Image.Image, colours: int) -> Image.Image:
    """The theme's colours are kept exact, or a small swatch would take a neighbour's."""
    styles = LIGHT.styles.values()
    exact = sorted({ImageColor.getrgb(c) for style in styles for c in (style.fill, style.edge)})
    first = colours - len(exact)
    reduced = image.quantize(first, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    indexes, pixels = np.array(reduced), np.asarray(image.convert("RGBA")).view(np.uint32)[..., 0]
    for index, colour in enumerate(exact, first):
        indexes[pixels == np.array([*colour, 255], np.uint8).view(np.uint32)] = index
    chosen = [*(reduced.getpalette() or ()), *[0] * 768][: 3 * first]
    result = Image.fromarray(indexes)
    result.putpalette([*chosen, *(part for colour in exact for part in colour)])
    return result


def _ignore_missing_glyphs() -> None:
    # A name in a script that the font lacks is drawn as boxes; the widget shows it properly.
    warnings.filterwarnings("ignore", "Glyph .* missing from")
