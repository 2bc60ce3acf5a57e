"""A table of events reads the same, wherever its batches fall."""

import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_batches import batches_of, tables

from ecoscape import EcoscapeError
from ecoscape.events.tables import read_events

LABELS = ["Wren", "wren", "WREN", "wren.", "a", "A", "nocall", ""]
SECONDS = [
    "7",
    "1.200",
    "1,200",
    "0,25",
    "2,5",
    "2.5",
    "1.200,5",
    "1,200.5",
    "1:02,500",
    "1:12,500",
]
FILES = ["a.wav", "D:/wood/b.wav"]
# The cells that each column of each kind of table may have.
KINDS = [
    {"file": FILES, "start": SECONDS, "label": LABELS, "species": LABELS, "note": ["", "0,5"]},
    {"file": FILES, "taxon": ["", "Turdus"], "code": LABELS, "confidence": ["high", "", "0,5"]},
    {
        "site": ["wood"],
        "time": ["03/04/2024 05:00", "13/04/2024 05:00", "04/13/2024 05:00", "04.04.2024 05:00"],
        "start": ["1"],
    },
    {
        "Selection": ["1", "2"],
        "View": ["Waveform 1", "Spectrogram 1"],
        "Channel": ["1", "2"],
        "Begin Time (s)": ["1", "2.125"],
        "Begin File": FILES,
        "Call": LABELS,
        "Notes": ["", "faint"],
    },
    {
        "IN FILE": FILES,
        "OFFSET": SECONDS,
        "AUTO ID": ["Pip35", "NoID"],
        "MANUAL ID": ["", "Pip35", "pip35"],
        "PULSES": ["3"],
    },
]


def in_batches(path, rows, columns):
    with batches_of(rows, columns):
        return read_events(path)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(tables(KINDS, most_rows=6), st.integers(1, 3))
def test_the_size_of_the_batches_changes_nothing(cells, rows):
    with tempfile.TemporaryDirectory() as home:
        cells.to_csv(path := Path(home, "table.csv"), sep=";", index=False)
        try:
            whole = read_events(path)
        except EcoscapeError:
            with pytest.raises(EcoscapeError):
                in_batches(path, rows, cells.shape[1])
            return
        cut = in_batches(path, rows, cells.shape[1])
    pd.testing.assert_frame_equal(cut.events, whole.events)
    pd.testing.assert_frame_equal(cut.mentions, whole.mentions)
    assert (cut.listened, cut.origin) == (whole.listened, whole.origin)


def test_a_late_batch_decides_the_spelling_and_the_decimal_mark(tmp_path):
    text = "file;start;label\na.wav;1.200;wren\na.wav;5;Wren\na.wav;1.300,5;Wren\n"
    (tmp_path / "table.csv").write_text(text)
    events = in_batches(tmp_path / "table.csv", 1, 3).events
    assert events["start"].tolist() == [1200, 5, 1300.5]
    assert set(events["label"]) == {"Wren"}


@pytest.mark.parametrize("views", [["Spectrogram 1"], ["Waveform 1", "Spectrogram 1"]])
def test_raven_tables_that_were_pasted_together_keep_every_selection(tmp_path, views):
    """Each of them numbered its selections from 1."""
    header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tSpecies\n"
    rows = [f"1\t{view}\t1\t0\t3\t{label}\n" for label in ("Wren", "Robin") for view in views]
    (tmp_path / "table.txt").write_text(header + "".join(rows))
    assert read_events(tmp_path / "table.txt").events["label"].tolist() == ["Wren", "Robin"]
