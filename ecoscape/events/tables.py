"""Read tables of events: plain CSV, Raven, Audacity, Kaleidoscope and BirdNET."""

import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.events.audio_paths import PathLike, audio_named_like, resolve_paths
from ecoscape.events.programs import KALEIDOSCOPE_WORDS, from_kaleidoscope, is_named_by_birdnet
from ecoscape.events.sound_groups import SoundGroup, sound_group, split_label
from ecoscape.events.table_batches import Cells, batches_of, has_several_views
from ecoscape.locations import is_file
from ecoscape.tables.folders import files_below
from ecoscape.tables.numbers import any_cell_has
from ecoscape.tables.table import TEXT, Table, column_key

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
_TIME = "datetime64[us]"
_DATE = r"^\d+[-/.]\d+[-/.]\d+"
_NO_EVENT = ("nocall", "no events")
OPTIONAL_NUMBERS = ("probability", "low_hz", "high_hz", "channel")
OPTIONAL_TEXT = ("scientific_name", "sound_group", "group")
COLUMNS = ("file", "start", "end", "label", *OPTIONAL_TEXT, *OPTIONAL_NUMBERS)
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
    """As `read_events`, in one or more pieces of bounded size. A long table is read three times."""
    name = os.fspath(path)
    cells = batches_of(name, _HEADER_WORDS)
    held = [_batch(one, label_column) for one in cells] if isinstance(cells, list) else []

    def batches() -> Iterable[_Batch]:
        return held or (_batch(one, label_column) for one in cells)

    paths, labels = set[str](), Counter[str]()
    for batch in batches():
        if batch.found["file"]:
            paths.update(batch.table.text(batch.found["file"]).unique())
        counts = np.bincount(batch.class_of_row[batch.is_own])
        for kind, count in zip(batch.classes, counts, strict=False):
            labels[kind.label] += count
    is_given = audio and not os.path.isdir(audio) and len(paths) == 1
    files = {} if is_given else resolve_paths(paths, name, audio)
    spellings = _spellings(labels)
    for batch in batches():
        yield _events_in(batch, files, spellings, audio)


class _Class(NamedTuple):
    label: str
    scientific_name: str
    # It is empty if the label shows it.
    sound_group: str


class _Batch(NamedTuple):
    """`table` has plain column names and a row for each event. Some are not the batch's own."""

    table: Table
    is_own: np.ndarray
    origin: str
    # The column that has each role.
    found: dict[str, str | None]
    classes: list[_Class]
    class_of_row: np.ndarray


def _batch(cells: Cells, label_column: str | None) -> _Batch:
    table, borrowed = cells
    origin = _origin(table)
    if table.find("IN FILE"):
        table, label_column = from_kaleidoscope(table, label_column), None
    table = _once_per_selection(table)
    found = {role: table.find(*aliases) for role, aliases in _ALIASES.items()}
    found["label"] = table.require(label_column) if label_column else _label_column(table)
    if not found["file"] and not found["start"]:
        table.require("file")
    is_own = ~np.isin(table.frame.index, borrowed)
    return _Batch(table, is_own, origin, found, *_classes(table, found, origin))


def _events_in(
    batch: _Batch, files: Mapping[str, str], spellings: Mapping[str, str], audio: PathLike | None
) -> EventTable:
    """`files` says where each written path leads. It is empty if the table does not say."""
    table, found, name = batch.table, batch.found, batch.table.name
    mentions = _mentions(table, found["file"], _files(table, found["file"], files, audio), audio)
    start, end = _times(table, found, has_several_files=len(set(files.values())) > 1)
    labels = [spellings[kind.label] for kind in batch.classes]
    of_classes = {
        "label": labels,
        "scientific_name": [kind.scientific_name for kind in batch.classes],
        "sound_group": [kind.sound_group for kind in batch.classes],
    }
    used = {*found.values(), table.find("Selection"), table.find("View"), *COLUMNS}
    columns = {
        "file": mentions["file"].array,
        "start": start,
        "end": end,
        **{key: _texts_at(texts, batch.class_of_row) for key, texts in of_classes.items()},
        "group": table.text(found["group"]).array,
        **{role: _numbers_if_any(table, found[role]) for role in OPTIONAL_NUMBERS},
        **{own: table.frame[own].array for own in table.frame.columns.tolist() if own not in used},
    }
    events = pd.DataFrame(columns, table.frame.index, copy=False)
    is_event = np.array([label.lower() not in _NO_EVENT for label in labels], bool)
    events = _rows_where(events, batch.is_own & is_event[batch.class_of_row])
    mentions = _rows_where(mentions, batch.is_own)
    listened = mentions["file"].unique().tolist()
    if not listened and (not found["file"] or table.find("Selection") or found["probability"]):
        listened = [audio_named_like(name, audio)]
        mentions = mentions.reindex([0]).assign(file=listened[0], site="", has_path=False)
    return EventTable(name, events, listened, batch.origin, mentions)


