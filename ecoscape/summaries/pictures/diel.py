"""A value for every minute of one site: its cluster, one index, or a colour from all of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.indices.catalog import MEANINGS, PROFILES
from ecoscape.summaries.chosen_times import MINUTES
from ecoscape.summaries.colours import principal_axes
from ecoscape.summaries.coverage import doubtful
from ecoscape.summaries.labels import Choice, Labels, describe_clusters, one_of
from ecoscape.summaries.levels.minutes import level_named
from ecoscape.summaries.members import sample_rows
from ecoscape.summaries.pictures.schedule import shown_minutes
from ecoscape.summaries.selection import Selection, spread
from ecoscape.summaries.sky import SUN_EVENTS, sun_times
from ecoscape.summaries.sounds.labels import marked_name
from ecoscape.summaries.values import Value, value_of
from ecoscape.summaries.view import StudyView, once_per_view

SAFE_COLOURS = 11
_PERCENTILES = (1.5, 98.5)


def day_grid(selection: Selection) -> xr.Dataset:
    """What all pictures of one site's days share: the sun, the schedule and the equipment.

    `shown` is the recorded minute that each pixel draws, which differs on a duty cycle.
    """
    (site,) = selection.recording
    days, _, status = selection.minutes(site)
    # The schedule comes from all that was recorded, or a neighbour would fill a left-out minute.
    shown = shown_minutes(selection.recorded(site))
    shown[np.take_along_axis(status, shown, axis=1) == 0] = -1
    sun = sun_times(days, *selection.place(site))
    change = np.full(len(days), "", object)
    changes = selection.view.changes
    for row in changes[changes["site"] == site].itertuples():
        day = np.datetime64(pd.Timestamp(row.day).date())
        if days[0] <= day <= days[-1]:
            at = np.searchsorted(days, day)
            text = f"{row.what}: {row.before} to {row.after}"
            change[at] = f"{change[at]}; {text}" if change[at] else text
    by_day = {event: sun[:, n] for n, event in enumerate(SUN_EVENTS)} | {"change": change}
    return xr.Dataset(
        {"shown": (("site", "day", "minute"), shown[None])}
        | {"doubtful": doubtful(selection, [site], days)}
        | {name: (("site", "day"), values[None]) for name, values in by_day.items()},
        coords={"site": [site], "day": days, "minute": MINUTES},
        attrs=selection.attrs(),
    )


def diel(
    selection: Selection, by: str | None = None, clusters: Choice = None, index: str | None = None
) -> xr.Dataset:
    """`cluster`, or the `value` of an index, by day and minute (Phillips et al. 2018, figure 8).

    Along `number` are each cluster's label and class, and the `colour` and legend `key` that it
    is drawn with. A study without clusters shows its first index. By sound, see `_sounds`.
    """
    view, (site,) = selection.view, selection.recording
    grid, dims = day_grid(selection), ("site", "day", "minute")
    if index is not None and (by is not None or clusters is not None):
        raise UsageError("A diel plot shows an index or clusters. Drop index, or by and clusters.")
    if index is not None and level_named(view, index):
        return _level(value_of(selection, index, allows_steps=True), grid)
    if index is not None or (view.clusters is None and by is None and clusters is None):
        names = view.value_names
        index = one_of("index", index or names[0], names)
        values = np.concatenate(list(selection.values(view.stored(index), site)))
        low, high = _limits(view, index, values)
        # An imported column may share a name with one of ours and not its units.
        ours = view.settings.get("profile") in PROFILES and index in MEANINGS
        meaning = f"{index}: {MEANINGS[index]}" if ours else index
        for sound in view.sounds.values():
            if sound.column == index:
                meaning, low, high = f"probability of {marked_name(sound)}, model-labelled", 0, 1
        grid.attrs |= {"index": index, "meaning": meaning, "low": low, "high": high}
        return grid.assign(value=(dims, values[None]))
    labels = selection.labels(by, clusters)
    if labels.by == "sound":
        return _sounds(selection, labels, grid)
    described = describe_clusters(view)
    drawn = labels.lookup[1:] < len(labels.frame)
    colour, key = described["colour"], described["label"]
    if labels.by == "class":
        palette = described["category"].map(labels.frame["colour"])
        own = drawn & (described["class_colour"] != palette)
        # Clusters that share a name and a colour of their own share a legend entry.
        alike = described.groupby("name")["class_colour"].transform("nunique") == 1
        key = key.mask(alike & (described["name"] != ""), described["name"])
        colour, key = described["class_colour"], key.where(own, described["category"])
    grid.attrs |= labels.attrs()
    along = {
        "label": described["label"],
        "category": described["category"],
        "order": described["order"],
        "colour": colour.where(drawn, "#EBEBEB"),
        "key": key.where(drawn, "other clusters"),
        "drawn": drawn,
        "left_out": described.index.isin(selection.unwanted_clusters),
    }
    grid = grid.assign_coords(number=described.index.to_numpy())
    grid = grid.assign_coords({name: ("number", np.array(v)) for name, v in along.items()})
    return grid.assign(cluster=(dims, selection.minutes(site).cluster[None]))


def _level(level: Value, grid: xr.Dataset) -> xr.Dataset:
    """A sound level, calibrated where it can be. Changes of gain are marked, as for any index."""
    (site,) = level.selection.recording
    values = np.concatenate([level.from_mean(block) for _, block in level.blocks(site)])
    low, high = _usual_range(values)
    grid.attrs |= {"index": level.name, "meaning": f"{level.label} ({level.units})"}
    grid.attrs |= {"low": low, "high": max(high, low + 1), "advice": " ".join(level.notes())}
    dims = ("site", "day", "minute")
    return grid.assign(value=(dims, values[None].astype("f4")), level_unit=("site", [level.units]))


def _sounds(selection: Selection, labels: Labels, grid: xr.Dataset) -> xr.Dataset:
    """Along `sound`: the model's `probability`, and `heard`, which is 1, 0 or -1 for no score."""
    (site,), names = selection.recording, labels.frame.index.tolist()
    flags = [selection.heard(site, name) for name in names]
    heard = np.stack([np.where(scored, yes, np.int8(-1)) for yes, scored in flags], axis=-1)
    lazy = selection.view.cube["sounds"].sel(sound=names)
    probability = np.concatenate(list(selection.values(lazy, site)))
    probability[heard < 0] = np.nan
    dims = ("site", "day", "minute", "sound")
    grid = grid.assign_coords(labels.coords()).assign_attrs(labels.attrs())
    return grid.assign(heard=(dims, heard[None]), probability=(dims, probability[None]))


