"""Studies that were stored with an earlier, wrong reading of their files."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from archives import minutes_of
from pipeline.test_questions import ITHACA, asked, write
from recordings.audio_files import guano, wamd_of

from ecoscape.pipeline.catalog import scanning, stated_times
from ecoscape.recordings import formats, names
from ecoscape.recordings.headers import wildlife_acoustics

SONG_METER = wamd_of({5: "2024-03-13 11:00:10-06:00", 0x14: ",54.50000,N,115.00000,W"})


@contextmanager
def earlier_reading():
    """No Swift offsets, Song Meter positions or time expansion, and a site for each folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "READER_VERSION", 0)
        patch.setattr(names, "_SET_APART_OFFSET", re.compile("(?!)"))
        patch.setattr(wildlife_acoustics, "_POSITIONS", (6,))
        patch.setattr(formats, "time_expansion", lambda *_: 1)
        patch.setattr(stated_times, "site_of", lambda path, _: path.partition("/")[0])
        yield


def test_headers_are_read_again_and_the_move_is_said(audio, study, table):
    write(audio / "A/Swift_20220719_050000_-0400.wav")
    write(audio / "bats/20220119_220000.wav", after=guano("TE:10"), seconds=50)
    with earlier_reading():
        study.index(audio, sites=table(ITHACA))
    assert minutes_of(study) == {"A 2022-07-19 05:00": 2, "bats 2022-01-19 22:00": 50}
    result = study.index(audio)
    assert minutes_of(study) == {"A 2022-07-19 04:00": 2, "bats 2022-01-19 22:00": 5}
    assert (result["new_files"], result["decoded_files"]) == (0, 1)
    assert "from 2022-07-19 05:00 to 2022-07-19 04:00" in result["notes"][0]
    assert not study.index(audio)["notes"]


def test_an_exclusion_or_a_drop_that_moved_audio_leaves_is_named(audio, study, table):
    for day in (19, 20):
        write(audio / f"A/Swift_202207{day}_050000_-0400.wav")
    with earlier_reading():
        study.index(audio, sites=table(ITHACA))
        study.exclude("A", "voices", start="2022-07-19 05:00", end="2022-07-19 05:30")
        study.exclude("A", "storm", start="2022-07-20", end="2022-07-20")
        study.drop("A", start="2022-07-20 04:45", end="2022-07-20 05:15")
    _, exclusions, drops = study.index(audio)["notes"]
    assert "exclusions.csv" in exclusions and "audio: A from 2022-07-19 05:00." in exclusions
    assert "dropped.csv" in drops and "A from 2022-07-20 04:45" in drops


def test_a_corrected_file_that_was_dropped_stays_dropped(audio, study, table):
    for day in (19, 20):
        write(audio / f"A/Swift_202207{day}_050000_-0400.wav")
    with earlier_reading():
        study.index(audio, sites=table(ITHACA))
        study.correct("A", "-1h")
        study.drop("A", start="2022-07-20 03:45", end="2022-07-20 04:15")
    study.index(audio)
    assert list(minutes_of(study)) == ["A 2022-07-19 04:00"]
    (note,) = [note for note in study.correct("A", "-2h")["notes"] if "dropped.csv" in note]
    assert "A from 2022-07-20 03:45" in note


def test_corrected_minutes_stay_until_the_correction_is_removed(audio, study, table, tmp_path):
    write(audio / "A/Swift_20220719_050000_-0400.wav")
    write(audio / "B/x.wav", after=SONG_METER)
    with earlier_reading():
        study.index(audio, sites=table(ITHACA))
        study.correct("*", "-1h")
    right = ["A 2022-07-19 04:00", "B 2024-03-13 10:00"]
    for folder in (audio, tmp_path / "moved"):
        shutil.move(audio, folder)
        assert asked(study.index(folder))["earlier_reading_kept"]["sites"] == ["A", "B"]
        assert list(minutes_of(study)) == right
    write(folder / "A/Swift_20220720_050000_-0400.wav")
    right.insert(1, "A 2022-07-20 04:00")
    study.index(folder)
    assert list(minutes_of(study)) == right
    Path(study.folder.path("clocks.csv")).unlink()
    assert not study.index(folder)["questions"]
    assert list(minutes_of(study)) == right


def test_daily_folders_are_joined_unless_a_person_has_dealt_with_them(audio, study):
    for day in (26, 27, 28, 29):
        write(audio / f"201910{day}_AAO/201910{day}_050000.wav")
    with earlier_reading():
        study.index(audio)
        study.rename("20191028_AAO", "Ridge")
        study.drop("20191029_AAO")
    for _ in range(2):
        study.index(audio)
        assert sorted(minutes_of(study)) == [
            "Ridge 2019-10-28 05:00",
            "audio 2019-10-26 05:00",
            "audio 2019-10-27 05:00",
        ]


def test_a_new_cards_position_does_not_move_corrected_minutes_whose_audio_has_gone(audio, study):
    write(audio / "B/x.wav", after=SONG_METER)
    with earlier_reading():
        study.index(audio)
        study.correct("B", "-1h", end="2024-03-13")
    (audio / "B/x.wav").unlink()
    write(audio / "B/y.wav", after=SONG_METER.replace(b"03-13", b"03-20"))
    study.index(audio)
    assert list(minutes_of(study)) == ["B 2024-03-13 10:00", "B 2024-03-20 10:00"]
