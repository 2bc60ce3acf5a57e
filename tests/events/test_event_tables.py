import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ecoscape import EcoscapeError
from ecoscape.events.table_writing import write_events
from ecoscape.events.tables import read_events

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)"


def read(tmp_path, text, name="table.csv", **options):
    (tmp_path / name).write_bytes(text.encode())
    return read_events(tmp_path / name, **options)


def rows(table):
    return [(Path(e.file).name, e.start, e.end, e.label) for e in table.events.itertuples()]


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("Audacity_labels.txt", 2, (0, 1, "Test Label 1")),
        ("spinetail.txt", 18, (0.101385, 0.36752, "SP")),
        ("G001_20211129_060000.Table.1.selections.txt", 6, (9.877704, 33.414861, "")),
        ("MSD-0003_20180427_2minstart00.Table.1.selections.txt", 10, (1.897648, 4.110571, "WOTH")),
        ("Recording_1_Segment_07.Table.1.selections.txt", 279, (0.178096, 3.390418, "NOCA")),
        ("soundscape.BirdNET.results.csv", 31, (0, 3, "Black-capped Chickadee")),
        ("soundscape.BirdNET.selection.table.txt", 25, (0, 3, "Black-capped Chickadee")),
    ],
)
def test_real_tables_are_read_and_read_back(shared, tmp_path, name, count, first):
    table = read_events(shared / "data/events/selections" / name)
    assert len(table.events) == count
    assert rows(table)[0][1:] == pytest.approx(first, abs=1e-6)
    assert table.origin == ("birdnet" if "BirdNET" in name else "annotations")
    for copy in (tmp_path / "copy.csv", tmp_path / "copy.txt"):
        write_events(table.events, copy)
        assert rows(read_events(copy)) == rows(table)


def test_only_the_file_is_needed(tmp_path):
    (event,) = read(tmp_path, "File\nclips\\a.wav\n").events.itertuples()
    assert (event.file, event.start, event.label) == (str(tmp_path / "clips/a.wav"), 0, "")
    assert np.isnan(event.end)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = "Survey\r\n\r\nLabel;End;FILE;Start\r\nbird;2,5;a.wav;1,5\r\nBird;1:02,5;a.wav;1:01\r\n"
    text += "bird;9;a.wav;8\r\n;;;\r\n"
    assert [row[1:] for row in rows(read(tmp_path, text))] == [
        (1.5, 2.5, "bird"),
        (61, 62.5, "bird"),
        (8, 9, "bird"),
    ]


def test_a_selection_in_two_views_counts_once(tmp_path):
    text = f"{RAVEN}\tCall\n1\tWaveform 1\t1\t1\t2\t\n1\tSpectrogram 1\t1\t1\t2\towl\n"
    text += "2\tWaveform 1\t1\t1\t2\tfox\n"
    (tmp_path / "night.WAV").touch()
    table = read(tmp_path, text, "night.Table.1.selections.txt")
    assert [row[1:] for row in rows(table)] == [(1, 2, "owl"), (1, 2, "fox")]
    assert Path(table.listened[0]).samefile(tmp_path / "night.WAV")


def test_events_in_a_sequence_of_files_are_placed_by_their_offset(tmp_path):
    (tmp_path / "b.wav").touch()
    text = f"{RAVEN}\tBegin Path\tFile Offset (s)\tSpecies\n"
    text += "1\tSpectrogram 1\t1\t5\t6\ta.wav\t5\towl\n"
    text += "2\tSpectrogram 1\t1\t3607\t3609.5\tD:\\field\\b.wav\t7\towl\n"
    table = read(tmp_path, text, "all.txt")
    assert rows(table) == [("a.wav", 5, 6, "owl"), ("b.wav", 7, 9.5, "owl")]
    with pytest.raises(EcoscapeError, match="File Offset"):
        read(tmp_path, text.replace("File Offset (s)", "Notes"), "all.txt")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dawn.Table.1.selections.txt", RAVEN + "\t\n"),
        ("dawn.txt", ""),
        ("dawn.BirdNET.results.csv", "Start (s),End (s),Scientific name,Common name,Confidence\n"),
        ("x.txt", f"{RAVEN}\tCommon Name\tBegin Path\n1\tSpectrogram 1\t1\t0\t3\tnocall\tdawn\n"),
    ],
)
def test_a_table_without_events_says_what_was_listened_to(tmp_path, name, text):
    table = read(tmp_path, text, name)
    assert table.events.empty
    assert table.listened == [str(tmp_path / "dawn")]


def test_audacity_labels_may_look_like_column_names(tmp_path):
    table = read(tmp_path, "0,5\t1,5\tstart\n\\\t100,0\t900,0\n2,0\t2,0\n", "a.txt")
    assert rows(table) == [("a", 0.5, 1.5, "start"), ("a", 2, 2, "")]
    assert table.events["high_hz"].iloc[0] == 900


def test_a_damaged_first_label_is_not_taken_for_a_title(tmp_path):
    assert len(read(tmp_path, "My labels\n1E-1\t2\towl\n3\t4\towl\n", "a.txt").events) == 2
    with pytest.raises(EcoscapeError, match="line 1"):
        read(tmp_path, "about 1\t2\towl\n3\t4\towl\n", "a.txt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,start,end\na.wav,1,2\na.wav,5,3\n", "line 3.*from 5 s to 3 s"),
        ("file,start,end\na.wav,soon,3\n", "line 2.*not a number"),
        ("file,start,end\n,1,3\n", "line 2.*empty"),
        ("file,start\na.wav,2024-01-01 05:00\n", "line 2.*is a date"),
        (f"{RAVEN}\n1\tSpectrogram 1\t1\t\t4\n", "line 2.*missing"),
        ("name,kind\na,b\n", "no column 'file'"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(EcoscapeError, match=message):
        read(tmp_path, text)


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a.wav", "é, b.flac"]),
            st.integers(0, 86_400_000),
            st.integers(0, 100_000),
            st.sampled_from(["bird", "=1+1", 'say "hi"', "Zaunkönig", "", "NA", "007"]),
        ),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([".csv", ".txt", ".parquet"]),
)
def test_written_events_read_back_the_same(events, suffix):
    with tempfile.TemporaryDirectory() as folder:
        expected = [(file, a / 1000, (a + b) / 1000, label) for file, a, b, label in events]
        frame = pd.DataFrame(expected, columns=["file", "start", "end", "label"])
        frame["file"] = [str(Path(folder, file)) for file in frame["file"]]
        write_events(frame, Path(folder, "out" + suffix))
        assert rows(read_events(Path(folder, "out" + suffix))) == expected
