"""A timeline's still picture, as pixels."""

import io

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

from sync_widgets.view import palette


def still_of(timeline):
    return np.asarray(Image.open(io.BytesIO(timeline._still().png())).convert("RGB")) / 255


def pixels_of(still, style):
    return (np.abs(still - to_rgb(palette.LIGHT.styles[style].fill)).max(axis=2) < 0.03).sum()
