"""Tables of events: plain CSV, Raven, Audacity, Kaleidoscope and BirdNET."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import eq
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.events.audio_paths import PathLike, audio_named_like, resolve_paths
from ecoscape.events.programs import (
    KALEIDOSCOPE_WORDS,
    from_kaleidoscope,
    is_named_by_birdnet,
    read_audacity,
)
from ecoscape.events.sound_groups import SoundGroup, sound_group, split_label
from ecoscape.locations import absolute, is_file
from ecoscape.recordings.channels import MIXED_CHANNEL
from ecoscape.tables.destinations import destination, inside, resolved
from ecoscape.tables.folders import files_below
from ecoscape.tables.reading import read_batches
from ecoscape.tables.table import Table, column_key
from ecoscape.tables.writing import SUFFIXES, write_table
from ecoscape.windows import real_path

Tables = PathLike | Sequence[PathLike]

_ALIASES = {
    "file": ("file", "Begin Path", "Begin File", "filepath", "path", "filename", "sound file"),
    "start": (
        "start",
        "Begin Time (s)",
        "Start (s)",
        "start time",
        "start time (s)",
        "begin",
        "onset",
    ),
    "end": ("end", "End Time (s)", "End (s)", "end time", "stop", "stop (s)"),
    "offset": ("File Offset (s)", "offset"),
    "duration": ("Delta Time (s)", "duration", "duration (s)", "seconds"),
    "group": ("group",),
    "scientific_name": ("scientific_name", "sci name", "latin name", "taxon"),
    "sound_group": ("sound_group",),
    "channel": ("channel",),
    "probability": ("probability", "confidence"),
    "low_hz": ("low_hz", "Low Freq (Hz)"),
    "high_hz": ("high_hz", "High Freq (Hz)"),
}
_LABELS = (
    "label",
    "annotation",
    "class",
    "common name",
    "species",
    "species code",
    "scientific name",
    "taxon",
    "code",
)
_SITE = ("site", "site name", "site id")
_RECORDING_TIME = ("time", "recording start", "recording time", "datetime", "timestamp")
_HEADER_WORDS = [
    *_LABELS,
    *KALEIDOSCOPE_WORDS,
    *(alias for aliases in _ALIASES.values() for alias in aliases),
]
_NO_EVENT = ("nocall", "no events")
_OPTIONAL_NUMBERS = ("probability", "low_hz", "high_hz", "channel")
_OPTIONAL_TEXT = ("scientific_name", "sound_group", "group")
COLUMNS = ("file", "start", "end", "label", *_OPTIONAL_TEXT, *_OPTIONAL_NUMBERS)
ANNOTATIONS, BIRDNET, KALEIDOSCOPE = "annotations", "birdnet", "kaleidoscope"
_TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".parquet")
# Programs leave their settings, lists of files and totals beside their results.
_NOT_EVENTS = (
    *("birdnet_analysis_params.csv", "birdnet.analyze-params.csv", ".list.txt", "config.txt"),
    *("_summary.txt", "idsummary.csv"),
)


@dataclass(frozen=True)
class EventTable:
    """`events` has `COLUMNS` and any of the table's own, and is indexed by line number.

    `start` and `end` are seconds into `file`; an `end` of NaN is the end of the file. `listened`
    lists every file that the table speaks for, also those in which it found nothing. `origin` is
    the name of the source that it goes into by default. `mentions` has, for every row, its `file`,
    whether the table `has_path` for it, and any `site`. If the table names recordings by their
    start, it has that `stamp` and its `utc_offset` too.
    """

    name: str
    events: pd.DataFrame
    listened: list[str]
    origin: str
    mentions: pd.DataFrame


def table_paths(tables: Tables) -> list[PathLike]:
    """A folder stands for all the tables in it and below it."""
    given = [tables] if isinstance(tables, str | os.PathLike) else list(tables)
    if not given:
        raise UsageError("Give at least one table of events.")
    paths: list[PathLike] = []
    for path in given:
        below = files_below(os.fspath(path))
        if below is None:
            paths.append(path)
            continue
        names = [name for name in below if name.lower().endswith(_TABLE_ENDINGS)]
        names = [name for name in names if not name.lower().endswith(_NOT_EVENTS)]
        names = [name for name in names if not _repeats_kaleidoscopes_results(name, below)]
        if not names:
            raise EcoscapeError(f"{path} holds no table of events. Check the folder.")
        paths += [below[name] for name in names]
    return paths


def _repeats_kaleidoscopes_results(name: str, names: Collection[str]) -> bool:
    """Its meta.csv has a row for each file, which would count beside the file's own events."""
    folder, file = posixpath.split(name)
    results = (posixpath.join(folder, result) for result in ("id.csv", "cluster.csv"))
    return file == "meta.csv" and any(result in names for result in results)


