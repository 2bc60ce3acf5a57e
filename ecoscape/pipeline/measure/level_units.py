"""Imported levels are pooled as they stand, so a study's tables must agree on their unit."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.levels.calibration import UNCALIBRATED
from ecoscape.pipeline.catalog.joined_sites import site_names
from ecoscape.tables.table import column_key
from ecoscape.words import first_few, listed

# In the ledger, for a table that has levels and does not give their unit.
UNSTATED = "?"
_FULL_SCALE = {column_key(unit) for unit in (UNCALIBRATED, "dBFS", "dB re FS")}


def unit_key(unit: str) -> str:
    """The same for each spelling of a unit, such as `dB re 20 µPa` and `dB re. 20uPa`."""
    key = column_key(unit).replace("μ", "u")
    return UNCALIBRATED if key in _FULL_SCALE else key


def can_be_pooled(units: set[str], sites: set[str]) -> bool:
    """Full scale differs between recorders, so such levels are comparable only within a site."""
    keys = set(map(unit_key, units))
    return len(keys) < 2 and not (UNCALIBRATED in keys and len(sites) > 1)


def refuse_unlike_levels(recordings: pd.DataFrame, renames: Mapping[str, str]) -> None:
    """`recordings` are the ledger's rows as they would be after an import."""
    stated = _with_stated_units(recordings)
    stated = stated.assign(site=site_names(stated, renames))
    kinds = stated.drop_duplicates(["level_unit", "site"])
    if can_be_pooled(set(kinds["level_unit"]), set(kinds["site"])):
        return
    if len(units := kinds[~kinds["level_unit"].map(unit_key).duplicated()]) > 1:
        kinds = units
    found = [f"{row.path} has {row.level_unit} at {row.site}" for row in kinds[:3].itertuples()]
    raise EcoscapeError(
        f"Nothing was imported, because the study's levels cannot be compared: {listed(found)}. "
        "Convert them to one calibrated unit, use another study, or leave out the levels with "
        "--indices."
    )


def on_unstated_units(recordings: pd.DataFrame) -> Iterator[str]:
    """A note if tables that do not give their levels' unit share a study with one that does."""
    units = _with_stated_units(recordings)["level_unit"]
    tables = recordings.loc[recordings["level_unit"] == UNSTATED, "path"].unique().tolist()
    if len(units) and tables:
        yield (
            f"There is no level_unit in {first_few(tables)}, so those levels are taken to be in "
            f"{units.iloc[0]}, like the study's others."
        )


def _with_stated_units(recordings: pd.DataFrame) -> pd.DataFrame:
    return recordings[~recordings["level_unit"].isin(["", UNSTATED])]