def _limits(view: StudyView, index: str, values: np.ndarray) -> tuple[float, float]:
    """The model's range where it has one, so that sites share a colour scale."""
    if view.scaling is not None and index in view.scaling["index"]:
        low, high = (float(view.scaling[end].sel(index=index)) for end in ("low", "high"))
    else:
        low, high = _usual_range(values)
    return low, high if high > low else low + 1


def _usual_range(values: np.ndarray) -> list[float]:
    known = values[np.isfinite(values)]
    return np.percentile(known, _PERCENTILES).tolist() if len(known) else [0, 1]


@dataclass(frozen=True)
class _Projection:
    """From raw indices to three components between 0 and 1."""

    names: list[str]
    low: np.ndarray
    span: np.ndarray
    mean: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    explained: np.ndarray
    sample: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        known = np.isfinite(values)
        present = known.any(axis=-1)
        scaled = ((values[present] - self.low) / self.span).clip(0, 1)
        scaled = np.where(known[present], scaled, self.mean)
        scores = np.full((*present.shape, 3), np.nan, np.float32)
        scores[present] = (scaled @ self.weights - self.offset).clip(0, 1)
        return scores


def _indices(view: StudyView, channels: str) -> xr.DataArray:
    indices = view.mixed_indices
    if channels == "used":
        indices = view.cube["indices"].sel(index=view.index_names)
    if indices is None:
        raise EcoscapeError(
            "This study has no indices of averaged channels. "
            "Add them with `ecoscape index --add-set mixed`."
        )
    return indices


