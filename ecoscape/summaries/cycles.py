"""Daily series: lunar and weekly cycles, and the lagged relation of one series to another."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.summaries import significance
from ecoscape.summaries.colours import CLASS_COLOURS, class_colours
from ecoscape.summaries.daily_table import read_daily_table
from ecoscape.summaries.labels import (
    CAVEATS,
    Choice,
    Labels,
    class_key,
    describe_clusters,
    one_of,
    split,
)
from ecoscape.summaries.selection import Selection
from ecoscape.summaries.shares import months_of, ratio, thin
from ecoscape.summaries.sky import moon_phase
from ecoscape.summaries.sounds.labels import means_sounds, without_class_prefix

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
PHASES = [
    *("new", "waxing crescent", "first quarter", "waxing gibbous"),
    *("full", "waning gibbous", "last quarter", "waning crescent"),
]
_MOST_LAGS = 366
_LEVELLED = "The sites recorded on different days, so each is shifted to their common mean."
_NOT_LEVELLED = "Each day is the mean of the sites that recorded on it, and these change."
UserTable: TypeAlias = str | Path | pd.DataFrame | None

_log = logging.getLogger(__name__)


def minutes_per_day(
    selection: Selection, labels: Labels, levelled: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Days, and each label's minutes in a whole day of selected ones, as (day, label).

    A day that lacks its morning would seem to lack birds. So each day counts as its departure from
    what that site and month usually hold at the hours that were recorded, added to the month's
    mean; on complete days this is the plain count. `levelled` sites are averaged as departures from
    their own means, so one that starts or stops makes no step. Thinly recorded days are left out.
    Each sound has its own recorded minutes, so `labels` may hold only one.
    """
    total = np.zeros((len(selection.days), len(labels.frame)))
    sites, level = np.zeros(len(selection.days)), 0.0
    for site in selection.recording:
        minutes, recorded = selection.count_days(site, labels, 30)
        recorded = recorded.reshape(minutes.shape[:2])
        days, each_day = selection.minutes(site).days, recorded.sum(axis=1)
        months, share = months_of(days), np.zeros((len(days), len(labels.frame)))
        for month in np.unique(months):
            rows = months == month
            usual = minutes[rows].sum(axis=0)
            expected = recorded[rows] @ (usual / np.maximum(recorded[rows].sum(axis=0), 1)[:, None])
            departure = ratio(minutes[rows].sum(axis=1) - expected, each_day[rows, None])
            # Slots weigh alike, or a month's own gaps would tilt its mean.
            slots = recorded[rows].sum(axis=0)
            weights = slots.clip(max=np.median(slots[slots > 0]) / 2) if slots.any() else slots
            mean = (weights / np.maximum(slots, 1)) @ usual / max(weights.sum(), 1e-9)
            share[rows] = departure + mean
        kept = (each_day > 0) & ~thin(each_day)
        if kept.any():
            at = np.searchsorted(selection.days, days[kept])
            own_level = share[kept].mean(axis=0) if levelled else 0
            total[at] += share[kept] - own_level
            sites[at] += 1
            level = level + own_level * kept.sum()
    seen = sites > 0
    shares = total[seen] / sites[seen, None] + level / max(sites.sum(), 1)
    return selection.days[seen], selection.times.of_day.sum() * shares


def _levelling(selection: Selection, levelled: bool = True) -> str:
    """What a reader must know about `minutes_per_day`, if sites recorded on different days."""
    days = {selection.minutes(site).days.tobytes() for site in selection.recording}
    if len(days) < 2:
        return ""
    return _LEVELLED if levelled else _NOT_LEVELLED


