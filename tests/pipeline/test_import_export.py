import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from archives import cube_of, minutes_of, record, record_many

from ecoscape import EcoscapeError, Study
from ecoscape.errors import UsageError
from ecoscape.pipeline.measure.minute_tables import read_minutes

CLEAN = "site,time,a,b\n007,2024-03-13 05:00,1.5,2\n007,2024-03-14 05:30,-3,4\n"


def values(study):
    return {minute: row.tolist() for minute, row in minutes_of(study, "indices").items()}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Indices\n\nSite;Time;a;b;\n;;;\n007;13.03.2024 05:00;1,5;2;\n007;14.03.2024 05:30;−3;4;\n",
        "site\tdate\ttime\ta\tb\n007\t3/13/2024\t5:00 AM\t1.5\t2\n007\t3/14/2024\t5:30 AM\t-3\t4\n",
        "site,time,a,b,cluster,status,novelty,observer\n007,2024-03-13T05:00,1.5,2,7,1,0.1,x\n"
        "007,2024-03-14T05:30,-3,4,7,1,0.1,y\n007,2024-03-14T05:30,-3,4,7,1,0.1,y\n",
        "site,time,a,b\n007,2024-03-13 04:59:45,1.5,2\n007,2024-03-14 05:30:10,-3,4\n",
    ],
)
def test_a_table_in_any_dress_gives_the_same_minutes(study, tmp_path, text):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    study.import_(tmp_path / "t.csv.gz")
    assert values(study) == {"007 2024-03-13 05:00": [1.5, 2], "007 2024-03-14 05:30": [-3, 4]}
    assert cube_of(study)["index"].values.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("A,2024-03-10 05:00,1\nA,2024-03-10 05:01,#DIV/0!", "line 3: a is '#DIV/0!'"),
        ("A,03/04/2024 05:00,1", "line 2: .*which is the day"),
        ("A,2024-03-10,1", "no time of day"),
        ("A,2024-03-10 05:00,1\nTotal,,1", "line 3: it has no time"),
        ("A,2024-03-10 05:00,1,5", "line 2: it has more cells"),
        ("", "no row with a value"),
    ],
)
def test_a_faulty_table_is_refused_by_line_and_leaves_no_study(study, table, rows, said):
    with pytest.raises(EcoscapeError, match=said):
        study.import_(table(f"site,time,a\n{rows}\n"))
    study.import_(table(CLEAN))
    assert len(values(study)) == 2


def test_one_bad_table_stops_no_other(study, table):
    result = study.import_(table("nonsense", "bad.csv"), table(CLEAN))
    assert "bad.csv" in result["refused"][0]["reason"] and result["new_minutes"] == 2


def test_importing_again_changes_nothing_and_a_later_table_corrects(study, table):
    path = table(CLEAN)
    study.import_(path)
    assert study.import_(path)["new_minutes"] == 0
    result = study.import_(table("site,time,A,B\n007,2024-03-13 05:00,9,9\n", "later.csv"))
    assert list(values(study).values()) == [[9, 9], [-3, 4]]
    assert "2024-03-13 05:00 at 007" in result["overlaps"][0]["reason"]


def test_tables_follow_offsets_clocks_and_corrections(study, table):
    rows = (
        "A,2024-03-31 01:30,1\nA,2024-03-31 02:30,2\nA,2024-03-31 03:30,3\nA,2024-03-31 12:00Z,4\n"
    )
    sites = table("site,clock\nA,Europe/Berlin\n", "sites.csv")
    result = study.import_(table(f"site,time,a\n{rows}"), sites=sites)
    assert values(study) == {
        f"A 2024-03-31 {t}": [v] for t, v in (("01:30", 1), ("02:30", 3), ("13:00", 4))
    }
    assert "summer time" in result["skipped"][0]["reason"]
    study.correct("A", "-5h", start="2024-03-31 11:00")
    assert list(values(study))[-1] == "A 2024-03-31 08:00"


