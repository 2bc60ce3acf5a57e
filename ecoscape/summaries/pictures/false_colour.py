"""False-colour spectrograms (Towsey et al. 2014): three per-bin indices as red, green and blue."""

import re
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.summaries.chosen_times import as_day
from ecoscape.summaries.labels import Choice, one_of
from ecoscape.summaries.members import MOST_DAYS, draw_members
from ecoscape.summaries.model import sizes
from ecoscape.summaries.pictures.diel import day_grid
from ecoscape.summaries.selection import Selection, spread

# The values drawn as 0 and 1, as in AnalysisPrograms 2023.
RANGES = {
    "ACI": (0.4, 0.7),
    "ENT": (0, 0.6),
    "EVN": (0, 4),
    "BGN": (-85, -30),
    "PMN": (0, 15),
    "CVR": (0, 0.4),
    "SPT": (0.05, 0.5),
}
DEFAULT = "ACI-ENT-EVN"
RIBBON_BANDS = 32
_MOST_RIBBONS = 62
_MOST_MEMBERS = 3000
_MOST_COMPOSITES = 4


def to_colour(values: np.ndarray, names: list[str]) -> np.ndarray:
    """Bytes of red, green and blue for (..., 3) values of the named indices; grey for NaN.

    Each is scaled to its range and bent by 0.75x + 0.25x². Pure dark blue, which the eye would
    take for black, is lifted.
    """
    low, high = np.array([RANGES[name] for name in names], np.float32).T
    rgb = ((values - low) / (high - low)).clip(0, 1)
    rgb *= 0.75 + 0.25 * rgb
    red, green, blue = np.moveaxis(rgb, -1, 0)
    dark = (red < 0.1) & (green < 0.1) & (blue > 0.1)
    red += dark * 0.2 * (blue - red)
    green += dark * 0.4 * (blue - green)
    blue += dark * np.minimum(0.1, 1 - blue)
    rgb[np.isnan(red + green + blue)] = 0.5
    return np.rint(255 * rgb).astype(np.uint8)


class _Spectra:
    """Reads three per-bin indices, a day at a time."""

    def __init__(self, selection: Selection, index: str) -> None:
        if selection.view.spectra is None:
            raise EcoscapeError(
                "This study has no per-bin indices, which false colour needs. They come from "
                "audio, with `ecoscape index`, and not from imported tables."
            )
        self.array = selection.view.spectra
        self.names = [one_of("index", n, list(RANGES)) for n in re.split(r"[-,\s]+", index.strip())]
        if len(self.names) != 3:
            raise UsageError(f"index cannot be {index!r}. Give three, such as {DEFAULT}.")
        self.frequency = self.array["frequency"].to_numpy()
        self.coords = {"frequency": self.frequency, "primary": ["red", "green", "blue"]}

    def read(self, site: str, day: np.datetime64, minutes: np.ndarray) -> np.ndarray:
        """(minute, frequency, 3)"""
        values = self.array.sel(site=site, day=day).to_numpy()
        columns = self.array.indexes["spectral_index"].get_indexer(self.names)
        return values[minutes[:, None], columns].swapaxes(1, 2)


def _days(selection: Selection, spectra: _Spectra, days: list[Any], bands: int) -> xr.Dataset:
    (site,) = selection.recording
    grid = day_grid(selection).sel(day=days)
    rgb = np.full((len(days), 1440, bands, 3), 128, np.uint8)
    for picture, day, shown in zip(rgb, days, grid["shown"].to_numpy()[0], strict=True):
        minutes = np.unique(shown[shown >= 0])
        values = spectra.read(site, day, minutes).reshape(len(minutes), bands, -1, 3)
        picture[minutes] = to_colour(values.mean(axis=2), spectra.names)
    coords = spectra.coords | {"frequency": spectra.frequency.reshape(bands, -1).mean(axis=1)}
    grid["rgb"] = ("site", "day", "minute", "frequency", "primary"), rgb[None]
    return grid.assign_coords(coords).assign_attrs(index="-".join(spectra.names))


