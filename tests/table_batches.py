"""Small tables, and small batches to read them in."""

from unittest.mock import patch

import pandas as pd
from hypothesis import strategies as st

from ecoscape.tables import reading


@st.composite
def tables(draw, kinds, most_rows):
    """A column keeps to a few of its cells, or nearly every table would be refused."""
    columns, rows = draw(st.sampled_from(kinds)), draw(st.integers(2, most_rows))
    cells = {}
    for name, choices in columns.items():
        few = draw(st.lists(st.sampled_from(choices), min_size=1, max_size=3))
        cells[name] = draw(st.lists(st.sampled_from(few), min_size=rows, max_size=rows))
    return pd.DataFrame(cells)


def batches_of(rows, columns):
    return patch.object(reading, "_CELLS_PER_BATCH", rows * (columns + 1))
