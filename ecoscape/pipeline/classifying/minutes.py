"""The minutes of a study's recordings that a classifier is asked to examine."""

import numpy as np
import pandas as pd

from ecoscape.events.summaries import spans
from ecoscape.events.summaries.spans import DAY, MINUTE, SECOND, TIME
from ecoscape.pipeline.catalog.channels import is_faulty
from ecoscape.pipeline.catalog.rules import Rules
from ecoscape.pipeline.layout.plan import masks_at
from ecoscape.pipeline.measure.pieces import PIECE_KEY, PIECE_SEGMENTS
from ecoscape.recordings.decoding import SEGMENT_SECONDS, SHORTEST_SECONDS
from ecoscape.store.ledger import rows_in
from ecoscape.summaries.selection import Selection


def minutes_of(
    site: str, pieces: pd.DataFrame, rules: Rules, selection: Selection | None
) -> pd.DataFrame:
    """A row for each wanted minute of one site's pieces, in order of time.

    A `minute` is a segment of its file, and a file's last few seconds go with the one before them.
    It lasts `seconds`, and the cube has it in the minute that holds its `middle`. Time that would
    never count, because it is excluded or its microphone was faulty, is left out.
    """
    pieces = pieces[~is_faulty(pieces["channel"].to_numpy(), pieces["faults"].to_numpy())]
    length = pieces["file_seconds"].to_numpy()
    in_file = _minutes_in_file(length)
    of, minute = _counted_from(pieces["first"].to_numpy(), _minutes_in_piece(pieces))
    rest = length[of] - minute * SEGMENT_SECONDS
    seconds = np.where(minute == in_file[of] - 1, rest, SEGMENT_SECONDS)
    start = pieces["start"].to_numpy(TIME).astype(np.int64)[of] + minute * MINUTE
    middle = start + (np.minimum(seconds, SEGMENT_SECONDS) * SECOND / 2).astype(np.int64)

    masks = np.array([mask[:2] for mask in masks_at(rules, site)], np.int64).reshape(-1, 2)
    extent = np.column_stack([start, start + (seconds * SECOND).astype(np.int64)])
    wanted = _touching(extent, spans.complement(masks * MINUTE))
    if selection is not None:
        chosen = selection.spans(site, (np.unique(middle // DAY) * DAY).astype(TIME))
        wanted &= _touching(np.column_stack([middle, middle + 1]), chosen)
    rows = pieces[PIECE_KEY].iloc[of].assign(minute=minute, seconds=seconds, middle=middle)
    return rows[wanted].sort_values(["middle", *PIECE_KEY], ignore_index=True)


def unfinished(pieces: pd.DataFrame, examined: pd.DataFrame) -> pd.DataFrame:
    """Leaves out the pieces that one of these rows of CONTENTS covers from end to end."""
    whole = pieces.assign(minute=pieces["first"], minutes=_minutes_in_piece(pieces))
    return pieces[~rows_in(whole, examined, [*PIECE_KEY, "minute", "minutes"])]


def each_minute(examined: pd.DataFrame) -> pd.DataFrame:
    """A row for each minute of these rows of CONTENTS."""
    of, minute = _counted_from(examined["minute"].to_numpy(), examined["minutes"].to_numpy())
    return examined[["recording", "channel"]].iloc[of].assign(minute=minute)


def _minutes_in_file(seconds: np.ndarray) -> np.ndarray:
    return np.maximum((seconds + SEGMENT_SECONDS - SHORTEST_SECONDS) // SEGMENT_SECONDS, 1)


def _minutes_in_piece(pieces: pd.DataFrame) -> np.ndarray:
    left = _minutes_in_file(pieces["file_seconds"].to_numpy()) - pieces["first"].to_numpy()
    return np.clip(left, 0, np.where(pieces["seekable"], PIECE_SEGMENTS, np.inf)).astype(int)


def _counted_from(firsts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs of so many numbers from each of `firsts` on: the run of each number, and the number."""
    of = np.repeat(np.arange(len(counts)), counts)
    return of, firsts[of] + np.arange(len(of)) - (counts.cumsum() - counts)[of]


def pieces_for(minutes: pd.DataFrame, pieces: pd.DataFrame) -> pd.DataFrame:
    """The pieces that hold these minutes, with the `minutes` and `seconds` to examine in each."""
    by_piece = minutes.sort_values("minute").groupby(PIECE_KEY, as_index=False)
    work = by_piece.agg(minutes=("minute", tuple), seconds=("seconds", "sum"))
    return pieces.drop(columns="seconds").merge(work, on=PIECE_KEY)


def _touching(extents: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return np.bincount(spans.intersect(extents, cover)[1], minlength=len(extents)) > 0
