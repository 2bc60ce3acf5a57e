"""Events as BirdNET and Kaleidoscope write them."""

from pathlib import Path

import pandas as pd
import pytest

from ecoscape import EcoscapeError, Study
from ecoscape.app.event_findings import findings
from ecoscape.events.patterns import Patterns
from ecoscape.events.sound_groups import groups_of, sound_group
from ecoscape.events.table_writing import write_events
from ecoscape.events.tables import read_events, table_paths
from ecoscape.synthetic.events import simulated_events

CLASSES = [
    ("Turdus merula", "Amsel", "eurbla", "bird"),
    ("Podargus strigoides", "Tawny Frogmouth", "tawfro1", "bird"),
    ("Aramides wolfi", "Râle de Wolf", "brwrai1", "bird"),
    ("Glaucidium cuculoides", "นกเค้าโมง, นกเค้าแมว", "asbowl1", "bird"),
    ("Pseudacris crucifer", "Spring Peeper", "t-11049240", "amphibian"),
    ("Lithobates sylvaticus", "żaba leśna", "t-11044823", "amphibian"),
    ("Anaxipha exigua", "Say's Trig", "t-11847882", "insect"),
    ("Canis latrans", "Kojote", "t-11031961", "mammal"),
    ("Tamiasciurus hudsonicus", "Red Squirrel", "t-11056904", "mammal"),
    ("Dog", "Hund", "dogdog", "mammal"),
    ("Engine", "Motor", "engine", "human noise"),
    ("Power tools", "elektronarzędzia", "powtoo", "human noise"),
    ("Human vocal", "Mensch Stimme", "humvoc", "human"),
    ("Human non-vocal", "człowiek, dźwięk niewokalny", "humnov", "human"),
    ("Noise", "Noise", "nocall", "other"),
]
# BirdNET puts no quotes round a cell, even if it holds a comma.
STYLES = {
    "a.BirdNET.results.csv": (
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n",
        "3.0,6.0,{0},{1},0.8000,/cards/wood, north/a.wav\n",
    ),
    "BirdNET_RTable.csv": (
        "filepath,start,end,scientific_name,common_name,confidence,lat,lon\n",
        "/cards/a.wav,3.0,6.0,{0},{1},0.8000,-1,-1\n",
    ),
    "BirdNET_Kaleidoscope.csv": (
        "INDIR,FOLDER,IN FILE,OFFSET,DURATION,scientific_name,common_name,confidence,week\n",
        "/cards,wood,a.wav,3.0,3.0,{0},{1},0.8000,-1\n",
    ),
    "a.BirdNET.results.txt": ("", "3.0\t6.0\t{0}, {1}\t0.8000\n"),
    "a.txt": ("", "3.0\t6.0\t{0}, {1}\t0.8000\n"),
    "a.BirdNET.selection.table.txt": (
        "Selection\tBegin Time (s)\tEnd Time (s)\tCommon Name\tSpecies Code\tConfidence\n",
        "1\t3.0\t6.0\t{1}\t{2}\t0.8000\n",
    ),
}


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text, "utf-8")
    return read_events(tmp_path / name, **options)


@pytest.mark.parametrize("name", STYLES)
def test_each_of_birdnets_styles_gives_the_same_events(tmp_path, name):
    header, row = STYLES[name]
    table = read(tmp_path, name, header + "".join(row.format(*one) for one in CLASSES))
    scientific, common, _, groups = map(list, zip(*CLASSES, strict=True))
    assert (table.origin, Path(table.listened[0]).stem) == ("birdnet", "a")
    write_events(table.events, tmp_path / "copy.csv")
    for events in (table.events, read_events(tmp_path / "copy.csv").events):
        assert events["label"].tolist() == common
        assert groups_of(events).tolist() == groups
        assert set(zip(events.start, events.end, events.probability, strict=True)) == {(3, 6, 0.8)}
        if "selection" not in name:
            assert events["scientific_name"].tolist() == scientific


@pytest.mark.parametrize(("scientific", "common", "code", "group"), CLASSES[4:-1])
def test_a_label_alone_shows_what_is_no_bird(scientific, common, code, group):
    """Events that were stored without their scientific name have nothing else."""
    labels = (common, scientific, f"{scientific}, {common}", f"{scientific}_{common}")
    assert {sound_group(label) for label in labels} == {group}
    assert sound_group(code) in (group, "other")


def test_the_scientific_name_or_the_code_outranks_a_wrong_translation():
    assert sound_group("Velika ćubasta muharka", "Acris crepitans") == "amphibian"
    assert sound_group("Velika ćubasta muharka", code="t-11145339") == "other"


def test_birdnets_empty_audacity_file_is_its_own_and_peoples_labels_stay_whole(tmp_path):
    assert read(tmp_path, "a.BirdNET.results.txt", "").origin == "birdnet"
    table = read(tmp_path, "a.txt", "1\t2\tTurdus merula, far away\n")
    assert (table.origin, *table.events["label"]) == ("annotations", "Turdus merula, far away")


def test_frogs_that_pause_after_visitors_are_no_finding_about_birds():
    steady, examined = simulated_events(days=14)
    pausing, _ = simulated_events(days=14, effect=0.05)
    frogs = pausing[pausing["label"] == "bird"].assign(label="Green Frog")
    events = pd.concat([steady.replace({"bird": "Amsel", "human": "Mensch Stimme"}), frogs])
    patterns = Patterns(events, examined)
    finding, labels = findings("birdnet", patterns, ["disturbance"])["findings"]
    assert "neither shows nor rules out" in finding
    assert (patterns.bird_labels, patterns.human_labels) == (["Amsel"], ["Mensch Stimme"])
    for words in ("as birds: Amsel (", "as people: Mensch Stimme (", "as neither: Green Frog ("):
        assert words in labels
    asked = Patterns(events, examined, birds=["green frog"])
    assert "heard less" in findings("birdnet", asked, ["disturbance"])["findings"][0]


