"""One step of the field widget as a still image."""

import base64
from typing import Any

import numpy as np

from sync_widgets.view.palette import LIGHT
from sync_widgets.view.stills.sheet import Sheet

_WIDTH, _MAP, _TOP = 920, 200, 58
_LEFTS = (6, 246, 486, 712)


def draw_field(view: dict[str, Any], sweep: int) -> Sheet:
    step, shape = view["steps"][sweep], (view["rows"], view["columns"])
    height = min(_MAP * shape[0] / shape[1], 2 * _MAP)
    sheet = Sheet(_WIDTH, _TOP + height + 44, colours=256)  # fewer would band the colour bars
    sheet.text(6, 16, step["caption"], 14, weight="bold")
    sheet.text(_MAP + 26, _TOP + height / 2, step["arrow"], 28, ha="center")
    maps = [*step["buffers"], view["solution"], step["error"]]
    for index, (left, title, packed) in enumerate(zip(_LEFTS, step["titles"], maps, strict=True)):
        scale = view["scales"]["error" if index == 3 else "value"]
        colours = np.array(scale["colours"], np.uint8)
        levels = np.frombuffer(base64.b64decode(packed), np.uint8).reshape(shape)
        is_written = index == step["written"]
        sheet.text(left, _TOP - 14, title, 13, weight="bold" if is_written else "normal")
        edge, colour = (4, LIGHT.styles["kernel"].fill) if is_written else (1, LIGHT.grid)
        sheet.box(
            left - edge, _TOP - edge, _MAP + 2 * edge, height + 2 * edge, fc=colour, zorder=-1
        )
        _image(sheet, colours[levels], left, _TOP, height)
        _image(sheet, colours[None, :-1:8], left, _TOP + height + 10, 7)
        y = _TOP + height + 28
        sheet.text(left, y, scale["low"], 11, color=LIGHT.muted)
        sheet.text(left + _MAP, y, scale["high"], 11, color=LIGHT.muted, ha="right")
    return sheet


def _image(sheet: Sheet, pixels: Any, left: float, top: float, height: float) -> None:
    extent = (left, left + _MAP, top + height, top)
    sheet.axes.imshow(pixels, extent=extent, aspect="auto", interpolation="nearest", origin="upper")