def read_events(
    path: PathLike, *, audio: PathLike | None = None, label_column: str | None = None
) -> EventTable:
    """Read any kind of event table.

    `audio` is the recording that a table without a column of files belongs to (by default the one
    beside it with the same name), or a folder in which to look for the recordings.
    """
    batches = list(read_event_batches(path, audio=audio, label_column=label_column))
    return replace(
        batches[0],
        events=pd.concat(batch.events for batch in batches),
        listened=list(dict.fromkeys(file for batch in batches for file in batch.listened)),
        mentions=pd.concat(batch.mentions for batch in batches),
    )


def read_event_batches(
    path: PathLike, *, audio: PathLike | None = None, label_column: str | None = None
) -> Iterator[EventTable]:
    """As `read_events`, in one or more pieces of bounded size. A long table is read twice."""
    name = os.fspath(path)
    batches = _batches(name, label_column)
    first = [next(batches)]
    whole = _Whole()
    whole.look_at(first[0].table)
    for batch in batches:
        first.clear()
        whole.look_at(batch.table)
    whole.find_files(name, audio)
    for batch in first or _batches(name, label_column):
        if len(batch.table.frame) or not whole.filled:
            yield _events_in(batch, whole, audio)


class _Batch(NamedTuple):
    table: Table
    origin: str
    # The column of labels that the user named, unless that has become the column `label`.
    label_column: str | None


@dataclass
class _Whole:
    """What a table's batches must agree on."""

    # The columns that have any text.
    filled: set[str] = field(default_factory=set)
    # Where each written path leads. It is empty if the table does not say.
    files: dict[str, str] = field(default_factory=dict)
    # The spelling of each class, from the first batch that has it.
    spellings: dict[str, str] = field(default_factory=dict)

    def look_at(self, table: Table) -> None:
        unseen = (column for column in table.frame if column not in self.filled)
        self.filled |= {column for column in unseen if (table.frame[column] != "").any()}
        if column := table.find(*_ALIASES["file"]):
            self.files |= dict.fromkeys(table.text(column).unique(), "")

    def find_files(self, table: str, audio: PathLike | None) -> None:
        is_given = audio and not os.path.isdir(audio) and len(self.files) == 1
        self.files = {} if is_given else resolve_paths(self.files, table, audio)


def _batches(name: str, label_column: str | None) -> Iterator[_Batch]:
    """With plain column names, and a row for each event."""
    labels = read_audacity(name, _HEADER_WORDS)
    for table in [labels] if labels else read_batches(name, _HEADER_WORDS):
        origin = _origin(table)
        if table.find("IN FILE"):
            yield _Batch(_once_per_selection(from_kaleidoscope(table, label_column)), origin, None)
        else:
            yield _Batch(_once_per_selection(table), origin, label_column)


