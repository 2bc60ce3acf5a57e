"""Give a study a model: a new fit, another cut of its tree, an earlier one, or another study's."""

import hashlib
import os
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from ecoscape.clustering.confounds import FOLLOWS_THRESHOLD, follows
from ecoscape.clustering.fitting import Fit, fit_model, recut
from ecoscape.clustering.sizes import MAX_SEED, check_k, check_whole
from ecoscape.errors import EcoscapeError
from ecoscape.levels.catalog import LEVEL_NAMES
from ecoscape.pipeline.measure.sounds_set import clustered_indices
from ecoscape.pipeline.models.labelling import load_model
from ecoscape.pipeline.models.training_minutes import Sample, index_names, sample_minutes
from ecoscape.pipeline.work import Work
from ecoscape.store import models
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import RECORDINGS
from ecoscape.store.settings import read_settings
from ecoscape.store.variables import LEVELS_SET
from ecoscape.words import counted, listed

_CONFOUND_ROWS = 50_000


def fit(
    work: Work,
    *,
    k1: int | None = None,
    k2: int | None = None,
    seed: int = 0,
    indices: str | Sequence[str] | None = None,
    drop_correlated: bool = False,
) -> int:
    """Fit and store a model, and give its number."""
    check_k(k1, k2)
    check_whole("seed", seed, 0, MAX_SEED)
    names = index_names(work.cube(), clustered_indices(work.settings), indices)
    sample = sample_minutes(work, names, seed)
    work.runner.progress.say(f"Clustering {counted(len(sample.rows), 'minute')}.")
    with work.runner.computing():
        fitted = fit_model(
            sample.rows, names, k1=k1, k2=k2, seed=seed, drop_correlated=drop_correlated
        )
    return _store(work, fitted, sample)


def cut_again(work: Work, k2: int) -> int:
    """Cut the current model's tree into k2 clusters, with no new k-means."""
    number = current(work)
    model = load_model(work.folder, number)
    sample = sample_minutes(work, list(model.names), model.seed)
    with work.runner.computing():
        fitted = recut(model, sample.rows, k2)
    return _store(work, fitted, sample, models.read_record(work.folder, number))


def stored_or_borrowed(work: Work, model: int | str | os.PathLike[str]) -> int:
    """A stored model by its number, or a copy of another study's model by that study's path."""
    if isinstance(model, os.PathLike) or not str(model).isdecimal():
        return borrow(work, Folder(str(model)))
    return existing(work, int(model))


def existing(work: Work, number: int) -> int:
    _check_recipe(work, models.read_record(work.folder, number), f"Model {number}")
    return number


def borrow(work: Work, other: Folder) -> int:
    """Copy another study's current model."""
    number = read_settings(other).model
    if number is None:
        raise EcoscapeError(f"{other} has no model. Run `ecoscape cluster` on it first.")
    record = models.read_record(other, number)
    _check_recipe(work, record, f"The model of {other}")
    record |= {"replaces": work.settings.model, "borrowed_from": other.name}
    record |= {"fitted_days": {}, "fitted_ends": {}}
    return models.add_model(work.folder, load_model(other, number).to_arrays(), record)


def current(work: Work) -> int:
    if work.settings.model is None:
        raise EcoscapeError(f"{work.folder} has no model yet. Run `ecoscape cluster` on it.")
    return work.settings.model


def _check_recipe(work: Work, record: models.ModelRecord, whose: str) -> None:
    settings = work.settings
    if record["profile"] != settings.profile:
        raise EcoscapeError(
            f"{whose} was fitted on profile {record['profile']}, and {work.folder} has profile "
            f"{settings.profile}. Fit a model of its own."
        )
    if lacking := [name for name in record["indices"] if name not in work.cube().index_names]:
        raise EcoscapeError(
            f"{whose} needs {', '.join(lacking)}, which {work.folder} lacks. "
            "Fit a model of its own."
        )


