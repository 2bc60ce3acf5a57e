"""Every kind of summary, and the four ways out: xarray, a table, a plot and a file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ecoscape.app.kind_names import KINDS, OPTIONS, SELECTION
from ecoscape.errors import UsageError
from ecoscape.locations import is_remote
from ecoscape.summaries.chosen_times import as_day
from ecoscape.summaries.labels import one_of
from ecoscape.summaries.selection import Selection, select
from ecoscape.summaries.view import StudyView
from ecoscape.tables.destinations import Location, destination, write_file

FORMATS = (".png", ".svg", ".pdf", ".html")
# The attributes of a summary of sound levels that its table repeats in each row.
_OF_LEVELS = ("level_unit", "weather")


def _rows(*variables: str) -> Callable[[xr.Dataset], pd.DataFrame]:
    """Tidy rows of these variables, less the bins in which nothing was recorded."""

    def rows(summary: xr.Dataset) -> pd.DataFrame:
        dims = summary[variables[0]].dims
        columns = list(variables)
        if "sound" in dims and "minutes" in variables:
            columns += [n for n in ("share", "low", "high", "unlabelled") if n in summary]
        frame = summary[list(dict.fromkeys(columns))].reset_coords(drop=True)
        frame = frame.to_dataframe(dims).reset_index()
        if "sound" in dims:
            frame["tested"] = frame["sound"].map(summary["tested"].to_series())
        if "recorded" in frame:
            frame = frame[frame["recorded"] > 0]
        if "month" in frame and frame["month"].dtype.kind == "M":
            frame["month"] = frame["month"].to_numpy().astype("datetime64[M]").astype(str)
        return frame

    return rows


def _radar_rows(summary: xr.Dataset) -> pd.DataFrame:
    return (_rows("members", "medoid") if "members" in summary else _rows("medoid"))(summary)


def _signature_rows(summary: xr.Dataset) -> pd.DataFrame:
    frame = summary["signatures"].to_dataframe("signature").reset_index()
    return frame[["site", "day", "group", "cluster", "signature"]]


def _function(package: str, name: str) -> Callable[..., Any]:
    module, function = name.rsplit(".", 1)
    return getattr(import_module(f"ecoscape.{package}.{module}"), function)


@dataclass(frozen=True)
class Kind:
    """Functions are named as "module.function", so that a kind loads only the libraries it needs.

    `summary_name` is in `ecoscape.summaries`, as is `to_rows` if that is a name, and `plot_name`
    is in `ecoscape.plots`. A kind with `panels` is drawn site by site, and that many sites unless
    they are named.
    """

    summary_name: str
    plot_name: str
    to_rows: str | Callable[[xr.Dataset], pd.DataFrame]
    panels: int = 0
    # False colour is bulky, so its numbers too are for `panels` sites unless they are named.
    bulky: bool = False

    @property
    def summary(self) -> Callable[..., xr.Dataset]:
        """It takes a selection of minutes, or the whole view, and then its options."""
        return _function("summaries", self.summary_name)

    @property
    def plot(self) -> Callable[..., Any]:
        return _function("plots", self.plot_name)

    def rows(self, summary: xr.Dataset) -> pd.DataFrame:
        if isinstance(self.to_rows, str):
            return _function("summaries", self.to_rows)(summary)
        return self.to_rows(summary)


_SHARES = _rows("minutes", "recorded", "share", "thin")
_MEANS = _rows("mean", "low", "high", "sites", "recorded")
_CURVE = _rows("mean", "low", "high", "sites", "recorded", "thin")
_RATES = _rows("minutes", "recorded", "rate", "thin")
_CYCLE = _rows("minutes_per_day", "bound", "days", "p", "p_adjusted", "found")
_LAGS = _rows("r", "bound", "pairs", "score", "p", "p_adjusted", "found")
_DIFFERENCE = _rows("share", "share_against", "difference", "recorded", "thin")
_SIZES = _rows(
    *("name", "class", "second_class", "proposal", "minutes", "share"),
    *("radius", "medoid_site", "medoid_time"),
)
_CONSISTENCY = _rows("clusters", "model_labelled", "minutes", "share", "numbers")
_MAP = _rows("x", "y", "minutes", "radius", "class", "second_class")
_COLOURS = "pictures.false_colour.colour_rows"

TABLE = {
    "diel": Kind("pictures.diel.diel", "pictures.diel.diel", "pictures.diel.minute_rows", panels=4),
    "pca": Kind("pictures.diel.pca", "pictures.diel.pca", "pictures.diel.minute_rows", panels=4),
    "daily": Kind("shares.daily", "shares.daily", _rows("minutes", "recorded"), panels=4),
    "hourly": Kind("shares.hourly", "shares.hourly", _SHARES),
    "monthly": Kind("shares.monthly", "shares.monthly", _SHARES),
    "histogram": Kind("shares.histogram", "seasons.histogram", _RATES),
    "rose": Kind("shares.rose", "seasons.rose", _RATES, panels=1),
    "polar": Kind("shares.polar", "seasons.polar", _SHARES, panels=2),
    "sunrise": Kind("shares.sunrise", "shares.sunrise", _SHARES),
    "clusters": Kind("model.sizes", "clusters.sizes", _SIZES),
    "consistency": Kind(
        "highlights.cluster_classes.consistency", "clusters.consistency", _CONSISTENCY
    ),
    "sammon": Kind("model.sammon", "clusters.sammon", _MAP),
    "radar": Kind("model.radar", "clusters.radar", _radar_rows),
    "back-to-back": Kind("cycles.back_to_back", "cycles.back_to_back", _rows("first", "second")),
    "cross-correlation": Kind("cycles.cross_correlation", "cycles.cross_correlation", _LAGS),
    "lunar": Kind("cycles.lunar", "cycles.cycle", _CYCLE),
    "weekly": Kind("cycles.weekly", "cycles.cycle", _CYCLE),
    "site-difference": Kind("comparisons.site_difference", "comparisons.difference", _DIFFERENCE),
    "year-difference": Kind("comparisons.year_difference", "comparisons.difference", _DIFFERENCE),
    "groups": Kind("groups.means.groups", "groups.groups", _MEANS),
    "trend": Kind("change.trend.trend", "change.trend.trend", "change.trend.trend_rows"),
    "onset": Kind("change.onset.onset", "change.onset.onset", "change.onset.onset_rows"),
    "map": Kind(
        "comparing.site_map.site_map", "comparing.site_map.site_map", "comparing.site_map.map_rows"
    ),
    "sites": Kind("comparisons.sites", "comparisons.sites", _SHARES),
    "levels": Kind(
        "levels.periods.levels", "levels.periods", "levels.periods.period_rows", panels=4
    ),
    "long-term-spectrogram": Kind(
        "levels.spectra.long_term_spectrogram",
        "levels.spectrogram",
        "levels.spectra.spectrogram_rows",
        panels=4,
    ),
    "percentile-spectra": Kind(
        "levels.spectra.percentile_spectra",
        "levels.percentiles",
        "levels.spectra.percentile_rows",
        panels=4,
    ),
    "engine-noise": Kind(
        "levels.engines.engine_noise", "levels.engines", "levels.engines.engine_rows", panels=4
    ),
    "tuning": Kind("model.tuning", "tuning.curves", _rows("dunn", "silhouette", "i3dd")),
    "dendrogram": Kind("model.dendrogram", "tuning.dendrogram", _signature_rows),
    "correlations": Kind("model.correlations", "tuning.correlations", _rows("r")),
    "coverage": Kind("coverage.coverage", "coverage.coverage", "coverage.coverage_rows"),
    "health": Kind("coverage.health", "coverage.health", "coverage.health_rows"),
    "false-colour": Kind(
        "pictures.false_colour.false_colour", "pictures.false_colour.day", _COLOURS, 2, bulky=True
    ),
    "ribbons": Kind(
        "pictures.false_colour.ribbons", "pictures.false_colour.ribbons", _COLOURS, 1, bulky=True
    ),
    "composite": Kind(
        "pictures.false_colour.composite", "pictures.false_colour.composite", _COLOURS
    ),
    "spectrogram": Kind(
        "pictures.spectrogram.spectrogram",
        "pictures.spectrogram.minute",
        "pictures.spectrogram.level_rows",
    ),
}
# With an index or a group, these kinds are curves of the mean over sites.
CURVES = {
    "daily": Kind("groups.means.daily", "groups.curves", _CURVE),
    "hourly": Kind("groups.means.hourly", "groups.curves", _CURVE),
    "monthly": Kind("groups.means.monthly", "groups.curves", _CURVE),
    "sunrise": Kind("groups.means.sunrise", "groups.curves", _CURVE),
}


@dataclass(frozen=True)
class _Request:
    """A kind with checked options. The model's own figures have no `selection`."""

    name: str
    view: StudyView
    selection: Selection | None
    own: dict[str, Any]
    sites_named: bool

    @property
    def kind(self) -> Kind:
        is_curve = self.name in CURVES and self.own.keys() & {"index", "group"}
        return (CURVES if is_curve else TABLE)[self.name]

    def summaries(self, drawing: bool = False) -> tuple[Iterator[xr.Dataset], int]:
        """The summary of each panel, made one at a time, and the number of sites not shown."""
        kind, selection = self.kind, self.selection
        if selection is None or not kind.panels:
            return iter([kind.summary(selection or self.view, **self.own)]), 0
        sites = shown = selection.recording
        if not self.sites_named:
            if "day" in self.own:
                day = as_day("day", self.own["day"])
                sites = tuple(s for s in sites if day in selection.minutes(s).days) or sites
            shown = sites[: kind.panels] if drawing or kind.bulky else sites
        panels = (_with_site(kind.summary(selection.only(s), **self.own), s) for s in shown)
        return panels, len(sites) - len(shown)

    def attrs(self) -> dict[str, Any]:
        """What was selected, for a summary or a table to carry."""
        return self.selection.stated() if self.selection else {}