def fullest_day(selection: Selection, site: str) -> np.datetime64:
    """The middle one of the days with the most recorded minutes."""
    days, _, status = selection.minutes(site)
    recorded = np.count_nonzero(status, axis=1)
    fullest = days[recorded == recorded.max()]
    return np.datetime64(fullest[len(fullest) // 2], "D")


def false_colour(selection: Selection, day: Any = None, index: str = DEFAULT) -> xr.Dataset:
    """One day of one site; by default its `fullest_day`."""
    spectra, held = _Spectra(selection, index), selection.minutes(selection.recording[0])
    chosen = fullest_day(selection, selection.recording[0]) if day is None else as_day("day", day)
    if chosen not in held.days:
        raise EcoscapeError(
            f"{selection.recording[0]} has no selected recording on {chosen}. "
            f"Its selected recordings run from {held.days[0]} to {held.days[-1]}."
        )
    return _days(selection, spectra, [chosen], len(spectra.frequency))


def ribbons(selection: Selection, index: str = DEFAULT, days: int = _MOST_RIBBONS) -> xr.Dataset:
    """A site's days with frequencies averaged into 32 bands; `days` of them, evenly spaced."""
    if not 1 <= days <= _MOST_RIBBONS:
        raise UsageError(f"days cannot be {days}. Give a number from 1 to {_MOST_RIBBONS}.")
    chosen = spread(selection.days, days)
    summary = _days(selection, _Spectra(selection, index), chosen, RIBBON_BANDS)
    return summary.assign_attrs(of_days=len(selection.days))


def composite(
    selection: Selection,
    clusters: Choice = None,
    index: str = DEFAULT,
    members: int = 600,
    most: int = MOST_DAYS,
) -> xr.Dataset:
    """Columns of random members side by side (Phillips et al. 2017), from at most `most` days.

    Without `clusters`, the selection's four largest. `count` is how many members each one has here.
    """
    spectra, labels = _Spectra(selection, index), selection.labels("cluster", clusters)
    if not 1 <= members <= _MOST_MEMBERS:
        raise UsageError(f"members cannot be {members}. Give a number from 1 to {_MOST_MEMBERS}.")
    if clusters is None:
        heard = sizes(selection)["minutes"].to_series()
        largest = (
            heard[(heard > 0) | (heard == heard.max())].nlargest(_MOST_COMPOSITES).index.tolist()
        )
        labels = selection.labels("cluster", largest)
    numbers = labels.frame.index.to_numpy()
    picked = draw_members(selection, numbers, members, most)
    count = np.bincount(labels.lookup[picked["cluster"]], minlength=len(numbers))
    shape = (len(numbers), max(count.max(), 1))
    rgb = np.full((*shape, len(spectra.frequency), 3), 255, np.uint8)
    site_of, time = np.full(shape, "", object), np.full(shape, "NaT", "datetime64[s]")
    for (site, day), rows in picked.groupby(["site", "day"]):
        at, minutes = (labels.lookup[rows["cluster"]], rows["member"]), rows["minute"].to_numpy()
        rgb[at] = to_colour(spectra.read(site, day, minutes), spectra.names)
        site_of[at], time[at] = site, np.datetime64(day) + minutes.astype("timedelta64[m]")
    dims = ("cluster", "member")
    return xr.Dataset(
        {"rgb": ((*dims, "frequency", "primary"), rgb), "count": ("cluster", count)},
        coords={"member_site": (dims, site_of), "time": (dims, time)}
        | spectra.coords
        | labels.coords(),
        attrs=selection.attrs() | labels.attrs() | {"index": "-".join(spectra.names)},
    )


def colour_rows(summary: xr.Dataset) -> pd.DataFrame:
    """A row per recorded minute and frequency, with its red, green and blue."""
    if "member" in summary.dims:
        kept = summary["time"].notnull().to_numpy()
        cluster = np.broadcast_to(summary["cluster"].to_numpy()[:, None], kept.shape)
        site, time = summary["member_site"].to_numpy(), summary["time"].to_numpy()
        keys = {"cluster": cluster[kept], "site": site[kept], "time": time[kept]}
    else:
        shown = summary["shown"].to_numpy()
        kept = np.zeros(shown.shape, bool)
        at = np.nonzero(shown >= 0)
        kept[at[0], at[1], shown[at]] = True
        site, day, minute = np.nonzero(kept)
        time = summary["day"].to_numpy()[day] + minute.astype("timedelta64[m]")
        keys = {"site": summary["site"].to_numpy()[site], "time": time}
    frequency, rgb = summary["frequency"].to_numpy(), summary["rgb"].to_numpy()[kept]
    rows = {name: np.repeat(values, len(frequency)) for name, values in keys.items()}
    primaries = dict(zip(("red", "green", "blue"), rgb.reshape(-1, 3).T, strict=True))
    return pd.DataFrame(rows | {"frequency": np.tile(frequency, len(rgb))} | primaries)