def test_a_correction_may_begin_and_end_within_a_tables_day(study, table):
    path = table("site,time,a\n" + "".join(f"A,2024-03-10 {h:02}:00,{h}\n" for h in (1, 5, 9)))
    study.import_(path)
    study.correct("A", "+30m", start="2024-03-10 04:00", end="2024-03-10 06:00")
    result = study.import_(path)
    assert (result["new_minutes"], result["overlaps"]) == (0, [])
    assert [minute[-5:] for minute in values(study)] == ["01:00", "05:30", "09:00"]


def test_values_of_different_recipes_never_meet(study, table, audio, tmp_path):
    record_many(audio / "A", "2024-03-10", 1)
    study.import_(table(CLEAN))
    with pytest.raises(EcoscapeError, match="has c, and the study's indices are a, b"):
        study.import_(table("site,time,a,c\nA,2024-03-10 05:00,1,2\n"))
    with pytest.raises(EcoscapeError, match="imported values"):
        study.index(audio)
    heard = Study(tmp_path / "heard", progress=False)
    heard.index(audio)
    own = table("site,time,BGN\nA,2024-03-10 05:00,-40\n")
    with pytest.raises(EcoscapeError, match="--profile field"):
        heard.import_(own)
    assert heard.import_(own, profile="field")["minutes"]["ok"] == 2


def test_analysis_programs_summaries_are_read(shared, study):
    folder = shared / "data/tables/analysisprograms"
    result = study.import_(sorted(folder.iterdir()), site="Aline")
    ((minute, row),) = values(study).items()
    assert minute == "Aline 2015-07-11 00:00"
    assert (row[0], row[8], row[11]) == pytest.approx((-58.56028, 0.573904, 5))
    assert "spectral" in result["notes"][0]
    with pytest.raises(EcoscapeError, match="Import its summary"):
        study.import_(*folder.glob("*.ACI.csv"))


@pytest.fixture(scope="module")
def named(tmp_path_factory, client):
    home = tmp_path_factory.mktemp("named")
    record_many(home / "audio/=1+1", "2024-03-10", 30, "2h")
    record(home / "audio/B/20240310_050000.wav", 178)
    (home / "sites.csv").write_text("site,timezone,clock\n=1+1,UTC+2,UTC\n")
    study = Study(home / "study", progress=False)
    study.index(home / "audio", sites=home / "sites.csv")
    study.exclude("=1+1", "visit", start="2024-03-12 08:00")
    study.cluster(k2=3)
    study.name(1, "@storm", category="rain")
    study.name(2, category="birds", second_category="wind")
    return study


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_an_export_comes_back_unchanged(named, study, tmp_path, suffix):
    named.export(tmp_path / f"all.{suffix}")
    study.import_(tmp_path / f"all.{suffix}", sites=named.folder.path("sites.csv"))
    kept = ["indices", "seconds", "status"]
    assert cube_of(study)[kept].identical(cube_of(named)[kept])


def test_text_stays_text_in_a_spreadsheet(named, tmp_path):
    named.export(tmp_path / "all.csv")
    rows = pd.read_csv(tmp_path / "all.csv")
    assert set(rows["site"]) == {"'=1+1", "B"} and set(rows["name"].dropna()) == {"'@storm"}


def test_minutes_are_chosen_by_site_time_and_class(named, tmp_path):
    def chosen(**choice):
        named.export(tmp_path / "some.parquet", **choice)
        return pd.read_parquet(tmp_path / "some.parquet")

    assert len(chosen()) == 33
    assert set(chosen(without="class:rain,class:wind,planes")["cluster"]) == {3}
    assert set(chosen(clusters="Birds,3")["cluster"]) == {2, 3}
    night = chosen(site="=1+1", start="2024-03-11", end="2024-03-11", hours="22-03:30")
    assert night["time"].dt.strftime("%d %H").tolist() == ["11 00", "11 02", "11 22"]
    stretches = chosen(site="B", start="2024-03-10 05:01", files=True)
    assert stretches[["start", "end"]].to_numpy().tolist() == [[60, 178]]
    for wrong in ({"without": "rian"}, {"site": "C"}, {"hours": "5"}, {"start": "1/2/2024"}):
        with pytest.raises(UsageError):
            chosen(**wrong)


