import shutil
from pathlib import Path

import pytest
from archives import cube_of, minutes_of, moth_comment, reasons, record, record_many

from ecoscape import EcoscapeError
from ecoscape.errors import UsageError


def test_a_utc_clock_is_placed_in_the_sites_standard_time(audio, study, table):
    record(audio / "A/20240310_190000.WAV")
    study.index(audio, sites=table("site,timezone,clock\nA,+10:00,UTC\n"))
    assert list(minutes_of(study)) == ["A 2024-03-11 05:00"]
    assert cube_of(study)["utc_offset"].item() == 10


def test_offsets_in_headers_outrank_the_clock(audio, study, table):
    for number, zone in enumerate(["UTC", "UTC-3", "UTC+5:30"]):
        record(audio / f"A/{number}.wav", comment=moth_comment("2024-03-10 12:00", zone))
    study.index(audio, sites=table("site,timezone,clock\nA,UTC+1,UTC+9\n"))
    assert list(minutes_of(study)) == [f"A 2024-03-10 {t}" for t in ("07:30", "13:00", "16:00")]


def test_with_no_zone_times_stand_as_written_and_the_study_says_so(audio, study):
    record(audio / "A/x.wav", comment=moth_comment("2024-03-10 12:00", "UTC-3"))
    result = study.index(audio)
    assert list(minutes_of(study)) == ["A 2024-03-10 12:00"]
    assert "no time zone is known" in result["advice"][0]


@pytest.mark.parametrize("row", ["A,Europe/Berlin,Europe/Berlin", "A,,europe/berlin"])
def test_summer_time_is_undone_and_doubtful_hours_are_listed(audio, study, table, row):
    for name in ("0115_120000", "0701_120000", "0331_023000", "1027_023000"):
        record(audio / f"A/2024{name}.wav")
    result = study.index(audio, sites=table(f"site,timezone,clock\n{row}\n"))
    assert list(minutes_of(study)) == ["A 2024-01-15 12:00", "A 2024-07-01 11:00"]
    assert set(reasons(result)) == {"20240331_023000.wav", "20241027_023000.wav"}
    assert all("summer time" in reason for reason in reasons(result).values())


def test_southern_and_irish_zones_have_their_winter_offset(audio, study, table):
    for site in "AB":
        record(audio / site / "20240115_000000Z.wav")
    study.index(audio, sites=table("site,timezone\nA,Australia/Sydney\nB,Europe/Dublin\n"))
    assert list(minutes_of(study)) == ["A 2024-01-15 10:00", "B 2024-01-15 00:00"]


def test_unset_and_future_clocks_are_listed_and_can_be_corrected(audio, study):
    names = ["19700101_000100", "20000101_000000", "20000103_050000", "20990101_000000"]
    for name in [*names, "20240310_050000"]:
        record(audio / f"A/{name}.wav")
    result = study.index(audio)
    assert cube_of(study).sizes["day"] == 1
    assert [r.split(";")[0][-7:] for r in reasons(result).values()] == ["not set"] * 3 + [" future"]
    study.correct("A", "+19792d 06:00", start="1970-01-01", end="1970-12-31")
    assert list(minutes_of(study)) == ["A 2024-03-10 05:00", "A 2024-03-10 06:01"]


def test_a_position_in_a_name_gives_the_zone_and_fills_the_sites_file(audio, study):
    record(audio / "A/20220420T120000+0000_Rec [-27.6182 152.7811].flac")
    study.index(audio)
    assert list(minutes_of(study)) == ["A 2022-04-20 22:00"]
    assert "A,-27.6182,152.7811" in Path(study.folder.path("sites.csv")).read_text()


def test_the_header_wins_over_a_name_that_disagrees(audio, study):
    record(audio / "A/20240310_050000.wav", comment=moth_comment("2024-03-10 07:00"))
    record(audio / "A/20240310_080000.wav", comment=moth_comment("2024-03-10 10:00", "UTC+2"))
    result = study.index(audio)
    assert list(minutes_of(study)) == ["A 2024-03-10 07:00", "A 2024-03-10 10:00"]
    assert list(reasons(result, "disagreements")) == ["20240310_050000.wav"]


