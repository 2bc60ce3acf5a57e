import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from archives import cube_of, ecoscape, minutes_of, record_many
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from ecoscape import Study
from ecoscape.cli.main import commands


def call(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


def test_help_loads_nothing_heavy():
    script = "import sys, ecoscape.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "dask", "xarray", "numba", "fsspec"} & set(loaded)


def test_the_main_job_and_every_correction_from_the_command_line(tmp_path):
    record_many(tmp_path / "audio/Côte", "2024-03-10", 30, "1h")
    (tmp_path / "study.toml").write_text('audio = ["audio"]\nout = "my study"\nprofile = 2023\n')
    study = tmp_path / "my study"
    assert "30 files of 2 s every 60 min" in call("scan", tmp_path / "audio").stdout
    done = ecoscape("run", "--settings", tmp_path / "study.toml")
    assert "30 minutes at 1 site, 30 labelled" in done.stdout and "Next:" in done.stdout
    assert "127.0.0.1" in done.stderr and (study / "report.html").exists()
    again = json.loads(call("run", tmp_path / "audio", "-o", study, "--json").stdout)
    assert (again["decoded_files"], again["models"], again["profile"]) == (0, [1], "2023")

    for arguments in (
        ["rename", "Côte", "Ridge"],
        ["correct", "--site", "Ridge", "--by", "-1h"],
        ["exclude", "--site", "*", "--end", "2024-03-09", "--reason", "setting up"],
        ["drop", "--site", "Ridge", "--start", "2024-03-11"],
        ["tune"],
        ["cluster", "--k2", 3],
        ["summary", "daily", "--to", tmp_path / "daily.csv"],
        ["export", "--to", tmp_path / "all.csv"],
        ["status"],
    ):
        assert call(arguments[0], study, *arguments[1:]).exit_code == 0
    daily = pd.read_csv(tmp_path / "daily.csv")
    assert list(daily) == ["site", "day", "cluster", "minutes", "recorded"]
    assert daily.groupby(["site", "day"])["minutes"].sum()["Ridge", "2024-03-10"] == 24
    assert len(pd.read_csv(tmp_path / "all.csv")) == 25


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["run", "nowhere", "-o", "study"], 1, "does not exist"),
        (["run", ".", "-o", "study"], 1, "no audio files"),
        (["run", ".", "-o", "study", "--site", "sites.csv"], 2, "write --sites"),
        (["status", "."], 1, "not an ecoscape study"),
        (["cluster", "study"], 1, "not an ecoscape study"),
        (["run", "."], 2, "--out"),
        (["scan", ".", "--pattern", "{plot}"], 2, "pattern"),
        (["index", ".", "-o", "study", "--channel", "0"], 2, "no channel"),
    ],
)
def test_failures_have_a_message_and_a_status(tmp_path, monkeypatch, arguments, status, said):
    monkeypatch.chdir(tmp_path)
    done = call(*arguments)
    assert (done.exit_code, done.stdout) == (status, "") and said in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('site = ["Ridge"]', "Give one value"),
        ('audio = ""', "Give a list"),
        (r'out = "D:\new\trip"', "single quotes"),
        (r'out = "D:\cards"', "single quotes"),
        ('add-set = "levels"', "Missing argument"),
    ],
)
def test_slips_in_a_settings_file_are_explained(tmp_path, line, said):
    (tmp_path / "study.toml").write_text(line)
    done = call("run", "--settings", tmp_path / "study.toml")
    assert done.exit_code == 2 and said in done.stderr


def test_the_field_recordings_are_labelled_at_their_times(shared, tmp_path):
    study = Study(tmp_path / "study", progress=False)
    assert study.run(shared / "data/field")["health"] == []
    labels = minutes_of(study, "cluster")
    times = {
        "audiomoth": pd.date_range("2025-05-03 04:13", periods=3, freq="min"),
        "dagua": pd.date_range("2017-03-25", periods=144, freq="30min"),
        "jura": pd.date_range("2019-05-22", periods=96, freq="15min"),
    }
    assert list(labels) == [f"{site} {t:%Y-%m-%d %H:%M}" for site in times for t in times[site]]
    assert all(labels.values())
    cover = cube_of(study)["indices"].sel(site="jura", day="2019-05-22", index="MFC")
    assert cover[300:420].mean() > 3 * cover[:240].mean()


def test_clusters_of_the_real_tables_tell_the_rain_that_people_heard(shared, tmp_path):
    tables = shared / "data/tables"
    study = Study(tmp_path / "study", progress=False)
    result = study.import_(sorted(tables.glob("minutes_*")), sites=tables / "sites.csv")
    assert result["minutes"]["ok"] == 298_444
    study.cluster(k2=60, indices="ACI,ADI,BI,H,Hf,Ht,NDSI,NP,SC")
    study.export(tmp_path / "all.parquet")
    heard = pd.read_csv(tables / "labelled_minutes.csv", parse_dates=["time"])
    heard = heard.merge(pd.read_parquet(tmp_path / "all.parquet"), on=["site", "time"])
    scores = np.empty(len(heard))
    for train, test in KFold(10, shuffle=True, random_state=0).split(heard):
        shares = heard.iloc[train].groupby("cluster")["LLUVIA"].mean()
        scores[test] = heard["cluster"].iloc[test].map(shares).fillna(heard["LLUVIA"].mean())
    assert len(heard) == 1112 and roc_auc_score(heard["LLUVIA"], scores) >= 0.89
