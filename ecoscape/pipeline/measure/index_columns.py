"""Which columns of a table of minutes are indices, and which of those are in doubt."""

import re

import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.tables.numbers import MISSING_WORDS
from ecoscape.tables.table import Table, column_key

MAX_INDICES = 500
# Columns that say something about a minute, but are no measure of its sound.
_NEVER_INDICES = {
    *("site", "sitename", "siteid", "time", "datetime", "timestamp", "date", "status", "profile"),
    *("cluster", "seconds", "novelty", "name", "class", "secondclass", "file", "filename"),
    *("offset", "duration", "resultstartseconds", "channel", "utcoffset", "recording"),
    *("soundsmodel", "levelunit", "fullscale"),
    *("latitude", "longitude", "lat", "lon", "unnamed0", "samplerate", "samplingrate"),
    *("year", "month", "week", "day", "doy", "dayofyear", "julianday", "hour", "minute", "second"),
    # Kaleidoscope's clock of the night, which runs twelve hours behind, and its bookkeeping.
    *("date12", "time12", "hour12", "manualid", "inpathmd5", "outpathmd5fs", "outpathmd5zc"),
    *("orgid", "userid", "revieworgid", "reviewuserid"),
}
_PROBABILITY = r"(?i)prob|confidence|likelihood|score|^p[_ .]|[_ .]p$"
_ROWS_EXAMINED = 5_000
_FEWEST_ROWS = 12
# No acoustic index comes near either: the share of variance that the clock explains, and the
# rank correlation with time.
_SHARE_EXPLAINED = 0.99
_RANK_CORRELATION = 0.995


def index_key(name: str) -> str:
    """As `column_key`, but the bands at 12.5 Hz and 125 Hz stay apart."""
    return ".".join(map(column_key, re.split(r"(?<=\d)[.,](?=\d+ ?[kK]?[hH][zZ])", name)))


def index_columns(table: Table, notes: list[str]) -> list[str]:
    columns, text = list[str](), list[str]()
    for column in table.frame:
        if column_key(column) in _NEVER_INDICES:
            continue
        if table.frame[column].dtype.kind in "fiu":
            columns.append(column)
            continue
        # Mostly numbers: an index with a bad cell, which will be named. Otherwise not an index.
        cells = table.text(column)
        filled = cells[~cells.str.lower().isin(MISSING_WORDS)]
        numeric = filled.str.fullmatch(r"[-+−(]?[\d.,'\s]*\d(?:[eE][-+]?\d+)?[-)]?")
        (text if len(filled) and numeric.mean() < 0.5 else columns).append(column)
    if text:
        notes.append(f"{table.name}: left out columns that are not numbers: {', '.join(text)}.")
    if not 0 < len(columns) <= MAX_INDICES:
        raise EcoscapeError(
            f"{table.name} has {len(columns)} columns of indices; it needs 1 to {MAX_INDICES}, "
            "beside site and time. Choose them with --indices."
        )
    return columns


def probabilities(values: pd.DataFrame) -> list[str]:
    """The columns that look like a classifier's output."""
    return [
        column
        for column in values
        if re.search(_PROBABILITY, column) and values[column].dropna().between(0, 1).all()
    ]


def following_the_clock(values: pd.DataFrame, sites: pd.Series, times: pd.Series) -> list[str]:
    """The columns that the time of day or the date all but fixes."""
    rows = sites.index[sites == sites.mode()[0]][:_ROWS_EXAMINED]
    values, times = values.loc[rows], times[rows]
    values = values.loc[:, values.nunique() > 1]
    if len(values) < _FEWEST_ROWS or values.empty:
        return []
    follows = values.rank().corrwith(times.rank()).abs() > _RANK_CORRELATION
    days = times.dt.normalize()
    for clock in (times - days, times.dt.hour, times.dt.minute, days):
        if 1 < clock.nunique() <= len(values) / 2:
            unexplained = values - values.groupby(clock).transform("mean")
            follows |= unexplained.var() < (1 - _SHARE_EXPLAINED) * values.var()
    return follows.index[follows].tolist()
