"""The spectrogram of one minute."""

import holoviews as hv
import pandas as pd
import xarray as xr
from bokeh.palettes import Magma256

from ecoscape.plots import layers
from ecoscape.plots.axes import day_text
from ecoscape.plots.figure import WIDTH, Axis, Scale, figure


def minute(summary: xr.Dataset) -> hv.Overlay:
    """x is in seconds and y is in kHz."""
    seconds, kilohertz = summary["second"].to_numpy(), summary["frequency"].to_numpy() / 1000
    x = Axis("Seconds", (0, seconds[-1] + seconds[0]))
    y = Axis("Frequency (kHz)", (kilohertz[0] / 2, kilohertz[-1] + kilohertz[0] / 2))
    scale = Scale("dB re full scale", Magma256, summary.attrs["limits"])
    hover = {"second": ("$x{0.00}", None), "kHz": ("$y{0.00}", None)}
    bounds = (0, y.limits[0], x.limits[1], y.limits[1])
    level = summary["level"].to_numpy().T[::-1]
    time = summary["time"].to_numpy()[()]
    when = f"{day_text(time)}, {pd.Timestamp(time):%H:%M} ({summary.attrs['clock']})"
    image = layers.grid(level, bounds, scale.palette, scale.limits, hover)
    return figure([image], f"{summary['site'].item()}, {when}", x, y, (WIDTH, 300), scale=scale)
