"""Read imported events a part at a time, each once and under its recording's present key."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ecoscape.pipeline.events.event_recordings import EventRecordings
from ecoscape.store import events as stored
from ecoscape.store.events import ROWS, EventSource
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import rows_in

# About a million rows.
_MOST_PARTS_HELD_WHOLE = 4


class ImportedRows:
    """`files` has the `recording` and the `path` of each file that the study uses."""

    def __init__(
        self, folder: Folder, source: EventSource, known: EventRecordings, files: pd.DataFrame
    ) -> None:
        self._folder, self._source, self._known = folder, source, known
        parts = list(stored.read_each_part(folder, source, events=False))
        self.is_large = len(parts) > _MOST_PARTS_HELD_WHOLE
        spans = _follow_indexed_audio(ROWS.join(*parts), known)
        self._moves = _replaced_files(spans, files)
        self.spans = self._moved(spans)
        places = self.spans[["recording"]].assign(
            part=np.repeat(range(len(parts)), list(map(len, parts)))
        )
        recordings = places.drop_duplicates()["recording"]
        # Two recordings in different parts may have proved to be one.
        self._in_several_parts = recordings[recordings.duplicated()].unique()

    def events(self) -> Iterator[pd.DataFrame]:
        waiting = []
        for part in stored.read_each_part(self._folder, self._source, events=True):
            rows = self._moved(_follow_indexed_audio(part, self._known))
            waits = rows["recording"].isin(self._in_several_parts)
            waiting.append(rows[waits])
            yield _once_each(rows[~waits])
        if len(self._in_several_parts):
            yield _once_each(ROWS.join(*waiting))

    def _moved(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self._moves.empty:
            return rows
        moved = rows[["recording", "table", "path"]].reset_index().merge(self._moves)
        rows.loc[moved["index"], "recording"] = moved["successor"].to_numpy()
        return rows


def _follow_indexed_audio(rows: pd.DataFrame, known: EventRecordings) -> pd.DataFrame:
    """Events that were imported before their audio. Its true length replaces the assumed one."""
    if known.successors.empty:
        return rows
    lengths = known.successors.reindex(rows["recording"]).set_axis(rows.index)
    is_whole = ~rows["is_event"] & (rows["end"] == lengths["assumed_seconds"])
    ends = np.fmin(rows["end"].mask(is_whole, lengths["seconds"]), lengths["seconds"])
    return rows.assign(recording=known.present_keys(rows["recording"]), end=ends)


def _replaced_files(spans: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """People's annotations outlive a file that grew or was mended, which has a new key."""
    named = files[files["path"] != ""].drop_duplicates("path", keep=False)
    successors = named.set_index("path")["recording"]
    orphans = ~spans["recording"].isin(files["recording"]) & spans["path"].isin(successors.index)
    orphans &= ~rows_in(spans, spans[~orphans], ["table", "path"])
    moves = spans.loc[orphans, ["recording", "table", "path"]].drop_duplicates()
    return moves.assign(successor=successors[moves["path"]].to_numpy())


def _once_each(rows: pd.DataFrame) -> pd.DataFrame:
    """Two tables may give one event. In one table, boxes at different pitches may share times."""
    window, details = ["recording", "start", "end", "label"], ["channel", "scientific_name"]
    keys = [*window, *details]
    twins = rows[[*keys, "probability", "table"]].round({"start": 3, "end": 3})
    twins = twins[twins.duplicated(window, keep=False)]
    # Some of BirdNET's styles give no channel, and one gives no scientific name.
    twins = twins.sort_values("scientific_name", ascending=False, kind="stable")
    for column, blank in zip(details, (0, ""), strict=True):
        known = twins[column].mask(twins[column] == blank)
        given = known.groupby([twins[key] for key in window]).transform("first")
        lacks = known.isna() & given.notna() & twins["probability"].notna()
        twins[column] = twins[column].mask(lacks, given)
    is_box = twins["probability"].isna() & (twins["table"] != "")
    twins = twins.assign(box=twins.groupby([*keys, "table"]).cumcount() * is_box)
    repeats = twins.index[twins.duplicated([*keys, "box"])]
    return rows.drop(index=repeats, columns=["table", "path", "problem"])