def _store(
    work: Work, fitted: Fit, sample: Sample, recut_from: models.ModelRecord | None = None
) -> int:
    model, arrays = fitted.model, fitted.model.to_arrays()
    medoids = sample.origins.iloc[model.medoid_rows]
    spans = sample.origins.groupby("site", observed=True)["day"].agg(["min", "max"])
    dates = spans.to_numpy().astype("datetime64[D]").astype(str).tolist()
    content = b"".join(array.tobytes() for array in arrays.values())
    confounds = _confounds(work, fitted.labels, sample.origins)
    record: models.ModelRecord = {
        "key": hashlib.blake2b(content, digest_size=12).hexdigest(),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "replaces": work.settings.model,
        "profile": work.settings.profile,
        "k1": model.k1,
        "k2": model.k2,
        "seed": model.seed,
        "indices": list(model.names),
        "fitted_minutes": int(np.count_nonzero(fitted.labels)),
        "fitted_days": dict(zip(spans.index, dates, strict=True)),
        "fitted_ends": _ends(sample.origins),
        "notes": sample.notes + fitted.notes + _on_levels(work, model.names) + confounds,
        "confounds": confounds,
        "screened": sample.names,
        "correlations": np.ma.masked_invalid(fitted.correlations).tolist(),
        # By file and offset, so that they move with their minutes.
        "medoid_recordings": medoids["recording"].tolist(),
        "medoid_offsets": medoids["offset"].tolist(),
    }
    if recut_from and recut_from["fitted_days"]:
        record["fitted_days"] = recut_from["fitted_days"]
        record["fitted_ends"] = recut_from["fitted_ends"]
    if work.settings.model:
        current = models.read_record(work.folder, work.settings.model)
        if current["key"] == record["key"]:  # The same fit again keeps its number and its names.
            return work.settings.model
    return models.add_model(work.folder, arrays, record)


def _ends(origins: pd.DataFrame) -> dict[str, list[tuple[int, float]]]:
    sites = origins.groupby("site", observed=True)
    ends: dict[str, list[tuple[int, float]]] = {}
    for row in pd.concat([sites.head(1), sites.tail(1)]).itertuples():
        ends.setdefault(row.site, []).append((row.recording, row.offset + min(row.seconds, 60) / 2))
    return ends


def _on_levels(work: Work, names: Sequence[str]) -> list[str]:
    """A model must not change when a calibration is corrected, so it sees the stored levels."""
    levels = [name for name in names if name in LEVEL_NAMES]
    if not levels or LEVELS_SET not in work.settings.sets:
        return []
    return [
        f"The model sees {listed(levels)} in dB re full scale, without calibration. So recorders "
        "of different gains can fall in different clusters."
    ]


def _confounds(work: Work, labels: np.ndarray, origins: pd.DataFrame) -> list[str]:
    step = max(len(labels) // _CONFOUND_ROWS, 1)
    files = RECORDINGS.read(work.folder).drop_duplicates("recording").set_index("recording")
    used = files[["sample_rate", "recorder", "seconds"]].reindex(origins["recording"][::step])
    # A minute can be made of several short files.
    lengths = np.fmin(
        origins["seconds"][::step], used["seconds"].where(used["sample_rate"] > 0).to_numpy()
    )
    factors = {
        # In octaves, so that 59.9 s and 60 s are one length.
        "segment length": np.log2(lengths / 60).round(),
        "sample rate": used["sample_rate"].where(used["sample_rate"] > 0),
        "recorder": used["recorder"].where(used["recorder"] != ""),
    }
    followed = [
        f"{name} (score {score:.2f} of 1)"
        for name, factor in factors.items()
        if (score := follows(labels[::step], factor.to_numpy())) > FOLLOWS_THRESHOLD
    ]
    if not followed:
        return []
    return [
        f"The clusters partly follow {listed(followed)}, so they may show the equipment and not "
        "what is heard. Compare only recordings that were made in the same way, or keep them in "
        "separate studies."
    ]
