"""Join small files of segments, so that a study's files follow its size and not its runs.

A joined file is written before the ledger names it, and the small ones are removed after that. So
a kill leaves some pieces stored twice, and the next run keeps the joined copy.
"""

from collections import defaultdict
from contextlib import suppress

import numpy as np
import pandas as pd

from ecoscape.store.damage import Damaged
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import PIECES, rows_in
from ecoscape.store.segments import PIECE_KEY, Columns, keep_only, origins, read_part, write_part

# About 1 MB. A larger file would be read in vain for each of its days that is laid out again.
JOINED_SEGMENTS = 480
# Joining waits until it can do away with this many files.
FEWEST_SAVED = 16
_IN_LAYER = [column for column in PIECE_KEY if column != "layer"]


def plan_joins(pieces: pd.DataFrame, recordings: pd.DataFrame) -> list[pd.DataFrame]:
    """The pieces of each file that is to be written: those of one layer and site, in time order."""
    # A piece that only stands in, or that the study does not know, stays where it is.
    parts = pieces.assign(stays=pieces["unclaimed"] | pieces["rescued"]).groupby("part")
    is_small = parts["segments"].transform("sum") < JOINED_SEGMENTS // 2
    small = pieces[is_small & ~parts["stays"].transform("any")]
    places = recordings[["recording", "site", "start"]].drop_duplicates("recording")
    small = small.merge(places).sort_values(["start", *PIECE_KEY])
    before = small.groupby(["layer", "site"])["segments"].cumsum() - small["segments"]
    joins = small.groupby(["layer", "site", before // JOINED_SEGMENTS])
    # Each site's last file is small again, so joining must also be worth writing those once more.
    if small["part"].nunique() - joins.ngroups < max(FEWEST_SAVED, joins.ngroups // 4):
        return []
    return [PIECES.frame(rows) for _, rows in joins]


def write_joined(folder: Folder, pieces: pd.DataFrame) -> pd.DataFrame:
    """Copy these pieces into one file, and return their new rows of the ledger."""
    alike = defaultdict(list)
    for part, mine in pieces.assign(origin=origins(pieces)).groupby("part", sort=False):
        with suppress(Damaged):  # It stays, for the repair that knows what to do with it.
            stored = read_part(folder, str(part))
            # A part whose files all proved damaged has no segments, and none of these columns.
            keys = pd.DataFrame({name: stored.get(name, []) for name in _IN_LAYER})
            wanted = rows_in(keys, mine, _IN_LAYER).to_numpy()
            # Files with another number of channels have arrays of another shape.
            form = tuple((name, cells.dtype, cells.shape[1:]) for name, cells in stored.items())
            alike[form].append((mine, {name: cells[wanted] for name, cells in stored.items()}))
    return PIECES.join(*(_write(folder, *zip(*group, strict=True)) for group in alike.values()))


def enter_joined(folder: Folder, pieces: pd.DataFrame, joined: list[pd.DataFrame]) -> None:
    """Have the ledger name the joined files, and remove each file that it no longer names."""
    new = PIECES.join(*joined)
    keep_only(folder, pieces, PIECES.join(pieces[~rows_in(pieces, new, PIECE_KEY)], new))


def _write(
    folder: Folder, pieces: tuple[pd.DataFrame, ...], segments: tuple[Columns, ...]
) -> pd.DataFrame:
    rows = pd.concat(pieces).drop(columns=["part", "checksum", "unclaimed"])
    rows["joins"] += 1
    columns = {name: np.concatenate([some[name] for some in segments]) for name in segments[0]}
    return PIECES.frame(write_part(folder, rows["layer"].iloc[0], columns, rows.to_dict("records")))