def test_names_that_do_not_tell_day_from_month_need_a_pattern(audio, study):
    record(audio / "ridge_01082015_0645.wav")
    with pytest.raises(EcoscapeError, match="Nothing usable") as failure:
        study.index(audio)
    assert "--pattern" in reasons(failure.value.result)["ridge_01082015_0645.wav"]
    study.index(audio, pattern="{site}_%d%m%Y_%H%M")
    assert list(minutes_of(study)) == ["ridge 2015-08-01 06:45"]


def test_segments_go_to_the_minute_of_their_midpoint_with_true_lengths(audio, study):
    record(audio / "A/20240310_010000.wav", 59.9)
    record(audio / "A/20240310_020040.wav", 55)
    record(audio / "A/20240310_235800.wav", 178)
    record(audio / "A/20240311_030000.wav", 80)
    study.index(audio)
    assert minutes_of(study) == pytest.approx(
        {
            "A 2024-03-10 01:00": 59.9,
            "A 2024-03-10 02:01": 55,
            "A 2024-03-10 23:58": 60,
            "A 2024-03-10 23:59": 60,
            "A 2024-03-11 00:00": 58,
            "A 2024-03-11 03:00": 60,
        },
        abs=1e-3,
    )


def test_clocks_zones_and_names_move_minutes_without_the_audio(audio, study):
    record_many(audio / "A", "2024-03-10 22:00", 3)
    study.index(audio)
    values = [row.tolist() for row in minutes_of(study, "indices").values()]
    shutil.rmtree(audio)

    study.correct("A", "+1h 30m", start="2024-03-10 22:30")
    times = ["2024-03-10 22:00", "2024-03-11 00:00", "2024-03-11 00:30"]
    assert list(minutes_of(study)) == [f"A {time}" for time in times]
    study.rename("A", "Ridge")
    Path(study.folder.path("sites.csv")).write_text("site,timezone,clock\nRidge,UTC-23,UTC\n")
    with pytest.raises(EcoscapeError, match="sites.csv, line 2"):
        study.refresh()
    Path(study.folder.path("sites.csv")).write_text("site,timezone,clock\nRidge,UTC-3,UTC\n")
    assert study.cube.sizes["day"] == 1
    moved = minutes_of(study, "indices")
    assert list(moved) == [f"Ridge 2024-03-10 {t}" for t in ("19:00", "21:00", "21:30")]
    assert [row.tolist() for row in moved.values()] == values
    for group in ("indices", "spectra/spectra"):
        assert len(list(Path(study.folder.path(f"cube.zarr/{group}")).glob("c.*"))) == 1


def test_a_wrong_correction_is_refused_and_not_saved(audio, study):
    record(audio / "Ridge/20240310_050000.wav")
    study.index(audio)
    for site, by, said in (
        ("Rigde", "+1h", "Did you mean 'Ridge'"),
        ("Ridge", "5", "such as \\+5h"),
    ):
        with pytest.raises(UsageError, match=said):
            study.correct(site, by)
    assert not study.folder.exists("clocks.csv")


def test_deployment_dates_keep_handling_out(audio, study, table):
    record_many(audio / "A", "2024-03-10 12:00", 7, "1D")
    rows = "A,2024-03-10,2024-03-12 12:30\nA,2024-03-14 11:00,2024-03-16\n"
    study.index(audio, sites=table(f"site,deployed,retrieved\n{rows}"))
    inside = [status == "ok" for status in minutes_of(study, "status").values()]
    assert inside == [False, True, True, False, True, True, False]
    assert int(cube_of(study)["indices"].notnull().any("index").sum()) == 4


