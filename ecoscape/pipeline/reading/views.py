"""A study as the xarray objects that summaries, figures and users work with."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.indices.catalog import INDEX_NAMES
from ecoscape.locations import absolute
from ecoscape.pipeline.catalog.deployments import describe_sites
from ecoscape.pipeline.catalog.rules import Rules
from ecoscape.pipeline.checks import equipment
from ecoscape.pipeline.checks.microphones import count_judged, doubtful_days
from ecoscape.pipeline.measure.index_sets import MIXED
from ecoscape.pipeline.models.labelling import batches, load_model
from ecoscape.pipeline.naming.minutes import Minutes
from ecoscape.pipeline.naming.names import cluster_names, faulty_rows
from ecoscape.pipeline.reading.calibration import calibrations
from ecoscape.pipeline.reading.sounds import read_answers, with_sounds
from ecoscape.pipeline.reconcile import placed_recordings
from ecoscape.pipeline.status.advice import advice_without_paths
from ecoscape.results.status import Status
from ecoscape.shell import quoted
from ecoscape.store import models
from ecoscape.store.cube import Cube
from ecoscape.store.cube.lazy import lazy_variables, main_dataset
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import DAYS, HEALTH, VERDICTS, read_proposals, usable
from ecoscape.store.names import read_class_colours
from ecoscape.store.settings import Settings, has_only_events, read_settings
from ecoscape.store.variables import EXTRA, LEVEL_BANDS, SPECTRA
from ecoscape.summaries.view import StudyView

_log = logging.getLogger(__name__)
_TEXTS = ("name", "category", "second_category", "colour", "notes", "proposal")


def open_cube(folder: Folder) -> xr.Dataset:
    """The main group, lazily, with each site's position and clock."""
    settings = _settings_with_minutes(folder)
    cube = Cube.open(folder, settings)
    arrays = lazy_variables(cube, DAYS.read(folder))
    return _with_sites(main_dataset(cube, arrays), placed_recordings(folder, settings)[1], settings)


def open_group(folder: Folder, group: str) -> xr.DataArray:
    """A side group's array, lazily, on the main group's sites and days."""
    cube = Cube.open(folder, _settings_with_minutes(folder))
    arrays = lazy_variables(cube, DAYS.read(folder))
    groups = {v.group: arrays[path] for path, v in cube.variables.items() if v.group}
    if group not in groups:
        raise UsageError(
            f"The study has no group {group!r}. It has: {', '.join(groups) or 'none'}."
        )
    return groups[group]


def _settings_with_minutes(folder: Folder) -> Settings:
    settings = read_settings(folder)
    if has_only_events(settings):
        raise EcoscapeError(
            f"{folder} has imported events, but no measured minutes. Count the events with "
            f"`ecoscape events species {quoted(folder)}`, or add audio with `ecoscape run`."
        )
    return settings


def _with_sites(dataset: xr.Dataset, rules: Rules, settings: Settings) -> xr.Dataset:
    sites = rules.sites().reindex(dataset["site"].values)
    coords = {name: ("site", sites[name].to_numpy(float)) for name in sites if name != "clock"}
    clock = ("site", sites["clock"].to_numpy(object))
    return dataset.assign_coords(coords | {"clock": clock}).assign_attrs(profile=settings.profile)


def open_view(folder: Folder) -> StudyView:
    settings, days = _settings_with_minutes(folder), DAYS.read(folder)
    recordings, rules = placed_recordings(folder, settings)
    cube = Cube.open(folder, settings)
    arrays = lazy_variables(cube, days)
    dataset = _with_sites(main_dataset(cube, arrays), rules, settings)
    if added := [arrays[f"{name}/indices"] for name in settings.sets if name != MIXED]:
        joined = xr.concat([arrays["indices"], *added], "index")
        dataset = dataset.drop_dims("index").assign(indices=joined)
    dataset, sounds = with_sounds(folder, settings, dataset, recordings)
    mixed = arrays.get(f"{MIXED}/indices")
    measured_days = days[days["signature"] != 0]
    record = models.read_record(folder, settings.model) if settings.model else None
    health = HEALTH.read(folder)[["site", "day", "channel", *VERDICTS]]
    wrong_clocks = [proposal["site"] for proposal in read_proposals(folder)["proposals"]]
    groups, deployments = describe_sites(rules, recordings)
    bands = arrays.get(f"{LEVEL_BANDS}/indices")
    for fault in faulty_rows(folder) if record else []:
        _log.warning("A row of names is left out. %s", fault)
    return StudyView(
        title=folder.name,
        cube=dataset,
        sounds=sounds,
        read_answers=partial(read_answers, folder, dataset),
        read_equipment=partial(equipment.daily_equipment, recordings, dataset.indexes["site"]),
        read_sound=partial(_read_minute, folder),
        groups=groups.reindex(dataset["site"].values),
        deployments=deployments[deployments["site"].isin(dataset["site"].values)],
        tuning=models.read_tuning(folder),
        changes=equipment.changes(recordings, measured_days),
        health=health,
        doubts=doubtful_days(health, days, rules),
        unjudged_days=count_judged(health, measured_days)[1],
        exclusions=rules.exclusions[["site", "start", "end", "reason"]],
        doubtful_clocks=tuple(np.flatnonzero(dataset.indexes["site"].isin(wrong_clocks)).tolist()),
        settings={
            "profile": settings.profile,
            "synthetic": settings.synthetic,
            "model": settings.model,
            "indices": record["indices"] if record else settings.indices,
            "k1": record["k1"] if record else None,
            "k2": record["k2"] if record else None,
            "seed": record["seed"] if record else None,
        },
        spectra=arrays.get(f"{SPECTRA}/{SPECTRA}"),
        level_bands=bands,
        calibrations=None if bands is None else calibrations(groups, deployments, recordings),
        extra_indices=arrays.get(f"{EXTRA}/indices"),
        mixed_indices=None if mixed is None else mixed.assign_coords(index=list(INDEX_NAMES)),
        **(_model_parts(cube, settings.model, days, recordings) if settings.model else {}),
    )


