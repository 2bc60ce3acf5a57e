"""A table of indices reads the same, wherever its batches fall."""

import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_batches import batches_of, tables

from ecoscape import EcoscapeError
from ecoscape.pipeline.measure.minute_tables import read_minutes

NUMBERS = ["7", "", "1.200", "1,200", "-1,200", "0,25", "2,5", "2.5", "1.200,5", "1,200.5"]
DATES = ["03/04/2024", "13/04/2024", "04/13/2024", "04/04/2024", "03.04.2024", "2024-04-03"]
# The cells that each column of each kind of table may have.
KINDS = [
    {"site": ["x"], "time": [f"{date} 05:00" for date in DATES], "a": ["1"], "b": ["2"]},
    {"site": ["x"], "date": DATES, "time": ["05:00"], "a": ["1"], "b": ["2"]},
    {"site": ["x"], "time": ["2024-04-03 05:00"], "a": NUMBERS, "b": NUMBERS},
    {"IN FILE": ["x.wav"], "DATE": DATES, "TIME": ["05:00:00"], "a": NUMBERS, "b": ["2"]},
]


def read(cells, rows_in_a_batch, separator=";", indices=("a", "b")):
    with tempfile.TemporaryDirectory() as home, batches_of(rows_in_a_batch, cells.shape[1]):
        cells.to_csv(path := Path(home, "table.csv"), sep=separator, index=False)
        batches = read_minutes(path, None, "x", indices)
        return pd.concat(batch.frame.join(batch.values) for batch in batches)


def minutes(**columns):
    return pd.DataFrame({"site": "x", "time": "2024-04-03 05:00", "a": "1", "b": "2"} | columns)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(tables(KINDS, most_rows=5), st.integers(1, 3), st.sampled_from(";,"))
def test_the_size_of_the_batches_changes_nothing(cells, rows, separator):
    try:
        whole = read(cells, 100, separator)
    except EcoscapeError:
        with pytest.raises(EcoscapeError):
            read(cells, rows, separator)
    else:
        pd.testing.assert_frame_equal(read(cells, rows, separator), whole)


def test_another_batch_shows_what_a_mark_means():
    assert read(minutes(a=["1.200", "1.300,5"]), 1)["a"].tolist() == [1200, 1300.5]
    assert read(minutes(a=["1,200", "1,300"], b=["0,25", "2"]), 1)["a"].tolist() == [1.2, 1.3]


def test_decimal_commas_in_quotes_put_a_point_in_doubt():
    """As an online spreadsheet saves a table in German."""
    with pytest.raises(EcoscapeError, match="decimals or thousands"):
        read(minutes(a=["950", "1.200"], b="0,25"), 100, ",")


def test_batches_with_the_day_first_and_the_month_first_are_refused():
    with pytest.raises(EcoscapeError, match=r"line 3: .* month first, but line 2 has '13/04/2024"):
        read(minutes(time=["13/04/2024 05:00", "04/14/2024 05:00"]), 1)


def test_kaleidoscopes_dates_are_judged_by_the_whole_table():
    cells = minutes(DATE=["03/04/2024", "13/04/2024"], time="05:00:00", IN_FILE=["x.wav", "y.wav"])
    assert read(cells, 1)["time"].dt.day.tolist() == [3, 13]


@pytest.mark.parametrize("rows_in_a_batch", [1, 3, 4])
def test_kaleidoscopes_rows_of_one_recording_stay_together(rows_in_a_batch):
    """Together they show which channel is the first, and that TIME is the recording's start."""
    rows = [
        (f"{hour}.wav", channel, offset, "2024-04-03", f"0{hour}:00:00", channel, 2)
        for hour in (5, 6)
        for channel in (0, 1)
        for offset in (0, 60)
    ]
    cells = pd.DataFrame(rows, columns=["IN FILE", "CHANNEL", "OFFSET", "DATE", "TIME", "a", "b"])
    found = read(cells, rows_in_a_batch)
    assert found["time"].dt.strftime("%H:%M").tolist() == ["05:00", "05:01", "06:00", "06:01"]
    assert found["a"].tolist() == [0] * 4


@pytest.mark.parametrize("rows_in_a_batch", [1, 3, 4])
@pytest.mark.parametrize("offsets_run_on", [False, True])
def test_analysis_programs_joined_recordings_are_placed_by_the_whole_table(
    rows_in_a_batch, offsets_run_on
):
    rows = [
        (f"x_20240403_0{5 + hour}0000.wav", minute * 60 + hour * 3600 * offsets_run_on, -70, 5)
        for hour in (0, 1, 2)
        for minute in (0, 1)
    ]
    cells = pd.DataFrame(rows, columns=["FileName", "ResultStartSeconds", "BackgroundNoise", "Snr"])
    found = read(cells, rows_in_a_batch, indices=["BGN", "SNR"])
    expected = ["05:00", "05:01", "06:00", "06:01", "07:00", "07:01"]
    assert found["time"].dt.strftime("%H:%M").tolist() == expected