def _events_in(batch: _Batch, whole: _Whole, audio: PathLike | None) -> EventTable:
    table, origin, label_column = batch
    name = table.name
    found = {role: table.find(*aliases) for role, aliases in _ALIASES.items()}
    found["label"] = table.require(label_column) if label_column else _label_column(table, whole)
    if not found["file"] and not found["start"]:
        table.require("file")
    mentions = _mentions(table, found["file"], _files(table, found["file"], whole, audio), audio)
    events = mentions[["file"]].copy()
    events["start"], events["end"] = _times(table, found, events["file"])
    events = events.join(_classes(table, found, origin))
    events["label"] = _one_spelling(events["label"], whole.spellings)
    events["group"] = table.text(found["group"])
    for role in _OPTIONAL_NUMBERS:
        events[role] = _numbers_if_any(table, found[role])
    used = {*found.values(), table.find("Selection"), table.find("View"), *COLUMNS}
    events = events.join(table.frame[[column for column in table.frame if column not in used]])
    listened = events["file"].unique().tolist()
    if not listened and (not found["file"] or table.find("Selection") or found["probability"]):
        listened = [audio_named_like(name, audio)]
        mentions = mentions.reindex([0]).assign(file=listened[0], site="", has_path=False)
    events = events[~events["label"].str.lower().isin(_NO_EVENT)]
    return EventTable(name, events, listened, origin, mentions)


def _mentions(
    table: Table, file_column: str | None, files: pd.Series, audio: PathLike | None
) -> pd.DataFrame:
    site, time = table.find(*_SITE), table.find(*_RECORDING_TIME)
    sites = table.text(site)
    by_time = site and time and not file_column and not audio and not any(map(is_file, files[:1]))
    if by_time and table.find("date") and not table.text(time).str.contains(r"\d{4}").any():
        times = table.joined_times(table.find("date"), time)
    elif by_time:
        times = table.times(time)
    else:
        times = pd.DataFrame({"time": pd.NaT, "utc_offset": np.nan}, files.index)
    stamps = times["time"].astype("datetime64[us]")
    if by_time:
        for line in files.index[stamps.isna() | (sites == "")]:
            raise table.error(line, f"{site} or {time} is empty. Give both, to name the recording.")
        files = sites + " " + stamps.dt.strftime("%Y-%m-%d %H:%M:%S")
    return pd.DataFrame(
        {
            "file": files,
            "site": sites,
            "stamp": stamps,
            "utc_offset": times["utc_offset"],
            "has_path": bool(file_column),
        }
    )


def _origin(table: Table) -> str:
    names_species = table.find("Common name", "Species code", "Scientific name")
    if is_named_by_birdnet(table.name) or (table.find("Confidence") and names_species):
        return BIRDNET
    return KALEIDOSCOPE if table.find("IN FILE") else ANNOTATIONS


def _classes(table: Table, found: dict[str, str | None], origin: str) -> pd.DataFrame:
    """`label`, `scientific_name` and `sound_group`; the last is empty if the label shows it."""
    written = pd.DataFrame(
        {
            "label": table.text(found["label"]).str.replace("\xa0", " "),
            "scientific_name": table.text(found["scientific_name"]).str.replace("\xa0", " "),
            "code": table.text(table.find("Species code") if origin == BIRDNET else None),
            "sound_group": table.text(found["sound_group"]).str.lower().str.replace("_", " "),
        }
    )
    if found["label"] and found["label"] == table.find("taxon"):
        # A sound that nobody could name to a taxon still has its broader class.
        written["label"] = written["label"].mask(
            written["label"] == "", table.text(table.find("code"))
        )
    if (wrong := ~written["sound_group"].isin(["", *map(str, SoundGroup)])).any():
        raise table.error(
            wrong.idxmax(), f"sound_group must be empty or one of: {', '.join(SoundGroup)}."
        )
    rows = []
    for label, scientific, code, group in written.drop_duplicates().itertuples(index=False):
        if origin == BIRDNET and not scientific:
            # Its Audacity labels hold both names, and so do the codes of a custom classifier.
            scientific, label = split_label(label)
            scientific = scientific or split_label(code)[0]
        judged = sound_group(label, scientific, code)
        if not group and judged and judged != sound_group(label, scientific):
            group = judged.value
        rows.append((label, scientific, group))
    classes = pd.DataFrame(rows, columns=["label", "scientific_name", "sound_group"], dtype="str")
    classes = classes.iloc[written.groupby(list(written), sort=False).ngroup()]
    return classes.set_axis(written.index)


