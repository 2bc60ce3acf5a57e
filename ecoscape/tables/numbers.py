"""Numbers in the spellings of people, spreadsheets and weather services."""

from enum import Enum, auto

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING_WORDS = (
    *("", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "missing", "no data", "nodata"),
    *("nd", "m", "?", ".", "-", "--", "---", "–", "—", "#n/a"),
)
# Only one reading is possible: 1,200.5 and 1,200,000 (or 12,00,000), and 1.200,5 and 1.200.000.
_GROUPED_BY_COMMAS = r"[+-]?[1-9]\d{0,2}(?:,\d{2,3})*(?:,\d{3}\.\d*|,\d{2,3},\d{3})"
_GROUPED_BY_POINTS = r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*|\.\d{3})"
_COMMA_EITHER_WAY = r"[+-]?[1-9]\d{0,2},\d{3}"
_POINT_EITHER_WAY = r"[+-]?[1-9]\d{0,2}\.\d{3}"

_LONG_CODES = [999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99_999, 99_999.9, 999_999, 32_767]
LONG_MISSING_CODES = (*_LONG_CODES, *(-code for code in _LONG_CODES), -8888, -32_768)
MISSING_CODES = (*LONG_MISSING_CODES, 99.99, -99, -99.9, -99.99)
# A positive code could be a true count, so it must be this many times the largest other value.
_TIMES_THE_LARGEST = 3


class DecimalCommas(Enum):
    """What a whole table shows. `1,2` could also be a list, but `0,25` or `1,2345` hardly is."""

    NONE = auto()
    LIKELY = auto()
    CERTAIN = auto()


def any_cell_has(cells: pd.Series, pattern: str) -> bool:
    """As `str.contains(pattern).any()`, without the steps of pandas that slow a small table."""
    return bool(pc.any(pc.match_substring_regex(pa.array(cells.array), pattern)).as_py())


def decimal_commas_in(columns: list[pd.Series]) -> DecimalCommas:
    with_commas = [cells for cells in columns if any_cell_has(cells, r"\d,\d")]
    for shown, pattern in (
        (DecimalCommas.CERTAIN, r"[+-]?(?:0,\d+|\d+,\d{4,})"),
        (DecimalCommas.LIKELY, r"[+-]?\d+,\d\d?"),
    ):
        if any(cells.str.fullmatch(pattern).any() for cells in with_commas):
            return shown
    return DecimalCommas.NONE


def has_doubtful_marks(cells: pd.Series) -> bool:
    """Whether any is like `1,200` or `1.200`, which only other cells can explain."""
    return any_cell_has(cells, rf"^\D?(?:{_COMMA_EITHER_WAY}|{_POINT_EITHER_WAY})$")


class AmbiguousNumber(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def parse_numbers(text: pd.Series, in_table: DecimalCommas) -> pd.Series:
    """Floats, with NaN for each cell that is not a number.

    `1,200` and `1.200` are read as the other cells show, or else refused.
    """
    if in_table is not DecimalCommas.NONE or any_cell_has(text, r"[^\d.eE+-]|\..*\."):
        text = _with_decimal_points(_in_plain_characters(text), in_table)
    values = pd.to_numeric(text.to_numpy(object), errors="coerce")
    return pd.Series(values, text.index, float, text.name)


def _in_plain_characters(text: pd.Series) -> pd.Series:
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("−", "-").str.replace("∞", "inf")
    return text.str.replace(r"[ '’](\d\d\d)\b", r"\1", regex=True)


def _with_decimal_points(text: pd.Series, in_table: DecimalCommas) -> pd.Series:
    if in_table is DecimalCommas.NONE and not any_cell_has(text, r",|\..*\."):
        return text
    by_commas = text.str.fullmatch(_GROUPED_BY_COMMAS)
    by_points = text.str.fullmatch(_GROUPED_BY_POINTS)
    unsure_comma = text.str.fullmatch(_COMMA_EITHER_WAY)
    unsure_point = text.str.fullmatch(_POINT_EITHER_WAY)
    decimal_comma = (by_points | (text.str.contains(r"\d,\d") & ~by_commas & ~unsure_comma)).any()
    decimal_point = (by_commas | (text.str.contains(r"\.\d") & ~by_points & ~unsure_point)).any()

    if by_commas.any() and not decimal_comma:
        by_commas |= unsure_comma
    elif by_points.any() and not decimal_point:
        by_points |= unsure_point
    else:
        decimal_comma |= in_table is DecimalCommas.CERTAIN and not decimal_point
        doubtful = unsure_comma & (decimal_point or not decimal_comma)
        if decimal_comma or (in_table is DecimalCommas.LIKELY and not decimal_point):
            doubtful |= unsure_point
        if doubtful.any():
            raise AmbiguousNumber(doubtful.idxmax())
    text = text.mask(by_commas, text.str.replace(",", ""))
    return text.mask(by_points, text.str.replace(".", "")).str.replace(",", ".")


def is_missing_code(values: pd.Series, codes: tuple[float, ...] = MISSING_CODES) -> pd.Series:
    """Which values are codes such as -9999, which stand for a measurement that was not made.

    A code counts only if it lies far outside the other values, so 999.9 hPa and -99 dB are kept.
    """
    suspect = pd.Series(np.isin(values.to_numpy(float), codes), values.index)
    if not suspect.any():
        return suspect
    others = values[~suspect & np.isfinite(values)]
    if others.empty:
        return suspect
    low, high = others.min(), others.max()
    far_below = (values < 0) & ((low >= 0) | (values < low - max(high - low, -low / 2)))
    return suspect & (far_below | (values > _TIMES_THE_LARGEST * max(high, 0)))
