"""Tables of indices by minute: anybody's, our own exports, and those of other programs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, islice

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.flags import WITH_VALUES, Status
from ecoscape.levels.catalog import BAND_NAMES, LEVEL_NAMES
from ecoscape.pipeline.measure import other_programs
from ecoscape.pipeline.measure.index_columns import (
    following_the_clock,
    index_columns,
    index_key,
    probabilities,
)
from ecoscape.pipeline.measure.level_units import UNSTATED, can_be_pooled
from ecoscape.pipeline.measure.sounds_set import SOUND_COLUMNS, VERSION_COLUMN, sound_column
from ecoscape.store.settings import IMPORTED
from ecoscape.tables.examples import example_rows
from ecoscape.tables.numbers import LONG_MISSING_CODES, is_missing_code
from ecoscape.tables.reading import Source, read_batches
from ecoscape.tables.table import TEXT, Table
from ecoscape.words import first_few, listed

_SITE = ("site", "site name", "site id")
_TIME = ("time", "datetime", "timestamp", "date")
_TEXT_COLUMNS = (*_SITE, *_TIME, "status", "profile", VERSION_COLUMN, *other_programs.TEXT_COLUMNS)
_LEVELS = {index_key(name): name for name in LEVEL_NAMES + BAND_NAMES}


@dataclass
class Minutes:
    """`frame` has `site`, `time`, `utc_offset` (s), `seconds` and `status`, indexed by line."""

    table: Table
    frame: pd.DataFrame
    values: pd.DataFrame
    profile: str | None = None
    notes: list[str] = field(default_factory=list)
    # Columns that may be no acoustic indices. Only a table's first batch is examined.
    clock_columns: list[str] = field(default_factory=list)
    probability_columns: list[str] = field(default_factory=list)
    # Of the table so far, as the ledger holds it.
    level_unit: str = ""


def read_minutes(
    path: Source, site: str | None, default_site: str, indices: Sequence[str] | None
) -> Iterator[Minutes]:
    """A table in batches. `site` outranks its column, and `default_site` serves if it has none."""
    columns: list[str] = []
    level_units, sites_with_levels = set[str](), set[str]()
    for batch in other_programs.with_whole_recordings(_batches(path)):
        notes = list[str]()
        table = other_programs.as_plain_table(batch, default_site, notes)
        if table.frame.empty:
            continue
        times, is_first = _times(table), not columns
        if is_first:
            columns = list(map(table.require, indices)) if indices else index_columns(table, notes)
        sites = site or table.text(_require_site(table))
        frame = times.assign(site=sites, seconds=_seconds(table, table.find("seconds")))
        _refuse_blanks(table, frame)
        frame["status"] = _statuses(table)
        profiles = set(table.text(table.find("profile")).unique()) - {""}
        if len(profiles) > 1:
            raise EcoscapeError(f"{table.name} mixes the profiles {sorted(profiles)}. Split it.")
        # A table with a profile is our own export, which has no codes for missing values.
        values = pd.DataFrame(
            {c: table.numbers(c) if profiles else _values(table, c, notes) for c in columns}
        )
        values = _with_our_spellings(table, values)
        # Under one of our profiles, only the twelve indices are imported.
        levels = [] if profiles - {IMPORTED} else [c for c in values if c in _LEVELS.values()]
        if levels:
            level_units |= set(table.text(table.find("level_unit")).unique()) - {""}
            sites_with_levels.update(frame["site"].unique())
            _refuse_unlike_levels(table, levels, level_units, sites_with_levels)
        is_known_set = profiles or columns == list(other_programs.ANALYSIS_PROGRAMS_INDICES)
        minutes = Minutes(table, frame, values, next(iter(profiles), None), notes)
        minutes.level_unit = min(level_units, default=UNSTATED if levels else "")
        if is_first and not indices and not is_known_set:
            own = values[[column for column in values if column not in SOUND_COLUMNS]]
            minutes.clock_columns = following_the_clock(own, frame["site"], frame["time"])
            minutes.probability_columns = probabilities(own)
        yield minutes


def _batches(path: Source) -> Iterator[Table]:
    """A long table is read once more if a batch has cells such as `1.200` or `03/04/2024`."""
    read = partial(read_batches, path, _TEXT_COLUMNS, typed=True)
    batches = read()
    opening = list(islice(batches, 2))
    if len(opening) == 1:
        return iter(opening)

    @cache
    def examples() -> Table:
        typed = ["number", "datetime", "datetimetz"]
        texts = (batch.frame.select_dtypes(exclude=typed).astype(TEXT) for batch in read())
        return Table(os.fspath(path), pd.concat(map(example_rows, texts)))

    # As an iterator, the list is let go once it has been passed.
    return (replace(batch, examples=examples) for batch in chain(iter(opening), batches))


def _with_our_spellings(table: Table, values: pd.DataFrame) -> pd.DataFrame:
    """Levels and sounds' probabilities are known by name, and are not averaged like an index."""
    spelt = {c: ours for c in values if (ours := sound_column(c) or _LEVELS.get(index_key(c)))}
    for column, ours in spelt.items():
        if list(spelt.values()).count(ours) > 1:
            raise EcoscapeError(f"{table.name} has two columns that read as {ours}. Rename one.")
        # Per cent would make every minute a rainy one.
        if ours in SOUND_COLUMNS and (wrong := (values[column] < 0) | (values[column] > 1)).any():
            line = wrong.idxmax()
            raise table.error(
                line,
                f"{column} is {values[column][line]:g}, but a sound's probability runs from 0 to "
                "1. Scale the column, or give it another name.",
            )
    return values.rename(columns=spelt)