def _request(view: StudyView, kind: str, options: dict[str, Any]) -> _Request:
    name = one_of("The kind", str(kind).replace("_", "-").replace("color", "colour"), list(KINDS))
    given = {key: value for key, value in options.items() if value is not None}
    for key, value in given.items():
        if key not in KINDS[name].options:
            raise UsageError(_why_refused(name, key))
        if OPTIONS[key].type is int:
            try:
                given[key] = int(str(value))
            except ValueError:
                raise UsageError(f"{key} cannot be {value!r}. Give a whole number.") from None
    choice = {key: given.pop(key) for key in SELECTION if key in given}
    selection = select(view, **choice) if KINDS[name].selects else None
    return _Request(name, view, selection, given, "site" in choice)


def _why_refused(name: str, option: str) -> str:
    kind, reason = KINDS[name], ""
    if option in SELECTION and "time" in kind.own:
        reason = ", because it shows one minute"
    elif option in SELECTION and kind.selects:
        reason = ", because it judges whole days"
    elif option in SELECTION:
        reason = ", because it describes the model and not some of the minutes"
    others = ", ".join(kind.options) or "none"
    return f"{name} has no option {option!r}{reason}. Its options are: {others}."


def _with_site(summary: xr.Dataset, site: str) -> xr.Dataset:
    return summary if "site" in summary.dims else summary.expand_dims(site=[site])