def test_changes_of_gain_and_recorder_are_reported(audio, study):
    for day, gain, serial in (
        (10, "medium", "A" * 16),
        (11, "high", "A" * 16),
        (12, "high", "B" * 16),
    ):
        record(audio / f"A/{day}.wav", comment=moth_comment(f"2024-03-{day}", "UTC", gain, serial))
    changes = [(c["day"], c["what"], c["after"]) for c in study.scan(audio)["changes"]]
    assert changes == [("2024-03-11", "gain", "high"), ("2024-03-12", "recorder", "B" * 16)]
    assert not Path(study.folder.location).exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("site,timezone\nOther,UTC\nRigde,UTC\n", "line 3: there is no site 'Rigde'"),
        ("site,latitude,longitude\nRidge,152.8,-27.4\n", "line 2: .*swapped"),
        ("site,latitude,longitude\nRidge,-76.7,3.7\n", "line 2: .*swapped"),
        ("site,lat,lon,timezone\nRidge,6.1,46.5,Europe/Paris\n", "line 2: .*swapped"),
        ("site,latitude\nRidge,3.7\n", "line 2: .*only one of"),
        ("site,timezon\nRidge,UTC\n", "'timezon' looks like 'timezone'"),
        ("site,timezone\nRidge,EST\n", "line 2: timezone is 'EST'"),
        ("site,timezone\nRidge,+1\nRidge,+2\n", "line 3: line 2 gives"),
        ("place,timezone\nRidge,UTC\n", "no column 'site'"),
    ],
)
def test_a_faulty_sites_file_is_refused_by_row_before_any_work(audio, study, table, text, said):
    record(audio / "Ridge/20240310_050000.wav")
    with pytest.raises(EcoscapeError, match=said):
        study.index(audio, sites=table(text))
    assert not study.folder.exists("study.json")


def test_a_sites_file_as_a_spreadsheet_saves_it(audio, study, tmp_path):
    record(audio / "Côte/20240310_190000.wav")
    text = (
        "Our sites;;\r\n;;\r\nSITE ;Lat;Long;Clock;Habitat\r\n;;\r\ncôte;-27,4;152,8;utc;=wet\r\n"
    )
    (tmp_path / "sites.csv").write_bytes(text.encode("cp1252"))
    study.index(audio, sites=tmp_path / "sites.csv")
    assert list(minutes_of(study)) == ["Côte 2024-03-11 05:00"]
    assert "'=wet" in Path(study.folder.path("sites.csv")).read_text("utf-8")


def test_a_correction_names_the_exclusions_that_it_moves_audio_out_of(audio, study):
    record(audio / "A/20240310_050000.wav")
    study.index(audio, sounds=False)
    study.exclude("A", "voices", start="2024-03-10 05:00", end="2024-03-10 05:10")
    study.exclude("A", "the whole day", start="2024-03-10", end="2024-03-10")
    study.drop("A", start="2024-04-01")
    (note,) = study.correct("A", "+1h")["notes"]
    assert "exclusions.csv" in note and "audio: A from 2024-03-10 05:00. If" in note
    (note,) = study.correct("A", "+2h")["notes"]
    assert note.startswith("For 1 recording this replaces an earlier correction")
    assert list(minutes_of(study)) == ["A 2024-03-10 07:00"]
    with pytest.raises(EcoscapeError, match="is a study, and holds no audio"):
        study.scan(study.folder.location)


def test_an_answer_in_the_studys_sites_file_is_not_replaced_in_silence(audio, study, table):
    record(audio / "A/20240310_050000.wav")
    given = table("Site name,tz\nA,+10:00\n")
    assert not study.index(audio, sites=given, sounds=False)["notes"]
    Path(study.folder.path("sites.csv")).write_text("site,timezone,clock\nA,+10:00,UTC\n")
    (note,) = study.index(audio, sites=given)["notes"]
    assert "gave clock for A, and" in note
    assert not study.index(audio, sites=given)["notes"]
