"""Train a model on a table of events, and label another with it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ecoscape.docstrings import EVENT_TABLES, documented
from ecoscape.errors import EcoscapeError
from ecoscape.events.audio_paths import PathLike
from ecoscape.events.model import DEFAULT, NARROW_HZ, WIDE_HZ, Description, EventModel, Recipe
from ecoscape.events.spectra import at_working_rate
from ecoscape.events.table_writing import check_table_name, refuse_to_overwrite, write_events
from ecoscape.events.tables import EventTable, Tables, read_events, table_paths
from ecoscape.locations import is_file, is_remote
from ecoscape.recordings.access import Source, Unavailable
from ecoscape.recordings.channels import one_channel
from ecoscape.recordings.decoding import Damaged, read_span
from ecoscape.recordings.probing import Header, probe
from ecoscape.recordings.reasons import SkipReason, reason
from ecoscape.results.events import ClassifyingResult, TrainingResult
from ecoscape.tables.destinations import destination, resolved, write_file

if TYPE_CHECKING:
    from sklearn.base import ClassifierMixin

LONGEST_EVENT_SECONDS = 3600
_EVENTS_AT_ONCE = 1000


@dataclass(frozen=True)
class Examples:
    """Labelled events whose audio could be read, with their descriptions under each recipe."""

    events: pd.DataFrame
    descriptions: list[list[Description]]
    skipped: list[str]


@documented(reading=EVENT_TABLES)
def train(
    tables: Tables,
    model_path: PathLike | None = None,
    *,
    classifier: "str | ClassifierMixin" = DEFAULT,
    band_filter: bool = False,
    seed: int = 0,
    audio: PathLike | None = None,
    label_column: str | None = None,
) -> tuple[EventModel, TrainingResult]:
    """Fit a classifier to labelled events.

    Parameters
    ----------
    tables : path, or list of paths
        Tables with `file`, `label` and optionally `start` and `end` in seconds; or tables from
        Raven, Audacity, Kaleidoscope or BirdNET.
    model_path : path, optional
        The file to save the model in.
    classifier : {"default", "svm", "mlp"} or a scikit-learn classifier
        "svm" and "mlp" are those of Li, Garg & Brown (2019). They and a scikit-learn classifier
        are given the 19 `event_features`, scaled from 0 to 1.
    band_filter : bool, default False
        Listen only from 1 to 10 kHz.
    seed : int, default 0
        The same seed and events give the same model.
    {reading}

    Returns
    -------
    model : EventModel
    learnt : dict
        The number of `events` of each label, and the rows that were `skipped`.

    Examples
    --------
    >>> from ecoscape.synthetic.events import write_clips
    >>> clips = write_clips("clips", each=6)
    >>> model, learnt = ecoscape.events.train(clips, "birds.model", classifier="svm")
    >>> learnt["events"]
    {'bird': 6, 'human': 6}
    """
    Recipe(classifier)  # Refuses an unknown classifier before any audio is read.
    if model_path is not None:
        destination(model_path)
        refuse_to_overwrite(tables, model_path)
    events = labelled_events(tables, audio, label_column)
    recipe = Recipe(classifier, band_filter, top_frequency(events))
    examples = describe_examples(events, [recipe])
    rows = examples.events
    model = EventModel.fit(recipe, examples.descriptions[0], rows["label"], rows["group"], seed)
    learnt: TrainingResult = {
        "classifier": recipe.name,
        "events": count_by_label(rows),
        "groups": rows["group"].nunique(),
        "top_hz": recipe.top_hz,
        "skipped": examples.skipped,
    }
    if model_path is not None:
        save_model(model, model_path)
        learnt["model"] = os.fspath(model_path)
    return model, learnt


@documented(reading=EVENT_TABLES)
def classify(
    tables: Tables,
    model: EventModel | PathLike,
    *,
    to: PathLike | None = None,
    audio: PathLike | None = None,
    label_column: str | None = None,
) -> pd.DataFrame:
    """Give each event of some tables its likeliest label.

    Parameters
    ----------
    tables : path, or list of paths
        Tables of events, as for `train`. They need no labels.
    model : EventModel or path
        A model from `train`, or its file.
    to : path, optional
        Also write the rows: as CSV or Parquet, or for Raven if the name ends in .txt.
    {reading}

    Returns
    -------
    DataFrame
        The tables' rows in order, each with a `label` and its `probability`. A label that a row
        already had becomes `given_label`. A row whose audio cannot be read has no label, and its
        `problem` says why.

    Examples
    --------
    >>> from ecoscape.synthetic.events import write_clips
    >>> model, _ = ecoscape.events.train(write_clips("clips", each=6), classifier="svm")
    >>> rows = ecoscape.events.classify(write_clips("new", each=2, seed=1), model)
    >>> rows[["given_label", "label", "probability"]].shape
    (4, 3)
    """
    if to is not None:
        check_table_name(to)
        refuse_to_overwrite(tables, to)
    model = model if isinstance(model, EventModel) else load_model(model)
    events = _with_headers(read_all(tables, audio, label_column))
    if (events["scientific_name"] != "").any():
        events["given_scientific_name"] = events["scientific_name"]
    events = events.drop(columns=["scientific_name", "sound_group"])
    if (events["label"] != "").any() and "given_label" not in events:
        events["given_label"] = events["label"]
    events = events.assign(label="", probability=np.nan)
    for first in range(0, len(events), _EVENTS_AT_ONCE):
        rows = events.index[first : first + _EVENTS_AT_ONCE]
        described = {row: model.recipe.describe(sound) for row, sound in _sounds(events, rows)}
        labels, probabilities = model.predict(list(described.values()))
        events.loc[list(described), "label"] = labels
        events.loc[list(described), "probability"] = probabilities.astype(float).round(4)
    _need_some(events)
    events["end"] = events["end"].fillna(events["file_seconds"].round(9))
    unneeded = [] if (events["problem"] != "").any() else ["problem"]
    events = events.drop(columns=["where", "sample_rate", "file_day", *unneeded])
    if to is not None:
        write_events(events, to)
    return events


def classifying_result(rows: pd.DataFrame, file: PathLike) -> ClassifyingResult:
    problems = [problem for problem in rows.get("problem", []) if problem]
    return {"file": os.fspath(file), "events": count_by_label(rows), "skipped": problems}


def count_by_label(events: pd.DataFrame) -> dict[str, int]:
    return events["label"][events["label"] != ""].value_counts().sort_index().to_dict()


def save_model(model: EventModel, path: PathLike) -> None:
    write_file(path, model.to_bytes())


def load_model(path: PathLike) -> EventModel:
    """Read a model that `train` saved.

    Parameters
    ----------
    path : path
        The model's file.

    Examples
    --------
    >>> from ecoscape.synthetic.events import write_clips
    >>> _ = ecoscape.events.train(write_clips("clips", each=6), "birds.model", classifier="svm")
    >>> ecoscape.events.load_model("birds.model").labels
    ['bird', 'human']
    """
    return EventModel.from_bytes(read_model_file(path), os.fspath(path))


def read_model_file(path: PathLike) -> bytes:
    try:
        with Source(resolved(path)) as file:
            return file.read(0, file.size)
    except Unavailable as error:
        raise EcoscapeError(f"{error} A model is a file that `events train` wrote.") from None


def read_all(tables: Tables, audio: PathLike | None, label_column: str | None) -> list[EventTable]:
    return [
        read_events(path, audio=audio, label_column=label_column) for path in table_paths(tables)
    ]


def labelled_events(
    tables: Tables, audio: PathLike | None = None, label_column: str | None = None
) -> pd.DataFrame:
    """The rows of these tables, with a `group` each and a `problem` where one cannot be used."""
    read = read_all(tables, audio, label_column)
    if not any((table.events["label"] != "").any() for table in read):
        raise EcoscapeError(
            f"{read[0].name} has no labelled events. Add a column `label`, or name the column "
            "that holds the classes with --label-column."
        )
    events = _with_headers(read)
    events["problem"] = events["problem"].mask(events["label"] == "", "it has no label.")
    events["group"] = events["group"].mask(events["group"] == "", events["file"])
    return events


def top_frequency(events: pd.DataFrame) -> float:
    """The wide band only if nearly every event has it, lest a model learn the sample rate."""
    rates = events.loc[events["problem"] == "", "sample_rate"]
    return WIDE_HZ if (rates >= 22_000).mean() >= 0.98 else NARROW_HZ


def describe_examples(events: pd.DataFrame, recipes: Sequence[Recipe]) -> Examples:
    events = events.copy()
    described = [
        [recipe.describe(sound, training=True) for recipe in recipes]
        for _, sound in _sounds(events, events.index)
    ]
    _need_some(events)
    failed = events[events["problem"] != ""]
    return Examples(
        events.drop(failed.index).reset_index(drop=True),
        [list(column) for column in zip(*described, strict=True)],
        (failed["where"] + ": " + failed["problem"]).tolist(),
    )


def with_file_lengths(events: pd.DataFrame) -> pd.DataFrame:
    """Add `file_seconds`, by which a Raven table runs on from file to file; NaN if unreadable."""
    headers = {file: _header(file) for file in events["file"].unique()}
    lengths = {file: h.frames / h.sample_rate for file, h in headers.items() if h.frames}
    return events.assign(file_seconds=events["file"].map(lengths).astype(float))


def _with_headers(tables: list[EventTable]) -> pd.DataFrame:
    frames = [
        t.events.assign(where=[f"{t.name}, line {n}" for n in t.events.index]) for t in tables
    ]
    events = pd.concat(frames, ignore_index=True)
    known = {file: _header(file) for file in events["file"].unique()}
    headers = [known[file] for file in events["file"]]
    return events.assign(
        problem=pd.Series([str(header.problem or "") for header in headers], dtype="str"),
        sample_rate=[header.sample_rate for header in headers],
        file_seconds=[h.frames / h.sample_rate if h.frames else np.nan for h in headers],
        file_day=[header.stamp.time.date() if header.stamp else None for header in headers],
    )


def _header(file: str) -> Header:
    if not is_remote(file) and not is_file(file):
        return _unreadable(
            f"there is no recording {file}. Mend the path, or give the recording or its folder "
            "with --audio."
        )
    try:
        with Source(file) as source:
            size = source.size
        header = probe(file, size)
    except EcoscapeError as error:
        return _unreadable(str(error))
    return _unreadable(f"{file}: {header.problem}.") if header.problem else header


def _unreadable(cause: str) -> Header:
    return Header(reason(SkipReason.UNREADABLE, cause))


def _sounds(events: pd.DataFrame, rows: pd.Index) -> Iterator[tuple[int, np.ndarray]]:
    """The samples of each of these rows that can be read. The others are given a `problem`."""
    for event in events.loc[rows].query("problem == ''").itertuples():
        try:
            yield event.Index, _sound(event)
        except EcoscapeError as error:
            events.loc[event.Index, "problem"] = str(error)


def _sound(event: Any) -> np.ndarray:
    if event.start >= event.file_seconds:
        raise Damaged(
            f"it starts at {event.start:g} s, but {event.file} is {event.file_seconds:g} s long. "
            "Check that the table belongs to this recording."
        )
    seconds = np.fmin(event.end, event.file_seconds) - event.start
    if seconds > LONGEST_EVENT_SECONDS:
        raise EcoscapeError(
            f"it lasts {seconds:,.0f} s; the limit is {LONGEST_EVENT_SECONDS:,} s. Give its "
            "`start` and `end`, or find the events with `ecoscape events detect`."
        )
    samples, rate = read_span(event.file, event.start, seconds)
    channel = int(event.channel) if pd.notna(event.channel) else 1
    return at_working_rate(one_channel(samples, channel), rate)


def _need_some(events: pd.DataFrame) -> None:
    if len(events) and (events["problem"] != "").all():
        first = events.iloc[0]
        raise EcoscapeError(f"No event can be used. {first['where']}: {first['problem']}")
