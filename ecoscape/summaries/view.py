"""Everything that summaries, figures and the report may know about a study."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, NamedTuple, TypedDict, TypeVar, cast

import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.levels.catalog import LEVEL_NAMES
from ecoscape.summaries.provenance import Provenance
from ecoscape.summaries.sounds.record import Sound

Function = TypeVar("Function", bound=Callable[..., Any])
Lazy = TypeVar("Lazy", xr.Dataset, xr.DataArray)
SoundReader = Callable[[str, pd.Timestamp, str | None, bool], tuple[np.ndarray, int]]


def _no_rows(*columns: str) -> Callable[[], pd.DataFrame]:
    return lambda: pd.DataFrame(columns=list(columns))


def no_answers() -> pd.DataFrame:
    types = {"site_row": int, "day_row": int, "minute": int, "sound": "str", "heard": bool}
    return pd.DataFrame(columns=list(types)).astype(types)


class ViewSettings(TypedDict, total=False):
    """`indices` are those of the model. Without a model, they are the study's own."""

    profile: str
    synthetic: bool
    indices: list[str]
    model: int | None
    k1: int | None
    k2: int | None
    seed: int | None


@dataclass(frozen=True, eq=False)
class StudyView:
    """A read-only snapshot of a study. Make a new one when the study changes.

    Attributes
    ----------
    cube
        Lazy, in blocks of one site. `indices` (site, day, minute, index) with any index names;
        `seconds`, `status`, `cluster` (0 is none), `novelty` (above 1 is novel) and `channel`
        (from 1; 0 is unknown) on (site, day, minute). Every day from the first to the last is on
        the axis. Along `site`: `latitude`, `longitude`, `utc_offset` (hours of the clock shown),
        all NaN if unknown, and `clock`, its name for figures. If the study has sounds, `sounds`
        (site, day, minute, sound) is the model's probability of each, and NaN where it has none.
    sounds
        Who scored each sound and how well, in the order of the cube's `sound`.
    read_answers
        Gives whether a person `heard` a `sound` in a `minute`. `site_row` and `day_row` are
        places on the cube's axes. `Selection.heard` puts these above the probabilities.
    read_equipment
        Gives `site_row`, `day` and, as text, each property of that day's recordings that their
        headers state, such as the `recorder`.
    read_sound
        Gives the samples and sample rate of a site's minute. It also takes the folder to which the
        audio has moved, if any, and whether audio on another machine may be fetched.
    groups
        Those of the sites file's other columns that are the same all through each site, as text,
        indexed by site.
    deployments
        Stretches of time that do not overlap: `site`, `start`, `end`, the `deployment` that each
        is part of, and the remaining columns as text. A cell is missing where rows of the file
        disagree. Read both tables through `summaries.factors`.
    clusters
        Along `cluster` (1 to k2): `minutes`, `radius`, `medoid` (cluster, index; scaled 0-1),
        `medoid_site`, `medoid_time`, and the texts `name`, `category`, `second_category`,
        `colour`, `notes` and `proposal`, empty where nobody gave one. None without a model.
    class_colours
        The colours that people's own classes have been given, by their names in lower case.
    scaling
        `low` and `high` along `index`: the values that the model maps to 0 and 1.
    correlations
        Along (index, other_index).
    tuning
        `dunn`, `silhouette`, `i3dd` (k1, k2), `signatures` (signature_day, cluster), `linkage`
        (merge, 4); `site`, `day`, `group` along `signature_day`; attributes `k1`, `k2`,
        `criterion` and `note`.
    changes, health, skipped
        Changes of equipment or channel; each channel's `fault` and `doubt` by day (empty where
        there is none) and whether it was `judged`; files that were not read, relative to the audio
        folder, which are listed only for a report.
    exclusions
        The times that people left out, with the `reason` that they gave.
    doubts, unjudged_days
        The days that keep their clusters though the channel in use is in doubt; the number of
        sites' days on which the microphones could not be judged.
    doubtful_clocks
        The places on the cube's `site` axis of the sites whose clock may be wrong.
    advice
        Sentences that the reader should see first. They are made only for a report.
    settings
        The study's profile, and the size and seed of its model.
    spectra
        Lazy (site, day, minute, spectral_index, frequency), in blocks of one site and day.
    level_bands
        Lazy (site, day, minute, index): the third-octave bands, if levels were measured. Like the
        levels among the cube's `indices`, they are in dB re full scale.
    calibrations
        If levels were measured: the stretches of each `site` in order, each from its `start` to the
        next, with the fields of a `Calibration`, the recorder's `setting`, and whether its row of
        the sites file had `one_recorder`. Read levels through `summaries.levels`.
    extra_indices
        Like the cube's `indices`, with NDSI and the other extra values of audio.
    mixed_indices
        Like the cube's `indices`, from the average of the channels.
    provenance
        How the values and the model were made. It is read only for a report.
    """

    title: str
    cube: xr.Dataset
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    deployments: pd.DataFrame = field(default_factory=_no_rows("site", "start", "end"))
    sounds: dict[str, Sound] = field(default_factory=dict)
    read_answers: Callable[[], pd.DataFrame] = no_answers
    read_sound: SoundReader | None = None
    read_equipment: Callable[[], pd.DataFrame] = lambda: pd.DataFrame(columns=["site_row", "day"])
    clusters: xr.Dataset | None = None
    class_colours: dict[str, str] = field(default_factory=dict)
    scaling: xr.Dataset | None = None
    correlations: xr.DataArray | None = None
    tuning: xr.Dataset | None = None
    changes: pd.DataFrame = field(
        default_factory=_no_rows("site", "day", "what", "before", "after")
    )
    health: pd.DataFrame = field(
        default_factory=_no_rows("site", "day", "channel", "fault", "doubt", "judged")
    )
    doubts: pd.DataFrame = field(default_factory=_no_rows("site", "day", "doubt"))
    unjudged_days: int = 0
    skipped: pd.DataFrame = field(default_factory=_no_rows("file", "reason"))
    exclusions: pd.DataFrame = field(default_factory=_no_rows("site", "start", "end", "reason"))
    doubtful_clocks: tuple[int, ...] = ()
    advice: list[str] = field(default_factory=list)
    settings: ViewSettings = field(default_factory=ViewSettings)
    spectra: xr.DataArray | None = None
    level_bands: xr.DataArray | None = None
    calibrations: pd.DataFrame | None = None
    extra_indices: xr.DataArray | None = None
    mixed_indices: xr.DataArray | None = None
    provenance: Provenance = field(default_factory=Provenance)
    _kept: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def value_names(self) -> list[str]:
        """Every name that `stored` takes."""
        extra = [] if self.extra_indices is None else self.extra_indices["index"].values.tolist()
        return list(dict.fromkeys([*self.cube["index"].values.tolist(), *extra]))

    def stored(self, name: str) -> xr.DataArray:
        """One named value, lazily, on (site, day, minute)."""
        if self.extra_indices is None or name in self.cube.indexes["index"]:
            return self.cube["indices"].sel(index=name)
        return self.extra_indices.sel(index=name)

    @property
    def index_names(self) -> list[str]:
        """The cube's indices, without sounds and measured levels unless clusters rest on them."""
        names = self.cube["index"].to_numpy().tolist()
        fitted = [] if self.scaling is None else self.scaling["index"].to_numpy().tolist()
        others = {sound.column for sound in self.sounds.values()}
        others.update(() if self.calibrations is None else LEVEL_NAMES)
        return [name for name in names if name not in others or name in fitted] or names