def _tested_series(
    selection: Selection, labels: Labels, test: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`minutes_per_day`, and each label's p-value. A sound is NaN on days that only others have."""
    if labels.by != "sound":
        days, series = minutes_per_day(selection, labels)
        return days, series, test(days.astype(int), series)
    each = [minutes_per_day(selection, selection.labels("sound", [s])) for s in labels.frame.index]
    days = np.unique(np.concatenate([own for own, _ in each]))
    series = np.full((len(days), len(each)), np.nan)
    for column, (own, values) in zip(series.T, each, strict=True):
        column[np.searchsorted(days, own)] = values[:, 0]
    return days, series, np.concatenate([test(own.astype(int), values) for own, values in each])


def lunar(selection: Selection, by: str | None = None, clusters: Choice = None) -> xr.Dataset:
    """Mean minutes per day in eight phases of the moon (Phillips et al. 2018, figure 12)."""
    labels = selection.labels(by, clusters, usual="cluster")
    days, series, p = _tested_series(selection, labels, significance.lunar_p)
    bins = np.round(8 * moon_phase(days)).astype(int) % 8
    return _cycle(selection, labels, series, "phase", PHASES, bins, p)


def weekly(selection: Selection, by: str | None = None, clusters: Choice = None) -> xr.Dataset:
    """Mean minutes per day on each weekday (Phillips et al. 2018, figure 13)."""
    labels = selection.labels(by, clusters, usual="cluster")
    days, series, p = _tested_series(selection, labels, significance.weekly_p)
    bins = pd.DatetimeIndex(days).day_of_week.to_numpy()
    return _cycle(selection, labels, series, "weekday", WEEKDAYS, bins, p)


def _cycle(
    selection: Selection,
    labels: Labels,
    series: np.ndarray,
    dim: str,
    names: list[str],
    bins: np.ndarray,
    p: np.ndarray,
) -> xr.Dataset:
    """`bound` is the plain 95% half-width of each mean, which takes days to be independent."""
    grouped = pd.DataFrame(series).groupby(pd.Categorical(bins, range(len(names))), observed=False)
    adjusted = significance.holm(p)
    size = np.nansum(series, axis=0)
    summary = xr.Dataset(
        {
            "minutes_per_day": ((dim, labels.by), grouped.mean().to_numpy().clip(0)),
            "bound": ((dim, labels.by), 1.96 * grouped.sem().to_numpy()),
            "days": (dim, np.bincount(bins, minlength=len(names))),
            "p": (labels.by, p),
            "p_adjusted": (labels.by, adjusted),
            "found": (labels.by, adjusted < significance.ALPHA),
        },
        coords={dim: names, "rank": (labels.by, np.lexsort((-size, p)).argsort())}
        | labels.coords(),
        attrs=selection.attrs() | labels.attrs(),
    )
    if levelling := _levelling(selection):
        summary.attrs["caveat"] = f"{levelling} {summary.attrs.get('caveat', '')}".strip()
    if labels.by == "cluster" and selection.view.clusters is not None:
        medoids = selection.view.clusters["medoid"].sel(cluster=summary["cluster"])
        summary.coords["medoid"] = medoids.transpose("cluster", "index").reset_coords(drop=True)
    return summary


def back_to_back(
    selection: Selection,
    clusters: Choice = None,
    against: Choice = None,
    table: UserTable = None,
    column: str | None = None,
    by: str | None = None,
) -> xr.Dataset:
    """Two daily series, `first` and `second` (Phillips et al. 2018, figure 11a).

    By default they are insects and rain, or failing those the largest classes or clusters. A word
    means a sound if `by` is "sound", or if no cluster has it as its class or name.
    """
    return _two_series(selection, clusters, against, table, column, by, levelled=False)


def _two_series(
    selection: Selection,
    clusters: Choice,
    against: Choice,
    table: UserTable,
    column: str | None,
    by: str | None,
    *,
    levelled: bool,
) -> xr.Dataset:
    if table is not None and against is not None:
        raise UsageError("Give against or table, not both: each names the second series.")
    if table is None and column is not None:
        raise UsageError("column names a column of your own table. Give table too.")
    by = by and one_of("by", by, ["cluster", "class", "sound"])
    choices = [clusters] if table is not None else [clusters, against]
    for n, choice in enumerate(choices):
        if choice is None:
            defaults, taken = _usual_series(selection, by), [str(c).casefold() for c in choices]
            choices[n] = next((name for name in defaults if str(name) not in taken), defaults[0])
    series = [_series(selection, choice, by, levelled) for choice in choices]
    levelling = _levelling(selection, levelled)
    caveats = dict.fromkeys([levelling, *(one.attrs.pop("caveat") for one in series)])
    notes = list[str]()
    if table is not None:
        known = selection.view.cube["site"].to_numpy().tolist()
        own = read_daily_table(table, column, selection.recording, notes, known)
        for note in notes:
            _log.warning(note)
        values = own[(own.index >= selection.days[0]) & (own.index <= selection.days[-1])]
        if values.empty:
            raise EcoscapeError(
                f"The table has no value of {own.name} between {selection.days[0]} and "
                f"{selection.days[-1]}, when these sites recorded. Check its dates."
            )
        attrs = {"label": str(own.name), "units": "", "colour": CLASS_COLOURS["rain"]}
        days = values.index.to_numpy().astype("datetime64[D]")
        series.append(xr.DataArray(values.to_numpy(), coords={"day": days}, attrs=attrs))
    first, second = xr.align(*series, join="outer")
    described_as = selection.attrs() | {"notes": " ".join(notes)}
    if table is None and CAVEATS["sound"] not in caveats:
        described_as["exclusive"] = 1
    if any(caveats):
        described_as["caveat"] = " ".join(filter(None, caveats))
    return xr.Dataset({"first": first, "second": second}, attrs=described_as)


def _usual_series(selection: Selection, by: str | None) -> list[str | int]:
    """What is compared unless the user chooses, the most wanted first."""
    view = selection.view
    if by == "sound" or (by is None and view.sounds and view.clusters is None):
        available = preferred = selection.labels("sound").frame.index.tolist()
    else:
        remaining = selection.labels("cluster").frame
        sizes = remaining.groupby("category")["minutes"].sum().drop("unnamed", errors="ignore")
        preferred = [*sizes.nlargest(2).index, *remaining["minutes"].nlargest(2).index.tolist()]
        left_out = selection.unwanted.sounds if selection.unwanted else ()
        available = [*sizes.index, *(name for name in view.sounds if not (by or name in left_out))]
    return [*(name for name in ("insects", "rain") if name in available), *preferred]


def _series(selection: Selection, choice: Choice, by: str | None, levelled: bool) -> xr.DataArray:
    if by == "sound" or (by is None and means_sounds(selection.view, choice)):
        return _sound_series(selection, choice, levelled)
    described = describe_clusters(selection.view)
    items = split(choice, [*described["name"], *described["category"]])
    return _cluster_series(selection, described, list(map(without_class_prefix, items)), levelled)


def _sound_series(selection: Selection, choice: Choice, levelled: bool) -> xr.DataArray:
    labels = selection.labels("sound", choice)
    if len(labels.frame) > 1:
        raise UsageError("A series is one sound. Give the other one as `against`.")
    days, minutes = minutes_per_day(selection, labels, levelled)
    attrs = labels.frame.iloc[0][["label", "colour"]].to_dict()
    attrs |= {"units": "minutes per day", "caveat": CAVEATS["sound"]}
    return xr.DataArray(minutes[:, 0].clip(0), coords={"day": days}, attrs=attrs)


def _cluster_series(
    selection: Selection, described: pd.DataFrame, items: list[str], levelled: bool
) -> xr.DataArray:
    labels = selection.labels("cluster", items)
    members = labels.frame
    joined = replace(labels, frame=labels.frame[:1], lookup=(labels.lookup == len(members)) * 1)
    days, minutes = minutes_per_day(selection, joined, levelled)
    palette = class_colours(described["category"], selection.view.class_colours)
    of_classes = class_key(items[0]) in map(class_key, palette)
    if of_classes:
        label, colour = " and ".join(items), palette[members["category"].iloc[0]]
    elif len(members) == 1:
        label, colour = f"cluster {members['label'].iloc[0]}", members["colour"].iloc[0]
    else:
        label, colour = f"clusters {', '.join(items)}", members["colour"].iloc[0]
    attrs = {"label": label, "units": "minutes per day", "colour": colour}
    attrs["caveat"] = CAVEATS["class"] if of_classes else ""
    return xr.DataArray(minutes[:, 0].clip(0), coords={"day": days}, attrs=attrs)


def cross_correlation(
    selection: Selection,
    clusters: Choice = None,
    against: Choice = None,
    table: UserTable = None,
    column: str | None = None,
    lags: int = 17,
    by: str | None = None,
) -> xr.Dataset:
    """The correlation of `back_to_back`'s first series with its second, `lag` days earlier."""
    if not 0 <= lags <= _MOST_LAGS:
        raise UsageError(f"lags cannot be {lags}. Give a number of days from 0 to {_MOST_LAGS}.")
    # Sites that differ and take turns would make any two series seem related.
    pair = _two_series(selection, clusters, against, table, column, by, levelled=True)
    return correlate(pair, lags)


def correlate(pair: xr.Dataset, lags: int) -> xr.Dataset:
    """r(k) = Σ (x[t+k] − x̄)(y[t] − ȳ) / (n·sx·sy), as in Phillips et al. (2018), figure 11b.

    Where days are missing the sum is scaled up from the `pairs` that exist. `bound` is the paper's
    1.96/√n. `found` comes from a test that allows for seasons, persistence and the number of lags.
    Clusters and classes are `exclusive`: they share out a day's minutes, so lag 0 is not tested.
    """
    first, second = (pair[name].dropna("day") for name in ("first", "second"))
    lag = np.arange(-lags, lags + 1)
    r, scores, p = np.full((3, len(lag)), np.nan)
    pairs = np.zeros(len(lag), int)
    days, other_days = (
        s["day"].to_numpy().astype("datetime64[D]").astype(int) for s in (first, second)
    )
    x, y = first.to_numpy(), second.to_numpy()
    if len(x) and len(y):
        length, scale = significance.span(np.union1d(days, other_days)), x.std() * y.std()
        for n, k in enumerate(lag.tolist()):
            mine, theirs = significance.lagged_pairs(days, other_days, k)
            pairs[n] = len(mine)
            if len(mine) and min(x.std(), y.std()) > 1e-9:
                covariance = np.mean((x[mine] - x.mean()) * (y[theirs] - y.mean()))
                r[n] = np.clip(covariance / scale * max(1 - abs(k) / length, 0), -1, 1)
        scores, p = significance.lag_p(days, x.round(6), other_days, y.round(6), lag)
    if pair.attrs.get("exclusive"):
        scores[lag == 0] = p[lag == 0] = np.nan
    adjusted = significance.holm(p)
    columns = {
        "r": r,
        "bound": np.full(len(lag), 1.96 / np.sqrt(max(min(len(x), len(y)), 1))),
        "pairs": pairs,
        "score": scores,
        "p": p,
        "p_adjusted": adjusted,
        "found": adjusted < significance.ALPHA,
    }
    names = {name: pair[name].attrs["label"] for name in ("first", "second")}
    variables = {name: ("lag", values) for name, values in columns.items()}
    return xr.Dataset(variables, coords={"lag": lag}, attrs=pair.attrs | names)
