"""Dates and times in the spellings of people and spreadsheets."""

import numpy as np
import pandas as pd

from ecoscape.tables.numbers import any_cell_has

_CLOCK = r"\d:\d\d(?::\d\d(?:\.\d+)?)?|T\d{6}"
_ZONE = r"\s*(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)$"
_OFFSET_PARTS = r"(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?$"
_YEAR_LAST = r"^(?P<a>\d\d?)(?P<mark>[/.-])(?P<b>\d\d?)[/.-](?P<year>\d{4})\b,?(?P<rest>.*)$"
_NAMED_MONTH = r"(?i)(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d{4}"
_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")


class AmbiguousDate(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class MixedDates(Exception):
    def __init__(self, day_first: int, month_first: int) -> None:
        self.day_first, self.month_first = day_first, month_first


def has_year_last(text: pd.Series) -> bool:
    """Whether any date is like `03/04/2024`, whose order the whole column must agree on."""
    return any_cell_has(text, _YEAR_LAST)


def parse_times(text: pd.Series) -> pd.DataFrame:
    """`time` as written (NaT if it is none) and `utc_offset` in seconds (NaN if none is given)."""
    offset = pd.Series(np.nan, index=text.index)
    zoned = text.str.contains(f"(?:{_CLOCK}){_ZONE}")
    if zoned.any():
        parts = text[zoned].str.extract(_OFFSET_PARTS)
        seconds = parts[["hours", "minutes"]].astype(float).fillna(0) @ np.array([3600, 60])
        offset[zoned] = seconds.where(parts["sign"] != "-", -seconds)
        text = text.str.replace(f"({_CLOCK}){_ZONE}", r"\1", regex=True)
    # A year or a month alone is valid ISO 8601, but is no date.
    whole = text.where(text.str.match(r"\d{4}\D\d\d?\D\d|\d{8}"), "")
    time = _parse(whole, "ISO8601")
    other = time.isna() & (text != "")
    if other.any():
        time[other] = _other_spellings(text[other])
    return pd.DataFrame({"time": time, "utc_offset": offset})


def _parse(text: pd.Series, form: str) -> pd.Series:
    parsed = pd.to_datetime(text, format=form, errors="coerce", utc=True)
    return parsed.dt.tz_localize(None).dt.as_unit("us")


def _other_spellings(text: pd.Series) -> pd.Series:
    parts = text.str.extract(_YEAR_LAST).dropna(subset="year")
    if len(parts):
        day, month = ("a", "b") if _day_comes_first(parts) else ("b", "a")
        text = text.copy()
        text[parts.index] = parts["year"] + "-" + parts[month] + "-" + parts[day] + parts["rest"]
    text = text.str.replace(r"^(\d{8})_(\d{6})$", r"\1T\2", regex=True)
    year_first = text.str.match(r"\d{4}\D(?:0?\d|1[0-2])\D\d|\d{8}T")
    # A zone's abbreviation (EST) means different things in different countries.
    unknown_zone = text.str.contains(r"\d:\d\d.*\b[A-Z]{3,5}$")
    usable = (year_first | text.str.contains(_NAMED_MONTH)) & ~unknown_zone
    time = _parse(text.where(usable, ""), "ISO8601")
    rest = usable & time.isna()
    time[rest] = _parse(text[rest], "mixed")
    serial = text.str.fullmatch(r"[2-7]\d{4}(?:[.,]\d+)?")
    days = text[serial].str.replace(",", ".").astype(float)
    time[serial] = _SPREADSHEET_EPOCH + pd.to_timedelta((days * 86_400).round(), unit="s")
    return time


def _day_comes_first(parts: pd.DataFrame) -> bool:
    a, b = parts["a"].astype(int), parts["b"].astype(int)
    by_day, by_month = (a > 12) & (b <= 12), (a <= 12) & (b > 12)
    if by_day.any() and by_month.any():
        raise MixedDates(by_day.idxmax(), by_month.idxmax())
    day_first = (a > 12).any() or (parts["mark"] == ".").all()
    if day_first == (b > 12).any() and (a != b).any():
        raise AmbiguousDate((a != b).idxmax())
    return bool(day_first)
