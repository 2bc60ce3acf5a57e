"""Find the table in a file, however it was saved."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from os import PathLike, fspath
from typing import IO, NamedTuple, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from bs4.dammit import UnicodeDammit

from ecoscape.errors import EcoscapeError
from ecoscape.locations import absolute, is_remote
from ecoscape.tables.remote import open_url
from ecoscape.tables.table import TEXT, Table, TableError, column_key, tidy_cells
from ecoscape.windows import openable

Source = str | PathLike[str]
MAX_COLUMNS = 2_000
_SEPARATORS = ",\t;|"
_HEAD_BYTES = 1 << 20
_HEADER_WITHIN_ROWS = 40
_CELLS_PER_BATCH = 6_000_000
_NUMBER_OR_DATE = r"[-+]?\d[-+\d.,:/T ]*"
_QUOTED_WITH_COMMA = r'"[-+]?[\d.]+,\d[\d.,]*"'
_BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan"]


class _Layout(NamedTuple):
    separator: str
    rows_above_data: int
    names: list[str]
    header_width: int


def read_table(path: Source, expect: Collection[str] = (), *, header: bool = True) -> Table:
    """A whole CSV, tab-separated or Parquet file, gzipped or not.

    The header is the row that holds the most of the column names in `expect`. With
    `header=False` the columns are named "0", "1" and so on.
    """
    batches = list(read_batches(path, expect, header=header))
    return replace(batches[0], frame=pd.concat([batch.frame for batch in batches]))


def read_batches(
    path: Source, expect: Collection[str] = (), *, header: bool = True, typed: bool = False
) -> Iterator[Table]:
    """A table in pieces of bounded size; always at least one.

    With `typed`, columns that are not in `expect` may come as numbers, which is much faster.
    """
    name = fspath(path)
    with _opened(name) as file:
        head = _head_of(file)
        if head.startswith(b"PAR1"):
            yield from (Table(name, frame) for frame in _parquet_frames(file, typed))
        elif head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise EcoscapeError(f"{name} is a workbook or an archive. Save the table as CSV.")
        else:
            yield from _text_tables(file, head, name, set(map(column_key, expect)), header, typed)


def first_rows(path: Source) -> list[list[str]]:
    """The rows of a text file among which a header may be, without reading the whole table."""
    name = fspath(path)
    with _opened(name) as file:
        head = _decoded(_head_of(file)).unicode_markup or ""
    return _first_rows(head, _find_layout(head, name, set(), header=False).separator)


def _head_of(file: IO[bytes]) -> bytes:
    head = file.read(_HEAD_BYTES)
    if len(head) == _HEAD_BYTES and b"\0" not in head:
        head += file.readline(_HEAD_BYTES)  # So as not to end inside a character.
    file.seek(0)
    return head


def _decoded(head: bytes) -> UnicodeDammit:
    return UnicodeDammit(head or b"\n", user_encodings=["utf-8", "windows-1252"])


@contextmanager
def _opened(name: str) -> Iterator[IO[bytes]]:
    try:
        # Not fsspec.open, which takes brackets in a name for a wildcard.
        if is_remote(location := absolute(name)):
            store, key = open_url(location)
            stored = store.open(key)
        else:
            stored = open(openable(location), "rb")  # noqa: SIM115
        with stored, gzip.open(stored) if name.lower().endswith(".gz") else stored as file:
            yield cast(IO[bytes], file)
    except FileNotFoundError:
        raise EcoscapeError(f"{name} does not exist. Check the path.") from None
    except UnicodeError:
        raise EcoscapeError(f"{name} is not readable text. Save it as CSV UTF-8.") from None
    except (
        OSError,
        EOFError,
        zlib.error,
        csv.Error,
        pd.errors.ParserError,
        pa.ArrowException,
    ) as e:
        cause = str(e).split("C error: ")[-1].strip()
        raise EcoscapeError(
            f"{name} cannot be read as a table ({cause}). Mend it, or save it again as CSV."
        ) from None


def _parquet_frames(file: IO[bytes], typed: bool) -> Iterator[pd.DataFrame]:
    # Buffering ahead would keep all of the file that has been read in memory.
    parquet = pq.ParquetFile(file, pre_buffer=False)
    rows = _CELLS_PER_BATCH // max(len(parquet.schema_arrow), 1)
    batches = parquet.iter_batches(rows) if parquet.metadata.num_rows else [parquet.read()]
    first = 1
    for batch in batches:
        frame = batch.to_pandas(ignore_metadata=True).drop(
            columns="__index_level_0__", errors="ignore"
        )
        frame.index = pd.RangeIndex(first, first + len(frame))
        first += len(frame)
        yield frame if typed else frame.astype("str").fillna("")


def _text_tables(
    file: IO[bytes], head: bytes, name: str, expect: set[str], header: bool, typed: bool
) -> Iterator[Table]:
    decoded = _decoded(head)
    first_lines = decoded.unicode_markup or ""
    layout = _find_layout(first_lines, name, expect, header)
    width = len(layout.names)
    # Decimal commas are judged by `Table.numbers`, which must see every cell as it was typed.
    typed &= not re.search(_QUOTED_WITH_COMMA if layout.separator == "," else ",", first_lines)
    numeric = [i for i, n in enumerate(layout.names) if typed and column_key(n) not in expect]
    with io.TextIOWrapper(file, decoded.original_encoding or "utf-8") as text:
        if text.read(1) != "\ufeff":
            text.seek(0)
        above = list(islice(csv.reader(text, delimiter=layout.separator), layout.rows_above_data))
        # The spare column catches cells beyond the header, which would otherwise be dropped.
        columns = range(width + 1)
        chunks = pd.read_csv(
            _DataLines(layout, text),
            sep=layout.separator,
            names=columns,
            dtype={i: TEXT for i in columns if i not in numeric} if numeric else TEXT,
            na_values=dict.fromkeys(numeric, _BLANKS),
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=layout.separator != "\t",
            low_memory=False,
            chunksize=_CELLS_PER_BATCH // (width + 1),
        )
        # Excel's `sep=;` would be wrong above the same table written with commas.
        title = [row for row in above[:-1] if "".join(row).strip().lower() != "sep="]
        for frame in chunks:
            frame.index += layout.rows_above_data
            yield Table(name, _tidy(frame, layout.names, name), title)


class _DataLines(io.TextIOBase):
    """The rows below the header, behind an empty row that tells pandas the number of columns."""

    def __init__(self, layout: _Layout, rest: IO[str]) -> None:
        self._layout, self._rest = layout, rest
        self._first_line = layout.separator * len(layout.names) + "\n"
        self._inside_quotes = False

    def read(self, size: int | None = -1) -> str:
        first_line, self._first_line = self._first_line, ""
        text = (self._rest.read(size or -1) + self._rest.readline()).replace("\0", "")
        if self._layout.separator in ",;" and self._layout.separator + " " in text:
            return first_line + "\n".join(map(self._with_text_quoted, text.split("\n")))
        self._inside_quotes ^= text.count('"') % 2 == 1
        return first_line + text

    def _with_text_quoted(self, line: str) -> str:
        """BirdNET and people leave `wet, windy` unquoted. The space shows that it is one cell."""
        separator, width = self._layout.separator, self._layout.header_width
        self._inside_quotes ^= line.count('"') % 2 == 1
        if self._inside_quotes or '"' in line or line.count(separator) < width:
            return line
        cells = re.split(f"{separator}(?! +\\S)", line)
        return separator.join(f'"{cell}"' for cell in cells) if len(cells) == width else line


def _find_layout(head: str, name: str, expect: set[str], header: bool) -> _Layout:
    """Try each separator on the first rows, and take the row that is most like a header."""
    rows_by = {separator: _first_rows(head, separator) for separator in _SEPARATORS}
    best_score, separator, number = (0, 0), "", 0
    for candidate in range(_HEADER_WITHIN_ROWS):
        for mark, rows in rows_by.items():
            row = rows[candidate] if candidate < len(rows) else []
            known = len(expect.intersection(map(column_key, row))) if header else 0
            # Without a header to go by, a tab outranks commas, which labels and decimals hold.
            tabbed = not header and mark == "\t" and len(row) > 1
            score = (known + tabbed, sum(map(bool, row)))
            if score <= best_score:
                continue
            if header and best_score[0] and candidate > number:
                same_line = rows_by[separator][candidate : candidate + 1] or [[]]
                if _is_data(same_line[0], rows_by[separator][number]):
                    continue
            best_score, separator, number = score, mark, candidate
    if not separator:
        if header:
            raise EcoscapeError(f"{name} is empty. It needs at least a row of column names.")
        return _Layout(",", 0, ["0"], 1)
    row, widest = rows_by[separator][number], max(map(len, rows_by[separator]))
    if widest > MAX_COLUMNS:
        raise EcoscapeError(
            f"{name} has {widest:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Keep only the columns that you need."
        )
    if not header:
        return _Layout(separator, 0, [str(i) for i in range(widest)], widest)
    return _Layout(separator, number + 1, row + [""] * (widest - len(row)), len(row))


def _first_rows(head: str, separator: str) -> list[list[str]]:
    reader = csv.reader(
        io.StringIO(head, newline=None), delimiter=separator, skipinitialspace=separator != "\t"
    )
    rows = []
    # Under the wrong separator, a quote can seem to open a cell that never ends.
    with suppress(csv.Error):
        for row in islice(reader, _HEADER_WITHIN_ROWS):
            rows.append([cell.strip() for cell in row])
    return rows


def _is_data(row: list[str], header: list[str]) -> bool:
    """Whether a row fills the columns of a header above it, and has a number or a date."""
    return len(row) == len(header) > 1 and any(re.fullmatch(_NUMBER_OR_DATE, cell) for cell in row)


def _tidy(frame: pd.DataFrame, names: list[str], name: str) -> pd.DataFrame:
    """Strip the cells, drop empty rows and unnamed columns, and name the rest."""
    cells, filled = [], np.empty(frame.shape[::-1], bool)
    for place, (_, column) in enumerate(frame.items()):
        if pd.api.types.is_numeric_dtype(column):
            cells.append(column.array)
            filled[place] = column.notna()
        else:
            cells.append(pd.array(text := _unquoted(column), TEXT))
            filled[place] = pc.binary_length(text)
    named = [i for i, title in enumerate(names) if title]
    stray = filled[named[-1] + 1 :].any(axis=0)
    if stray.any():
        raise TableError(
            name,
            frame.index[stray.argmax()],
            "it has more cells than the header has names. Put quotes round any cell that holds "
            "the separator, and give every column a name.",
        )
    is_fence = (filled.sum(axis=0) == 1) & np.asarray(cells[0] == "```")
    kept = np.flatnonzero(filled.any(axis=0) & ~is_fence)
    titles = _unquoted(pd.Series([re.sub(r"\s+", " ", names[i]) for i in named])).to_pylist()
    columns = {}
    for title, place in zip(titles, named, strict=True):
        if title in columns:
            raise EcoscapeError(f"{name} has two columns named {title!r}. Rename or remove one.")
        columns[title] = cells[place]
    return pd.DataFrame(columns, frame.index, copy=False).take(kept)


def _unquoted(cells: pd.Series) -> pa.Array:
    """Tidy text, less the quote that kept a spreadsheet from taking it for a formula."""
    text = tidy_cells(cells)
    quoted = pc.any(pc.starts_with(text, "'")).as_py()
    return pc.replace_substring_regex(text, r"^'('*[=+\-@])", r"\1") if quoted else text