@once_per_view
def _projection(view: StudyView, channels: str) -> _Projection:
    frame = sample_rows(view, _indices(view, channels))
    if view.scaling is not None and set(view.scaling["index"].to_numpy()) <= set(frame):
        frame = frame[view.scaling["index"].to_numpy()]
        low, high = view.scaling["low"].to_numpy(), view.scaling["high"].to_numpy()
    else:
        low, high = np.nanpercentile(frame, _PERCENTILES, axis=0)
    span = np.where(high > low, high - low, 1)
    scaled = ((frame - low) / span).clip(0, 1)
    mean = scaled.mean()
    rows = scaled.fillna(mean).to_numpy()
    axes, explained = principal_axes(rows)
    scores = rows @ axes.T
    reach = np.maximum(np.ptp(scores, axis=0), 1e-9)
    offset = scores.min(axis=0) / reach
    low, span, middle, weights, shift = (
        array.astype(np.float32) for array in (low, span, mean.to_numpy(), axes.T / reach, offset)
    )
    sample = np.array(spread(scores / reach - offset, 3000))
    return _Projection(list(frame), low, span, middle, weights, shift, explained, sample)


def pca(selection: Selection, channels: str = "used", colours: str = "rgb") -> xr.Dataset:
    """The first three principal components of the scaled indices (Phillips et al. 2018, figure 14).

    The axes are fitted once to a sample of the whole study, and each `score` runs from 0 to 1 over
    that sample, so a colour means the same at every site and in every period. With
    `colours="safe"`, `tone` is the nearest of eleven k-means centres of the scores.
    """
    view, (site,) = selection.view, selection.recording
    channels = one_of("channels", channels, ["used", "mixed"])
    safe = one_of("colours", colours, ["rgb", "safe"]) == "safe"
    indices, project = _indices(view, channels), _projection(view, channels)
    columns = indices.indexes["index"].get_indexer(project.names)
    scores = np.concatenate([project(v[..., columns]) for v in selection.values(indices, site)])
    grid = day_grid(selection).assign_coords(
        component=[1, 2, 3], explained=("component", project.explained)
    )
    grid["score"] = ("site", "day", "minute", "component"), scores[None]
    grid.attrs["channels"] = channels
    if safe:
        from scipy.cluster.vq import kmeans, vq

        centres, _ = kmeans(project.sample, min(SAFE_COLOURS, len(project.sample)), iter=3, rng=0)
        present = np.isfinite(scores[..., 0])
        tone = np.zeros(present.shape, np.uint8)
        tone[present] = 1 + vq(scores[present], centres[centres[:, 0].argsort()])[0]
        grid["tone"] = ("site", "day", "minute"), tone[None]
    return grid


def minute_rows(summary: xr.Dataset) -> pd.DataFrame:
    """`diel` or `pca` of one site, as a row per minute that has a value, or per sound of it."""
    one = summary.isel(site=0)
    if "heard" in one:
        day, minute, sound = cells = np.nonzero(one["heard"].to_numpy() >= 0)
        return pd.DataFrame(
            {
                "site": one["site"].item(),
                "time": one["day"].to_numpy()[day] + minute.astype("timedelta64[m]"),
                "sound": pd.array(one["sound"].to_numpy(), "str").take(sound),
                **{name: one[name].to_numpy()[cells] for name in ("heard", "probability")},
                "tested": one["tested"].to_numpy()[sound],
            }
        )
    if "cluster" in one:
        columns = {"cluster": one["cluster"].to_numpy()}
        kept = columns["cluster"] > 0
        columns["class"] = one["category"].to_numpy()[columns["cluster"].astype(int) - 1]
        kept &= one["drawn"].to_numpy()[columns["cluster"].astype(int) - 1]
    elif "value" in one:
        columns = {one.attrs["index"]: one["value"].to_numpy()}
        kept = np.isfinite(one["value"].to_numpy())
    else:
        columns = {f"PC{n + 1}": one["score"].to_numpy()[..., n] for n in range(3)}
        kept = np.isfinite(columns["PC1"])
    times = one["day"].to_numpy()[:, None] + MINUTES.astype("timedelta64[m]")
    rows = {name: values[kept] for name, values in columns.items()}
    rows |= {"level_unit": one["level_unit"].item()} if "level_unit" in one else {}
    return pd.DataFrame({"site": one["site"].item(), "time": times[kept], **rows})
