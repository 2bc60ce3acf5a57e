"""A report hides positions when it is asked to, and its methods say what was done."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from archives import record, record_many, sound
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from ecoscape import Study
from ecoscape.app.report.methods import methods
from ecoscape.app.report.positions import PositionHider, file_name, may_hold_position
from ecoscape.app.report.writing import report_view
from ecoscape.cli.main import commands
from ecoscape.shell import quoted
from ecoscape.store.report.privacy import shows_coordinates
from ecoscape.summaries.coverage import coverage
from ecoscape.summaries.selection import select

NEST = "nest 3.7012 -76.6543"
SECRETS = ("7012", "6543", "316354", "Calle", "sunrise, sunset")
SPELLINGS = (
    "[{y:.4f} {x:.4f}]",
    "{y:+.4f}{x:+.4f}",
    "lat{y:.2f}lon{x:.2f}",
    "N{d}_{f}W{e}_{g}",
    "{d}p{f}N_{e}p{g}W",
    "{d},{f} {e},{g}",
    "{d}°{m}'{s}\"N {e}°{s}'{m}\"W",
    "{d} {m} {s} N {e} {s} {m} W",
    "18N 3{f}4 4{g}2",
    "SU{f}{g}",
)


def leaks(path):
    """What the page gives away, outside Bokeh's own script, its ids and its packed arrays."""
    page = Path(path).read_text("utf-8").partition("</main>")[0]
    page = re.sub(r'"p\d+"|"data":"[^"]*"|base64,[^"]*|\d\.\d{7,}', "", page)
    return [secret for secret in SECRETS if secret in page]


@given(st.sampled_from(SPELLINGS), st.floats(1, 80), st.floats(-179, -10))
def test_a_position_in_any_spelling_leaves_names_and_sentences(spelling, y, x):
    parts = {"d": int(y), "f": f"{y:.4f}"[-4:], "e": int(-x), "g": f"{x:.4f}"[-4:]}
    place = spelling.format(y=y, x=x, m=10 + int(y) % 50, s=10 + int(-x) % 50, **parts)
    shown = file_name(f"{place}/20240301_050000_REC_{place}.mp3")
    assert not re.search(r"\d", shown.replace("20240301_050000", "", 1).removesuffix(".mp3"))
    assert "20240301_050000_REC" in shown
    site = f"nest {place}"
    said = PositionHider([site]).text(f"At {site}, run: --site {quoted(site)}")
    assert said == "At hidden site 1, run: --site hidden site 1"


def test_ordinary_names_stay():
    assert not any(map(may_hold_position, ["G001", "Plot 1.2", "Plot12_2024", "S4A03895", "Río"]))


def test_positions_stay_hidden_until_that_is_taken_back(audio, table, tmp_path):
    study = Study(tmp_path / "owls 3.7012N", progress=False)
    for site in (NEST, "creek", "ridge"):
        first, *_ = record_many(audio / site, "2024-03-01", 4, every="12h")
    (audio / "creek" / "REC [3.7012 -76.6543].wav").write_bytes(b"")
    (audio / "creek" / "E316354").mkdir()
    shutil.copy(first, audio / "creek" / "E316354" / "3_7012N 76_6543W.wav")
    sites = table(
        "site,latitude,longitude,east,address,cover\n"
        f"{NEST},3.7012,-76.6543,316354,Calle Real,forest\n"
        "creek,3.7012,-76.6543,316354,Calle Real,forest\n"
        "ridge,3.7012,-76.6543,316999,Otra,pasture\n"
    )
    study.index(audio, sites=sites)
    study.cluster(k2=2)
    study.name(1, "owl at 3.7012", category="birds")
    events = table(
        f"file,start,end,label\n{audio / NEST}/20240301_000000.wav,0,1,owl N3.7012\n", "e.csv"
    )
    study.events.import_(events, source="walk_316354")
    report, run = study.folder.path("report.html"), CliRunner().invoke
    assert run(commands, ["report", str(study.folder), "--no-coordinates"]).exit_code == 0
    assert leaks(report) == []
    page = Path(report).read_text("utf-8")
    assert all(text in page for text in ("hidden site 1", "pasture", "REC [", "Sound events"))

    os.remove(report)
    study.update()
    assert leaks(report) == []
    assert leaks(study.report(coordinates=True)) == list(SECRETS)
    assert shows_coordinates(study.folder)