def summarise(view: StudyView, kind: str, **options: Any) -> xr.Dataset:
    """The numbers behind a figure."""
    request = _request(view, kind, options)
    parts = list(request.summaries()[0])
    if len(parts) == 1:
        return parts[0].assign_attrs(request.attrs() | parts[0].attrs)
    blank = {"cluster": 0, "minutes": 0, "recorded": 0, "tone": 0, "shown": -1, "rgb": 128}
    blank |= {"heard": -1, "unlabelled": False}
    return xr.concat(
        parts,
        "site",
        data_vars="all",
        coords="different",
        compat="equals",
        join="outer",
        fill_value=blank | {"thin": False, "doubtful": False, "change": ""},
        combine_attrs="drop_conflicts",
    ).assign_attrs(request.attrs())


def table(view: StudyView, kind: str, **options: Any) -> pd.DataFrame:
    """The same numbers as tidy rows, with what was selected, and `notes` on it, in `attrs`."""
    request = _request(view, kind, options)
    frames, caveat, advice = [], "", list[str]()
    for summary in request.summaries()[0]:
        stated = {name: summary.attrs[name] for name in _OF_LEVELS if name in summary.attrs}
        frames.append(request.kind.rows(summary).assign(**stated))
        caveat = summary.attrs.get("caveat", "")
        advice += filter(None, [summary.attrs.get("advice")])
    rows = pd.concat(frames, ignore_index=True)
    if request.selection:
        rows = request.selection.stamped(rows)
    advice = list(dict.fromkeys(advice))[:3]
    rows.attrs["notes"] = [*rows.attrs.get("notes", ()), *filter(None, [caveat, *advice])]
    return rows


def plot_summary(kind: str, summary: xr.Dataset, **drawing: Any) -> Any:
    """Draw one panel's summary, with what must be said of its classes or sounds."""
    from ecoscape.plots.figure import subtitled

    entry = (CURVES if kind in CURVES and "group" in summary.dims else TABLE)[kind]
    plot = entry.plot(summary, **drawing)
    return subtitled(plot, summary.attrs["caveat"]) if "caveat" in summary.attrs else plot


def _subtitle(summary: xr.Dataset) -> str:
    return ". ".join(filter(None, map(summary.attrs.get, ("selection", "notes"))))


def _plot(view: StudyView, kind: str, options: dict[str, Any]) -> Any:
    request = _request(view, kind, options)
    summaries, not_shown = request.summaries(drawing=True)
    from ecoscape.plots.figure import retitled, stacked, subtitled

    drawn = [(plot_summary(request.name, one), _subtitle(one)) for one in summaries]
    panels: list[Any] = []
    for panel, selected in drawn:
        if not_shown and not panels:
            panel = retitled(panel, f" ({len(drawn)} of {len(drawn) + not_shown} sites shown)")
        panels.append(subtitled(panel, selected) if selected else panel)
    return stacked(panels)


def draw(view: StudyView, kind: str, **options: Any) -> Any:
    """A HoloViews object, styled for both Bokeh and Matplotlib."""
    from ecoscape.plots import saving

    saving.load_matplotlib()
    saving.prepare_notebook()
    return _plot(view, kind, options)


def save_figure(view: StudyView, kind: str, path: Location, **options: Any) -> Path | str:
    """Write a figure in the format that the suffix names, and give its path or its URL.

    No format needs a browser or a network.
    """
    target = destination(path, FORMATS)
    suffix = target.lower().rpartition(".")[2]
    if suffix == "html":
        from ecoscape.app.report.page import figure_page

        content = figure_page(f"{view.title}: {kind}", _plot(view, kind, options)).encode()
    else:
        from ecoscape.plots import saving

        saving.load_matplotlib()
        content = saving.as_file(_plot(view, kind, options), suffix)
    write_file(target, content)
    return target if is_remote(target) else Path(target)