def once_per_view(function: Function) -> Function:
    """Keep the results of `function(view, *arguments)` for as long as the view lives."""

    @wraps(function)
    def remembering(view: StudyView, *arguments: Any) -> Any:
        key = (function.__qualname__, *arguments)
        if key not in view._kept:
            view._kept[key] = function(view, *arguments)
        return view._kept[key]

    return cast(Function, remembering)


def computed(lazy: Lazy) -> Lazy:
    """`compute`, without Dask loading `distributed` to look for a client that cannot exist."""
    from dask import threaded

    return lazy.compute(scheduler=None if "distributed" in sys.modules else threaded.get)


class SiteMinutes(NamedTuple):
    """The days on which a site has a selected minute. Arrays are (day, minute).

    Both are 0 for a minute that is not selected, so it is in no count and no denominator.
    """

    days: np.ndarray
    cluster: np.ndarray
    status: np.ndarray


@once_per_view
def read_site(view: StudyView, site: str) -> SiteMinutes:
    """Two bytes for each minute of a recorded day, however many figures are drawn."""
    both = computed(view.cube[["cluster", "status"]].sel(site=site))
    status = both["status"].to_numpy()
    recorded = status.any(axis=1)
    smallest = np.min_scalar_type(0 if view.clusters is None else view.clusters.sizes["cluster"])
    return SiteMinutes(
        both["day"].to_numpy()[recorded].astype("datetime64[D]"),
        both["cluster"].to_numpy()[recorded].astype(smallest),
        status[recorded],
    )