def test_a_finding_says_when_it_rests_on_labels_that_may_be_no_birds():
    events, examined = simulated_events(days=14, effect=0.05)
    events = events.replace({"bird": "HERPET"})
    finding, labels = findings("own", Patterns(events, examined), ["disturbance"])["findings"]
    assert finding.endswith("after people, but only if these labels are birds: HERPET.")
    assert "so check them: HERPET." in labels
    told = Patterns(events, examined, birds=["HERPET"])
    assert findings("own", told, ["disturbance"])["findings"][0].endswith("less after people.")


def test_kaleidoscopes_bats_with_a_persons_corrections(tmp_path):
    text = "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,TIME,AUTO ID*,PULSES,MANUAL ID\n"
    text += "D:\\bats,wood,a.wav,0,12.5,4,21:30:12,PIPPIP,9,\n"
    text += "D:\\bats,wood,a.wav,1,20,1,21:30:20,PIPPIP,9,PIPPYG\n"
    text += "D:\\bats,,b.wav,0,0,5,21:31:00,NoID,2,\n"
    table = read(tmp_path, "id.csv", text)
    assert table.origin == "kaleidoscope"
    assert table.events[["file", "start", "end", "channel", "label"]].to_numpy().tolist() == [
        ["D:\\bats/wood/a.wav", 12.5, 16.5, 1, "PIPPIP"],
        ["D:\\bats/wood/a.wav", 20, 21, 2, "PIPPYG"],
        ["D:\\bats/b.wav", 0, 5, 1, "NoID"],
    ]
    assert groups_of(table.events).tolist() == ["mammal", "mammal", "other"]
    automatic = read(tmp_path, "id.csv", text, label_column="AUTO ID")
    assert automatic.events["label"].tolist() == ["PIPPIP", "PIPPIP", "NoID"]


def test_kaleidoscopes_clusters_and_its_indices(tmp_path):
    text = "FOLDER,IN FILE,OFFSET,DURATION,TOP1MATCH*,TOP1DIST,MANUAL ID\n"
    events = read(tmp_path, "cluster.csv", text + ".,a.wav,1,2,cluster03,0.4,\n").events
    assert events[["file", "end"]].to_numpy().tolist() == [[str(tmp_path / "a.wav"), 3]]
    assert groups_of(events).tolist() == ["other"]
    with pytest.raises(EcoscapeError, match="ecoscape import"):
        read(tmp_path, "acousticindex.csv", "IN FILE,OFFSET,DURATION,ACI\na.wav,0,60,150\n")


def test_a_folder_of_results_gives_its_tables_of_events(tmp_path):
    (tmp_path / "wood").mkdir()
    for name in ("wood/a.BirdNET.results.csv", "wood/a.wav", "BirdNET_analysis_params.csv"):
        (tmp_path / name).touch()
    assert table_paths(tmp_path) == [str(tmp_path / "wood" / "a.BirdNET.results.csv")]


@pytest.mark.parametrize(
    "text",
    [
        "IN FILE,OFFSET,DURATION,AUTO ID\na.wav,,3,PIPPIP\n",
        "Start (s),End (s),Common name,Confidence,File\n,9,Wren,0.5,a.wav\n",
    ],
)
def test_a_detection_without_its_start_is_not_put_at_the_beginning(tmp_path, text):
    with pytest.raises(EcoscapeError, match="line 2.*missing"):
        read(tmp_path, "t.csv", text)


def test_newer_birdnets_distance_is_its_confidence(tmp_path):
    text = "INDIR,FOLDER,IN FILE,OFFSET,DURATION,TOP1MATCH,TOP1DIST\n/c,wood,a.wav,3,3,Wren,0.8\n"
    table = read(tmp_path, "BirdNET_Kaleidoscope.csv", text)
    assert (table.origin, *table.events["probability"]) == ("birdnet", 0.8)
    assert read(tmp_path, "cluster.csv", text).events["probability"].isna().all()


def test_settings_and_second_copies_beside_results_are_no_events(tmp_path):
    (tmp_path / "alone").mkdir()
    names = ["alone/meta.csv", "id.csv", "meta.csv", "idsummary.csv", "birdnet.analyze-params.csv"]
    for name in names:
        (tmp_path / name).touch()
    assert table_paths(tmp_path) == [str(tmp_path / name) for name in names[:2]]


def test_detections_that_birdnet_wrote_in_several_styles_count_once(tmp_path):
    file = "/cards/wood/S4A_20240310_050000.wav"
    (out := tmp_path / "out").mkdir()
    (out / "BirdNET_SelectionTable.txt").write_text(
        "Selection\tChannel\tBegin Time (s)\tEnd Time (s)\tCommon Name\tConfidence\tBegin Path\n"
        f"1\t1\t3.1\t6.1\tAmsel\t0.8\t{file}\n2\t1\t3.1\t6.1\tZaunkönig\t0.7\t{file}\n",
        "utf-8",
    )
    (out / "a.BirdNET.results.csv").write_text(
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
        f"3.1,6.0999999,Turdus merula,Amsel,0.8,{file}\n"
    )
    study = Study(tmp_path / "study", progress=False)
    study.events.import_(out, span=(0, 60))
    events = study.events.table().sort_values("label")
    assert events["label"].tolist() == ["Amsel", "Zaunkönig"]
    assert events["scientific_name"].iloc[0] == "Turdus merula"
