"""Learn the study's own sounds from its labels, store the model, and score every minute."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.flags import LABELLED
from ecoscape.learning.accuracy import labelled_share
from ecoscape.learning.choosing import labelled_periods
from ecoscape.learning.judging import LOWEST_AUC, Judgement, Labels, can_tell, judge
from ecoscape.pipeline.catalog.rules import spelling
from ecoscape.pipeline.measure.sounds_set import SOUNDS_SET, accuracy_of
from ecoscape.pipeline.models.labelling import batches
from ecoscape.pipeline.models.sound_features import DAYS_IN_A_PERIOD, Inputs, SiteFeatures
from ecoscape.pipeline.models.training_minutes import index_names
from ecoscape.pipeline.naming.minutes import Minutes
from ecoscape.pipeline.own_sounds.label_tables import MOST_LABELS
from ecoscape.pipeline.own_sounds.labels import read_labels, stored_sound_names, usable_only
from ecoscape.pipeline.reconcile import placed_recordings, reconcile_cube
from ecoscape.pipeline.work import Work
from ecoscape.results.sounds import LearntSound, Share, SoundsResult
from ecoscape.sounds.catalog import SOUNDS
from ecoscape.store import own_sounds
from ecoscape.store.ledger import TABLE
from ecoscape.store.variables import MINUTES, SPECTRA
from ecoscape.summaries.sounds.record import COLUMN_PREFIX
from ecoscape.tables.table import column_key
from ecoscape.words import first_few

# Sites whose positions agree to this many decimals of a degree (about 10 m) are one place.
_POSITION_DECIMALS = 4


def chosen_inputs(minutes: Minutes, indices: str | Sequence[str] | None) -> Inputs:
    """All that the study holds, unless the user has chosen indices, now or for the last model."""
    own = minutes.settings.own_sounds
    if indices is None and own:
        record = own_sounds.read_record(minutes.folder, own.key)
        indices = record["indices"] if record["indices_were_chosen"] else None
    if indices is None or (isinstance(indices, str) and indices.strip().lower() == "all"):
        has_audio = (minutes.recordings["format"] != TABLE).any()
        return Inputs(minutes.index_names, bool(has_audio and SPECTRA in minutes.cube.axes))
    return Inputs(index_names(minutes.cube, (), indices), False, were_chosen=True)


def learn_sounds(work: Work, minutes: Minutes, inputs: Inputs) -> SoundsResult:
    settings, stored = work.settings, stored_sound_names(minutes)
    every = read_labels(minutes, stored)
    answers = usable_only(minutes, every).sort_values(["site", "time"], kind="stable")
    result: SoundsResult = {
        "study": str(work.folder),
        "labelled_minutes": 0,
        "indices": inputs.indices,
        "sounds": [],
        "notes": [],
    }
    if unusable := len(every.drop(answers.index).drop_duplicates(["site", "time"])):
        result["notes"].append(
            f"Labels of {unusable:,} minutes were not used, because the study does not hold those "
            "minutes, or they are excluded, silent or damaged."
        )
    if answers.empty:
        if settings.own_sounds:
            own_sounds.forget_model(work.folder, settings)
            reconcile_cube(work, decode=False)
            result["notes"].append("No labels are left, so the study's own model was removed.")
        return result

    names = _sounds_to_learn(minutes, answers)
    labelled = answers[["site", "time"]].drop_duplicates(ignore_index=True)
    answers = answers.merge(labelled.reset_index(names="row"))
    times = labelled["time"].to_numpy().astype("datetime64[m]")
    features, scores = _read_minutes(work, minutes, inputs, labelled["site"], times, stored)
    place_of = _places(work, sorted(set(labelled["site"])))
    places, numbers = labelled["site"].map(place_of).to_numpy(), times.astype(np.int64)
    recorded = _recorded_hours_and_months(minutes)
    added = settings.sets.get(SOUNDS_SET)
    is_shipped = bool(added and accuracy_of(work.folder, added.version))

    forests, by_sound = {}, dict(iter(answers.groupby("sound")))
    with work.runner.progress.bar("Learning sounds", len(names)) as advance:
        for name in names:
            mine = by_sound[name]
            rows = mine["row"].to_numpy()
            labels = Labels(
                mine["heard"].to_numpy(), mine["fair"].to_numpy(), places[rows], numbers[rows]
            )
            theirs = (
                scores[rows, stored.index(name)] if name in stored else np.full(len(rows), np.nan)
            )
            judgement = judge(features[rows], labels, theirs)
            source: Literal["shipped", "imported"] = "shipped" if is_shipped else "imported"
            learnt = _describe(name, labels, judgement, source if name in stored else None)
            _add_periods(learnt, times[rows][labels.fair], recorded)
            result["sounds"].append(learnt)
            if judgement.forest:
                forests[name] = judgement.forest.to_arrays()
            advance(1)

    read = {*inputs.indices, *(COLUMN_PREFIX + name for name in stored)}
    record: own_sounds.SoundsRecord = {
        "profile": settings.profile,
        "sets": {n: asdict(one) for n, one in settings.sets.items() if read & set(one.names)},
        "indices": inputs.indices,
        "indices_were_chosen": inputs.were_chosen,
        "uses_spectra": inputs.uses_spectra,
        "sounds": result["sounds"],
    }
    own_sounds.use_model(work.folder, settings, record, forests)
    if settings.applied is None:
        reconcile_cube(work, decode=False)
    result["labelled_minutes"] = len(labelled)
    if joined := _joined_places(place_of):
        result["notes"].append(
            f"Sites that seem to be one place were held out together: {first_few(joined, 3)}."
        )
    return result


def _sounds_to_learn(minutes: Minutes, answers: pd.DataFrame) -> list[str]:
    names = sorted(set(answers["sound"]), key=lambda s: ((*SOUNDS, s).index(s), s))
    if len(names) > MOST_LABELS:
        raise EcoscapeError(
            f"The labels name {len(names):,} sounds, and the limit is {MOST_LABELS}. Join some "
            "with --as CODE=SOUND, or leave them out with --as CODE=."
        )
    if taken := {COLUMN_PREFIX + n for n in names if n not in SOUNDS} & {*minutes.cube.index_names}:
        raise UsageError(
            f"The study has an index {min(taken)}, which is the name that this sound's scores "
            f"would get. Give the sound another name: --as {min(taken)[len(COLUMN_PREFIX) :]}=NAME"
        )
    return names


def _read_minutes(
    work: Work,
    minutes: Minutes,
    inputs: Inputs,
    sites: pd.Series,
    times: np.ndarray,
    stored: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """The features of minutes that are in order of site and time, and their stored scores."""
    numbers, features, scores = times.astype(np.int64), [], []
    columns, by_site = [COLUMN_PREFIX + name for name in stored], sites.groupby(sites).indices
    with work.runner.progress.bar("Reading the labelled minutes", len(by_site)) as advance:
        for site in sites.unique():
            mine = numbers[by_site[site]]
            reader = SiteFeatures(minutes.cube, inputs, site, minutes.site_days[site])
            periods = mine // MINUTES // DAYS_IN_A_PERIOD
            for some in np.split(mine, np.flatnonzero(np.diff(periods)) + 1):
                features.append(reader.of(some))
                days, row = np.unique(some // MINUTES, return_inverse=True)
                values = minutes.cube.read_indices(columns, site, days.tolist())
                scores.append(values[row, some % MINUTES])
            advance(1)
    return np.concatenate(features), np.concatenate(scores)


def _places(work: Work, sites: list[str]) -> dict[str, int]:
    """A number for each site. A place that has two names must not be tested on itself."""
    positions = placed_recordings(work.folder, work.settings)[1].sites()[["latitude", "longitude"]]
    positions = positions.reindex(sites).round(_POSITION_DECIMALS)
    place = pd.Series(pd.factorize(pd.Series([column_key(spelling(s)) for s in sites]))[0], sites)
    for _, together in positions.groupby(["latitude", "longitude"]):
        # People may give one position for a whole reserve, only to get the times of sunrise.
        if 2 * len(together) <= len(sites):
            place[place.isin(place[together.index])] = place[together.index].min()
    return dict(place.to_dict())


def _joined_places(place_of: dict[str, int]) -> list[str]:
    names: dict[int, list[str]] = {}
    for site, place in place_of.items():
        names.setdefault(place, []).append(site)
    return [" with ".join(sites) for sites in names.values() if len(sites) > 1]


def _recorded_hours_and_months(minutes: Minutes) -> tuple[np.ndarray, np.ndarray]:
    days = minutes.days[minutes.days[[status.name.lower() for status in LABELLED]].any(axis=1)]
    recorded = np.zeros(24, bool)
    for site, numbers in batches(days):
        usable = np.isin(minutes.cube.read("status", site, numbers), LABELLED)
        recorded |= usable.reshape(-1, 24, 60).any(axis=(0, 2))
        if recorded.all():
            break
    return np.flatnonzero(recorded), np.unique(days["day"].dt.month)


def _add_periods(
    learnt: LearntSound, times: np.ndarray, recorded: tuple[np.ndarray, np.ndarray]
) -> None:
    hours, months = labelled_periods(times)
    learnt["labelled_hours"], learnt["labelled_months"] = hours.tolist(), months.tolist()
    learnt["unlabelled_hours"] = np.setdiff1d(recorded[0], hours).tolist()
    learnt["unlabelled_months"] = np.setdiff1d(recorded[1], months).tolist()


def _describe(
    name: str, labels: Labels, judged: Judgement, stored: Literal["shipped", "imported"] | None
) -> LearntSound:
    """`stored` says whose scores the study has for the sound, apart from its own model's."""
    fair, share = labels.fair, None
    if fair.any():
        value, low, high = labelled_share(labels.present[fair], labels.blocks(fair))
        share = Share(share=value, low=low, high=high)
    learnt: LearntSound = {
        "sound": name,
        "verdict": "too_few_days" if labels.are_enough(fair) else "too_few_labels",
        "scorer": stored,
        "auc": None,
        "held_out": judged.held_out.value if judged.held_out else None,
        "own": judged.own,
        "shipped": judged.stored,
        "present": int(labels.present[fair].sum()),
        "absent": int((~labels.present[fair]).sum()),
        "training_only": int((~fair).sum()),
        "sites": len(set(labels.places[fair])),
        "days": len(set(labels.days[fair])),
        "labelled_share": share,
        "labelled_hours": [],
        "labelled_months": [],
        "unlabelled_hours": [],
        "unlabelled_months": [],
    }
    if judged.forest and judged.own:
        learnt.update({"verdict": "told", "scorer": "own", "auc": judged.own["auc"]})
    elif judged.stored and can_tell(judged.stored):
        learnt.update({"verdict": "told", "auc": judged.stored["auc"]})
    elif tried := [measured["auc"] for measured in (judged.own, judged.stored) if measured]:
        if max(tried) < LOWEST_AUC:
            learnt.update({"verdict": "cannot_be_told", "scorer": None, "auc": max(tried)})
        else:  # It looks good, but so few labels could look good by chance.
            learnt["verdict"] = "too_few_labels"
    return learnt
