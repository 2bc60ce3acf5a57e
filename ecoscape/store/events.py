"""A study's sound events: `events/sources.json`, and a folder of Parquet parts for each source.

A part holds events together with the spans that were examined for them, by recording and offset.
It is written in one step, so a span that is stored is a span that is done.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import accumulate, count, groupby
from typing import TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ecoscape.errors import EcoscapeError
from ecoscape.store import checksums, inputs
from ecoscape.store.checksums import EVENTS_LIST, SOURCES
from ecoscape.store.damage import Damaged, Fault, damaged
from ecoscape.store.folder import PARTIAL, Folder
from ecoscape.store.ledger import DAYS, HEALTH, RECORDINGS, Book, rows_in
from ecoscape.store.segments import PART_NAME

# A classifier is a model of species that others made, such as BirdNET.
DETECTOR, CLASSIFIER, IMPORTED = "detector", "classifier", "imported"
# Parts under this size are joined once there are more than this many of them.
_SMALL_BYTES, _MOST_SMALL_PARTS = 2_000_000, 6
SCORE_DECIMALS = 4
# Few of a classifier's scores are this high, and most readers want no others.
_HIGH_SCORE = 0.5
_ROWS_IN_A_BATCH, _PARTS_AT_ONCE = 250_000, 8
_OF_SPANS = ["recording", "first", "minute", "channel", "start", "end"]
_TEXTS = ["label", "scientific_name", "sound_group"]
_OF_SCORES = ["recording", "first", "channel", "start", "end", "probability", *_TEXTS]

ROWS = Book(
    "events",
    {
        "recording": "int64",
        # An examined span, if not an event.
        "is_event": "bool",
        "start": "float64",
        "end": "float64",
        "label": "str",
        # Empty where the source does not give them. The group is then judged by the label.
        "scientific_name": "str",
        "sound_group": "str",
        "probability": "float64",
        "channel": "int64",
        # From a detector: the piece, as in the ledger, and what cut it short.
        "first": "int64",
        "problem": "str",
        # From a classifier: the minute of the recording, as in DRAWS.
        "minute": "int64",
        # From a table: its name, and the recording's path, in case that file is replaced.
        "table": "str",
        "path": "str",
    },
)

# Every minute that a budget could have picked. A minute that has no row was certain to be examined.
DRAWS = Book(
    "draws",
    {
        "recording": "int64",
        "minute": "int64",
        # The largest budget that it has been drawn under, as a share.
        "budget": "float64",
        "chance": "float64",
        "picked": "bool",
        # The same three as they were before that draw, for as long as it is not finished.
        "earlier_budget": "float64",
        "earlier_chance": "float64",
        "picked_earlier": "bool",
    },
)

# The classes that a classifier may report at a position. A person's list has no position.
ALLOWED = Book(
    "allowed",
    {
        "latitude": "float64",
        "longitude": "float64",
        "scientific_name": "str",
        "label": "str",
        # The lowest bit stands for the first of the year's 48 weeks.
        "weeks": "int64",
    },
)

# What each part has examined, so that a run need not fetch the parts. It is made again if lost.
CONTENTS = Book(
    "contents",
    {
        # The first 15 hexadecimal digits of the part's name, and its size when it was read.
        "part": "int64",
        "size": "int64",
        # Only imported parts are ever rewritten. The others have 0.
        "revision": "int64",
        "recording": "int64",
        "first": "int64",
        "channel": "int64",
        # A classifier examined so many `minutes` in a row, from this one on.
        "minute": "int64",
        "minutes": "int64",
    },
)
_SIDE_FILES = [f"{book.name}.parquet" for book in (DRAWS, ALLOWED, CONTENTS)]
FILE_NAME = re.compile("|".join([PART_NAME.pattern, *map(re.escape, ["model.npz", *_SIDE_FILES])]))


class Scope(TypedDict):
    """The minutes that a classifier was last asked to examine, which `update` keeps to."""

    site: str | list[str] | None
    start: str | None
    end: str | None
    hours: str | None
    without: str | list[str] | None
    budget: float
    seed: int


class ClassifierSettings(TypedDict):
    model: str
    version: str
    # Where the weights were last found. It is empty if their makers' package looks after them.
    weights: str
    weights_digest: str
    # Scores under this are not stored.
    floor: float
    # "range", "list" or "all".
    species: str
    scope: Scope
    # A digest of the study as it was when a run last left nothing to do.
    finished: str


@dataclass
class EventSource:
    """One detector or classifier with its settings, or one set of imported tables."""

    name: str
    kind: str
    number: int
    model_digest: str = ""
    labels: list[str] = field(default_factory=list)
    settings: dict[str, float] = field(default_factory=dict)
    # The detector, or the classifier, that `update` runs.
    current: bool = False
    classifier: ClassifierSettings | None = None

    @property
    def classifier_settings(self) -> ClassifierSettings:
        """For a source that is known to be a classifier."""
        assert self.classifier is not None
        return self.classifier

    @property
    def home(self) -> str:
        return f"events/{self.number:d}"

    @property
    def model_file(self) -> str:
        return f"{self.home}/model.npz"


def read_sources(folder: Folder) -> list[EventSource]:
    stored = checksums.read_json(folder, SOURCES)
    if stored is None and source_numbers(folder):
        raise damaged(folder, SOURCES, Fault.MISSING)
    with folder.parsing(SOURCES):
        entries = stored["sources"] if isinstance(stored, dict) else stored  # A list in format 1.
        return [EventSource(**entry) for entry in entries or []]


def current_source(sources: list[EventSource], kind: str) -> EventSource | None:
    return next((source for source in sources if source.current and source.kind == kind), None)


def revision(folder: Folder) -> tuple[bytes | None, ...]:
    """Changes whenever a run or an import has changed the events."""
    return folder.read(SOURCES), folder.read(EVENTS_LIST)


def write_sources(folder: Folder, sources: list[EventSource]) -> None:
    checksums.write_json(folder, SOURCES, {"sources": [asdict(source) for source in sources]})


def source_numbers(folder: Folder) -> list[int]:
    """The numbers of the folders that hold something, whether or not a source is listed for it."""
    numbers = [int(name) for name in folder.names_in("events") if name.isdecimal()]
    return [number for number in numbers if folder.names_in(f"events/{number}")]


def new_source(folder: Folder, sources: list[EventSource], name: str, kind: str) -> EventSource:
    """An empty source, not yet listed. It never takes a folder that holds something."""
    write_sources(folder, sources)
    taken = [*source_numbers(folder), *(source.number for source in sources)]
    return EventSource(name, kind, max(taken, default=0) + 1)


def remove_source(folder: Folder, removed: EventSource) -> None:
    write_sources(folder, [source for source in read_sources(folder) if source != removed])
    entered = checksums.read_list(folder, EVENTS_LIST)
    checksums.remove_verified(folder, [n for n in entered if n.startswith(f"{removed.home}/")])
    folder.remove_tree(removed.home)


def files(folder: Folder, sources: list[EventSource]) -> tuple[list[str], list[str]]:
    """The files that have a spare copy (the list, models, people's events), and all others."""
    vital, others = [SOURCES], list[str]()
    for source in sources:
        (vital if source.kind == IMPORTED else others).extend(_parts(folder, source))
        if source.model_digest and folder.exists(source.model_file):
            vital.append(source.model_file)
        vital += filter(folder.exists, (f"{source.home}/{name}" for name in _SIDE_FILES))
    return vital, others


def _parts(folder: Folder, source: EventSource) -> list[str]:
    """Those that have gone missing too."""
    there = (f"{source.home}/{name}" for name in folder.names_in(source.home))
    names = {*there, *checksums.read_list(folder, EVENTS_LIST)}
    split = (name.rpartition("/") for name in sorted(names))
    return [f"{home}/{n}" for home, _, n in split if home == source.home and PART_NAME.fullmatch(n)]


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def read_model(folder: Folder, source: EventSource) -> bytes:
    data = checksums.read_verified(folder, source.model_file) or b""
    if digest(data) != source.model_digest:
        raise EcoscapeError(
            f"{folder.path(source.model_file)} is damaged. Give the model again with: "
            "ecoscape events detect STUDY --model MODEL"
        )
    return data


def write_model(folder: Folder, source: EventSource, data: bytes) -> None:
    checksums.write_verified(folder, source.model_file, data)


def write_part(folder: Folder, source: EventSource, key: str, rows: pd.DataFrame) -> None:
    """A part with the same `key` is replaced."""
    _write_part(folder, source, _part_name(source, key), rows)


def _part_name(source: EventSource, key: str) -> str:
    return f"{source.home}/{digest(key.encode())}.parquet"


def _write_part(folder: Folder, source: EventSource, name: str, rows: pd.DataFrame) -> None:
    # Examined spans, events and a classifier's low scores are read apart.
    rows = ROWS.frame(rows)
    is_low = (rows["probability"] < _HIGH_SCORE).to_numpy() & (source.kind == CLASSIFIER)
    sections = rows["is_event"].to_numpy() * (1 + is_low)
    rows = rows.iloc[np.argsort(sections, kind="stable")]
    data = checksums.frame_bytes(rows, np.bincount(sections).cumsum().tolist())
    if source.kind == IMPORTED:
        checksums.write_verified(folder, name, data)
    else:  # By a worker. The run enters it when it ends.
        folder.write(name, data)


def read_imported_part(folder: Folder, source: EventSource, part: int | None) -> pd.DataFrame:
    """`part` is as in CONTENTS. None stands for a new one."""
    return _read_parts(folder, [n for n in _parts(folder, source) if _number_of(n) == part])


def write_imported_part(
    folder: Folder, source: EventSource, part: int | None, rows: pd.DataFrame
) -> None:
    names = {_number_of(name): name for name in _parts(folder, source)}
    numbered = (_part_name(source, f"imported {number}") for number in count(1))
    unused = (name for name in numbered if _number_of(name) not in names)
    _write_part(folder, source, next(unused) if part is None else names[part], rows)


def read_each_part(folder: Folder, source: EventSource, *, events: bool) -> Iterator[pd.DataFrame]:
    """Each part's events, or else its examined spans. Some of a detector's may come twice."""
    for name, data in _each_part(folder, source):
        yield _parse_part(folder, name, data, events=events)


def list_contents(folder: Folder, source: EventSource) -> pd.DataFrame:
    """A source's CONTENTS, from which only new and changed parts are read. It needs the lock."""
    listed = CONTENTS.frame()
    with suppress(Damaged):
        listed = read_beside(folder, source, CONTENTS)
    parts = _part_versions(folder, source)
    kept = listed[rows_in(listed, parts, list(parts))]
    new = parts[~rows_in(parts, kept.drop_duplicates("part"), list(parts))]
    if new.empty and len(kept) == len(listed):
        return listed
    added = [
        _runs_of_minutes(_parse_part(folder, name, data, events=False)).assign(**new.loc[name])
        for name, data in _fetch(folder, list(new.index))
    ]
    contents = CONTENTS.join(kept, *added)
    write_beside(folder, source, CONTENTS, contents)
    return contents


def _part_versions(folder: Folder, source: EventSource) -> pd.DataFrame:
    """By name, the columns of CONTENTS that tell whether a part has changed."""
    names, sizes = _parts(folder, source), folder.sizes_in(source.home)
    entries = checksums.read_list(folder, EVENTS_LIST) if source.kind == IMPORTED else {}
    revisions = {name: entry.revision for name, entry in entries.items()}
    versions = [
        (_number_of(name), sizes.get(name.rpartition("/")[2], 0), revisions.get(name, 0))
        for name in names
    ]
    return pd.DataFrame(versions, names, ["part", "size", "revision"])


def _number_of(part: str) -> int:
    return int(part.rpartition("/")[2][:15], 16)


def _runs_of_minutes(spans: pd.DataFrame) -> pd.DataFrame:
    piece = ["recording", "first", "channel"]
    rows = spans[[*piece, "minute"]].drop_duplicates().sort_values([*piece, "minute"])
    rows = rows.assign(run=rows["minute"] - np.arange(len(rows)))
    runs = rows.groupby([*piece, "run"], as_index=False)["minute"]
    return runs.agg(minute="min", minutes="size")


def _parse_part(folder: Folder, name: str, data: bytes, *, events: bool) -> pd.DataFrame:
    """Its events, or else its examined spans."""
    with folder.parsing(name):
        table = pq.read_table(
            pa.BufferReader(data),
            filters=[("is_event", "==", events)],
            page_checksum_verification=True,
            use_threads=False,
        )
        return ROWS.frame(table.to_pandas(ignore_metadata=True))


def read_spans_in_batches(folder: Folder, source: EventSource) -> Iterator[pd.DataFrame]:
    """A classifier's examined spans. Some may come twice."""
    return _batches(folder, source, _OF_SPANS, [("is_event", "==", False)])


def read_scores_in_batches(
    folder: Folder, source: EventSource, least: float
) -> Iterator[pd.DataFrame]:
    """A classifier's scores from `least` up, with text as categories. Some may come twice."""
    return _batches(folder, source, _OF_SCORES, [("probability", ">=", least)])


def _batches(
    folder: Folder, source: EventSource, columns: list[str], filters: list[tuple]
) -> Iterator[pd.DataFrame]:
    waiting, rows = [], 0
    for name, data in _each_part(folder, source):
        with folder.parsing(name):
            table = pq.read_table(
                pa.BufferReader(data),
                columns=columns,
                filters=filters,
                read_dictionary=_TEXTS,
                page_checksum_verification=True,
                use_threads=False,
            )
        for batch in table.to_batches(_ROWS_IN_A_BATCH):
            waiting.append(batch)
            if (rows := rows + len(batch)) >= _ROWS_IN_A_BATCH:
                yield pa.Table.from_batches(waiting).to_pandas(ignore_metadata=True)
                waiting, rows = [], 0
    if rows:
        yield pa.Table.from_batches(waiting).to_pandas(ignore_metadata=True)


def _each_part(folder: Folder, source: EventSource) -> Iterator[tuple[str, bytes]]:
    names, seen = _parts(folder, source), set[str]()
    while names:
        yield from _fetch(folder, names)
        seen.update(names)
        # A run may have joined some of them meanwhile, into a part that was not yet listed.
        now = set(_parts(folder, source))
        names = [] if set(names) <= now else sorted(now - seen)


def _fetch(folder: Folder, names: list[str]) -> Iterator[tuple[str, bytes]]:
    read = partial(_read_part, folder, checksums.read_list(folder, EVENTS_LIST))
    for start in range(0, len(names), _PARTS_AT_ONCE):
        some = names[start : start + _PARTS_AT_ONCE]
        found = zip(some, folder.each(read, some), strict=True)
        yield from ((name, data) for name, data in found if data is not None)


def _read_part(folder: Folder, entries: Mapping[str, checksums.Entry], name: str) -> bytes | None:
    data = folder.read(name)
    if checksums.fault_of(data, entries.get(name)):
        return checksums.read_verified(folder, name)
    return data


def _read_parts(folder: Folder, names: list[str]) -> pd.DataFrame:
    return ROWS.join(*(ROWS.parse(folder, name, data) for name, data in _fetch(folder, names)))


def join_small_parts(folder: Folder, source: EventSource) -> None:
    """Keep the number of files from growing with the number of runs. The caller holds the lock.

    A joined part is written before its pieces are removed. If a run is killed between the two,
    rows are stored twice, and whoever places them drops the repeats.
    """
    sizes = folder.sizes_in(source.home)
    small = {n: size for n, size in sizes.items() if PART_NAME.fullmatch(n) and size < _SMALL_BYTES}
    if len(small) <= _MOST_SMALL_PARTS:
        return
    running = zip(small, accumulate(small.values()), strict=True)
    for _, group in groupby(running, lambda pair: pair[1] // (4 * _SMALL_BYTES)):
        names = [f"{source.home}/{name}" for name, _ in group]
        if len(names) > 1:
            write_part(folder, source, repr(names), _read_parts(folder, names).drop_duplicates())
            checksums.remove_verified(folder, names)


def mark_finished(folder: Folder, source: EventSource) -> None:
    """Record that a classifier has nothing left to do in the study as it now is."""
    source.classifier_settings["finished"] = _state(folder, source)
    write_sources(
        folder, [source if s.number == source.number else s for s in read_sources(folder)]
    )


def is_finished(folder: Folder, source: EventSource) -> bool:
    return source.classifier_settings["finished"] == _state(folder, source)


def _state(folder: Folder, source: EventSource) -> str:
    entries = checksums.read_list(folder)
    ledgers = [entries.get(book.file) for book in (RECORDINGS, DAYS, HEALTH)]
    return digest(repr([ledgers, inputs.digest(folder), files(folder, [source])]).encode())


def read_beside(folder: Folder, source: EventSource, book: Book) -> pd.DataFrame:
    """A source's CONTENTS, or a classifier's DRAWS or ALLOWED."""
    name = f"{source.home}/{book.name}.parquet"
    return book.parse(folder, name, checksums.read_verified(folder, name))


def read_picks(folder: Folder, source: EventSource) -> pd.DataFrame:
    """The rows of DRAWS that were picked. Only a classifier has any."""
    draws = read_beside(folder, source, DRAWS) if source.kind == CLASSIFIER else DRAWS.frame()
    return draws[draws["picked"]]


def write_beside(folder: Folder, source: EventSource, book: Book, rows: pd.DataFrame) -> None:
    data = checksums.frame_bytes(book.frame(rows))
    checksums.write_verified(folder, f"{source.home}/{book.name}.parquet", data)


def remove_partial_files(folder: Folder, source: EventSource) -> None:
    names = folder.names_in(source.home)
    folder.remove(f"{source.home}/{name}" for name in names if name.endswith(PARTIAL))
