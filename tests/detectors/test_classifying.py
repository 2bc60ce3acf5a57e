"""A classifier on a study. The model is a small one of tones, which needs no weights."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from in_process import scheduler

from ecoscape import EcoscapeError, Study, detectors
from ecoscape.detectors.model import WEEKS, SoundClass, SpeciesModel, Weights
from ecoscape.errors import UsageError
from ecoscape.pipeline.classifying import running
from ecoscape.pipeline.events import sieves
from ecoscape.pipeline.events.answers import detection_names
from ecoscape.pipeline.events.judging import read_detections
from ecoscape.pipeline.events.species_filter import week_of
from ecoscape.pipeline.species.listening import in_listening_order
from ecoscape.store import events as stored
from ecoscape.store.folder import Folder
from ecoscape.store.upkeep.verifying import ignored_files

RATE = 8000
DAWN = pd.Timestamp("2024-04-07 05:58")
TONES = {1000: SoundClass("Avis prima", "Low Piper"), 2500: SoundClass("Avis alta", "High Piper")}


class Tones(SpeciesModel):
    """The High Piper lives north of the equator, and leaves after the first week of April."""

    title, licence = "Tones 1", "Tones are for tests only."
    sample_rate, window_seconds, seconds_per_minute = RATE, 5, 0.01
    classes = list(TONES.values())  # noqa: RUF012
    windows_scored = 0

    @classmethod
    def find_weights(cls, folder):
        return Weights(str(Path(folder, "tones.txt")), "")

    def scores(self, window):
        Tones.windows_scored += 1
        return abs(np.fft.rfft(window))[[5 * hz for hz in TONES]] * 20 / len(window)

    def expected_at(self, latitude, longitude):
        return np.column_stack([np.ones(WEEKS, bool), (np.arange(WEEKS) < 13) & (latitude > 0)])


def record(folder, start, seconds, silent=slice(0)):
    """Every window has the Low Piper at 0.8. The first of each minute has the High Piper at 0.3."""
    time = np.arange(seconds * RATE) / RATE
    samples = np.random.default_rng(start.value).normal(0, 0.01, len(time))
    samples += 0.08 * np.sin(2000 * np.pi * time) + 0.03 * np.sin(5000 * np.pi * time) * (
        time % 60 < 5
    )
    samples[silent] = 0
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{start:%Y%m%d_%H%M%S}.wav"
    soundfile.write(path, samples, RATE)
    os.utime(path, (1e9, 1e9))
    return path


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        pytest.MonkeyPatch.context() as patch,
        scheduler(threads=1),
    ):
        patch.setitem(detectors.MODELS, "tones", "Tones")
        patch.setitem(sys.modules, "ecoscape.detectors.tones", sys.modules[__name__])
        yield


@pytest.fixture(scope="module")
def home(client, tmp_path_factory):
    home = tmp_path_factory.mktemp("tones")
    (home / "tones.txt").write_text("weights")
    record(home / "audio" / "heath", DAWN, 600)
    record(home / "audio" / "wood", DAWN, 72, silent=slice(20 * RATE, 30 * RATE))
    (home / "sites.csv").write_text("site,latitude,longitude,timezone\nheath,50,0,UTC\n")
    Study(home / "study", progress=False).index(home / "audio", sites=home / "sites.csv")
    return home


@pytest.fixture
def study(home, tmp_path):
    Tones.windows_scored = 0
    return Study(shutil.copytree(home / "study", tmp_path / "study"), progress=False)


def seconds(study, weighted=False):
    spans = study.events.examined()
    lengths = (spans["end"] - spans["start"]).dt.total_seconds()
    return (lengths / (spans["chance"] if weighted else 1)).groupby(spans["site"]).sum().to_dict()


def labels(study, site):
    events = study.events.table()
    return events.loc[events["site"] == site, "label"].value_counts().to_dict()


def test_a_full_pass_scores_every_window_once_and_silence_is_no_effort(study, home):
    result = study.events.detect("tones", weights=home)
    assert result["source"] == "tones" and Tones.licence in result["notes"]
    assert any("No position is known for wood" in note for note in result["notes"])
    assert seconds(study) == {"heath": 600, "wood": 62}
    assert labels(study, "heath") == {"Low Piper": 120, "High Piper": 10}
    events = study.events.table().query("site == 'wood' and label == 'Low Piper'")
    assert events["offset"].tolist() == [0, 5, 10, 15, *range(30, 75, 5)]
    assert events["seconds"].iloc[-1] == 2
    assert events["probability"].tolist() == pytest.approx([0.8] * 12 + [0.32], abs=0.01)
    again = study.events.detect("tones")
    assert (again["new_files"], Tones.windows_scored) == (0, 133)
    assert Tones.licence not in again["notes"]
    assert study.check()["ok"] and not ignored_files(study.folder)


def test_only_the_selection_is_examined_and_a_wider_one_adds_the_rest(study, home):
    study.events.detect("tones", weights=home, site="heath", hours="06:00-06:03")
    examined = study.events.examined()
    assert examined[["start", "end"]].astype(str).to_numpy().tolist() == [
        ["2024-04-07 06:00:00", "2024-04-07 06:03:00"]
    ]
    assert study.events.detect()["new_files"] == 0
    study.exclude("heath", "chainsaw", start="2024-04-07 06:05", end="2024-04-07 06:08")
    study.events.detect("tones", site="heath")
    assert (seconds(study), Tones.windows_scored) == ({"heath": 420}, 84)


def test_the_filter_follows_clocks_positions_and_lists_without_audio(study, home):
    study.events.detect("tones", weights=home)
    study.correct("heath", "+1d")
    assert labels(study, "heath") == {"Low Piper": 120}
    assert study.events.table(site="heath")["start"].min() == DAWN + pd.Timedelta(days=1)
    with Path(study.folder.path("sites.csv")).open("a") as sites:
        sites.write("wood,-30,0,UTC\n")
    assert labels(study, "wood") == {"Low Piper": 13}
    result = study.events.detect("tones", species=["high piper", "Dodo"])
    assert "'Dodo'" in result["notes"][0]
    assert (labels(study, "heath"), labels(study, "wood")) == (
        {"High Piper": 10},
        {"High Piper": 2},
    )
    assert study.events.detect("tones", species="all")["stored_scores"] == 145
    assert (study.events.sources(), Tones.windows_scored) == (["tones"], 133)


def test_a_low_score_counts_once_it_is_confirmed_and_only_where_it_could_be_heard(
    study, home, tmp_path
):
    with Path(study.folder.path("sites.csv")).open("a") as sites:
        sites.write("wood,-30,0,UTC\n")
    found = study.events.detect("tones", weights=home)["species"]
    assert [(row["label"], row["detections"]) for row in found] == [
        ("Low Piper", n) for n in (120, 12)
    ]

    def history():
        return study.events.species("history", species="High Piper", occasion="1d")["y.1"].tolist()

    np.testing.assert_equal(history(), [0, np.nan])
    sheet = study.events.validate(species="High Piper", out=tmp_path / "clips", count=2)["clips"][
        "sheet"
    ]
    pd.read_csv(sheet).assign(answer=["yes", "no"]).to_csv(sheet, index=False)
    study.events.validate(read=sheet)
    np.testing.assert_equal(history(), [1, np.nan])
    assert (study.events.summary("timeline")["label"] == "High Piper").sum() == 1


def test_holding_some_scores_or_some_twice_changes_no_count_or_draw(study, home, monkeypatch):
    study.events.detect("tones", weights=home)
    study.exclude("heath", "chainsaw", start="2024-04-07 06:05", end="2024-04-07 06:06")
    monkeypatch.setattr(stored, "_ROWS_IN_A_BATCH", 60)
    monkeypatch.setattr(sieves, "_MOST_WAITING", 10)
    Path(study.folder.path("thresholds.csv")).write_text("label,threshold\nHigh Piper,0.1")

    def read(scores):
        sources = stored.read_sources(study.folder)
        return read_detections(study.folder, sources, scores=scores)["tones"]

    def first_drawn(detections):
        own = detections.events[detections.events["label"] == "Low Piper"]
        return detection_names(in_listening_order(own)[:3]).tolist()

    whole, sample, counting = map(read, ["all", sieves.Sampling(size=3), "counting"])
    assert len(sample.events) < len(whole.events) / 3
    pd.testing.assert_frame_equal(sample.labels, whole.labels)
    assert first_drawn(sample) == first_drawn(whole)
    assert counting.labels["counted"].tolist() == whole.labels["counted"].tolist() == [11, 120]

    # A killed joining of parts leaves rows twice.
    parts = stored.files(study.folder, [whole.source])[1]
    rows = pd.concat(pd.read_parquet(study.folder.path(part)) for part in parts)
    stored.write_part(study.folder, whole.source, "", rows)
    again = read(sieves.Sampling(size=3))
    pd.testing.assert_frame_equal(again.labels, whole.labels)
    pd.testing.assert_frame_equal(again.examined, whole.examined)


def test_damage_channels_and_lead_ins_cost_only_their_own_windows(home, tmp_path):
    audio = tmp_path / "audio" / "heath"
    samples = soundfile.read(wav := record(audio, DAWN, 130))[0]
    wav.unlink()
    stereo = np.column_stack([np.random.default_rng(0).normal(0, 0.01, len(samples)), samples])
    soundfile.write(audio / "20240407_060000.mp3", stereo, RATE)
    stereo[62 * RATE] = np.nan
    soundfile.write(audio / "20240407_070000.wav", stereo, RATE, "FLOAT")
    study = Study(tmp_path / "study", progress=False)
    study.index(audio.parent, channel=2, lead_in=2)
    result = study.events.detect("tones", weights=home)
    assert [entry["file"][-10:] for entry in result["skipped"]] == ["070000.wav"]
    events = study.events.table().query("label == 'Low Piper' and probability > 0.6")
    of_mp3, of_wav = (rows["offset"].tolist() for _, rows in events.groupby("file"))
    assert of_mp3 == list(range(5, 130, 5))
    assert of_wav == [*range(5, 60, 5), 120, 125]
    assert seconds(study)["heath"] == pytest.approx(5 * len(events), abs=0.5)


def test_weeks_are_quarters_of_months():
    days = pd.to_datetime(["2024-01-01", "2024-01-07", "2024-01-08", "2024-02-29", "2024-12-31"])
    assert week_of(days).tolist() == [1, 1, 2, 8, 48]


def test_a_budget_is_drawn_once_and_a_larger_one_adds_to_it(study, home):
    picked = set()
    for budget, minutes in (("20%", 2), ("20%", 2), ("10%", 2), ("50%", 5), (None, 10)):
        study.events.detect("tones", weights=home, site="heath", budget=budget)
        events = study.events.table()
        assert picked <= (picked := set(events["offset"] // 60))
        assert abs(len(picked) - minutes) <= (budget == "50%")
        assert Tones.windows_scored == 12 * len(picked)
        draws = stored.read_beside(study.folder, stored.read_sources(study.folder)[0], stored.DRAWS)
        assert len(draws) == 10 and draws["chance"].sum() == pytest.approx(minutes)
        assert events["chance"].tolist() == draws["chance"][events["offset"] // 60].tolist()
        of_picked = draws.loc[draws["picked"], "chance"]
        assert seconds(study, weighted=True)["heath"] == pytest.approx((60 / of_picked).sum())


def test_a_stopped_draw_leaves_the_earlier_chances_and_can_be_given_up(study, home, monkeypatch):
    study.events.detect("tones", weights=home, site="heath", budget="20%")
    before = study.events.examined()
    assert before["chance"].max() < 1
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(running, "run_on_pieces", lambda *_, **__: 1 / 0)
        study.events.detect("tones", site="heath")
    pd.testing.assert_frame_equal(study.events.examined(), before)
    assert study.events.detect("tones", site="heath", budget="20%")["new_files"] == 0
    pd.testing.assert_frame_equal(study.events.examined(), before)


def test_updates_keep_to_the_selection_and_do_not_pile_up_files(home, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "_MOST_SMALL_PARTS", 1)
    monkeypatch.setattr("ecoscape.study.finish", lambda name, work, done, *_, **__: done)
    audio, weights = tmp_path / "audio" / "heath", tmp_path / "weights"
    weights.mkdir()
    shutil.copy(home / "tones.txt", weights)
    study = Study(tmp_path / "study", progress=False)
    record(audio, DAWN, 180)
    study.index(audio.parent)
    study.events.detect("tones", weights=weights, hours="06-07")
    record(audio, DAWN + pd.Timedelta(days=1), 180)
    assert study.update()["species"]["new_files"] == 1
    assert seconds(study) == {"heath": 120}
    assert len(stored.files(study.folder, stored.read_sources(study.folder))[1]) == 1

    shutil.rmtree(weights)
    with monkeypatch.context() as patch:
        patch.delattr(stored, "_fetch")
        assert study.update()["species"]["new_files"] == 0
    record(audio, DAWN + pd.Timedelta(days=2), 180)
    result = study.update()
    assert result["new_minutes"] == 3 and "is no longer there" in result["errors"][0]
    assert study.events.detect(weights=home)["new_hours"] == pytest.approx(1 / 60)


def test_a_new_night_fetches_no_earlier_scores(study, home, tmp_path, monkeypatch):
    study.events.detect("tones", weights=home)
    parts = stored.files(study.folder, stored.read_sources(study.folder))[1]
    fetched, read = [], Folder.read
    monkeypatch.setattr("ecoscape.study.finish", lambda name, work, done, *_, **__: done)
    record(tmp_path / "more" / "wood", DAWN + pd.Timedelta(days=1), 60)
    study.index(tmp_path / "more")
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "read", lambda self, name: fetched.append(name) or read(self, name))
        assert study.update()["species"]["new_hours"] == pytest.approx(1 / 60)
    assert parts and "events/1/contents.parquet" in fetched and not set(parts) & set(fetched)

    for name in ("events/1/contents.parquet", "spare/events/1/contents.parquet"):
        Path(study.folder.path(name)).write_bytes(b"lost")
    assert study.events.detect()["new_files"] == 0 and study.check()["ok"]


def test_a_lost_part_is_made_again_and_a_lower_floor_is_a_new_source(study, home):
    study.events.detect("tones", weights=home, site="wood", floor=0.5)
    events = study.events.table()
    assert events["probability"].min() > 0.5
    (part,) = stored.files(study.folder, stored.read_sources(study.folder))[1]
    Path(study.folder.path(part)).write_bytes(b"lost")
    study.check(repair=True)
    study.events.detect()
    pd.testing.assert_frame_equal(study.events.table(), events)
    assert study.events.detect(floor=0.1)["source"] == "tones-2"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"min_probability": 0.5}, "for your own detector"),
        ({"floor": 0}, "The floor must"),
        ({"budget": "10"}, "such as 10%"),
        ({"site": "moor"}, "moor"),
        ({"hours": "dawn-ish"}, "hours cannot"),
        ({"species": "no-such-list.txt"}, "does not exist"),
    ],
)
def test_a_refused_request_stores_nothing(study, home, options, words):
    with pytest.raises(EcoscapeError, match=words):
        study.events.detect("tones", weights=home, **options)
    assert study.events.sources() == []


def test_a_detector_of_ones_own_takes_no_budget(study):
    with pytest.raises(UsageError, match="--budget is for a model of species"):
        study.events.detect("model.npz", budget="10%")