def with_notices(view: StudyView, folder: Folder, status: Status) -> StudyView:
    """The view with its `skipped` and `advice`. `status` is the result of `build_status`."""
    notes = [*status["skipped"], *status["damaged"], *status["overlaps"]]
    left_out = [
        f"Line {fault.line} of names.csv is faulty and left out. `ecoscape names` says why."
        for fault in (faulty_rows(folder) if status["model"] else [])
    ]
    return replace(
        view,
        skipped=pd.DataFrame([(n["path"], n["reason"]) for n in notes], columns=["file", "reason"]),
        advice=[*left_out, *advice_without_paths(status)],
    )


def _read_minute(
    folder: Folder, site: str, time: pd.Timestamp, audio: str | None, remote: bool
) -> tuple[np.ndarray, int]:
    from ecoscape.pipeline.naming.clips import read_sound

    minutes = Minutes(folder, [absolute(audio)] if audio else [])
    if not (minute := minutes.at(site, time)).segment:
        raise minutes.lacking(minute, "no audio")
    sound = read_sound(minute.span, remote=remote)
    return sound.samples, sound.rate


def _model_parts(
    cube: Cube, number: int, days: pd.DataFrame, recordings: pd.DataFrame
) -> dict[str, Any]:
    model, record = load_model(cube.folder, number), models.read_record(cube.folder, number)
    minutes = np.zeros(model.k2 + 1, np.int64)
    for site, numbers in batches(days[days["model"] == number]):
        labels = cube.read("cluster", site, numbers)
        minutes += np.bincount(labels[labels > 0], minlength=model.k2 + 1)
    sites, times = _medoid_minutes(cube, record, recordings)
    names = cluster_names(cube.folder, number, model.k2)
    index = np.array(model.names, dtype=object)
    clusters = xr.Dataset(
        {
            "minutes": ("cluster", minutes[1:]),
            "radius": ("cluster", model.radii),
            "medoid": (("cluster", "index"), model.medoids),
            "medoid_site": ("cluster", sites),
            "medoid_time": ("cluster", times),
            **{name: ("cluster", names[name].to_numpy(object)) for name in _TEXTS},
        },
        {"cluster": np.arange(1, model.k2 + 1), "index": index},
    )
    screened = np.array(record["screened"], dtype=object)
    return {
        "clusters": clusters,
        "class_colours": read_class_colours(cube.folder),
        "scaling": xr.Dataset(
            {"low": ("index", model.low), "high": ("index", model.high)}, {"index": index}
        ),
        "correlations": xr.DataArray(
            np.array(record["correlations"], float), {"index": screened, "other_index": screened}
        ),
    }


def _medoid_minutes(
    cube: Cube, record: models.ModelRecord, recordings: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Where each medoid's segment lies now; "" and NaT if the study does not have it."""
    used = usable(recordings).drop_duplicates("recording")
    files = used.set_index("recording").reindex(record["medoid_recordings"])
    sites = np.full(len(files), "", object)
    times = np.full(len(files), np.datetime64("NaT", "ns"))
    for row, (file, offset) in enumerate(
        zip(files.itertuples(), record["medoid_offsets"], strict=True)
    ):
        if pd.isna(file.start):
            continue
        day = (file.start + pd.Timedelta(seconds=offset)).to_datetime64().astype("datetime64[D]")
        near = [int(day.astype(int)), int(day.astype(int)) + 1]
        found = (cube.read("recording", file.site, near) == file.Index) & (
            cube.read("offset", file.site, near) == offset
        )
        if found.any():
            sites[row], times[row] = file.site, day + np.timedelta64(int(found.argmax()), "m")
    return sites, times
