"""A few rows that show how a long table is written.

Whether `1,200` has decimals, or `03/04/2024` is in March, depends on the table's other cells. A
batch that is read together with these rows is judged as the whole table would be.
"""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# In this order, they turn a cell into its form. `Table` tells cells apart by no more than this.
_TO_FORM = (
    (r"(?s)\pL.*", "word"),
    (r"\d{4,}", "long"),
    (r"\b(?:1[3-9]|[2-9]\d)\b", "no month"),
    (r"\b0", "zero"),
    (r"\d", "9"),
)


def example_rows(frame: pd.DataFrame, every_value_of: Collection[str | None] = ()) -> pd.DataFrame:
    """For each column of text, the first row that has each form of cell, or else each value."""
    lines = set[int]()
    for column in frame:
        cells = frame[column].drop_duplicates()
        forms = pa.array(cells)
        if column not in every_value_of:
            for pattern, replacement in _TO_FORM:
                forms = pc.replace_substring_regex(forms, pattern, replacement)
        lines.update(cells.index[~forms.to_pandas().duplicated()])
    return frame.loc[sorted(lines)]
