"""The sweep over k1 and k2 on a study, scored on groups of days that should sound alike."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.arguments import Location
from ecoscape.clustering.calm_days import propose_groups
from ecoscape.clustering.screening import screen
from ecoscape.clustering.sizes import MAX_SEED, check_whole
from ecoscape.clustering.tuning import sweep
from ecoscape.errors import UsageError
from ecoscape.flags import Status
from ecoscape.pipeline.catalog.rules import SiteNames, spelling
from ecoscape.pipeline.measure.sounds_set import clustered_indices
from ecoscape.pipeline.models.training_minutes import Sample, index_names, sample_minutes
from ecoscape.pipeline.work import Work
from ecoscape.results.runs import TuningDay, TuningResult, TuningScore
from ecoscape.shell import quoted
from ecoscape.store import models
from ecoscape.store.cube import site_days
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import DAYS
from ecoscape.tables.reading import read_table
from ecoscape.tables.records import records

_SCALING_ROWS = 100_000


def tune(
    work: Work,
    *,
    k1: int | Sequence[int] | None,
    k2: int | Sequence[int] | None,
    days: Location | None,
    seed: int,
    indices: str | Sequence[str] | None,
) -> xr.Dataset:
    check_whole("seed", seed, 0, MAX_SEED)
    cube = work.cube()
    names = index_names(cube, clustered_indices(work.settings), indices)
    named = None if days is None else _named_days(work, days)
    sample = sample_minutes(work, names, seed)
    chosen = _calm_days(sample) if named is None else named
    day_rows = [
        cube.read_indices(names, site, [day])[cube.read("status", site, [day]) == Status.OK]
        for site, day in site_days(chosen)
    ]
    groups = [rows.tolist() for rows in chosen.groupby("group", sort=False).indices.values()]
    with work.runner.computing(), work.runner.progress.bar("Trying k1 and k2", 1) as advance:
        shown = [0.0]

        def progress(done: int, total: int) -> None:
            advance(done / total - shown[0])
            shown[0] = done / total

        tuning = sweep(
            sample.rows,
            names,
            day_rows,
            groups,
            k1_values=k1,
            k2_values=k2,
            seed=seed,
            progress=progress,
        )
    leaves = chosen.iloc[tuning["signature_day"].values]
    tuning = tuning.assign_coords(
        site=("signature_day", leaves["site"].to_numpy(object)),
        day=("signature_day", leaves["day"].to_numpy("datetime64[ns]")),
        group=("signature_day", pd.factorize(leaves["group"])[0] + 1),
    )
    options = f"--k1 {tuning.attrs['k1']} --k2 {tuning.attrs['k2']} --seed {seed}"
    tuning.attrs["options"] = options + (
        "" if indices is None else f" --indices {quoted(','.join(names))}"
    )
    models.write_tuning(work.folder, tuning)
    return tuning


def tuning_result(tuning: xr.Dataset, folder: Folder) -> TuningResult:
    """The sweep as JSON would have it."""
    scores = tuning[["dunn", "silhouette", "i3dd"]].to_dataframe().reset_index()
    days = pd.DataFrame({name: tuning[name].values for name in ("group", "site", "day")})
    return TuningResult(
        k1=int(tuning.attrs["k1"]),
        k2=int(tuning.attrs["k2"]),
        criterion=str(tuning.attrs["criterion"]),
        note=str(tuning.attrs["note"]),
        command=f"ecoscape cluster {quoted(folder)} {tuning.attrs['options']}",
        days=cast(list[TuningDay], records(days)),
        scores=cast(list[TuningScore], records(scores.replace([np.inf, -np.inf], np.nan))),
    )


def _calm_days(sample: Sample) -> pd.DataFrame:
    scaling = screen(sample.rows[:: len(sample.rows) // _SCALING_ROWS + 1], sample.names)
    scaled = pd.DataFrame(scaling.scale(sample.rows), columns=list(scaling.names))
    by_day = scaled.groupby([sample.origins["site"], sample.origins["day"]], observed=True)
    days = by_day.mean().assign(minutes=by_day.size()).reset_index()
    days["day"] = days["day"].to_numpy(np.int64).astype("datetime64[D]")
    groups = propose_groups(days)
    chosen = days.loc[[row for group in groups for row in group], ["site", "day"]]
    return chosen.assign(group=np.repeat(range(len(groups)), 3)).reset_index(drop=True)


def _named_days(work: Work, path: Location) -> pd.DataFrame:
    """A table of `group`, `site` and `day`, with three days in each group."""
    table = read_table(path, ["group", "site", "day", "date"])
    listed = DAYS.read(work.folder)
    names = SiteNames(list(listed["site"].unique()), work.settings.renames)
    groups = table.text(table.require("group"))
    spellings = groups.map(lambda group: " ".join(spelling(group).split()))
    days = pd.DataFrame(
        {
            "group": groups.groupby(spellings).transform("first"),
            "site": table.text(table.require("site")).map(names.resolve),
            "day": table.times(table.require("day", "date"))["time"].dt.normalize(),
        }
    )
    recorded = set(site_days(listed[listed["ok"] > 0]))
    for line, (site, day) in zip(days.index, site_days(days), strict=True):
        if site not in names.sites:
            raise table.error(line, f"the study has no site {site!r}. Mend its name.")
        if (site, day) not in recorded:
            raise table.error(line, "the study has no usable minute at that site on that day.")
    if (repeated := days.duplicated(["site", "day"])).any():
        raise table.error(repeated.idxmax(), "that day is listed twice. Remove one.")
    sizes = days.groupby("group")["day"].transform("size")
    if (sizes != 3).any():
        line = (sizes != 3).idxmax()
        raise table.error(line, f"group {days['group'][line]!r} has {sizes[line]} days, not three.")
    if days.empty:
        raise UsageError(f"{table.name} lists no days. Add groups of three, or leave out --days.")
    return days.reset_index(drop=True)
