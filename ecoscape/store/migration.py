"""How the tables of an earlier format become those of the present one.

Every table says which format it was written in, and is converted as it is read. So an earlier study
can be read where it cannot be written, and an upgrade that was killed leaves nothing half done.

To add a column, add it to its `Book`: earlier tables get "", 0, False or NaN there. To change what
a column holds, add a step to `TABLE_STEPS`. The cube needs no step, because an upgraded study is
always laid out, judged and labelled again from its segments.
"""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from ecoscape.store import format1_reasons

FORMAT_VERSION = 2


class TableStep(NamedTuple):
    """`convert` gets the rows of a `table` (a `Book`'s name) that was written before `format`."""

    format: int
    table: str
    convert: Callable[[pd.DataFrame], pd.DataFrame]


TABLE_STEPS = [
    TableStep(2, "recordings", format1_reasons.recordings_with_codes),
    TableStep(2, "waiting", format1_reasons.waiting_with_codes),
]


def converted(table: str, rows: pd.DataFrame, written_in: int) -> pd.DataFrame:
    for step in TABLE_STEPS:
        if step.table == table and written_in < step.format and len(rows):
            rows = step.convert(rows)
    return rows


def converted_model(record: dict) -> dict:
    """Format 1 had a model's `confounds` only among its notes, in these words."""
    confounds = [note for note in record["notes"] if note.startswith("The clusters follow")]
    return {"confounds": confounds, "fitted_ends": {}} | record
