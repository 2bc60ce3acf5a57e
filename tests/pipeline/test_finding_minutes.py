import json
import shutil

import numpy as np
import pandas as pd
import pytest
from archives import record
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from in_process import scheduler
from scipy.ndimage import uniform_filter1d

from ecoscape import EcoscapeError, Study
from ecoscape.cli.main import commands
from ecoscape.errors import UsageError
from ecoscape.learning.bin_kernels import band_means, ridges_and_levels
from ecoscape.pipeline.finding import answers, similar
from ecoscape.pipeline.finding.scanning import Scored, best_of
from ecoscape.pipeline.naming.minutes import Minutes

RATE = 22_050
TIMES = pd.date_range("2024-03-10", periods=96, freq="30min")
# The example has both calls. Each is in other minutes too.
EXAMPLE = TIMES[10]
HIGH, LOW = TIMES[[3, 21, 40, 55, 71, 90]], TIMES[[6, 30, 47, 62, 80]]
RUMBLE, ELSEWHERE = TIMES[52], TIMES[2]


def clip(seed, pitches=(), rumble=False, rate=RATE):
    """Noise of some level, a louder bird of some pitch, and faint calls."""
    rng, time = np.random.default_rng(seed), np.arange(3 * rate) / rate
    level = rng.uniform(80, 160)
    samples = rng.normal(0, level, len(time))
    for pitch, gain in [(rng.uniform(6000, 10_000), 4), *((pitch, 0.5) for pitch in pitches)]:
        samples += (
            gain * level * np.sin(2 * np.pi * pitch * time) * ((time + rng.random()) % 1 < 0.2)
        )
    if rumble:
        samples += uniform_filter1d(rng.normal(0, 20 * level, len(time)), 60)
    return samples.astype(np.int16)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """Its audio is gone."""
    home = tmp_path_factory.mktemp("finding")
    for seed, time in enumerate(TIMES):
        pitches = [p for p, at in ((4200, HIGH), (1500, LOW)) if time in at or time == EXAMPLE]
        samples = clip(seed, pitches, time == RUMBLE)
        record(home / f"audio/marsh/{time:%Y%m%d_%H%M%S}.wav", samples=samples)
    for seed, time in enumerate(TIMES[:4]):
        samples = clip(100 + seed, [4200] if time == ELSEWHERE else [], rate=16_000)
        record(home / f"audio/hill/{time:%Y%m%d_%H%M%S}.wav", samples=samples, rate=16_000)
    study = Study(home / "study", progress=False)
    with scheduler():
        study.index(home / "audio", sounds=False)
        study.cluster(k1=12, k2=2, indices="ACI,MFC,EPS")
    shutil.rmtree(home / "audio")
    return study


@pytest.fixture
def copy(searched, tmp_path):
    return Study(shutil.copytree(searched.folder.location, tmp_path / "study"), progress=False)


def found(rows):
    return set(zip(rows["site"], rows["time"], strict=True))


def at_marsh(times):
    return {("marsh", time) for time in times}


def test_the_band_chooses_the_call_at_every_site(searched):
    high = searched.similar("marsh", EXAMPLE, band="4000-4400", top=7)
    assert found(high) == at_marsh(HIGH) | {("hill", ELSEWHERE)}
    assert list(high) == ["site", "time", "score"]
    assert high["score"].is_monotonic_decreasing
    assert found(searched.similar("marsh", EXAMPLE, band=(1300, 1700), top=5)) == at_marsh(LOW)


def test_without_a_band_the_call_that_recurs_is_found_and_named(searched):
    rows = searched.similar("marsh", LOW[0], top=5)
    assert found(rows) == at_marsh([EXAMPLE, *LOW[1:]])
    low, high = map(int, rows.attrs["notes"][-1].split("band ")[2].split()[0].split("-"))
    assert low < 1500 < high < 3000


