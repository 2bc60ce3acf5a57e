"""False-colour spectrograms of a day, of many days, and of a cluster's members."""

from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.plots import layers
from ecoscape.plots.axes import day_text, full_label, gap_label
from ecoscape.plots.figure import WIDTH, Axis, Key, figure, stacked
from ecoscape.plots.pictures.diel import as_shown, clock_field, recorded_hours, sun_curves
from ecoscape.words import counted

_GAP = 128
_MEANINGS = {
    "ACI": "acoustic complexity",
    "ENT": "energy gathered in time",
    "EVN": "events",
    "BGN": "background noise",
    "PMN": "power above the noise",
    "CVR": "cover",
    "SPT": "spectral peak tracks",
}


def _keys(summary: xr.Dataset, gaps: bool = False) -> list[Key]:
    names = [f"{name}: {_MEANINGS[name]}" for name in summary.attrs["index"].split("-")]
    keys = list(map(Key, names, ("#FF0000", "#00FF00", "#0000FF")))
    if gaps:
        keys.append(Key(gap_label(summary, "no data"), "#808080"))
    return keys


def _kilohertz(summary: xr.Dataset) -> Axis:
    centres = summary["frequency"].to_numpy() / 1000
    half = (centres[1] - centres[0]) / 2
    return Axis("Frequency (kHz)", (centres[0] - half, centres[-1] + half))


def _pictures(summary: xr.Dataset) -> tuple[np.ndarray, bool]:
    """(day, frequency from high to low, minute, 3), and whether any of it is missing."""
    rgb = as_shown(summary, summary["rgb"].to_numpy()[0], _GAP)
    return rgb.swapaxes(1, 2)[:, ::-1], bool((rgb[:, :, 0] == _GAP).all(axis=-1).any())


def day(summary: xr.Dataset) -> hv.Overlay:
    """x is the hour of the day and y is in kHz."""
    (rgb,), gaps = _pictures(summary)
    y = _kilohertz(summary)
    hover = {"time": clock_field(summary["shown"].to_numpy()[0], "0"), "kHz": ("$y{0.0}", None)}
    drawn, keys = (
        [layers.picture(rgb, (0, y.limits[0], 24, y.limits[1]), hover)],
        _keys(summary, gaps),
    )
    for event, colour, mark in (("sunrise", "#FFD23F", "circle"), ("sunset", "#FFFFFF", "down")):
        if np.isfinite(minute := summary[event].item()):
            drawn.append(layers.dots(minute / 60, 0.97 * y.limits[1], colour, mark, 9))
            keys.append(Key(event, colour, mark))
    when = day_text(summary["day"].to_numpy()[0])
    title = f"{summary['site'].item()}, {when}: false-colour spectrogram"
    return figure(drawn, title, recorded_hours(summary), y, (WIDTH, 256), keys)


def ribbons(summary: xr.Dataset) -> hv.Overlay:
    """x is the hour of the day, and the nth day lies between y = -n and y = -n - 1."""
    rgb, gaps = _pictures(summary)
    names = [day_text(day) for day in summary["day"].to_numpy()]
    parted = np.pad(rgb, ((0, 0), (0, 2), (0, 0), (0, 0)), constant_values=255)
    hover = {"day": ("$y", layers.lookup(names, "Math.floor(-value)"))}
    hover["time"] = clock_field(summary["shown"].to_numpy()[0])
    sun, sun_keys = sun_curves([(summary, np.arange(len(names)))])
    some = (
        f", {len(names)} of {summary.attrs['of_days']} days"
        if len(names) < summary.attrs["of_days"]
        else ""
    )
    top = _kilohertz(summary).limits[1]
    return figure(
        [layers.picture(parted.reshape(-1, 1440, 3), (0, -len(names), 24, 0), hover), *sun],
        f"{summary['site'].item()}: false-colour ribbons, each from 0 to {top:.0f} kHz{some}",
        recorded_hours(summary),
        Axis("Day", (-len(names), 0), [(-n - 0.5, name) for n, name in enumerate(names)]),
        (WIDTH, max(102, len(names) * (34 if len(names) <= 16 else 17))),
        _keys(summary, gaps) + sun_keys,
    )


def member_picture(summary: xr.Dataset, row: int) -> np.ndarray:
    """(frequency from high to low, member, 3) for one cluster of a composite."""
    count = max(int(summary["count"][row]), 1)
    return summary["rgb"].to_numpy()[row, :count].swapaxes(0, 1)[::-1]


def composite(summary: xr.Dataset) -> Any:
    """A panel per cluster, in which member n lies between x = n and x = n + 1."""
    y, panels = _kilohertz(summary), []
    for row, label in enumerate(summary["label"].to_numpy()):
        rgb, count = member_picture(summary, row), int(summary["count"][row])
        times = pd.DatetimeIndex(summary["time"].to_numpy()[row, :count])
        sites = summary["member_site"].to_numpy()[row]
        names = [f"{site}, {time:%Y-%m-%d %H:%M}" for site, time in zip(sites, times, strict=False)]
        hover = {
            "minute": ("$x", layers.lookup(names, "Math.floor(value)")),
            "kHz": ("$y{0.0}", None),
        }
        image = layers.picture(rgb, (0, y.limits[0], rgb.shape[1], y.limits[1]), hover)
        ticks = [(n + 0.5, str(n + 1)) for n in range(count)] if count < 12 else None
        x = Axis("Member minute, in order of site and time", (0, rgb.shape[1]), ticks)
        title = f"{full_label(label)}: {counted(count, 'random minute')} in false colour"
        panels.append(
            figure([image], title[0].upper() + title[1:], x, y, (600, 200), _keys(summary))
        )
    return stacked(panels)
