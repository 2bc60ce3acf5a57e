"""Importing without audio, checking and counting, through `Study.events` and the commands."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner
from in_process import scheduler
from test_result_types import departures

from ecoscape import EcoscapeError, Study
from ecoscape.cli.main import commands
from ecoscape.results.species import SpeciesResult, ValidationResult
from ecoscape.synthetic.species import write_detections

HEADER = "Start (s),End (s),Scientific name,Common name,Confidence,File\n"


def run(*arguments):
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    home = tmp_path_factory.mktemp("species")
    run("events", "import", write_detections(home / "birdnet.csv"), "-o", home / "study")
    return home


@pytest.fixture
def study(imported, tmp_path):
    return Study(shutil.copytree(imported / "study", tmp_path / "study"), progress=False)


@pytest.fixture
def given(imported):
    rows = pd.read_csv(imported / "birdnet.csv")
    return rows.assign(site=rows["File"].str.split("/").str[2], label=rows["Common name"])


def fill(sheet, answer=lambda score: "yes" if score > 0.7 else "no", **saving):
    rows = pd.read_csv(sheet)
    rows.assign(answer=rows["probability"].map(answer)).to_csv(sheet, index=False, **saving)
    return sheet


def write_tables(folder, rows_by_file):
    for file, rows in rows_by_file.items():
        table = folder / f"{file}.BirdNET.results.csv"
        table.parent.mkdir(parents=True, exist_ok=True)
        lines = (f"{at},{at + 3},Parus major,Great Tit,0.9,E:\\cards\\{file}.WAV\n" for at in rows)
        table.write_text(HEADER + "".join(lines))
    return folder


def seconds_by_site(study):
    spans = study.events.examined()
    return (spans["end"] - spans["start"]).dt.total_seconds().groupby(spans["site"]).sum().to_dict()


def test_low_scores_count_nowhere_and_every_table_says_unvalidated(study, given):
    trusted = given[(given["Confidence"] >= 0.5) & ~given["label"].isin(["nocall", "Engine"])]
    expected = trusted.groupby(["site", "label"]).size().to_dict()
    listed = study.events.species().set_index(["site", "label"])
    assert listed["detections"].to_dict() == expected
    assert listed["per_hour"].to_numpy() == pytest.approx(listed["detections"] / 0.4)
    assert (
        study.events.summary("sites")
        .set_index(["site", "label"])["frequency"][listed.index]
        .to_dict()
        == expected
    )
    for kind in ("list", "diel", "seasonal", "history"):
        assert set(study.events.species(kind)["validation"]) == {"unvalidated"}
    for kind in ("periods", "timeline"):
        assert set(study.events.summary(kind)["validation"]) == {"unvalidated"}
    assert study.events.species("richness")["unvalidated"].tolist() == [2, 3]
    assert set(study.events.species("matrix")["unvalidated"]) == {"all"}
    assert len(study.events.table()) == (given["label"] != "nocall").sum()
    assert (
        study.events.species(min_probability=0, species="strix ALUCO")["detections"].item()
        == (given["label"] == "Tawny Owl").sum()
    )


def test_a_sheet_gives_a_threshold_that_outlives_names_clocks_and_a_second_source(
    study, imported, tmp_path
):
    drawn = run(
        "events", "validate", study.folder, "--species", "wren", "-o", tmp_path / "clips", "--json"
    )
    sheet = fill(drawn["clips"]["sheet"], sep=";", decimal=",")
    with pytest.raises(EcoscapeError, match="someone's work"):
        study.events.validate(out=tmp_path / "clips")
    result = run("events", "validate", study.folder, "--read", sheet, "--species", "Wren", "--json")
    assert departures(drawn, ValidationResult) == departures(result, ValidationResult) == []
    (wren,) = result["species"]
    assert (wren["validation"], wren["yes"] + wren["no"]) == ("validated", 50)
    assert wren["low"] <= 0.72 and 0.7 <= wren["threshold"] <= 0.78
    assert study.events.species(by="study", species="Wren")["detections"].item() == wren["counted"]
    assert (
        study.events.species(site="wood", species="Wren")["threshold"].item() == wren["threshold"]
    )

    study.rename("wood", "forest")
    study.correct("forest", "+1h")
    german = tmp_path / "german.csv"
    german.write_text((imported / "birdnet.csv").read_text().replace("Wren", "Zaunkönig"), "utf-8")
    study.events.import_(german, source="again")
    assert study.events.validate("birdnet", species="Wren", read=sheet)["species"] == [wren]
    assert study.events.validate("again", species="Zaunkönig")["species"] == [
        wren | {"label": "Zaunkönig"}
    ]
    assert study.events.species(site="forest", species="Wren")["first"].item().hour == 6
    assert len(pd.read_csv(study.folder.path("detection_answers.csv"))) == 50

    more = study.events.validate("birdnet", species="Wren", out=tmp_path / "more", precision=0.99)
    assert set(pd.read_csv(more["clips"]["sheet"])["detection"]).isdisjoint(
        pd.read_csv(sheet, sep=";")["detection"]
    )
    assert (
        study.events.validate("birdnet", species="Wren")["species"][0]["threshold"]
        > wren["threshold"]
    )
    run("check", study.folder)


def test_few_answers_are_too_few_and_a_wrong_one_names_its_line(study, tmp_path):
    sheet = study.events.validate(species="Wren", out=tmp_path / "clips", count=8)["clips"]["sheet"]
    with pytest.raises(EcoscapeError, match=r"sheet\.csv, line 2: answer is 'blackcap'"):
        study.events.validate(read=fill(sheet, lambda _: "blackcap"))
    assert "too few answers (8 of at least 20)" in run(
        "events", "validate", study.folder, "--read", fill(sheet, lambda _: "Y")
    )
    Path(study.folder.path("thresholds.csv")).write_text(
        "Species;Threshold\nturdus  merula;0,8\nwrem;1\n"
    )
    assert study.events.validate()["notes"][0].endswith("does not have: wrem.")
    row = study.events.species(by="study", species="Blackbird").iloc[0]
    assert (row["validation"], row["threshold"]) == ("own threshold", 0.8)


def test_a_label_stays_text_and_a_spreadsheet_may_mangle_it(tmp_path):
    (tmp_path / "t.csv").write_text(
        "file,start,end,label,probability\n"
        + "".join(
            f"a/20240501_050000.wav,{n},{n + 1},{label},0.9\n"
            for n, label in enumerate(["=1+1", "007", "../x"])
        )
    )
    events = Study(tmp_path / "study", progress=False).events
    events.import_(tmp_path / "t.csv")
    sheet = events.validate(out=tmp_path / "clips")["clips"]["sheet"]
    rows = pd.read_csv(sheet)
    assert "'=1+1" in rows["label"].tolist()
    rows.assign(label=7, time="5/1/24 5:00", answer="no").to_csv(sheet, index=False)
    assert [row["counted"] for row in events.validate(read=sheet)["species"]] == [0, 0, 0]


def test_histories_leave_unexamined_occasions_missing(study, given, tmp_path):
    Path(study.folder.path("sites.csv")).write_text(
        "site;tree cover.1;río\nwood;0,8;sí\nheath;0,1;no\n", "utf-8"
    )
    study.exclude("wood", "storm", start="2024-05-01", end="2024-05-02")
    study.events.species("history", species="Tawny Owl", to=tmp_path / "owl.csv")
    rows = pd.read_csv(tmp_path / "owl.csv")
    assert (tmp_path / "owl.csv").read_bytes().startswith(b"site,y.1,")
    owls = given[(given["label"] == "Tawny Owl") & (given["Confidence"] >= 0.5)]["File"]
    heard = [float(owls.str.contains(f"2024050{day}").any()) for day in range(3, 9)]
    assert list(rows)[:9] == ["site", *(f"y.{n}" for n in range(1, 9))]
    np.testing.assert_equal(rows.filter(regex=r"^y\.").to_numpy(), [[0] * 8, [np.nan] * 2 + heard])
    assert rows.filter(like="effort.").iloc[1].tolist() == [0, 0, 3, 3, 3, 3, 3, 3]
    assert rows["tree_cover_1"].tolist() == [0.1, 0.8]


def test_unmarked_reads_a_history(study, tmp_path):
    rscript = shutil.which("Rscript") or pytest.skip("no R on PATH")
    study.exclude("wood", "storm", start="2024-05-01", end="2024-05-02")
    study.events.species("history", species="Wren", to=tmp_path / "wren.csv")
    script = """if (!requireNamespace("unmarked", quietly = TRUE)) quit(status = 9)
        u <- unmarked::csvToUMF("wren.csv", type = "unmarkedFrameOccu")
        cat(dim(u@y), sum(is.na(u@y)), names(u@obsCovs))"""
    done = subprocess.run([rscript, "-e", script], cwd=tmp_path, capture_output=True, text=True)
    if done.returncode == 9:
        pytest.skip("R has no unmarked")
    assert done.stdout == "2 8 2 effort day"


def test_a_factor_may_change_within_a_day(study):
    Path(study.folder.path("sites.csv")).write_text(
        "site,start,end,water\nwood,2024-05-01,2024-05-03 05:30,high\n"
        "wood,2024-05-03 05:30,2024-05-09,low\nheath,,,\n"
    )
    rows = study.events.species("richness", by="water")
    assert (60 * rows["examined_hours"]).round(6).tolist() == [7, 17]
    assert any("24.0 examined minutes have no value" in note for note in rows.attrs["notes"])
    by_deployment, by_site = (
        study.events.species(by=by).groupby("site")["detections"].sum()
        for by in ("deployment", "site")
    )
    assert by_deployment.equals(by_site)
    starts = study.events.species("history", by="deployment", species="Wren")["start"]
    assert starts.dt.day.tolist() == [1, 1, 3]


@pytest.mark.parametrize("kind", ["list", "richness", "accumulation", "matrix", "diel", "seasonal"])
def test_each_kind_prints_and_draws(study, kind, tmp_path):
    result = run("events", "species", study.folder, kind, "--by", "site", "--json")
    assert departures(result["rows"] and result | {"rows": []}, SpeciesResult) == []
    assert "heath" in run("events", "species", study.folder, kind, "--by", "site")
    study.events.species(kind, by="site", species="Wren", to=tmp_path / "a.svg")
    assert (tmp_path / "a.svg").stat().st_size > 2000


def test_a_source_in_which_nothing_counts_still_has_its_effort(study):
    assert "No species counts" in run("events", "species", study.folder, "--min-probability", 1)
    for kind in ("accumulation", "matrix", "diel", "seasonal"):
        assert "source" in study.events.species(kind, min_probability=1)
    assert study.events.species("richness", min_probability=1)["species"].tolist() == [0, 0]
    with pytest.raises(EcoscapeError, match="Did you mean 'Wren'"):
        study.events.species(species="wrem")


def test_a_study_of_events_alone_has_a_report_that_can_hide_positions(tmp_path):
    study = Study(tmp_path / "study", progress=False)
    study.events.import_(write_tables(tmp_path, {"51.4821N/20240501_050000": [0, 6]}))
    page = Path(study.report(coordinates=False)).read_text("utf-8")
    assert "1 species was counted" in page and "Great Tit" in page and "51.4821" not in page


def test_birdnets_folders_go_into_an_empty_study_with_their_empty_tables(tmp_path):
    files = {
        f"{site}/2024050{day}_{hour}0000": range(0, length, 3)
        for site in ("wood", "heath")
        for day in (1, 2)
        for hour, length in (("05", 120), ("12", 30))
    }
    out = write_tables(tmp_path / "out", files | {"wood/20240503_050000": []})
    study = Study(tmp_path / "study", progress=False)
    assert "estimated" in study.events.import_(out)["notes"][-1]
    assert seconds_by_site(study) == {"heath": 300, "wood": 420}
    study.events.import_(out / "wood/20240501_050000.BirdNET.results.csv")
    assert (seconds_by_site(study), len(study.events.table())) == ({"heath": 300, "wood": 420}, 200)
    study.events.import_(out, span=(0, 180))
    assert seconds_by_site(study) == {"heath": 720, "wood": 900}
    assert not any("estimate" in note for note in study.events.species().attrs["notes"])


def test_habitats_are_compared_by_species_whose_audio_was_never_indexed(tmp_path):
    rng, sites = np.random.default_rng(0), {f"s{n}": ("open", "wood")[n % 2] for n in range(10)}
    rows = [
        f"{at},{at + 3},{name},{rng.uniform(0.1, 1)},/x/{site}/2024050{day}_050000.wav\n"
        for site, habitat in sites.items()
        for day in (1, 2, 3)
        for at in range(0, 60, 3)
        for name in ("Engine,Engine", "Parus major,Tit", "Alauda arvensis,Lark")
        if habitat == "open" or "Lark" not in name
    ]
    (tmp_path / "t.csv").write_text(HEADER + "".join(rows))
    study = Study(tmp_path / "study", progress=False)
    study.events.import_(tmp_path / "t.csv")
    pd.Series(sites, name="habitat").to_csv(study.folder.path("sites.csv"), index_label="site")
    study.compare(tmp_path / "out", group="habitat", by="species")
    composition = pd.read_csv(tmp_path / "out/composition.csv")
    assert "Engine" not in composition
    assert composition["Lark"].to_numpy() == pytest.approx(study.events.species("matrix")["Lark"])
    assert pd.read_csv(tmp_path / "out/tests.csv")["p"][0] < 0.02
    assert "unvalidated" in next((tmp_path / "out").glob("*.html")).read_text("utf-8")


def test_recorders_in_one_folder_need_a_pattern(tmp_path):
    files = {f"{name}_2024050{day}_050000": [0, 57] for name in "AB" for day in (1, 2, 3)}
    out, study = write_tables(tmp_path / "out", files), Study(tmp_path / "study", progress=False)
    with pytest.raises(EcoscapeError, match="--pattern"):
        study.events.import_(out)
    study.events.import_(out, pattern="{site}_%Y%m%d*")
    assert seconds_by_site(study) == {"A": 180, "B": 180}


def test_audio_at_hand_gives_its_length_and_clips_and_may_be_indexed_later(tmp_path):
    audio = tmp_path / "audio/wood/20240501_050000.wav"
    audio.parent.mkdir(parents=True)
    samples = np.random.default_rng(0).normal(0, 0.01, 12 * 8000)
    samples[24_000:48_000] += np.sin(np.arange(24_000) * np.pi / 4) / 4
    soundfile.write(audio, samples, 8000)
    (tmp_path / "t.csv").write_text(f"{HEADER}3,6,Parus major,Great Tit,0.3,{audio}\n")
    study = Study(tmp_path / "study", progress=False)
    study.events.import_(tmp_path / "t.csv")
    assert seconds_by_site(study) == {"wood": 12}
    sheet = study.events.validate(out=tmp_path / "clips")["clips"]["sheet"]
    clip, rate = soundfile.read(tmp_path / "clips" / pd.read_csv(sheet)["file"].item())
    assert (len(clip) / rate, clip.reshape(30, -1).std(axis=1).min() > 0.3) == (3, True)
    study.events.validate(read=fill(sheet, lambda _: "yes"))

    with scheduler():
        assert study.index(tmp_path / "audio", sounds=False)["profile"] == "field"
    for _ in range(2):
        assert study.events.table()[["answer", "counted"]].to_numpy().tolist() == [["yes", True]]
        assert seconds_by_site(study) == {"wood": 12}
        study.events.import_(tmp_path / "t.csv")

    out = write_tables(
        tmp_path / "out", {f"{s}/20240501_050000": [0, 6] for s in ("wood", "heath")}
    )
    study.events.import_(out, source="both")
    study.events.import_(out / "heath", source="both")
    assert study.events.table("both")["site"].value_counts().to_dict() == {"heath": 2, "wood": 2}

    # Alone, a new site's table is not given to the site whose files have the same names.
    moor = write_tables(tmp_path / "other", {"moor/20240501_050000": [0]})
    with pytest.raises(EcoscapeError, match="If it is from a new site, give --site moor"):
        study.events.import_(moor, source="new")
    study.events.import_(moor, source="new", site="moor")
    (tmp_path / "fen.csv").write_text("site,file,start,end,label\nfen,20240501_050000.wav,1,2,owl")
    study.events.import_(tmp_path / "fen.csv", source="new")
    assert study.events.table("new")["site"].tolist() == ["fen", "moor"]


def test_annotations_by_site_and_time_join_a_study_of_tables(tmp_path):
    times = pd.date_range("2021-11-12 06:00", periods=4, freq="30min")
    pd.DataFrame({"site": "ANH_064", "time": times, "ACI": range(4), "BI": 1.0}).to_csv(
        tmp_path / "m.csv", index=False
    )
    (tmp_path / "a.csv").write_text(
        "site,time,start_s,end_s,low_hz,code,taxon\n"
        "ANH_64,2021-11-12T06:00:00,0,20,4000,INSECT,\n"
        "ANH_64,2021-11-12T06:00:00,0,20,9000,INSECT,\n"
        "ANH_64,2021-11-12T07:00:00,3,9,1200,AVEVOC,NYCALB\n"
        "ANH_64,2021-11-12T07:00:00,5,9,1200,AVEVOC,\n"
    )
    study = Study(tmp_path / "study", progress=False)
    study.import_(tmp_path / "m.csv")
    study.events.import_(tmp_path / "a.csv")
    assert seconds_by_site(study) == {"ANH_064": 120}
    assert study.events.table()["label"].tolist() == ["INSECT", "INSECT", "NYCALB", "AVEVOC"]
    assert study.events.species()[["label", "per_hour"]].to_numpy().tolist() == [["NYCALB", 30]]


def test_the_humboldt_annotations_import_whole(shared, tmp_path):
    events = Study(tmp_path / "study", progress=False).events
    assert not events.import_(shared / "data/tables/annotations.csv", span=(0, 60))["skipped"]
    (row,) = events.species("richness", by="study").itertuples()
    assert (len(events.table()), row.examined_sites) == (8329, 114)
    # The table has 84 taxa, of which INDETE (unknown) mostly stands as a broad code.
    assert (row.examined_hours, row.species) == (pytest.approx(1116 / 60), 83)


def test_some_of_the_audio_may_be_at_hand(tmp_path):
    (tmp_path / "wood").mkdir()
    soundfile.write(tmp_path / "wood/20240501_050000.wav", np.zeros(8000 * 20), 8000)
    rows = (f"6,9,Parus major,Great Tit,0.9,wood/2024050{day}_050000.wav\n" for day in (1, 2))
    (tmp_path / "table.csv").write_text(HEADER + "".join(rows))
    study = Study(tmp_path / "study", progress=False)
    assert study.events.import_(tmp_path / "table.csv")["sources"]["birdnet"]["recordings"] == 2
    assert seconds_by_site(study) == {"wood": 20 + 9}