def test_the_selection_limits_the_list_and_not_the_example(searched):
    choice = {"search_sites": "marsh", "start": "2024-03-11", "hours": "03-12"}
    rows = searched.similar("hill", ELSEWHERE, band="4-4.4 kHz", **choice)
    assert len(rows) == 18
    assert found(rows[:2]) == at_marsh(TIMES[[55, 71]])


def test_a_list_longer_than_the_shortlist_has_every_minute_once(searched, monkeypatch):
    monkeypatch.setattr(similar, "_SHORTLIST", 10)
    rows = searched.similar("marsh", EXAMPLE, band="4000-4400", top=1000)
    assert len(rows) == len(found(rows)) == 99
    assert rows[:7].equals(searched.similar("marsh", EXAMPLE, band="4000-4400", top=7))


def test_answers_choose_the_call_and_follow_a_corrected_clock(copy):
    minutes = Minutes(copy.folder)
    example = answers.choose_example(minutes, "marsh", EXAMPLE, None)
    for time, yes in [(LOW[0], True), (LOW[1], False), (LOW[1], True), (HIGH[0], False)]:
        answers.save_answer(minutes, example, "marsh", time, yes)
    answers.save_answer(minutes, example, "marsh", LOW[2], False)
    answers.save_answer(minutes, example, "marsh", LOW[2], None)
    with scheduler():
        copy.correct("marsh", "+1h")
    hour = pd.Timedelta(hours=1)
    rows = copy.similar("marsh", EXAMPLE + hour)
    assert found(rows[:5]) == at_marsh(LOW + hour)
    assert ("marsh", HIGH[0] + hour) not in found(rows)
    assert rows.attrs["notes"][-1] == "Used your 3 answers: 2 yes and 1 no."
    assert copy.check()["ok"]


def test_typed_answers_count_for_nearly_the_same_band_only(copy, tmp_path):
    text = "Example Site;Example Time;Band;Site;Time;Answer\n"
    text += f"Marsh;{EXAMPLE};4000-4400;marsh;{HIGH[0]};No\n"
    (tmp_path / "study/matches.csv").write_text(text)
    for band, is_listed in [("3950-4380", False), ("3000-5000", True), (None, True)]:
        rows = copy.similar("marsh", EXAMPLE, band=band)
        assert (("marsh", HIGH[0]) in found(rows)) == is_listed
    (tmp_path / "study/matches.csv").write_text(text.replace(";No", ";maybe"))
    with pytest.raises(EcoscapeError, match=r"matches\.csv, line 2: answer is 'maybe'"):
        copy.similar("marsh", EXAMPLE)
    (tmp_path / "study/matches.csv").write_text(text.replace(";marsh", ";mars"))
    with pytest.raises(EcoscapeError, match="line 2: the study has no site 'mars'"):
        copy.similar("marsh", EXAMPLE)


def test_a_rumble_is_unusual_and_its_score_does_not_depend_on_the_selection(searched):
    rows = searched.unusual(top=1000)
    assert len(rows) == 100
    assert np.isfinite(rows["score"]).all()
    assert rows["time"][0] == RUMBLE
    assert "02:00: the background at" in rows.attrs["notes"][1]
    few = searched.unusual("marsh", start="2024-03-11", hours="02-03")
    assert len(few) == 2
    assert few[:1].equals(rows[:1])


def test_excluded_minutes_are_not_listed(copy):
    with scheduler():
        copy.exclude("marsh", reason="indoors", start="2024-03-11")
    for rows in (copy.unusual(), copy.similar("marsh", HIGH[-1])):
        assert len(rows) == 52
        assert rows["time"].max() < pd.Timestamp("2024-03-11")


