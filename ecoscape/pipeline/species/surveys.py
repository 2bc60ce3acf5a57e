"""A study's species as tables: by site, by any factor, through the day and through the year."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.events.sound_groups import SoundGroup
from ecoscape.events.species import tables
from ecoscape.events.species.counting import threshold_sentences
from ecoscape.events.species.histories import histories
from ecoscape.events.species.labels import choose_labels, describe_labels
from ecoscape.events.species.survey import Survey, make_survey
from ecoscape.pipeline.events.judging import Detections, read_detections
from ecoscape.pipeline.events.reading import chosen_sources, no_events_yet
from ecoscape.pipeline.events.species_filter import read_filter
from ecoscape.pipeline.reading.event_selection import view_of_sites
from ecoscape.store.folder import Folder
from ecoscape.store.unindexed import LengthFrom
from ecoscape.summaries.factors import deployment_table, factor_of, file_columns
from ecoscape.summaries.labels import one_of, split
from ecoscape.summaries.selection import Selection
from ecoscape.summaries.view import StudyView
from ecoscape.words import counted, first_few, listed

KINDS = ("list", "richness", "accumulation", "matrix", "diel", "seasonal", "history")
WHOLE_STUDY = "study"
# Their columns depend on the source, so two sources cannot share a table.
_OF_ONE_SOURCE = ("matrix", "history")
_POOLED_BY_DEFAULT = ("diel", "seasonal")
_BY_OCCASION = ("richness", "accumulation", "history")


@dataclass(frozen=True)
class SpeciesRequest:
    """The options of `Study.events.species`."""

    kind: str = "list"
    source: str | None = None
    by: str | Sequence[str] | None = None
    species: str | Sequence[str] | None = None
    occasion: str | None = None
    min_probability: float | None = None


class SpeciesTable(NamedTuple):
    """One source's table. `notes` say what it rests on."""

    source: str
    kind: str
    survey: Survey
    rows: pd.DataFrame
    notes: list[str]
    clock: str


def species_tables(
    folder: Folder, request: SpeciesRequest, selection: Selection | None
) -> list[SpeciesTable]:
    """A table for each source that has species."""
    kind = one_of("kind", request.kind, KINDS)
    if not (sources := chosen_sources(folder, request.source)):
        raise no_events_yet(folder)
    read = read_detections(folder, sources, None, request.min_probability, wanted=request.species)
    chosen = _sources_with_species(list(read.values()), request.species)
    if kind in _OF_ONE_SOURCE and len(chosen) > 1:
        names = listed([detections.source.name for detections, _ in chosen])
        raise UsageError(f"A {kind} is of one source, and the study has {names}. Give --source.")
    made = []
    for detections, labels in chosen:
        detections = detections.within(selection, consume=True) if selection else detections
        if len(detections.examined):
            made.append(table_of(folder, detections, labels, replace(request, kind=kind)))
    if not made:
        raise EcoscapeError(
            "None of the chosen time was examined for species. Widen the choice. "
            "`ecoscape events summary` shows what was examined."
        )
    return made


def joined_rows(made: Sequence[SpeciesTable], selection: Selection | None) -> pd.DataFrame:
    """One table, with the `notes` in its `attrs`. unmarked needs `site` to come first."""
    rows = pd.concat([table.rows.assign(source=table.source) for table in made], ignore_index=True)
    if made[0].kind != "history":
        rows = rows[["source", *rows.columns.drop("source")]]
    rows = selection.stamped(rows) if selection else rows
    rows.attrs["notes"] = [
        *rows.attrs.get("notes", []),
        *(f"{one.source}: {note}" if len(made) > 1 else note for one in made for note in one.notes),
    ]
    return rows


def species_of(detections: Detections, wanted: str | Sequence[str] | None = None) -> pd.DataFrame:
    """The source's labels, and whether each `is_chosen`: those wanted, or species that count."""
    labels = describe_labels(detections.events, detections.labels)
    if wanted:
        return labels.assign(is_chosen=labels.index.isin(choose_labels(labels, wanted)))
    return labels.assign(is_chosen=labels["is_species"] & (labels["counted"] > 0))


def _sources_with_species(
    sources: list[Detections], wanted: str | Sequence[str] | None
) -> list[tuple[Detections, pd.DataFrame]]:
    found, errors = [], []
    for detections in sources:
        try:
            found.append((detections, species_of(detections, wanted)))
        except EcoscapeError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    having = [pair for pair in found if wanted or pair[1]["is_species"].any()]
    return having or found[:1]


def _factor_names(request: SpeciesRequest, view: StudyView) -> list[str]:
    usual = [] if request.kind in _POOLED_BY_DEFAULT else ["site"]
    asked = split(request.by, file_columns(view)) if request.by else usual
    names = [factor_of(view, name).name for name in asked if name.lower() != WHOLE_STUDY]
    if "deployment" in names or request.kind == "history":
        names.insert(0, "site")
    return list(dict.fromkeys(names))