def test_netcdf_has_the_cubes_values_and_flags(named, tmp_path):
    named.export(tmp_path / "cube.nc", hours="00-12")
    with xr.open_dataset(tmp_path / "cube.nc") as written:
        cube, sounds = cube_of(named), cube_of(named, "sounds")["indices"]
        np.testing.assert_array_equal(written["indices"][:, :, :720, 12:], sounds[:, :, :720])
        written = written.sel(index=cube["index"])
        for name in ("indices", "cluster", "status"):
            np.testing.assert_array_equal(written[name][:, :, :720], cube[name][:, :, :720])
        assert not written["status"][:, :, 720:].any()
        assert written["status"].attrs["flag_meanings"].startswith("not_recorded ok")
        assert "Conventions" not in written.attrs
        assert written["cluster_class"].values.tolist() == ["rain", "birds", ""]


def test_a_table_may_fill_a_day_that_has_audio(audio, study, table):
    record_many(audio / "A", "2024-03-10", 2)
    study.index(audio)
    spectra = cube_of(study, "spectra")
    for hour in range(5, 9):
        rows = table(f"site,time,BGN\nA,2024-03-10 0{hour}:00,-40\n", f"{hour}.csv")
        assert study.import_(rows, profile="field")["new_minutes"] == 1
        assert cube_of(study, "spectra").equals(spectra)


def test_a_mended_table_replaces_itself_and_a_reused_name_loses_nothing(study, table):
    def imported(*rows):
        text = "".join(f"{site},2024-{time}:00,{value}\n" for site, time, value in rows)
        study.import_(table(f"site,time,a\n{text}"))
        return [minute[:-3].replace(" 2024-", " ") for minute in values(study)]

    march = [("A", "03-10 05", 1), ("A", "03-10 07", 3)]
    imported(*march, ("A", "03-10 06", 99), ("Aa", "03-11 05", 4))
    mended = imported(*march, ("A", "03-11 05", 4))
    assert mended == ["A 03-10 05", "A 03-10 07", "A 03-11 05"]
    assert imported(("A", "04-10 05", 5), ("B", "03-10 05", 6))[:3] == mended


def test_dates_and_times_in_several_columns(study, table):
    with pytest.raises(EcoscapeError, match="line 2: time is '40000'"):
        study.import_(table("site,date,time,a\nA,2024-03-10,40000,1\n"))
    with pytest.raises(EcoscapeError, match="line 2: a is '1.200'"):
        study.import_(table("site;time;a;b\nA;2024-03-10 04:00;1.200;0,5\n"))
    study.import_(table("site,date,hour,minute,second,a\nA,20240310,4,30,0,1\n"))
    assert values(study) == {"A 2024-03-10 04:30": [1]}


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%d/%m/%Y,%H:%M"])
def test_one_date_anywhere_in_a_long_table_shows_which_is_the_month(
    tmp_path, monkeypatch, spelling
):
    monkeypatch.setattr("ecoscape.tables.reading._CELLS_PER_BATCH", 10)  # two rows
    header = "site,date,time,a" if "," in spelling else "site,time,a"

    def read(times, extra=""):
        rows = "".join(f"x,{time:{spelling}},1\n" for time in times)
        (tmp_path / "t.csv").write_text(f"{header}\n{rows}{extra}")
        batches = read_minutes(tmp_path / "t.csv", None, "", None)
        return [time for batch in batches for time in batch.frame["time"]]

    times = [pd.Timestamp(2024, 3, day, 6) for day in (5, 6, 7, 15, 8, 9, 10)]
    assert read(times) == times
    with pytest.raises(EcoscapeError, match="which is the day"):
        read(times[:3])
    other_way = spelling.translate(str.maketrans("dm", "md"))
    with pytest.raises(EcoscapeError, match="with the month first"):
        read(times, f"x,{times[3]:{other_way}},1\n")
