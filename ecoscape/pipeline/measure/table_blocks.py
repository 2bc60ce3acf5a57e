"""Imported rows, stored as segments in blocks that stand in the ledger as files do.

A block is a site's rows for one day, so clocks, zones and names apply to it just as to audio.
"""

from typing import Any

import numpy as np
import pandas as pd

from ecoscape.pipeline.catalog.joined_sites import recorded_as
from ecoscape.pipeline.catalog.rules import Rules, rows_of_spans
from ecoscape.pipeline.measure.sounds_set import SOUNDS_SET
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import CUT_BLOCKS, RECORDINGS, TABLE, rows_in
from ecoscape.store.segments import read_part, read_pieces, write_part

COLUMNS = ["site", "time", "utc_offset", "seconds", "status"]
_ROWS_PER_PART = 30_000


def row_hashes(rows: pd.DataFrame, values: np.ndarray) -> pd.Series:
    """Of everything but the site, so that a block is known again under a mended name."""
    content = rows[COLUMNS[1:]].assign(**{str(n): column for n, column in enumerate(values.T)})
    return pd.util.hash_pandas_object(content, index=False)


def store_blocks(
    folder: Folder, rows: pd.DataFrame, values: np.ndarray, index_count: int
) -> pd.DataFrame:
    """Store rows that have `COLUMNS`, a `hash` and a `block`, and give each block's ledger row.

    Any `values` after the first `index_count` columns are those of the set `sounds`.
    """
    order = np.lexsort((rows["time"], rows["block"]))
    rows, values = rows.iloc[order], values[order]
    blocks = rows.groupby("block").agg(
        given_site=("site", "first"),
        stamp=("time", "first"),
        last=("time", "last"),
        utc_offset=("utc_offset", "first"),
        fingerprint=("hash", "sum"),
        segments=("hash", "size"),
    )
    blocks["recording"] = pd.util.hash_pandas_object(
        blocks[["given_site", "fingerprint"]], index=False
    )
    blocks = blocks.astype({"recording": np.int64, "fingerprint": np.int64})
    block, seconds = rows["block"].to_numpy(), rows["seconds"].to_numpy()
    since = rows["time"].to_numpy() - blocks["stamp"].to_numpy()[block]
    columns = {
        "recording": blocks["recording"].to_numpy()[block],
        "first": np.zeros(len(rows), np.int64),
        "channel": np.zeros(len(rows), np.int64),
        "offset": since / np.timedelta64(1, "s"),
        "span": np.minimum(seconds, 60),
        "seconds": seconds,
        "status": rows["status"].to_numpy(np.int64),
        "values": values,
    }
    midpoints = pd.Series(columns["offset"] + columns["span"] / 2).groupby(block)
    pieces = blocks[["recording", "segments"]].assign(
        first=0, channel=0, low=midpoints.min(), high=midpoints.max(), problem=""
    )
    begins = blocks["segments"].cumsum() - blocks["segments"]
    for _, mine in pieces.groupby(begins // _ROWS_PER_PART):
        begin = begins[mine.index[0]]
        part = {
            name: cells[begin : begin + mine["segments"].sum()] for name, cells in columns.items()
        }
        indices, sounds = np.hsplit(part["values"], [index_count])
        write_part(folder, TABLE, part | {"values": indices}, mine.to_dict("records"))
        if sounds.size:
            write_part(folder, SOUNDS_SET, part | {"values": sounds}, mine.to_dict("records"))
    seconds = (blocks["last"] - blocks["stamp"]).dt.total_seconds()
    return blocks.assign(seconds=seconds, format=TABLE, time_from=TABLE)


def joined(ledger: pd.DataFrame, *blocks: pd.DataFrame) -> pd.DataFrame:
    """The ledger with more blocks. One that it already has is replaced."""
    rows = RECORDINGS.join(ledger, *blocks)
    again = rows.duplicated("recording", keep="last") & (rows["format"] == TABLE)
    return rows[~again].reset_index(drop=True)


def superseded(ledger: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """The blocks of an earlier import of the same file that its new content mends.

    People also reuse a file's name for other sites and months, and those blocks must stay.
    """

    def ends(blocks: pd.DataFrame) -> pd.Series:
        return blocks["stamp"] + pd.to_timedelta(blocks["seconds"], unit="s")

    file, site = ["source", "path"], ["source", "path", "given_site"]
    spans = new.assign(end=ends(new)).groupby(site).agg(first=("stamp", "min"), last=("end", "max"))
    span = ledger[site].join(spans, on=site)
    within = (ledger["stamp"] >= span["first"]) & (ends(ledger) <= span["last"])
    renamed = rows_in(ledger, new, [*file, "fingerprint"]) & span["first"].isna()
    return (ledger["format"] == TABLE) & (within | renamed)


def split_at_clock_changes(
    folder: Folder, recordings: pd.DataFrame, rules: Rules
) -> pd.DataFrame | None:
    """The ledger with each block cut where its clock changes; None if none needs it.

    A block is placed by its first row, so summer time or a correction must not begin within it.
    """
    blocks = recordings[recordings["format"] == TABLE]
    first = blocks["stamp"]
    last = first + pd.to_timedelta(blocks["seconds"], unit="s").dt.as_unit("us")
    offsets, names = blocks["utc_offset"], recorded_as(blocks)
    shifts = [rules.place(blocks["site"], end, offsets, names) - end for end in (first, last)]
    suspect = (shifts[0] != shifts[1]).to_numpy(copy=True)
    for span, rows in rows_of_spans(rules.corrections, blocks["site"]):
        suspect[rows] |= (first.iloc[rows] < span.start) & (last.iloc[rows] >= span.start)
    if not suspect.any():
        return None
    pieces = read_pieces(folder).drop_duplicates(["recording", "layer"])
    parts = pieces.set_index(["recording", "layer"])["part"].sort_index()
    cuts = {
        b.Index: _cut(folder, b, parts[b.recording], rules) for b in blocks[suspect].itertuples()
    }
    cuts = {row: new for row, new in cuts.items() if len(new)}
    if not cuts:
        return None
    # People's answers name a minute by its block, and must still find it.
    pieces = [
        new[["recording"]]
        .rename(columns={"recording": "piece"})
        .assign(recording=blocks.at[row, "recording"])
        .assign(offset=(new["stamp"] - first[row]).dt.total_seconds())
        for row, new in cuts.items()
    ]
    CUT_BLOCKS.write(folder, CUT_BLOCKS.join(CUT_BLOCKS.read(folder), *pieces).drop_duplicates())
    return joined(recordings.drop(list(cuts)), *cuts.values())


def _cut(folder: Folder, block: Any, parts: pd.Series, rules: Rules) -> pd.DataFrame:
    """`parts` are the block's, by layer."""
    stored = read_part(folder, parts[TABLE])
    mine = stored["recording"] == block.recording
    rows = pd.DataFrame({name: stored[name][mine] for name in ("offset", "seconds", "status")})
    rows = rows.assign(
        site=block.given_site,
        time=(block.stamp + pd.to_timedelta(rows["offset"], unit="s")).dt.as_unit("us"),
        utc_offset=block.utc_offset,
    )
    sites, names = (
        pd.Series(name, rows.index) for name in (block.site, block.recorded_as or block.given_site)
    )
    placed = rules.place(sites, rows["time"], rows["utc_offset"], names)
    shift = (placed - rows["time"]).dt.total_seconds().fillna(np.inf)
    rows["block"] = (shift != shift.shift()).cumsum() - 1
    if not rows["block"].any():
        return RECORDINGS.frame()
    values = stored["values"][mine]
    if SOUNDS_SET in parts:
        sounds = read_part(folder, parts[SOUNDS_SET])
        values = np.hstack([values, sounds["values"][sounds["recording"] == block.recording]])
    rows = rows.assign(hash=row_hashes(rows, values))
    new = store_blocks(folder, rows, values, stored["values"].shape[1])
    return new.assign(
        source=block.source,
        path=block.path,
        modified=block.modified,
        seen=block.seen,
        level_unit=block.level_unit,
        recorded_as=block.recorded_as,
    )