def paragraph(study):
    view = report_view(study.folder)
    return methods(view, coverage(select(view)), ()).paragraphs[0]


def stereo(path, seconds=2, rate=16_000):
    seed = int(path.stem[-6:-4])
    channels = [sound(seconds, 2 * seed + side, rate) for side in (0, 1)]
    record(path, samples=np.column_stack(channels), rate=rate)


@pytest.mark.parametrize(
    ("channel", "words"), [("mix", "the average of the channels with"), (2, "channel 2 with")]
)
def test_methods_name_the_channel_and_only_indices_that_have_values(study, audio, channel, words):
    for hour in range(3):
        stereo(audio / "a" / f"20240301_0{hour}0000.wav")
    study.index(audio, channel=channel, profile="2023")
    text = paragraph(study)
    assert f"computed from {words} the profile “2023”" in text
    has_values = study.cube["indices"].notnull().any(["site", "day", "minute"]).to_series()
    assert not has_values["HFC"] and "HFC" not in text
    assert f"({', '.join(has_values.index[has_values])})" in text
    assert "sampled at 16 kHz. A minute is typically represented by 2 s of audio." in text
    assert "Phillips" not in text and "lack" not in text


def test_methods_tell_of_mixed_recordings_and_of_what_was_left_out(study, audio):
    for hour in range(3):
        stereo(audio / "a" / f"20240301_0{hour}0000.wav")
        stereo(audio / "b" / f"20240302_1{hour}0000.wav", 6, 44_100)
    stereo(audio / "c" / "20240309_200000.wav", 2, 8_000)
    study.index(audio)
    study.channel("b", 2)
    study.exclude("c", "a test")
    text = paragraph(study)
    for claim in (
        "6 usable minutes from 2 sites, from 1 Mar 2024 to 2 Mar 2024",
        "left out 1 recorded minute (excluded: 1)",
        "sampled at 16 and 44.1 kHz",
        "2 s to 6 s of audio",
        "channel 1 (1 site-day) and channel 2 (1 site-day)",
        "Some minutes lack HFC.",
    ):
        assert claim in text


def test_methods_tell_of_imports_and_of_recut_and_borrowed_models(study, tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).random((200, 3)), columns=["x", "y", "z"])
    rows = rows.assign(site="a", time=pd.date_range("2024-01-01", periods=200, freq="12h"))
    rows.assign(rare=np.where(rows.index == 2, 1, np.nan))[:150].to_csv(
        tmp_path / "a.csv", index=False
    )
    rows[150:].to_csv(tmp_path / "b.csv", index=False)
    study.import_(tmp_path / "a.csv")
    study.cluster(k1=17, k2=3, indices="x,y", seed=5)
    study.import_(tmp_path / "b.csv")
    study.cluster(recut=True, k2=4)
    text = paragraph(study)
    for claim in (
        "We analysed 200 usable minutes",
        "(x, y, z, rare). They were imported from tables, and not computed",
        "fitted on 150 minutes (seed 5, model 2). It used x and y,",
        "17 centroids",
        "first cut into 3 clusters, and then again into the 4 clusters",
        "its 4 nearest centroids",
    ):
        assert claim in text
    assert not re.search("channel|kHz|of audio", text)

    other = Study(tmp_path / "other", progress=False)
    other.import_(tmp_path / "b.csv")
    other.cluster(model=study.folder.location)
    other.cluster(recut=True, k2=2)
    assert "fitted on another study" in paragraph(other)
