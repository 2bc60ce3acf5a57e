"""Events in a study, through the commands."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner
from in_process import scheduler

import ecoscape
from ecoscape import EcoscapeError, Study
from ecoscape.app.report.event_chapters import events_in_report
from ecoscape.cli.events import events as command
from ecoscape.events.patterns import KINDS
from ecoscape.events.tables import read_events
from ecoscape.execution.runner import Runner
from ecoscape.pipeline.events.detection import detect_new
from ecoscape.pipeline.measure import pieces
from ecoscape.plots.saving import as_json
from ecoscape.store import checksums
from ecoscape.store import events as stored
from ecoscape.store.folder import Folder
from ecoscape.store.report import last_report
from ecoscape.study_events import StudyEvents
from ecoscape.synthetic.events import write_clips, write_recordings

DAWN = pd.Timestamp("2024-04-01 06:00")
RATE = 16_000


def run(*arguments, as_json=True):
    words = [*map(str, arguments), *["--json"] * as_json]
    result = CliRunner().invoke(command, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if as_json else result.stdout


def record(folder, start, seconds, rate=RATE):
    offsets = np.arange(2, seconds - 2, 7)
    labels = np.where(np.arange(len(offsets)) % 4 == 3, "human", "bird")
    events = pd.DataFrame({"start": start + pd.to_timedelta(offsets, unit="s"), "label": labels})
    return write_recordings(folder, events, pd.DatetimeIndex([start]), seconds, rate)


@pytest.fixture(scope="module", autouse=True)
def client():
    with scheduler(threads=1):
        yield


@pytest.fixture(scope="module")
def made(client, tmp_path_factory):
    home = tmp_path_factory.mktemp("events")
    planted = pd.concat(record(home / "audio" / site, DAWN, 80) for site in ("heath", "wood"))
    planted.to_csv(home / "planted.csv", index=False)
    Study(home / "study", progress=False).index(home / "audio")
    run("train", write_clips(home / "clips", 20), "-o", home / "model")
    first = run("detect", home / "study", "--model", home / "model", "--to", home / "found.csv")
    return SimpleNamespace(home=home, planted=planted, first=first, model=home / "model")


@pytest.fixture
def study(made, tmp_path):
    return Study(shutil.copytree(made.home / "study", tmp_path / "study"), progress=False)


def indexed(tmp_path, **options):
    study = Study(tmp_path / "own", progress=False)
    study.index(tmp_path / "audio", **options)
    return study, StudyEvents(study.folder)


def hours(events, source=None):
    spans = events.examined(source)
    return (spans["end"] - spans["start"]).dt.total_seconds().sum() / 3600


def test_planted_events_are_stored_with_site_and_time(made):
    found = StudyEvents(made.home / "study").table()
    assert found["label"].tolist() == made.planted["label"].tolist()
    assert found["file"].tolist() == made.planted["file"].tolist()
    assert found["site"].tolist() == ["heath"] * 11 + ["wood"] * 11
    seconds = (found["start"] - DAWN).dt.total_seconds()
    assert seconds.tolist() == pytest.approx(made.planted["start"].tolist(), abs=0.3)
    assert seconds.tolist() == pytest.approx(found["offset"].tolist())
    assert made.first["new_hours"] == pytest.approx(160 / 3600)


def test_written_detections_read_back(made, study, tmp_path):
    found = StudyEvents(study.folder).table()
    run("summary", study.folder, "timeline", "--to", tmp_path / "raven.txt")
    for path in (made.home / "found.csv", tmp_path / "raven.txt"):
        back = read_events(path).events
        assert back["start"].tolist() == found["offset"].tolist()
        assert back["end"].tolist() == pytest.approx((found["offset"] + found["seconds"]).tolist())
        assert (
            back[["file", "label"]].to_numpy().tolist()
            == found[["file", "label"]].to_numpy().tolist()
        )
    assert pd.read_csv(tmp_path / "raven.txt", sep="\t")["Begin Time (s)"].is_monotonic_increasing


def test_only_new_audio_is_examined_with_the_studys_own_model(study, tmp_path):
    assert run("detect", study.folder)["new_files"] == 0
    record(tmp_path / "more" / "wood", DAWN + pd.Timedelta("1D"), 20)
    study.index(tmp_path / "more")
    (tmp_path / "more").rename(tmp_path / "away")
    assert "bring it back" in detect_new(study.folder, Runner())["skipped"][0]["reason"]
    (tmp_path / "away").rename(tmp_path / "more")
    assert detect_new(study.folder, Runner())["new_files"] == 1
    assert len(StudyEvents(study.folder).table()) == 25


def test_an_update_with_nothing_new_fetches_no_events(study, made, monkeypatch):
    study.events.import_(made.home / "planted.csv")
    monkeypatch.setattr("ecoscape.app.run_report.report_of_run", lambda *_: {})
    fetched, read = [], Folder.read
    monkeypatch.setattr(Folder, "read", lambda self, name: fetched.append(name) or read(self, name))
    assert study.update()["events"]["new_files"] == 0
    of_events = [name for name in fetched if name.startswith("events/")]
    assert of_events and not any(map(stored.PART_NAME.search, of_events))


def test_events_that_an_update_finds_make_its_report_outdated(study, monkeypatch):
    folder, bases = study.folder, []

    def note_basis(*_):
        bases.append(last_report.report_basis(folder))
        return {}

    monkeypatch.setattr("ecoscape.app.run_report.report_of_run", note_basis)
    checksums.remove_verified(folder, stored.files(folder, stored.read_sources(folder))[1])
    assert study.update()["events"]["new_files"] == 2
    assert bases == [last_report.report_basis(folder)]


def test_other_settings_are_another_source_and_lose_nothing(study):
    events = StudyEvents(study.folder)
    assert events.detect(threshold_db=60)["events"] == {}
    assert events.sources() == ["detector-2", "detector"]
    assert events.summary("sites", "detector-2")["per_hour"].tolist() == [0] * 4
    assert events.detect(threshold_db=9)["new_files"] == 0
    run("remove", study.folder, "detector-2")
    assert (events.sources(), len(events.table())) == (["detector"], 22)


def test_events_follow_clocks_names_and_exclusions(study):
    events = StudyEvents(study.folder)
    before = events.table(site="wood")
    study.correct("wood", "+2h")
    study.rename("wood", "forest")
    study.exclude("forest", "our own voices", start="2024-04-01 08:01")
    after = events.table(site="forest")
    assert after["start"].tolist() == (before["start"][:9] + pd.Timedelta("2h")).tolist()
    assert hours(events) == pytest.approx(140 / 3600)


@pytest.mark.parametrize("split", ["tasks", "files", "mp3"])
def test_an_event_across_an_edge_is_one_event(made, tmp_path, monkeypatch, split):
    planted = pd.DataFrame(
        {"start": DAWN + pd.to_timedelta([59.5, 125], unit="s"), "label": "human"}
    )
    (path,) = set(
        write_recordings(tmp_path / "audio", planted, pd.DatetimeIndex([DAWN]), 130, RATE)["file"]
    )
    samples = soundfile.read(path, dtype="int16")[0]
    if split == "files":
        soundfile.write(path, samples[: 60 * RATE], RATE)
        soundfile.write(path.replace("060000", "060100"), samples[60 * RATE :], RATE)
    elif split == "mp3":
        soundfile.write(tmp_path / "audio" / "20240401_060000.mp3", samples, RATE)
        (tmp_path / "audio" / "20240401_060000.wav").unlink()
    monkeypatch.setattr(pieces, "PIECE_SEGMENTS", 1)
    _, events = indexed(tmp_path)
    events.detect(made.model)
    found = events.table()
    assert (found["start"] - planted["start"]).abs().max() < pd.Timedelta("0.2s")
    assert found["label"].tolist() == ["human", "human"]
    assert found["end"][0] > DAWN + pd.Timedelta("60.1s")
    assert hours(events) == pytest.approx(130 / 3600, rel=0.002)


def test_copies_and_overlaps_count_once_in_the_chosen_channel(made, tmp_path):
    path = record(tmp_path / "audio", DAWN, 60)["file"][0]
    samples = soundfile.read(path, dtype="int16")[0]
    stereo = np.column_stack([samples // 8192, samples])
    soundfile.write(path, stereo[: 40 * RATE], RATE)
    shutil.copy(path, path.replace(".wav", " copy.wav"))
    soundfile.write(path.replace("060000", "060020"), stereo[20 * RATE :], RATE)
    _, events = indexed(tmp_path, channel=2, site="a")
    events.detect(made.model)
    found = events.table()
    assert (found["start"] - DAWN).dt.total_seconds().round().tolist() == list(range(2, 58, 7))
    assert set(found["channel"]) == {2}
    assert hours(events) == pytest.approx(1 / 60)


def test_a_damaged_file_is_listed_and_the_rest_examined(made, tmp_path):
    path = record(tmp_path / "audio", DAWN, 100)["file"][0]
    flac = tmp_path / "audio" / "20240401_070000.flac"
    soundfile.write(flac, soundfile.read(path, dtype="int16")[0], RATE)
    flac.write_bytes(flac.read_bytes()[: flac.stat().st_size * 7 // 10])
    _, events = indexed(tmp_path)
    assert [entry["file"] for entry in events.detect(made.model)["skipped"]] == [flac.name]
    assert 160 <= 3600 * hours(events) <= 171
    assert events.detect()["new_files"] == 0


def test_a_lead_in_and_a_break_in_an_mp3_are_not_examined(made, tmp_path):
    samples = soundfile.read(record(tmp_path / "wav", DAWN, 60)["file"][0], dtype="int16")[0]
    (path := tmp_path / "audio" / "20240401_060000.mp3").parent.mkdir()
    soundfile.write(path, samples, RATE, bitrate_mode="CONSTANT", compression_level=0.1)
    data = path.read_bytes()
    start, stop = len(data) * 21 // 60, len(data) * 25 // 60
    path.write_bytes(data[:start] + bytes(stop - start) + data[stop:])
    _, events = indexed(tmp_path, lead_in=6)
    events.detect(made.model)
    assert events.table()["offset"].round().tolist() == [9, 16, 30, 37, 44, 51]
    assert 3600 * hours(events) == pytest.approx(60 - 6 - 7, abs=0.5)


def test_annotations_are_a_source_of_their_own_over_what_was_listened_to(study, tmp_path):
    events, table = StudyEvents(study.folder), tmp_path / "20240401_060000.Table.1.selections.txt"
    header = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tSpecies\n"
    table.write_text(header + "1\tSpectrogram 1\t5\t7\tWren\n2\tSpectrogram 1\t500\t501\tWren\n")
    with pytest.raises(EcoscapeError, match=r"may be heath/.* or wood/.*--site"):
        events.import_(table)
    for _ in range(2):
        result = run("import", table, "-o", study.folder, "--site", "wood")
    assert "1 events start after the end" in result["skipped"][0]["reason"]
    (row,) = events.summary("sites", "annotations").itertuples()
    assert (row.site, row.frequency, row.duration, row.per_hour) == (
        "wood",
        1,
        2,
        pytest.approx(45),
    )
    assert events.table("annotations")["start"][0] == DAWN + pd.Timedelta("5s")

    table.write_text(header)
    run("import", study.folder, table, "--site", "heath", "--span", 0, 40)
    sites = events.summary("sites").set_index(["source", "site", "label"])
    assert sites.loc[("annotations", "heath", "Wren"), "examined_hours"] == pytest.approx(40 / 3600)
    assert sites["frequency"].tolist() == [9, 2, 9, 2, 0, 1]


def test_birdnet_detections_from_another_computer(study, tmp_path):
    table = tmp_path / "BirdNET_CombinedTable.csv"
    rows = ["Start (s),End (s),Scientific name,Common name,Confidence,File"]
    rows += [
        f"{t},{t + 3},T. t,Wren,{p},E:\\cards\\wood\\20240401_060000.WAV"
        for t, p in ((3, 0.9), (9, 0.1))
    ]
    table.write_text("\n".join(rows))
    events = StudyEvents(study.folder)
    events.import_([table, tmp_path / "gone.csv"], min_probability=0.5, all_audio=True)
    assert events.table("birdnet")[["site", "offset", "probability"]].to_numpy().tolist() == [
        ["wood", 3, 0.9]
    ]
    assert hours(events, "birdnet") == pytest.approx(160 / 3600)


def test_annotations_outlive_a_file_that_grows(tmp_path):
    record(tmp_path / "audio", DAWN, 20).to_csv(tmp_path / "notes.csv", index=False)
    study, events = indexed(tmp_path)
    events.import_(tmp_path / "notes.csv")
    record(tmp_path / "audio", DAWN, 40)
    study.index(tmp_path / "audio")
    assert (len(events.table()), hours(events)) == (3, pytest.approx(20 / 3600))


def test_summaries_figures_and_the_report(made, study, tmp_path):
    run("import", made.home / "planted.csv", "-o", study.folder)
    sources = run("summary", study.folder, "--window", "06:00-06:01")["sources"]
    assert [source["source"] for source in sources] == ["detector", "annotations"]
    for source in sources:
        assert [row["frequency"] for row in source["periods"]] == [14, 4]
        assert set(KINDS) - set(source) == {"timeline"}
    assert "22 events (18 bird, 4 human) in 2.7 minutes" in run(
        "summary", study.folder, as_json=False
    )
    run("plot", study.folder, "timeline", "--source", "detector", "--to", tmp_path / "a.svg")
    assert "Events at wood" in (tmp_path / "a.svg").read_text("utf-8")
    section = events_in_report(study.folder)[0][0]
    assert section.title == "Sound events: detector"
    assert "Events by site" in "".join(map(as_json, section.figures))
    assert section.tables[0]["Events (F)"].tolist() == [18, 4]


def test_the_commands_classify_and_evaluate(made, tmp_path):
    run("classify", made.home / "planted.csv", "--model", made.model, "--to", tmp_path / "a.csv")
    labelled = pd.read_csv(tmp_path / "a.csv")
    assert labelled["label"].tolist() == made.planted["label"].tolist()
    assert labelled["probability"].between(0.5, 1).all()
    clips = made.home / "clips" / "clips.csv"
    text = run("evaluate", clips, "--classifier", "svm", "--folds", 3, as_json=False)
    assert "commonest class" in text and "Confusion matrix of svm" in text


def test_a_study_without_events_costs_nothing(tmp_path):
    assert detect_new(Study(tmp_path).folder, Runner()) == {}
    code = (
        "import sys, ecoscape.cli.events; assert 'pandas' not in sys.modules\n"
        "from ecoscape.app.report.event_chapters import events_in_report, Folder\n"
        "assert events_in_report(Folder(sys.argv[1])) == ([], {})\n"
        "assert not {'holoviews', 'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


def test_birdnets_audacity_labels_keep_their_confidence_and_species(study, tmp_path):
    (tmp_path / "out/wood").mkdir(parents=True)
    (tmp_path / "out/wood/20240401_060000.BirdNET.results.txt").write_text(
        "3.0\t6.0\tTurdus merula, Amsel\t0.9\n6.0\t9.0\tParus major, Kohlmeise\t0.2\n"
        "9.0\t12.0\tCanis latrans, Kojote\t0.8\n12.0\t15.0\tEngine, Motor\t0.7\n"
    )
    run("import", tmp_path / "out", "-o", study.folder, "--min-probability", 0.5)
    columns = ["site", "label", "scientific_name", "sound_group", "probability"]
    assert study.events.table("birdnet")[columns].to_numpy().tolist() == [
        ["wood", "Amsel", "Turdus merula", "bird", 0.9],
        ["wood", "Kojote", "Canis latrans", "mammal", 0.8],
        ["wood", "Motor", "Engine", "human noise", 0.7],
    ]
    said = "Counted as birds: Amsel (1). Counted as people: Motor (1). Counted as neither: Kojote"
    assert said in events_in_report(study.folder)[0][-1].text


def test_events_follow_the_one_selection(study):
    everything = study.events.table(site="wood")
    late = everything[everything["start"] >= DAWN + pd.Timedelta("1min")].reset_index(drop=True)
    for options in ({"start": "2024-04-01 06:01"}, {"hours": "06:01-07:00"}):
        pd.testing.assert_frame_equal(study.events.table(site="wood", **options), late)
    result = run("summary", study.folder, "sites", "--site", "wood", "--hours", "06:01-07:00")
    rows = result["sources"][0]["sites"]
    assert sum(row["frequency"] for row in rows) == len(late) == 2
    assert rows[0]["examined_hours"] == pytest.approx(20 / 3600)
    assert "06:01" in result["notes"][0]
    assert "No events" in run("summary", study.folder, "--hours", "10-11", as_json=False)


def test_a_notebook_shows_a_model_and_an_evaluation_briefly(made):
    clips = made.home / "clips" / "clips.csv"
    evaluation = ecoscape.events.evaluate(clips, classifiers=["svm"], filters=[False], folds=2)
    for shown in (evaluation, ecoscape.events.load_model(made.model)):
        assert len(repr(shown)) < 400 and len(shown._repr_html_()) < 1000
    assert "commonest class" in evaluation._repr_html_()
    with pytest.raises(EcoscapeError, match="also an input"):
        ecoscape.events.classify(clips, made.model, to=clips)
