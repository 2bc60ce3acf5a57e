"""Read tables of events into a temporary file, so that their rows are never all in memory."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ecoscape.arguments import Location
from ecoscape.errors import EcoscapeError
from ecoscape.events.tables import EventTable, read_event_batches
from ecoscape.execution.progress import Progress
from ecoscape.results.runs import FileProblem

NAMING = ["file", "site"]
_MENTION = ["table", *NAMING]
_NUMBERS = ["start", "end", "probability", "channel", "low_hz", "high_hz"]
_TEXTS = ["label", "scientific_name", "sound_group"]
OF_EVENTS = [*_NUMBERS, *_TEXTS]
_SCHEMA = pa.schema(
    dict.fromkeys(["mention", "table", "line"], pa.int64())
    | dict.fromkeys(_NUMBERS, pa.float64())
    | dict.fromkeys(_TEXTS, pa.large_string())
)
_TOTALS = {
    **dict.fromkeys(["stamp", "utc_offset", "has_path"], "first"),
    **dict.fromkeys(["rows", "events", "unscored"], "sum"),
    "latest_end": "max",
}
_MOST_WAITING_ROWS, _MOST_WAITING_TABLES = 200_000, 1000
_ROWS_IN_A_GROUP = 16_384


class NamedTable(NamedTuple):
    name: str
    # The name of the source that it goes into by default.
    origin: str


@dataclass(frozen=True)
class Gathered:
    """`mentions` has a row for each recording that each of the `tables` names.

    Beside the columns of `EventTable.mentions`, that has the `table`'s place in the list, the
    number of its `rows`, `events` and `unscored` events, and their `latest_end`.
    """

    tables: list[NamedTable]
    unreadable: list[FileProblem]
    mentions: pd.DataFrame
    file: IO[bytes]

    def events_of(self, mentions: pd.Series) -> pd.DataFrame:
        """Of these rows of `mentions`, in the tables' order. Some may come twice."""
        wanted = mentions.tolist()
        rows = _SCHEMA.empty_table()
        if wanted:  # The limits let it skip most of the file.
            limits = [("mention", ">=", min(wanted)), ("mention", "<=", max(wanted))]
            filters = [*limits, ("mention", "in", wanted)]
            rows = pq.read_table(self.file, filters=filters, use_threads=False)
        return rows.to_pandas().sort_values(["table", "line"]).drop(columns="table")


@contextmanager
def gathered(
    paths: Sequence[Location], audio: Location | None, label_column: str | None, progress: Progress
) -> Iterator[Gathered]:
    """A table with a fault in any row is left out whole. One table at least must be readable."""
    tables, unreadable = list[NamedTable](), list[FileProblem]()
    places: dict[int, int] = {}
    with tempfile.TemporaryFile() as file:
        try:
            with (
                pq.ParquetWriter(file, _SCHEMA, compression="zstd") as writer,
                progress.bar("Reading tables", len(paths)) as advance,
            ):
                spool = _Spool(writer)
                for number, path in enumerate(paths):
                    try:
                        for batch in read_event_batches(
                            path, audio=audio, label_column=label_column
                        ):
                            spool.add(number, batch)
                    except EcoscapeError as error:
                        unreadable.append({"file": os.fspath(path), "reason": str(error)})
                    else:
                        places[number] = len(tables)
                        tables.append(NamedTable(batch.name, batch.origin))
                    advance(1)
                spool.write()
        except OSError as error:
            raise EcoscapeError(
                f"The tables could not be copied to {tempfile.gettempdir()}: {error}. Make room "
                "there, or name another folder in the environment variable TMPDIR."
            ) from None
        if not tables:
            raise EcoscapeError(unreadable[0]["reason"])
        mentions = spool.mentions.loc[lambda rows: rows["table"].isin(places)]
        mentions = mentions.assign(table=mentions["table"].map(places).astype(int))
        yield Gathered(tables, unreadable, mentions, file)


class _Spool:
    """Small tables are written many at a time, since each step costs as much for one row."""

    def __init__(self, writer: pq.ParquetWriter) -> None:
        self._writer, self._totals = writer, pd.DataFrame()
        self._names = pd.DataFrame(columns=_MENTION, dtype="str").astype({"table": int})
        self._waiting, self._rows = list[tuple[int, EventTable]](), 0

    @property
    def mentions(self) -> pd.DataFrame:
        totals = self._totals.drop(columns="mention").astype({"has_path": bool})
        return self._names.reset_index(drop=True).join(totals)

    def add(self, number: int, batch: EventTable) -> None:
        self._waiting.append((number, batch))
        self._rows += len(batch.mentions)
        if self._rows >= _MOST_WAITING_ROWS or len(self._waiting) >= _MOST_WAITING_TABLES:
            self.write()

    def write(self) -> None:
        if not self._waiting:
            return
        numbers, batches = zip(*self._waiting, strict=True)
        self._waiting, self._rows = [], 0
        rows, events = (
            pd.concat(frames, keys=numbers, names=["table", "line"])
            for frames in (
                [batch.mentions for batch in batches],
                [batch.events[OF_EVENTS] for batch in batches],
            )
        )
        rows = rows.reset_index()
        names = pd.concat([self._names, rows[_MENTION]], ignore_index=True)
        # Groups are numbered as they first appear, so the earlier mentions keep their numbers.
        numbered = names.groupby(_MENTION, sort=False).ngroup()
        rows["mention"] = numbered.to_numpy()[len(self._names) :]
        self._names = names[~numbered.duplicated()]
        events = events.reset_index().merge(rows[["table", "line", "mention"]])
        events = events.drop_duplicates(["mention", *OF_EVENTS])
        sums = events[["mention"]].assign(
            events=1,
            unscored=events["probability"].isna().astype(float),
            latest_end=events["end"].fillna(events["start"]),
        )
        added = [rows.drop(columns=[*_MENTION, "line"]).assign(rows=1), sums]
        totals = pd.concat([self._totals, *added]).groupby("mention", as_index=False)
        self._totals = totals.agg(_TOTALS)
        table = pa.Table.from_pandas(events.sort_values("mention"), _SCHEMA, preserve_index=False)
        self._writer.write_table(table, _ROWS_IN_A_GROUP)
