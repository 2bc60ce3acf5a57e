"""The spectrogram of one minute's audio."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import fft

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.flags import WITH_VALUES
from ecoscape.summaries.chosen_times import as_minute
from ecoscape.summaries.selection import Selection

COLUMNS = 900
LEAST_RANGE_DB = 45
_FRAME = 512
# The lowest bins do not set the scale, or a rumble would leave all else dark.
_RUMBLE_BINS = 8
# The power that a full-scale sine gives under the window.
_FULL_SCALE_DB = 20 * np.log10(np.hanning(_FRAME).sum() / 2)


def levels(samples: np.ndarray, columns: int = COLUMNS) -> np.ndarray:
    """(column, bin) in dB re a full-scale sine. The last bin is at half the sample rate."""
    samples = np.pad(samples, (0, max(_FRAME - len(samples), 0)))
    # No sample is skipped, so that the shortest call still shows in a whole minute.
    pooled = -(-len(samples) // (columns * _FRAME * 3 // 4))
    starts = np.linspace(0, len(samples) - _FRAME, columns * pooled).astype(int)
    frames = np.lib.stride_tricks.sliding_window_view(samples, _FRAME)[starts]
    frames *= np.hanning(_FRAME).astype(np.float32)
    power = np.abs(fft.rfft(frames)[:, 1:]) ** 2
    return 10 * np.log10(power.reshape(columns, pooled, -1).mean(axis=1) + 1e-12) - _FULL_SCALE_DB


def colour_limits(level: np.ndarray, least_range_db: float = LEAST_RANGE_DB) -> tuple[float, float]:
    """From just under the background to the peak."""
    low, high = np.percentile(level[::3, _RUMBLE_BINS:], [15, 99.9])
    return float(low), float(max(high, low + least_range_db))


def spectrogram(
    selection: Selection, time: Any = None, audio: str | None = None, remote_audio: bool = False
) -> xr.Dataset:
    """`level` (second, frequency) of the minute at `time`, or of the first that has values."""
    site, minute = _chosen_minute(selection, time)
    if selection.view.read_sound is None:
        raise EcoscapeError("A spectrogram needs audio, and this study has none.")
    samples, rate = selection.view.read_sound(site, minute, audio, remote_audio)
    level, seconds = levels(samples - samples.mean()), len(samples) / rate
    return xr.Dataset(
        {"level": (("second", "frequency"), level, {"units": "dB re full scale"})},
        coords={
            "second": (np.arange(COLUMNS) + 0.5) * seconds / COLUMNS,
            "frequency": np.arange(1, _FRAME // 2 + 1) * rate / _FRAME,
            "site": site,
            "time": minute,
        },
        attrs=selection.only(site).attrs() | {"limits": colour_limits(level)},
    )


def _chosen_minute(selection: Selection, time: Any) -> tuple[str, pd.Timestamp]:
    if time is None:
        site = selection.recording[0]
        days, _, status = selection.minutes(site)
        day, minute = divmod(int(np.isin(status, WITH_VALUES).argmax()), 1440)
        return site, pd.Timestamp(days[day]) + pd.Timedelta(minutes=minute)
    if len(selection.sites) > 1:
        sites = ", ".join(selection.sites)
        raise UsageError(f"Say with --site where the minute is. Give one of: {sites}.")
    (site,), when = selection.sites, as_minute("time", time)
    if when.tz and np.isfinite(offset := selection.place(site)[2]):
        when = when.tz_convert(None) + pd.Timedelta(hours=offset)
    return site, when.tz_localize(None).floor("min")


def level_rows(summary: xr.Dataset) -> pd.DataFrame:
    rows = summary["level"].to_dataframe().reset_index()
    return rows[["site", "time", "second", "frequency", "level"]]