def test_the_commands_write_what_the_methods_return(searched, tmp_path):
    example = ["--site", "marsh", "--time", "2024-03-10T05:00", "--band", "1300-1700"]
    for name, options, rows in [
        ("similar", example, searched.similar("marsh", EXAMPLE, band="1300-1700", top=4)),
        ("unusual", ["--site", "marsh"], searched.unusual("marsh", top=4)),
    ]:
        call = [name, str(searched.folder), *options, "--top", "4", "--to", f"{tmp_path}/a.csv"]
        assert json.loads(CliRunner().invoke(commands, [*call, "--json"]).stdout)["rows"] == 4
        written = pd.read_csv(tmp_path / "a.csv", parse_dates=["time"])
        pd.testing.assert_frame_equal(written, rows, check_dtype=False)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"site": None}, "The sites are: hill, marsh"),
        ({"time": "2024-03-10"}, "Write a minute as"),
        ({"time": "2024-03-10 05:07"}, "such as 2024-03-10 05:00 or 2024-03-10 05:30"),
        ({"band": "3000-2000"}, "from low to high"),
        ({"band": "20000-40000"}, "end at 11,025 Hz"),
        ({"site": "hill", "time": ELSEWHERE, "band": "9000-10000"}, "nothing above"),
        ({"top": 0}, "1 or more"),
        ({"start": "2025-01-01"}, "Nothing was recorded"),
    ],
)
def test_a_wrong_call_says_what_to_give(searched, options, words):
    with pytest.raises(EcoscapeError, match=words):
        searched.similar(**{"site": "marsh", "time": EXAMPLE} | options)


def test_a_list_cannot_replace_the_answers(searched):
    with pytest.raises(UsageError, match="the study itself uses"):
        searched.unusual(to=searched.folder.path("matches.csv"))


def test_a_study_of_tables_is_refused(tmp_path):
    pd.DataFrame({"site": "a", "time": TIMES, "ACI": range(96)}).to_csv(
        tmp_path / "t.csv", index=False
    )
    study = Study(tmp_path / "study", progress=False)
    with scheduler():
        study.import_(tmp_path / "t.csv")
    for search in (study.unusual, lambda: study.similar(time=EXAMPLE)):
        with pytest.raises(EcoscapeError, match="made from imported tables"):
            search()


@pytest.mark.parametrize(
    "text", ["2000-3500", "2-3.5", "2 to 3.5 kHz", "2,000–3,500 Hz", "2k-3500"]
)
def test_a_band_as_people_type_it(text):
    assert answers.parse_band(text) == (2000, 3500)


@given(arrays(np.int8, (40, 3), elements=st.integers(0, 9)), st.integers(1, 45), st.integers(1, 9))
def test_the_best_of_many_days_are_those_of_one_sort(scores, count, days):
    whole = Scored(np.full(40, "a"), np.arange(40), scores, np.empty((40, 0)))
    best, seen = best_of(map(whole.take, np.array_split(np.arange(40), days)), count)
    assert seen == 40
    assert list(best.minutes) == list(np.unique(np.argsort(-scores, 0, kind="stable")[:count]))


def test_the_kernels_equal_numpy():
    stored = np.random.default_rng(0).normal(size=(3, 7, 256)).astype(np.float16)
    values, scaling = stored.astype(float), np.ones((3, 3, 256), np.float32)
    scaling[0], scaling[2] = 0, np.inf
    got = ridges_and_levels(stored, np.array([[4, 0], [6, 1]]), np.arange(4), scaling, 0)
    means = values[:, :4].reshape(3, 4, 64, 4).mean(axis=3)
    ridges = [values[:, i] - uniform_filter1d(values[:, i], n) for i, n in ((4, 13), (6, 39))]
    wanted = np.stack([*ridges, means.swapaxes(1, 2).reshape(3, 256)], axis=1)
    np.testing.assert_allclose(got, wanted, atol=1e-5)
    np.testing.assert_allclose(band_means(stored, np.arange(4), np.r_[0:257:4]), means, atol=1e-5)


def test_juras_rumble_is_among_the_days_ten_oddest(shared, tmp_path):
    study = Study(tmp_path / "study", progress=False)
    with scheduler():
        study.index(shared / "data/field/jura", sounds=False)
        study.cluster()
    assert pd.Timestamp("2019-05-22 04:30") in set(study.unusual(top=10)["time"])
