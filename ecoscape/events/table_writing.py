"""Write events as CSV, Parquet or a Raven selection table."""

import os

import numpy as np
import pandas as pd

from ecoscape.errors import UsageError
from ecoscape.events.audio_paths import PathLike
from ecoscape.events.tables import COLUMNS, OPTIONAL_NUMBERS, OPTIONAL_TEXT, Tables, table_paths
from ecoscape.locations import absolute
from ecoscape.recordings.channels import MIXED_CHANNEL
from ecoscape.tables.destinations import destination, inside, resolved
from ecoscape.tables.writing import SUFFIXES, write_table
from ecoscape.windows import real_path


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
    optional = events.columns.intersection([*OPTIONAL_TEXT, *OPTIONAL_NUMBERS])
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
