"""Which calibration applies to each stretch of a site's time: `StudyView.calibrations`."""

from collections.abc import Iterator
from math import isnan, nan

import pandas as pd

from ecoscape.levels.calibration import (
    AIR,
    WATER,
    Calibration,
    Doubt,
    calibration_column,
    read_calibration,
)
from ecoscape.pipeline.catalog.deployments import CHANGEOVER
from ecoscape.pipeline.checks.equipment import setup_runs
from ecoscape.recordings.names import is_hydrophone_name
from ecoscape.store.ledger import usable
from ecoscape.tables.spans import EARLIEST, LATEST

_COLUMNS = ["site", "start", *Calibration._fields, "setting", "one_recorder"]


def calibrations(
    groups: pd.DataFrame, deployments: pd.DataFrame, recordings: pd.DataFrame
) -> pd.DataFrame:
    """`groups` and `deployments` are the view's, and `recordings` are placed."""
    stretches = dict(iter(deployments.sort_values("start").groupby("site")))
    runs = dict(iter(setup_runs(recordings).groupby("site")))
    ours = {c: name for c in (*groups, *deployments) if (name := calibration_column(c))}
    paths = usable(recordings).groupby("site")["path"].first()
    rows = []
    for site, of_site in zip(groups.index, groups.reset_index().to_dict("records"), strict=True):
        if site not in runs:
            continue
        medium = WATER if is_hydrophone_name(paths[site]) else AIR
        whole = [{"start": EARLIEST, "end": LATEST}]
        for stretch in stretches[site].to_dict("records") if site in stretches else whole:
            cells: dict[str, str | None] = {}
            for column, name in ours.items():
                cell = (of_site | stretch).get(column, "")
                if cells.get(name, "") == "":
                    cells[name] = None if pd.isna(cell) else cell
            parts = _parts(cells, medium, stretch["start"], stretch["end"], runs[site])
            rows += [(site, *part) for part in parts]
    types = {"start": "datetime64[us]", "full_scale": float, "doubt": "str", "one_recorder": bool}
    return pd.DataFrame(rows, columns=_COLUMNS).astype(types)


def _parts(
    cells: dict[str, str | None],
    medium: str,
    start: pd.Timestamp,
    end: pd.Timestamp,
    runs: pd.DataFrame,
) -> Iterator[tuple]:
    """A row of the sites file, cut wherever the recordings' headers show another setting.

    One calibration cannot suit two gains, and nothing says which it is for. So it applies only if
    the row has one setting, apart from any on its first or last day.
    """
    calibration = read_calibration(cells, medium)
    runs = runs[(runs["first"] < end) & (runs["last"] >= start)]
    inner = runs[(runs["first"] < end - CHANGEOVER) & (runs["last"] >= start + CHANGEOVER)]
    main = inner if len(inner) else runs
    has_one_setting, has_one_recorder = main[["setting", "recorder"]].nunique() <= 1
    # A `gain` in the sites file tells settings apart where the headers do not.
    stated = f"gain {cells['gain']}" if cells.get("gain") else ""
    if runs.empty:  # A long file may reach in from before.
        yield start, *calibration, stated, True
    changes = runs[runs["setting"] != runs["setting"].shift()]
    for place, (first, setting) in enumerate(changes[["first", "setting"]].to_numpy()):
        own, is_main = calibration, has_one_setting and setting == main["setting"].iloc[0]
        if not is_main and not isnan(calibration.full_scale):
            day = f"{changes['first'].iloc[max(place, 1)]:%Y-%m-%d}"
            own = Calibration(nan, calibration.medium, Doubt.SETTINGS_CHANGED, "", day)
        words = ", ".join(dict.fromkeys(filter(None, (setting, stated))))
        yield first if place else start, *own, words, has_one_recorder
