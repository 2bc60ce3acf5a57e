"""A measured file that has changed replaces its minutes only if it holds all the audio it held."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecoscape.flags import WITH_VALUES
from ecoscape.pipeline.catalog.sources import online
from ecoscape.pipeline.work import Work
from ecoscape.recordings.access import Unavailable
from ecoscape.recordings.decoding import SEGMENT_SECONDS, Damaged, Segment, read_segments
from ecoscape.recordings.finding import locate
from ecoscape.recordings.reasons import SkipReason
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import WAITING, rows_in
from ecoscape.store.segments import PIECE_KEY, read_part, read_pieces

_PLACE = ["source", "path"]
_FILES_PER_TASK = 50
# One core decodes about this many seconds of audio in a second.
_DECODED_PER_SECOND = 5000
# A block in which the signal never moves is filling, and not audio.
_BLOCK_SECONDS = 0.1
# A segment may be this much shorter, as after converting to or from MP3.
_LEEWAY_SECONDS = 0.25


class _Changed(NamedTuple):
    source: str
    path: str
    recording: int
    parts: list[str]
    # Only the `field` profile leaves dropouts out of a segment's stored seconds.
    may_have_had_dropouts: bool


def _version_of(files: pd.DataFrame) -> pd.Series:
    """What tells one copy of a file from the next, as the ledger's `refused_copy` holds it."""
    return files["size"].astype("str") + " " + files["modified"].astype("str")


def with_refusals(
    ledger: pd.DataFrame, refused: pd.DataFrame, unchanged: pd.DataFrame
) -> pd.DataFrame:
    """The ledger with `refused_copy` for the `refused` files, and none for those that are back."""
    marked = ledger[ledger["refused_copy"] != ""]
    if marked.empty and refused.empty:
        return ledger
    versions = ledger[_PLACE].merge(refused[_PLACE].assign(now=_version_of(refused)), how="left")
    before = ledger["refused_copy"].mask(rows_in(ledger, unchanged, _PLACE), "")
    return ledger.assign(refused_copy=versions["now"].set_axis(ledger.index).fillna(before))


def with_refused_copies_followed(ledger: pd.DataFrame, probed: pd.DataFrame) -> pd.DataFrame:
    """A refused file that has moved with its archive is still a copy of what was measured."""
    refused = ledger[ledger["refused_copy"] != ""]
    if refused.empty:
        return ledger
    arrivals = probed[~rows_in(probed, ledger, _PLACE)]
    arrivals = arrivals[_PLACE].assign(refused_copy=_version_of(arrivals))
    left = refused.loc[~online(refused), ["path", "refused_copy"]].reset_index(names="row")
    moves = left.merge(arrivals).drop_duplicates("row").drop_duplicates(_PLACE).set_index("row")
    return ledger.assign(source=moves["source"].reindex(ledger.index).fillna(ledger["source"]))


def find_failed_copies(work: Work, old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Rows of WAITING for the `new` files that must not take the place of the `old` ledger rows."""
    folder, settings, runner = work.folder, work.settings, work.runner
    pairs = old.merge(
        new[[*_PLACE, "size", "modified", "fingerprint"]], on=_PLACE, suffixes=(" old", "")
    )
    known = pairs["refused_copy"] == _version_of(pairs)
    pieces = read_pieces(folder).drop_duplicates(PIECE_KEY)
    pieces = pieces[(pieces["layer"] == settings.profile) & (pieces["segments"] > 0)]
    parts = (
        pieces[pieces["recording"].isin(pairs["recording"])].groupby("recording")["part"].unique()
    )
    todo = pairs[~known & pairs["recording"].isin(parts.index)]
    same_look = (todo["fingerprint"] == todo["fingerprint old"]) & (settings.profile != "field")
    files = [
        _Changed(row.source, row.path, row.recording, list(parts[row.recording]), dropouts)
        for row, dropouts in zip(todo.itertuples(), same_look, strict=True)
    ]
    crashed = list[_Changed]()
    results = runner.map_isolating(
        partial(_compare, folder),
        [files[start : start + _FILES_PER_TASK] for start in range(0, len(files), _FILES_PER_TASK)],
        "Comparing changed files",
        crashed.extend,
        seconds=todo["seconds"].sum() / _DECODED_PER_SECOND,
        paths=[folder.location, *todo["source"].unique()],
    )
    rows = list(chain.from_iterable(results))
    rows += [_row(file, SkipReason.CRASHED) for file in crashed]
    return WAITING.join(WAITING.frame(rows), pairs[known].assign(reason=SkipReason.FAILED_COPY))


def _compare(folder: Folder, files: list[_Changed]) -> list[dict[str, str]]:
    read = cache(partial(read_part, folder, names=["recording", "offset", "seconds", "status"]))
    refused = []
    for file in files:
        stored = pd.concat([pd.DataFrame(read(part)) for part in file.parts])
        stored = stored[
            (stored["recording"] == file.recording) & stored["status"].isin(WITH_VALUES)
        ]
        had = stored.groupby("offset")["seconds"].max()
        try:
            has = pd.Series(dict(_audio_seconds(locate(file.source, file.path))), dtype=float)
        except Unavailable:
            refused.append(_row(file, SkipReason.OFFLINE))
            continue
        has = has.reindex(had.index, fill_value=0)
        shorter = (has < had - _LEEWAY_SECONDS) & (not file.may_have_had_dropouts)
        if (shorter | (has == 0)).any():
            refused.append(_row(file, SkipReason.FAILED_COPY))
    return refused


def _audio_seconds(location: str) -> Iterator[tuple[float, float]]:
    """The offset of each segment that can be read, and its seconds that are not filling."""
    with suppress(Damaged):
        for segment in read_segments(location):
            yield float(segment.number * SEGMENT_SECONDS), _moving_seconds(segment)


def _moving_seconds(segment: Segment) -> float:
    samples, block = segment.samples, round(_BLOCK_SECONDS * segment.sample_rate)
    starts = np.arange(0, len(samples), block)
    moves = np.maximum.reduceat(samples, starts) > np.minimum.reduceat(samples, starts)
    return float(moves.any(axis=1).sum() * block / segment.sample_rate)


def _row(file: _Changed, why: SkipReason) -> dict[str, str]:
    return {"source": file.source, "path": file.path, "reason": why}
