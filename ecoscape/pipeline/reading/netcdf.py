"""Chosen minutes as a NetCDF file with the cube's dimensions.

It borrows CF's attributes, so that xarray reads its dates and flags, but names no Conventions:
CF has no coordinates of text (`site`, `index`), and would read the local days as UTC.
"""

from typing import Any

import h5netcdf
import h5py
import numpy as np
import pandas as pd

import ecoscape
from ecoscape.arguments import Location
from ecoscape.flags import WITH_VALUES
from ecoscape.levels.calibration import AIR, UNCALIBRATED, UNITS, WATER
from ecoscape.pipeline.measure.sounds_set import VERSION_COLUMN
from ecoscape.pipeline.reading.blocks import SelectedBlocks
from ecoscape.pipeline.reading.exported_levels import FULL_SCALE_COLUMN, UNIT_COLUMN
from ecoscape.pipeline.reading.sounds import sounds_version
from ecoscape.store.cube import day_number
from ecoscape.store.variables import CALENDAR, MINUTES, SITE_COORDINATES, settings_attributes
from ecoscape.summaries.view import StudyView
from ecoscape.tables.destinations import replacing

_PLAIN = ("seconds", "status", "cluster", "novelty", "channel")
_LEVEL_UNITS = {
    UNCALIBRATED: "dB_re_full_scale",
    UNITS[AIR]: "dB_re_20_uPa",
    UNITS[WATER]: "dB_re_1_uPa",
}
_NAMES = {
    "cluster_name": "name",
    "cluster_class": "category",
    "cluster_second_class": "second_category",
    "cluster_notes": "notes",
}


def write_netcdf(
    chosen: SelectedBlocks,
    view: StudyView,
    names: list[str],
    described: dict[str, str],
    to: Location,
) -> int:
    """Minutes that were not chosen read as not recorded. Gives the number that have values."""
    cube, sites = chosen.cube, sorted(chosen.days["site"].unique())
    first, last = day_number([chosen.days["day"].min(), chosen.days["day"].max()])
    count = 0
    with replacing(to) as partial, h5netcdf.File(partial, "w") as file:
        _describe(file, view, sites, np.arange(first, last + 1), names)
        if selected := chosen.selection.described():
            file.attrs["selection"] = selected
        if version := sounds_version(view, names):
            file.attrs[VERSION_COLUMN] = version
        targets = {}
        for path in ("indices", *_PLAIN):
            variable = cube.variables[path]
            targets[path] = target = file.create_variable(
                path,
                variable.dims,
                variable.dtype,
                # A fill value on integers would turn them into floats when they are read.
                fillvalue=np.nan if np.isnan(variable.fill) else None,
                chunks=(1, 1, MINUTES, len(names))[: len(variable.dims)],
                compression="gzip",
                compression_opts=1,
                shuffle=True,
            )
            attrs = variable.attrs
            if path == "indices":
                attrs = {"long_name": attrs["long_name"], **settings_attributes(described, names)}
            target.attrs.update(attrs, coordinates=" ".join(SITE_COORDINATES))
        targets["status"].attrs["flag_values"] = np.uint8(
            cube.variables["status"].attrs["flag_values"]
        )
        if chosen.levels.names:
            targets |= _level_variables(file)
        for site, days, minutes in chosen.blocks():
            blocks = {path: cube.read(path, site, days) for path in _PLAIN}
            blocks["indices"] = chosen.values(names, site, days)
            for path, block in blocks.items():
                block[~minutes] = cube.variables[path].fill
            blocks |= _level_blocks(chosen, site, days, minutes) if chosen.levels.names else {}
            count += int(np.isin(blocks["status"][minutes], WITH_VALUES).sum())
            runs = np.split(np.arange(len(days)), np.flatnonzero(np.diff(days) > 1) + 1)
            for path, block in blocks.items():
                for run in runs:
                    at = days[run[0]] - first
                    targets[path][sites.index(site), at : at + len(run)] = block[run]
    return count


def _level_variables(file: Any) -> dict[str, Any]:
    """What each minute's levels are relative to."""
    dims, storage = ("site", "day", "minute"), {"chunks": (1, 1, MINUTES), "compression": "gzip"}
    unit = file.create_variable(UNIT_COLUMN, dims, "uint8", **storage)
    unit.attrs.update(
        long_name="unit of the minute's sound levels",
        flag_values=np.arange(len(_LEVEL_UNITS) + 1, dtype=np.uint8),
        flag_meanings=" ".join(["none", *_LEVEL_UNITS.values()]),
    )
    added = file.create_variable(FULL_SCALE_COLUMN, dims, "float32", fillvalue=np.nan, **storage)
    added.attrs["long_name"] = "sound pressure level of a sample value of 1"
    return {UNIT_COLUMN: unit, FULL_SCALE_COLUMN: added}


def _level_blocks(
    chosen: SelectedBlocks, site: str, days: list[int], minutes: np.ndarray
) -> dict[str, np.ndarray]:
    columns = chosen.levels.columns(site, np.array(days, "datetime64[D]"), minutes)
    units, added = np.zeros(minutes.shape, np.uint8), np.full(minutes.shape, np.nan, np.float32)
    units[minutes] = pd.Index(list(_LEVEL_UNITS)).get_indexer(columns[UNIT_COLUMN]) + 1
    added[minutes] = columns[FULL_SCALE_COLUMN]
    return {UNIT_COLUMN: units, FULL_SCALE_COLUMN: added}


def _describe(
    file: Any, view: StudyView, sites: list[str], days: np.ndarray, names: list[str]
) -> None:
    def add(name: str, dim: str, values: Any, attrs: dict[str, str]) -> None:
        values = np.asarray(values)
        if dim not in file.dimensions:
            file.dimensions[dim] = len(values)
        text = values.dtype.kind in "UO"
        kind, data = (
            (h5py.string_dtype(), values.astype(object)) if text else (values.dtype, values)
        )
        file.create_variable(name, (dim,), kind, data=data).attrs.update(attrs)

    file.attrs.update(
        title=f"Acoustic indices and clusters by minute: {view.title}",
        source=f"ecoscape {ecoscape.__version__}",
        profile=view.settings["profile"],
        comment="Days and minutes are in each site's local standard time; see utc_offset.",
    )
    add("site", "site", sites, {"long_name": "site"})
    add("day", "day", days.astype(np.int32), {"standard_name": "time", **CALENDAR})
    add("minute", "minute", np.arange(MINUTES, dtype=np.int16), {"long_name": "minute of the day"})
    add("index", "index", names, {"long_name": "acoustic index"})
    for name, attrs in SITE_COORDINATES.items():
        add(name, "site", view.cube[name].sel(site=sites), attrs)
    if view.clusters is not None:
        add("cluster_number", "cluster_number", view.clusters["cluster"], {"long_name": "cluster"})
        for name, source in _NAMES.items():
            add(
                name, "cluster_number", view.clusters[source], {"long_name": name.replace("_", " ")}
            )
