"""A table's cells, read as text, numbers or times, with errors that name the line."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ecoscape.errors import EcoscapeError
from ecoscape.tables.numbers import (
    MISSING_WORDS,
    AmbiguousNumber,
    DecimalCommas,
    decimal_commas_in,
    has_doubtful_marks,
    parse_numbers,
)
from ecoscape.tables.times import AmbiguousDate, MixedDates, has_year_last, parse_times

TEXT = pd.api.types.pandas_dtype("str")


class TableError(EcoscapeError):
    """A fault in one line of a table. `cause` says what is wrong, without saying where."""

    def __init__(self, table: str, line: int, cause: str) -> None:
        super().__init__(table, line, cause)
        self.table, self.line, self.cause = table, line, cause

    def __str__(self) -> str:
        return f"{self.table}, line {self.line}: {self.cause}"


def column_key(name: object) -> str:
    """A column's name without its case, spaces and punctuation."""
    return _key_of(str(name))


@lru_cache(maxsize=4096)
def _key_of(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def tidy_text(cells: pd.Series) -> pd.Series:
    """Stripped cells with composed accents."""
    return pd.Series(tidy_cells(cells), cells.index, TEXT, cells.name, copy=False)


def tidy_cells(cells: pd.Series) -> pa.Array:
    """As `tidy_text`. Each step of pandas costs more than all the cells of a small table."""
    text = pa.array(cells.array.astype(TEXT, copy=False), pa.large_string())
    text = pc.utf8_trim_whitespace(text.fill_null("") if text.null_count else text)
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    return pa.array(pd.Series(text, dtype=TEXT).str.normalize("NFC"))


@dataclass(frozen=True)
class Table:
    """`frame` is indexed by line number; `name` is the file, for messages."""

    name: str
    frame: pd.DataFrame
    # The cells of any rows above the column names.
    title_rows: Sequence[Sequence[str]] = ()
    # If this is a batch of a table: gives the `example_rows` of the whole of it.
    examples: Callable[[], "Table"] | None = None

    def find(self, *aliases: str) -> str | None:
        """The column that has the first of these names, however it is spelt."""
        for alias in aliases:
            if matches := self._columns_by_key.get(column_key(alias)):
                return alias if alias in matches else matches[0]
        return None

    @cached_property
    def _columns_by_key(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for column in self.frame.columns.tolist():
            columns.setdefault(column_key(column), []).append(column)
        return columns

    def require(self, *aliases: str) -> str:
        column = self.find(*aliases)
        if column is None:
            found = ", ".join(map(repr, self.frame.columns[:12]))
            raise EcoscapeError(
                f"{self.name} has no column {aliases[0]!r} (its columns are {found}). "
                "Add it, or mend the row of column names."
            )
        return column

    def error(self, line: int, cause: str) -> TableError:
        return TableError(self.name, line, cause)

    def text(self, column: str | None) -> pd.Series:
        """The column's cells; "" where empty, and throughout if there is no such column."""
        if column is None:
            return pd.Series(pa.repeat("", len(self.frame)), self.frame.index, TEXT)
        return tidy_text(self.frame[column])

    def numbers(self, column: str | None) -> pd.Series:
        """Floats, with NaN for empty cells. A decimal comma is read as a point."""
        if column is None:
            return pd.Series(float("nan"), self.frame.index)
        if pd.api.types.is_numeric_dtype(cells := self.frame[column]):
            return cells.astype(float)
        text, in_table = tidy_text(cells), self._decimal_commas
        if self.examples and has_doubtful_marks(text):
            examples = self.examples()
            text, in_table = _with_examples(text, examples), examples._decimal_commas
        try:
            values = parse_numbers(text, in_table)
        except AmbiguousNumber as ambiguous:
            raise self.error(
                ambiguous.line,
                f"{column} is {text[ambiguous.line]!r}, where the mark may be for decimals or "
                "thousands. Write numbers with a decimal point and no thousands separator.",
            ) from None
        if (
            values.hasnans
            and (wrong := values.isna() & ~text.str.lower().isin(MISSING_WORDS)).any()
        ):
            line = wrong.idxmax()
            raise self.error(
                line, f"{column} is {text[line]!r}, which is not a number. Mend or empty the cell."
            )
        return values.iloc[: len(cells)]

    @cached_property
    def _decimal_commas(self) -> DecimalCommas:
        return decimal_commas_in([cells for _, cells in self.frame.items() if cells.dtype == TEXT])

    def joined_times(self, date: str | None, clock: str | None) -> pd.DataFrame:
        """As `times`, from a column of dates and one of times of day. NaT if either is empty."""
        days, of_day = self.times(date)["time"], self.text(clock)
        text = np.datetime_as_string(days.to_numpy(), "D")
        joined = pd.Series(text, days.index, "str") + " " + of_day
        cells = joined.where(days.notna() & (of_day != ""), "").to_frame(str(clock))
        return Table(self.name, cells).times(str(clock))

    def times(self, column: str | None) -> pd.DataFrame:
        """`time` as written (NaT where empty), and `utc_offset` in seconds (NaN if not given)."""
        if column is not None and pd.api.types.is_datetime64_any_dtype(self.frame[column]):
            given = self.frame[column]
            time = given.dt.tz_localize(None)
            offset = (
                (time - given.dt.tz_convert(None)).dt.total_seconds() if given.dt.tz else np.nan
            )
            return pd.DataFrame({"time": time.dt.as_unit("us"), "utc_offset": offset})
        text = self.text(column)
        if self.examples and has_year_last(text):
            text = _with_examples(text, self.examples())
        try:
            parsed = parse_times(text)
        except AmbiguousDate as ambiguous:
            raise self.error(
                ambiguous.line,
                f"{column} is {text[ambiguous.line]!r}, which does not show which is the day and "
                "which the month. Write dates as 2024-03-10.",
            ) from None
        except MixedDates as mixed:
            raise self.error(
                mixed.month_first,
                f"{column} is {text[mixed.month_first]!r}, with the month first, but line "
                f"{mixed.day_first} has {text[mixed.day_first]!r}. Write dates as 2024-03-10.",
            ) from None
        wrong = parsed["time"].isna() & ~text.str.lower().isin(MISSING_WORDS)
        if wrong.any():
            line = wrong.idxmax()
            raise self.error(
                line,
                f"{column} is {text[line]!r}, which is not a date or time. "
                "Write it as 2024-03-10 or 2024-03-10 05:30.",
            )
        return parsed.iloc[: len(self.frame)]


def _with_examples(cells: pd.Series, examples: Table) -> pd.Series:
    """A batch's cells, and then the examples that other batches give of the same column."""
    return pd.concat([cells, examples.text(str(cells.name)).drop(cells.index, errors="ignore")])