def _once_per_selection(table: Table) -> Table:
    """Raven lists a selection once for each view, each with the measures of that view."""
    keys = [
        table.find(*aliases) for aliases in (["Selection"], _ALIASES["start"], _ALIASES["file"])
    ]
    if not (keys[0] and table.find("View")):
        return table
    number = table.frame.groupby([key for key in keys if key], sort=False).ngroup()
    if number.is_unique:
        return table
    merged = table.frame.mask(table.frame == "").groupby(number).first().fillna("")
    return Table(table.name, merged.set_axis(number.drop_duplicates().index))


def _label_column(table: Table, whole: _Whole) -> str | None:
    """The first known name that has any text, else the only column that Raven did not make."""
    raven = table.find("Selection")
    candidates = [table.find(alias) for alias in (*_LABELS, *(["id"] if raven else []))]
    filled = [column for column in table.frame if column in whole.filled]
    known = [column for column in candidates if column in filled]
    standard = {*map(column_key, _HEADER_WORDS), "selection", "view", "endfile", "endpath"}
    own = [c for c in filled if raven and column_key(c) not in standard and not c.endswith(")")]
    return known[0] if known else own[0] if len(own) == 1 and not any(candidates) else None


def _one_spelling(labels: pd.Series, spellings: dict[str, str]) -> pd.Series:
    """`Bird` and `bird` are one class. Single letters name song types, and keep their case.

    The commonest spelling of a class that is not yet in `spellings` is added to them.
    """
    places, distinct = pd.factorize(labels)
    written = distinct.tolist()
    keys = [
        unicodedata.normalize("NFKC", label).casefold().rstrip(".") if len(label) > 1 else label
        for label in written
    ]
    ranks = zip(np.bincount(places), map(eq, written, keys), written, keys, strict=True)
    for *_, label, key in sorted(ranks, reverse=True):
        spellings.setdefault(key, label)
    return pd.Series(pd.array([spellings[key] for key in keys], "str")[places], labels.index)


def _files(table: Table, column: str | None, whole: _Whole, audio: PathLike | None) -> pd.Series:
    written = table.text(column)
    if not whole.files:
        return pd.Series(audio_named_like(table.name, audio), written.index, dtype="str")
    if (written == "").any():
        raise table.error((written == "").idxmax(), f"{column} is empty. Name the recording.")
    places, distinct = pd.factorize(written)
    files = pd.array([whole.files[path] for path in distinct], "str")
    return pd.Series(files[places], written.index)


def _times(
    table: Table, found: dict[str, str | None], files: pd.Series
) -> tuple[pd.Series, pd.Series]:
    dated = table.text(found["start"]).str.match(r"\d+[-/.]\d+[-/.]\d+")
    if dated.any() and not found["offset"]:
        raise table.error(
            dated.idxmax(),
            f"{found['start']} is a date. Give `start` and `end` in seconds into the `file`.",
        )
    if dated.any():
        start = _seconds(table, found["offset"])
        length = table.times(found["end"])["time"] - table.times(found["start"])["time"]
        end = start + (
            _seconds(table, found["duration"]) if found["duration"] else length.dt.total_seconds()
        )
    else:
        start, end = _seconds(table, found["start"]), _seconds(table, found["end"])
        offset = _seconds(table, found["offset"])
        if found["offset"] and column_key(found["start"]) == "onset" and not found["end"]:
            end, offset = offset, start
        lacking = start.isna() | (end.isna() & bool(found["end"]))
        is_scored = found["start"] and table.find("Confidence")
        # Only a plain list of files may leave the times out, to mean the whole file.
        if lacking.any() and (table.find("Selection") or is_scored or not found["file"]):
            raise table.error(lacking.idxmax(), "the start or the end is missing. Fill it in.")
        start = start.fillna(0.0)
        end = end.fillna(start + _seconds(table, found["duration"]))
        if table.find("Selection") and files.nunique() > 1 and offset.isna().any():
            raise EcoscapeError(
                f"{table.name} spans several files, and its times run on from one to the next. "
                "In Raven add the measurement File Offset (s), and save the table again."
            )
        start, end = offset.fillna(start), end + (offset - start).fillna(0.0)
    wrong = (start < 0) | (end < start) | ~np.isfinite(start) | np.isinf(end)
    if wrong.any():
        line = wrong.idxmax()
        raise table.error(
            line,
            f"the event runs from {start[line]:g} s to {end[line]:g} s. It must start at 0 or "
            "later, and end after it starts.",
        )
    return start.round(9), end.round(9)


