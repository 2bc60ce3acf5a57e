"""Cut a table of events into batches, so that where they fall changes no result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from ecoscape.events.programs import read_audacity
from ecoscape.tables.examples import example_rows
from ecoscape.tables.reading import read_batches, read_table
from ecoscape.tables.table import Table

# A batch, and the lines in it that are borrowed from other batches to show how to read it.
Cells = tuple[Table, list[int]]


@dataclass(frozen=True)
class _LongTable:
    """It is read again each time that it is iterated."""

    examples: Table
    header_words: list[str]

    def __iter__(self) -> Iterator[Cells]:
        for table in read_batches(self.examples.name, self.header_words):
            if len(table.frame):
                borrowed = self.examples.frame.drop(table.frame.index, errors="ignore")
                frame = pd.concat([borrowed, table.frame]).sort_index()
                yield replace(table, frame=frame), borrowed.index.tolist()


def batches_of(name: str, header_words: list[str]) -> Iterable[Cells]:
    """One or more, which may be iterated many times. A list, if the table is held whole."""
    if labels := read_audacity(name, header_words):
        return [(labels, [])]
    tables = read_batches(name, header_words)
    kept, is_long = next(tables), False
    for table in tables:
        # Which of Raven's views there are, and which labels Kaleidoscope gives to bats.
        listed = [table.find(column) for column in ("View", "Channel", "AUTO ID")]
        examples = example_rows(pd.concat([kept.frame, table.frame]), listed)
        kept, is_long = replace(table, frame=examples), True
    if not is_long or kept.frame.empty:
        return [(kept, [])]
    # A selection's rows may lie far apart. People draw these, so they are never millions.
    if has_several_views(kept):
        return [(read_table(name, header_words), [])]
    return _LongTable(kept, header_words)


def has_several_views(table: Table) -> bool:
    """Raven then lists a selection once for each view and channel."""
    if not (table.find("Selection") and table.find("View")):
        return False
    columns = filter(None, map(table.find, ("View", "Channel")))
    return any(len(table.frame[column].unique()) > 1 for column in columns)