def table_of(
    folder: Folder, detections: Detections, labels: pd.DataFrame, request: SpeciesRequest
) -> SpeciesTable:
    """`labels` are the result of `species_of`."""
    view = view_of_sites(folder, detections.recordings)
    occasion = None if request.occasion is None else tables.parse_occasion(request.occasion)
    factors = [factor_of(view, name) for name in _factor_names(request, view)]
    species = labels.loc[
        labels["is_chosen"], ["scientific_name", "sound_group", "threshold", "validation"]
    ]
    survey = make_survey(detections.events, detections.examined, species, factors)
    if survey.effort.empty:
        raise EcoscapeError(
            f"None of the examined time has a value of {listed(survey.factors)}. Check the values "
            "and their dates in the sites file."
        )
    notes = _notes(detections, labels, survey, request)
    notes += [note for factor in factors for note in factor.notes]
    if request.kind in _BY_OCCASION:
        occasion = occasion or tables.usual_occasion(survey)
        days, hours = occasion.days, occasion // tables.HOUR
        notes.append(
            f"An occasion is {counted(days, 'day') if days else counted(hours, 'hour')} at one "
            "site."
        )
    match request.kind:
        case "history":
            if species.empty:
                raise EcoscapeError(
                    "No species counts yet. Name one with --species, or lower --min-probability."
                )
            survey = _with_range_filter(folder, detections, survey)
            rows = histories(survey, occasion, _covariates(view, survey))
        case "richness":
            rows = tables.richness(survey, occasion)
        case "accumulation":
            rows = tables.accumulation_curves(survey, occasion)
        case kind:
            makers = {"list": tables.species_list, "matrix": tables.matrix}
            rows = (makers | {"diel": tables.diel, "seasonal": tables.seasonal})[kind](survey)
    clocks = set(view.cube["clock"].sel(site=survey.effort["site"].unique().tolist()).to_numpy())
    clock = clocks.pop() if len(clocks) == 1 else "each site's own clock"
    return SpeciesTable(detections.source.name, request.kind, survey, rows, notes, clock)


def _notes(
    detections: Detections, labels: pd.DataFrame, survey: Survey, request: SpeciesRequest
) -> list[str]:
    notes = threshold_sentences(labels[labels["is_chosen" if request.species else "is_species"]])
    others = labels[~labels["is_species"] & (labels["counted"] > 0)]
    if len(others) and not request.species:
        commonest = list(others.sort_values("counted", ascending=False, kind="stable").index)
        notes.append(
            f"Not counted as species: {first_few(commonest, 8)}. To count one, name it with "
            "--species."
        )
    classifier, species = detections.source.classifier, survey.species
    unfiltered = (species["sound_group"] != SoundGroup.BIRD) & labels["is_species"][species.index]
    if classifier and classifier["species"] == "range" and unfiltered.any():
        notes.append(
            "The range filter knows only birds, so check that these live at your sites: "
            f"{first_few(list(species.index[unfiltered]), 8)}."
        )
    names = species["scientific_name"]
    if len(twice := names[names.duplicated(keep=False) & (names != "")].sort_values()):
        notes.append(
            "These labels share a scientific name, and each counts as a species: "
            f"{first_few(list(twice.index), 6)}."
        )
    examined = detections.examined
    lacking = (examined["end"] - examined["start"]).sum() / tables.HOUR - survey.effort[
        "hours"
    ].sum()
    if lacking > 1 / 3600:
        notes.append(
            f"{60 * lacking:,.1f} examined minutes have no value of {listed(survey.factors)}, and "
            "are left out."
        )
    rows = detections.recordings.rows
    guessed = rows["recording"][rows["length_from"] == LengthFrom.EVENTS]
    if len(guessed) and detections.events["recording"].isin(guessed).any():
        notes.append(
            "The effort is an estimate, because nothing states the length of some recordings. "
            "To state it, import their tables again with --span 0 SECONDS."
        )
    if (examined["chance"] < 1).any():
        notes.append(
            "A budget picked the examined minutes. `per_hour` weighs each by its chance of being "
            "picked. Counts, richness and histories are of the picked minutes, which are richer "
            "in species than the others."
        )
    return notes


def _with_range_filter(folder: Folder, detections: Detections, survey: Survey) -> Survey:
    allowed = read_filter(folder, detections.source, detections.recordings.rules.sites())

    def could_hear(label: str, effort: pd.DataFrame) -> np.ndarray:
        name = survey.species.at[label, "scientific_name"]
        return allowed.allows(effort.assign(start=effort["hour"], scientific_name=name))

    return replace(survey, could_hear=could_hear) if len(allowed.allowed) else survey


def _covariates(view: StudyView, survey: Survey) -> pd.DataFrame:
    """For each group: its position, and the sites file's columns that have one value there."""
    effort = survey.effort.drop_duplicates(["group", "hour"])
    deployments = deployment_table(view)
    rows = effort.groupby(["group", "site"], as_index=False)["hour"].agg(["min", "max"])
    rows = rows.set_axis(["_group", "site", "_first", "_last"], axis=1).merge(
        deployments, on="site"
    )
    rows = rows[(rows["start"] < rows["_last"] + tables.HOUR) & (rows["end"] > rows["_first"])]
    for name in set(survey.factors).intersection(deployments):
        own = survey.groups[name].to_numpy()[rows["_group"]]
        rows = rows[(rows[name] == own) | ~rows[name].isin(survey.groups[name])]
    columns = [name for name in file_columns(view) if name not in survey.factors]
    grouped = rows.groupby("_group")[columns]
    values = grouped.first().where(grouped.nunique() == 1).replace("", np.nan)
    values = values.reindex(survey.groups.index)
    for name in values.dropna(axis=1, how="all"):
        factor = factor_of(view, str(name))
        if factor.numbers is not None:  # R would take a decimal comma for text.
            values[name] = values[name].map(dict(zip(factor.levels, factor.numbers, strict=True)))
    places = view.cube[["latitude", "longitude"]].sel(site=survey.groups["site"].tolist())
    positions = pd.DataFrame(
        {name: places[name].to_numpy().astype(float) for name in ("latitude", "longitude")}
    )
    return pd.concat([values, positions], axis=1).dropna(axis=1, how="all")