def _rows_where(rows: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    return rows if kept.all() else rows[kept]


def _texts_at(texts: list[str], places: np.ndarray) -> ExtensionArray:
    return pd.array(pa.array(texts, pa.large_string()).take(places), TEXT)


def _mentions(
    table: Table, file_column: str | None, files: ExtensionArray, audio: PathLike | None
) -> pd.DataFrame:
    site, time, lines = table.find(*_SITE), table.find(*_RECORDING_TIME), table.frame.index
    sites = table.text(site)
    stamps, offsets = np.full(len(lines), "NaT", _TIME), np.full(len(lines), np.nan)
    if site and time and not file_column and not audio and not any(map(is_file, files[:1])):
        if table.find("date") and not any_cell_has(table.text(time), r"\d{4}"):
            times = table.joined_times(table.find("date"), time)
        else:
            times = table.times(time)
        for line in lines[times["time"].isna() | (sites == "")]:
            raise table.error(line, f"{site} or {time} is empty. Give both, to name the recording.")
        files = (sites + " " + times["time"].dt.strftime("%Y-%m-%d %H:%M:%S")).array
        stamps, offsets = times["time"].to_numpy(_TIME), times["utc_offset"].to_numpy()
    columns = {"file": files, "site": sites.array, "stamp": stamps, "utc_offset": offsets}
    has_path = np.full(len(lines), bool(file_column))
    return pd.DataFrame(columns | {"has_path": has_path}, lines, copy=False)


def _origin(table: Table) -> str:
    names_species = table.find("Common name", "Species code", "Scientific name")
    if is_named_by_birdnet(table.name) or (table.find("Confidence") and names_species):
        return BIRDNET
    return KALEIDOSCOPE if table.find("IN FILE") else ANNOTATIONS


def _classes(
    table: Table, found: dict[str, str | None], origin: str
) -> tuple[list[_Class], np.ndarray]:
    """Each class as it is written, and the number of each row's class."""
    is_taxon = found["label"] and found["label"] == table.find("taxon")
    columns = {
        "label": found["label"],
        # A sound that nobody could name to a taxon still has its broader class.
        "broader": table.find("code") if is_taxon else None,
        "scientific": found["scientific_name"],
        "code": table.find("Species code") if origin == BIRDNET else None,
        "group": found["sound_group"],
    }
    cells = {role: table.text(column).array for role, column in columns.items() if column}
    numbers = np.zeros(len(table.frame), int)
    for texts in cells.values():
        places, distinct = texts.factorize()
        numbers = pd.factorize(numbers * len(distinct) + places)[0]
    classes = []
    for row in np.unique(numbers, return_index=True)[1].tolist():
        written = {role: texts[row].replace("\xa0", " ") for role, texts in cells.items()}
        label, broader, scientific, code, group = (written.get(role, "") for role in columns)
        label, group = label or broader, group.lower().replace("_", " ")
        if group and group not in list(SoundGroup):
            raise table.error(
                table.frame.index[row],
                f"sound_group must be empty or one of: {', '.join(SoundGroup)}.",
            )
        if origin == BIRDNET and not scientific:
            # Its Audacity labels hold both names, and so do the codes of a custom classifier.
            scientific, label = split_label(label)
            scientific = scientific or split_label(code)[0]
        judged = sound_group(label, scientific, code)
        if not group and judged and judged != sound_group(label, scientific):
            group = judged.value
        classes.append(_Class(label, scientific, group))
    return classes, numbers


def _once_per_selection(table: Table) -> Table:
    """Raven lists a selection once for each view, each with the measures of that view."""
    if not has_several_views(table):
        return table

    def cells_of(*names: Sequence[str]) -> list[pd.Series]:
        return [table.frame[column] for aliases in names if (column := table.find(*aliases))]

    selection = cells_of(["Selection"], _ALIASES["start"], _ALIASES["file"])
    # Tables that were pasted together each count from 1. No view lists one selection twice.
    repeat = table.frame.groupby([*selection, *cells_of(["View"], ["Channel"])]).cumcount()
    number = table.frame.groupby([*selection, repeat], sort=False).ngroup()
    if number.is_unique:
        return table
    merged = table.frame.mask(table.frame == "").groupby(number).first().fillna("")
    return Table(table.name, merged.set_axis(number.drop_duplicates().index))


def _label_column(table: Table) -> str | None:
    """The first known name that has any text, else the only column that Raven did not make."""
    raven = table.find("Selection")
    candidates = list(filter(None, map(table.find, (*_LABELS, *(["id"] if raven else [])))))

    def has_text(column: str) -> bool:
        return any_cell_has(table.frame[column], ".")

    if candidates or not raven:
        return next(filter(has_text, candidates), None)
    standard = {*map(column_key, _HEADER_WORDS), "selection", "view", "endfile", "endpath"}
    own = [c for c in table.frame if column_key(c) not in standard and not c.endswith(")")]
    filled = list(filter(has_text, own))
    return filled[0] if len(filled) == 1 else None


def _spellings(counts: Counter[str]) -> dict[str, str]:
    """`Bird` and `bird` are one class, and each becomes the commoner of the two.

    Single letters name song types, and keep their case.
    """
    keys = {
        label: unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if len(label) > 1
        else label
        for label in counts
    }
    ranked = sorted(counts, key=lambda label: (counts[label], label == keys[label], label))
    commonest = {keys[label]: label for label in ranked}
    return {label: commonest[key] for label, key in keys.items()}


def _files(
    table: Table, column: str | None, files: Mapping[str, str], audio: PathLike | None
) -> ExtensionArray:
    if not files:
        return _texts_at([audio_named_like(table.name, audio)], np.zeros(len(table.frame), int))
    places, distinct = table.text(column).array.factorize()
    if "" in (paths := distinct.tolist()):
        line = table.frame.index[np.argmax(places == paths.index(""))]
        raise table.error(line, f"{column} is empty. Name the recording.")
    return _texts_at([files[path] for path in paths], places)


def _times(
    table: Table, found: dict[str, str | None], *, has_several_files: bool
) -> tuple[np.ndarray, np.ndarray]:
    lines, written = table.frame.index, table.text(found["start"])
    if any_cell_has(written, _DATE):
        if not found["offset"]:
            raise table.error(
                written.str.match(_DATE).idxmax(),
                f"{found['start']} is a date. Give `start` and `end` in seconds into the `file`.",
            )
        start = _seconds(table, found["offset"])
        length = table.times(found["end"])["time"] - table.times(found["start"])["time"]
        seconds = length.dt.total_seconds().to_numpy()
        end = start + (_seconds(table, found["duration"]) if found["duration"] else seconds)
    else:
        start, end, offset = (_seconds(table, found[role]) for role in ("start", "end", "offset"))
        if found["offset"] and column_key(found["start"]) == "onset" and not found["end"]:
            end, offset = offset, start
        lacking = np.isnan(start) | (np.isnan(end) & bool(found["end"]))
        is_scored = found["start"] and table.find("Confidence")
        # Only a plain list of files may leave the times out, to mean the whole file.
        if lacking.any() and (table.find("Selection") or is_scored or not found["file"]):
            raise table.error(lines[lacking][0], "the start or the end is missing. Fill it in.")
        start = _filled(start, 0.0)
        end = _filled(end, start + _seconds(table, found["duration"]))
        if table.find("Selection") and has_several_files and np.isnan(offset).any():
            raise EcoscapeError(
                f"{table.name} spans several files, and its times run on from one to the next. "
                "In Raven add the measurement File Offset (s), and save the table again."
            )
        with np.errstate(invalid="ignore"):  # Infinite times are refused below.
            start, end = _filled(offset, start), end + _filled(offset - start, 0.0)
    wrong = (start < 0) | (end < start) | ~np.isfinite(start) | np.isinf(end)
    if wrong.any():
        row = wrong.argmax()
        raise table.error(
            lines[row],
            f"the event runs from {start[row]:g} s to {end[row]:g} s. It must start at 0 or "
            "later, and end after it starts.",
        )
    return start.round(9), end.round(9)


def _filled(values: np.ndarray, others: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(values), others, values)


def _seconds(table: Table, column: str | None) -> np.ndarray:
    """Seconds, or minutes:seconds, or hours:minutes:seconds."""
    if column is None or not any_cell_has(table.frame[column], ":"):
        return _numbers(table, column)
    parts = table.text(column).str.extract(r"^(?:(?:(\d+):)?(\d+):)?(.*)$", flags=re.DOTALL)
    seconds = _numbers(Table(table.name, table.frame.assign(**{column: parts[2]})), column)
    return seconds + parts[[0, 1]].astype(float).fillna(0).to_numpy() @ np.array([3600, 60])


def _numbers_if_any(table: Table, column: str | None) -> np.ndarray:
    """A column of words (confidence "high", channel "left") does not make a table unreadable."""
    return _numbers(table, column if column and any_cell_has(table.frame[column], r"\d") else None)


def _numbers(table: Table, column: str | None) -> np.ndarray:
    return table.numbers(column).to_numpy() if column else np.full(len(table.frame), np.nan)
