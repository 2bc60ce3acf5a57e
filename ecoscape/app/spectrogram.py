"""A sound's spectrogram as a small picture, quickly enough to follow a click."""

import io

import numpy as np
from bokeh.palettes import Magma256
from PIL import Image

from ecoscape.pipeline.naming.clips import Sound
from ecoscape.summaries.colours import to_rgb
from ecoscape.summaries.pictures.spectrogram import COLUMNS, LEAST_RANGE_DB, colour_limits, levels

_PALETTE = bytes(int(value) for colour in Magma256 for value in to_rgb(colour))


def spectrogram_image(
    sound: Sound, columns: int = COLUMNS, least_range_db: float = LEAST_RANGE_DB
) -> Image.Image:
    """From 0 Hz to half the sample rate, in dB from just under the background to the peak."""
    level = levels(sound.samples, columns)
    low, high = colour_limits(level, least_range_db)
    shades = 255 * (level - low) / (high - low)
    image = Image.fromarray(shades.clip(0, 255).astype(np.uint8).T[::-1])
    image.putpalette(_PALETTE)
    return image


def spectrogram_png(sound: Sound) -> bytes:
    file = io.BytesIO()
    spectrogram_image(sound).save(file, "PNG", compress_level=1)
    return file.getvalue()


def ticks(top: float, most: int = 6) -> list[tuple[float, str]]:
    """Round values inside an axis from 0 to `top`, each with its place in per cent."""
    steps = (m * 10.0**e for e in range(-3, 6) for m in (1, 2, 5))
    step = next(step for step in steps if top / step <= most)
    return [(100 * at / top, f"{at:g}") for at in np.arange(step, top * 0.95, step).round(6)]