def _refuse_unlike_levels(
    table: Table, levels: list[str], units: set[str], sites: set[str]
) -> None:
    if not can_be_pooled(units, sites):
        raise EcoscapeError(
            f"{table.name} has levels that cannot be compared between its rows: level_unit is "
            f"{listed(sorted(units))}. Import only rows with one calibrated unit, or only one "
            f"site's, or leave out {first_few(levels)} with --indices."
        )


def _values(table: Table, column: str, notes: list[str]) -> pd.Series:
    values = table.numbers(column)
    coded = is_missing_code(values, LONG_MISSING_CODES)
    if not coded.any():
        return values
    line = coded.idxmax()
    notes.append(
        f"{table.name}: {values[line]:g} in {column}, from line {line}, is taken to mean a "
        "missing value."
    )
    return values.mask(coded)


def _require_site(table: Table) -> str:
    try:
        return table.require(*_SITE)
    except EcoscapeError as error:
        raise EcoscapeError(f"{error} Or name the site with --site.") from None


def _times(table: Table) -> pd.DataFrame:
    column, date = table.require(*_TIME), table.find("date")
    if date and date != column and table.frame[column].dtype.kind != "M":
        text = table.text(column)
        if (bare := text.str.fullmatch(r"[\d.,]{1,7}")).any():
            raise table.error(
                bare.idxmax(), f"{column} is {text[bare.idxmax()]!r}. Write it as 04:00:00."
            )
        if text.str.match(r"\d\d?:\d\d").all():
            return _with_utc_offsets(table, table.joined_times(date, column))
    times = table.times(column)
    if len(times) and (times["time"] == times["time"].dt.normalize()).all():
        times["time"] += _time_of_day(table, column)
    return _with_utc_offsets(table, times)


def _with_utc_offsets(table: Table, times: pd.DataFrame) -> pd.DataFrame:
    hours = table.numbers(table.find("utc_offset"))
    if (wrong := hours.abs() > 14).any():
        raise table.error(wrong.idxmax(), "utc_offset must be in hours, from -12 to 14.")
    return times.assign(utc_offset=times["utc_offset"].fillna(hours * 3600))


def _time_of_day(table: Table, column: str) -> pd.Series:
    """For a column of midnights: what the columns `hour`, `minute` and `second` add."""
    units = {unit: table.find(unit) for unit in ("hour", "minute", "second")}
    if not any(units.values()) and not table.text(column).str.contains(r":|T\d").any():
        raise table.error(
            table.frame.index[0], f"{column} is a date with no time of day. Give both."
        )
    zero = pd.Series(pd.Timedelta(0), table.frame.index)
    parts = (pd.to_timedelta(table.numbers(c), unit=unit) for unit, c in units.items() if c)
    return sum(parts, zero).dt.as_unit("us")


def _seconds(table: Table, column: str | None) -> pd.Series:
    seconds = table.numbers(column).fillna(60)
    # In ecoscape's own export, a minute may hold the midpoints of two whole segments.
    longest = other_programs.LONGEST_ROW_SECONDS + (60 if table.find("profile") else 0)
    if (wrong := ~((seconds > 0) & (seconds < longest))).any():
        line = wrong.idxmax()
        raise table.error(
            line, f"{column} is {seconds[line]:g}. A row must stand for a minute, or part of one."
        )
    return seconds


def _statuses(table: Table) -> pd.Series:
    """Our own flags, so that an export comes back as it was. Anything else means nothing."""
    codes = {status.name.lower(): int(status) for status in (*WITH_VALUES, Status.SILENT)}
    return table.text(table.find("status")).map(codes).fillna(int(Status.OK)).astype(np.uint8)


def _refuse_blanks(table: Table, frame: pd.DataFrame) -> None:
    for column, blank in (("time", frame["time"].isna()), ("site", frame["site"] == "")):
        if blank.any():
            raise table.error(
                blank.idxmax(),
                f"it has no {column}. Fill it in, or remove the row if it is no minute.",
            )