def _seconds(table: Table, column: str | None) -> pd.Series:
    """Seconds, or minutes:seconds, or hours:minutes:seconds."""
    if column is None or not (text := table.text(column)).str.contains(":", regex=False).any():
        return table.numbers(column)
    parts = text.str.extract(r"^(?:(?:(\d+):)?(\d+):)?(.*)$", flags=re.DOTALL)
    seconds = Table(table.name, table.frame.assign(**{column: parts[2]})).numbers(column)
    return seconds + parts[[0, 1]].astype(float).fillna(0) @ np.array([3600, 60])


def _numbers_if_any(table: Table, column: str | None) -> pd.Series:
    """A column of words (confidence "high", channel "left") does not make a table unreadable."""
    return table.numbers(
        column if column and table.text(column).str.contains(r"\d").any() else None
    )


def check_table_name(path: PathLike) -> None:
    """Refuse a name that could not be written, before the work and not after it."""
    if not os.fspath(path).lower().endswith(SUFFIXES):
        raise UsageError(f"{path}: a table's name must end in .csv, .parquet or, for Raven, .txt.")
    destination(path)


def write_events(events: pd.DataFrame, path: PathLike) -> None:
    """Write a Raven selection table if the name ends in .txt, otherwise CSV or Parquet."""
    if os.fspath(path).lower().endswith(".txt"):
        write_table(_as_raven(events), path)
        return
    folder = inside(os.path.dirname(resolved(path)), "")
    rows = _without_blank_columns(events).drop(columns="file_seconds", errors="ignore")
    rows = rows.assign(file=events["file"].str.removeprefix(folder))
    write_table(rows, path)


def _without_blank_columns(events: pd.DataFrame) -> pd.DataFrame:
    optional = events.columns.intersection([*_OPTIONAL_TEXT, *_OPTIONAL_NUMBERS])
    blank = [c for c in optional if len(events) and (events[c].isna() | (events[c] == "")).all()]
    events = events.drop(columns=blank)
    return events.astype({"channel": "Int64"}) if "channel" in events else events


def _as_raven(events: pd.DataFrame) -> pd.DataFrame:
    """Raven's times run on through a sequence of files, whose lengths are in `file_seconds`."""
    rows = events.reindex(columns=events.columns.union([*COLUMNS, "file_seconds"], sort=False))
    end = rows["end"].fillna(rows["file_seconds"])
    lengths = rows["file_seconds"].fillna(end).groupby(rows["file"], sort=False).max().fillna(0)
    before = rows["file"].map(lengths.cumsum() - lengths).astype(float)
    raven = {
        "Selection": np.arange(1, len(rows) + 1),
        "View": "Spectrogram 1",
        # Raven has no number for a mix.
        "Channel": rows["channel"].fillna(1).astype(int).replace(MIXED_CHANNEL, 1),
        "Begin Time (s)": (before + rows["start"]).round(9),
        "End Time (s)": (before + end).round(9),
        "Low Freq (Hz)": rows["low_hz"].fillna(0.0),
        "High Freq (Hz)": rows["high_hz"].fillna(11_025.0),
        "Begin Path": rows["file"],
        "File Offset (s)": rows["start"],
    }
    placed = ["file", "start", "end", "channel", "low_hz", "high_hz", "file_seconds"]
    rest = _without_blank_columns(events).drop(columns=[*placed, *raven], errors="ignore")
    return pd.DataFrame(raven, index=rows.index).join(rest)


def refuse_to_overwrite(tables: Tables, output: PathLike) -> None:
    target = real_path(absolute(output))
    if any(real_path(absolute(path)) == target for path in table_paths(tables)):
        raise UsageError(f"{output} is also an input, which would be lost. Choose another name.")
