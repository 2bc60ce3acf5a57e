"""Each kind of sentence on the first page, against rows of minutes with planted sounds."""

import calendar
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astral import Observer, sun
from hypothesis import given, settings
from hypothesis import strategies as st
from summaries.views import view_of

from ecoscape import Study
from ecoscape.app import wording
from ecoscape.app.heard_words import what_is_heard
from ecoscape.app.report.first_page import first_page
from ecoscape.app.report.page import render_page
from ecoscape.app.report.story import Story
from ecoscape.app.report.writing import report_view
from ecoscape.summaries.sounds.record import Scorer, Sound

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BRISBANE = (-27.5, 153.0, 10)
FALSE_ALARMS = 0.04
SHARE = r"(under 1%|over 99%|\d+%)"


def measured(name, **changes):
    errors = {"present": 200, "found": 170, "absent": 500, "false_alarms": 20}
    return replace(Sound(name, Scorer.SHIPPED, "9", True, 0.9, **errors, basis="tests"), **changes)


def schedule(days=10, every=10, sites=("a",), start="2024-03-01", hours=range(24)):
    times = pd.date_range(start, periods=days * 1440 // every, freq=f"{every}min")
    times = times[times.hour.isin(hours)]
    rows = pd.concat([pd.DataFrame({"site": site, "time": times}) for site in sites])
    return rows.assign(A=1.0, hour=rows["time"].dt.hour).reset_index(drop=True)


def plant(rows, seed=0, **chances):
    """Each sound is heard with its chance, or else as a false alarm."""
    rng = np.random.default_rng(seed)
    return rows.assign(
        **{
            f"p_{name}": 0.1 + 0.8 * (rng.random(len(rows)) < np.maximum(chance, FALSE_ALARMS))
            for name, chance in chances.items()
        }
    )


def view_with(rows, *sounds, **fields):
    view = view_of(rows.drop(columns="hour"), **fields)
    records = {name[2:]: measured(name[2:]) for name in rows if name.startswith("p_")}
    records |= {sound.name: sound for sound in sounds}
    scores = view.cube["indices"].sel(index=[f"p_{name}" for name in records])
    scores = scores.rename(index="sound").assign_coords(sound=list(records))
    return replace(view, cube=view.cube.assign(sounds=scores), sounds=records)


def said(rows, *sounds, **fields):
    """The sentences and the notes, after every figure in them has been checked."""
    heard = what_is_heard(view_with(rows, *sounds, **fields))
    for sentence in heard["sentences"]:
        check(sentence, rows)
    return " ".join(heard["sentences"]), " ".join(heard["notes"])


def agrees(text, heard):
    bounds = {"under 1%": (1e-9, 0.005), "over 99%": (0.995, 1 - 1e-9), "0%": (0, 0)}
    low, high = bounds.get(text) or (int(text[:-1]) / 100 + np.array([-0.00501, 0.00501]))
    assert low <= heard.mean() <= high, (text, heard.mean())


def in_hours(text, rows):
    hours = []
    for start, end in re.findall(r"(\d\d):00 to (\d\d):00", text):
        span = [(int(start) + n) % 24 for n in range((int(end) - int(start)) % 24)]
        recorded = "".join("x" if hour in set(rows["time"].dt.hour) else " " for hour in span)
        assert recorded == recorded.strip() and "   " not in recorded
        hours += span
    return rows["time"].dt.hour.isin(hours)


def check(text, rows):
    """Fails on a sentence that is false of the rows, or that is of no known kind."""
    rows = rows.dropna(subset=(column := f"p_{text.split()[0].lower()}"))
    heard, days = rows[column] > 0.5, rows["time"].dt.normalize()
    by_site, by_day = heard.groupby(rows["site"]).mean(), heard.groupby(days).mean()
    for sentence in text.removesuffix(".").split(". "):
        for site, share in re.findall(rf"(\S+) \({SHARE}\)", sentence):
            agrees(share, heard[rows["site"] == site])
        if sentence.startswith("There "):
            count = re.search(r"clearly at (\d+) of", text)
            there = (
                by_site.nlargest(int(count[1])).index if count else re.findall(r"(\S+) \(", text)
            )
            rows = rows[rows["site"].isin(there)]
            heard = rows[column] > 0.5
        if m := re.match(r"At (.*) they were heard", sentence):
            rows = rows[rows["site"].isin(m[1].split(", "))]
            heard = rows[column] > 0.5
        if m := re.search(rf"(mainly|most often) (.*): in {SHARE} .* against {SHARE}", sentence):
            inside = in_hours(m[2], rows)
            agrees(m[3], heard[inside])
            agrees(m[4], heard[~inside])
            assert heard[inside].mean() > max(heard[~inside].mean(), 2 * FALSE_ALARMS)
            assert (m[1] == "mainly") == (heard[inside].sum() >= 0.75 * heard.sum())
            is_noise = 0.01 < heard[~inside].mean() <= FALSE_ALARMS
            assert "false alarms" in sentence or not is_noise
        elif m := re.fullmatch(rf"The peak was (.*), at {SHARE}", sentence):
            peak = in_hours(m[1], rows)
            agrees(m[2], heard[peak])
            assert inside[peak].all() and heard[peak].mean() > heard[inside & ~peak].mean()
        elif m := re.fullmatch(r"At (.*?)( and \d+ more)? the other hours had more", sentence):
            for here in (rows["site"] == site for site in m[1].split(", ")):
                assert heard[here & ~inside].mean() > heard[here & inside].mean()
        elif m := re.search(rf"heard (at all hours, )?in {SHARE} of the recorded min", sentence):
            agrees(m[2], heard)
            by_hour = heard.groupby(rows["time"].dt.hour).mean()
            assert heard.mean() > 2 * FALSE_ALARMS
            assert not m[1] or (len(by_hour) == 24 and by_hour.min() > 2 * FALSE_ALARMS)
        elif m := re.search(r"heard in (\d+) of the (\d+) recorded minutes?$", sentence):
            assert (int(m[1]), int(m[2])) == (heard.sum(), len(heard))
        elif m := re.search(rf"most (.*) \({SHARE}, against {SHARE} in other months", sentence):
            number, months = list(calendar.month_name).index, []
            for first, last in re.findall(r"(?:in|from) (\w+)(?: to (\w+))?", m[1]):
                length = (number(last or first) - number(first)) % 12 + 1
                months += [(number(first) + n - 1) % 12 + 1 for n in range(length)]
            assert set(months) <= set(days.dt.month)
            agrees(m[2], heard[days.dt.month.isin(months)])
            agrees(m[3], heard[~days.dt.month.isin(months)])
        elif m := re.search(rf"on (\w+) of the (\d+) days, (?:most on )?(.*) \({SHARE}", sentence):
            assert int(m[2]) == len(by_day)
            assert int(m[1].replace("one", "1")) <= (by_day > 2 * FALSE_ALARMS).sum()
            agrees(m[4], heard[days == pd.Timestamp(m[3])])
            assert by_day[pd.Timestamp(m[3])] == by_day.max()
        elif m := re.search(
            r"clearly (?:only|at (\d+) of the (\d+) sites, most) at (\S+)", sentence
        ):
            assert by_site[m[3]] == by_site.max()
            assert not m[1] or int(m[1]) <= (by_site > 2 * FALSE_ALARMS).sum() <= int(m[2])
        elif m := re.search(r"most at (\S+) .* least at (\S+)", sentence):
            assert (by_site[m[1]], by_site[m[2]]) == (by_site.max(), by_site.min())
        else:
            pytest.fail(f"No check for: {sentence}")


def test_the_sentences_agree_with_the_export(tmp_path):
    rows = schedule(days=6, every=30, sites=("creek", "ridge"))
    rows = plant(
        rows,
        birds=0.9 * rows["hour"].between(5, 8),
        frogs=0.8 * (rows["site"] == "creek"),
        rain=0.7 * (rows["time"].dt.day == 3),
    )
    rows.drop(columns="hour").to_csv(tmp_path / "minutes.csv", index=False)
    study = Study(tmp_path / "study", progress=False)
    study.import_(tmp_path / "minutes.csv")
    study.exclude("creek", "visit", start="2024-03-02", end="2024-03-02 06:30")
    study.export(tmp_path / "export.csv")
    exported = pd.read_csv(tmp_path / "export.csv", parse_dates=["time"]).query("status == 'ok'")
    view = report_view(study.folder)
    assert what_is_heard(view)["sentences"] == []  # Imported scores are untested.
    heard = what_is_heard(replace(view, sounds={name: measured(name) for name in view.sounds}))
    assert len(heard["sentences"]) == 3 and len(exported) < len(rows)
    for sentence in heard["sentences"]:
        check(sentence, exported)
    text = "\n".join(wording.heard(heard))
    assert re.search("model-labelled.*from 05:00 to 09:00.*85% of 200.*4% of 500", text, re.S)
    assert "only at creek" in text and "one of the 6 days, 3 March 2024" in text


def test_dawn_needs_the_sun_and_is_otherwise_given_in_hours():
    rows = schedule()
    chorus, day = rows["hour"].between(5, 6), rows["hour"].between(7, 17)
    rows = plant(rows, birds=0.98 * chorus + 0.6 * day, insects=0.9 * ~rows["hour"].between(4, 18))
    text, notes = said(rows, place=BRISBANE)
    sunrise = sun.sunrise(Observer(*BRISBANE[:2]), rows["time"][0], "Australia/Brisbane")
    assert sunrise.hour == 5
    assert "by day (05:00 to 18:00)" in text and "peak was around sunrise (05:00 to 07:00)" in text
    assert "Insects were heard mainly at night (19:00 to 04:00)" in text
    assert "local standard time" in notes
    text, notes = said(rows)
    assert not re.search("sun|night|day|dawn", text) and "mainly from 19:00 to 04:00" in text
    assert "recorder's clock" in notes
    # Further north the same hours are long before sunrise, and in a polar summer there is none.
    assert "peak was from 05:00" in said(rows, place=(60.0, -25.0, 0))[0]
    polar = rows.assign(time=rows["time"] + pd.Timedelta(days=105))
    assert not re.search("sun|night", said(polar, place=(78.2, 15.6, 1))[0])


def test_untested_sounds_and_false_alarms_are_no_findings():
    rows = plant(schedule(days=30, sites="abc"), wind=0.9, voices=0, engines=0.06, cicadas=0)
    rows["p_cicadas"] = np.nan
    text, notes = said(rows, measured("wind", tested=False))
    assert text == ""
    assert "Not clearly heard: voices and engines." in notes and "checked them: wind." in notes
    assert "has a score for cicadas" in notes
    _, notes = said(rows.assign(p_voices=0.1))
    assert "Not heard in any minute: voices." in notes and "Not clearly heard: engines." in notes
    assert said(rows, measured("wind", absent=0, false_alarms=0))[0] == ""
    assert said(rows, measured("wind", false_alarms=450))[0] == ""
    assert said(rows)[0].startswith("Wind was heard at all hours, in 90%")


def test_three_minutes_give_a_count_and_no_pattern():
    rows = plant(schedule(1, 1, hours=[10]).head(3), birds=1, rain=np.array([1, 0, 0]))
    text, notes = said(rows)
    assert text == "Birds were heard in 3 of the 3 recorded minutes."
    assert "only the hours from 10:00 to 11:00" in notes


def test_no_span_passes_over_hours_that_were_not_recorded():
    rows = schedule(hours=[5, 6, 7, 17, 18, 19])
    text, notes = said(plant(rows, frogs=0.9 * rows["hour"].isin([18, 19, 5])))
    assert "from 05:00 to 06:00 and from 18:00 to 20:00" in text
    assert "only the hours from 05:00 to 08:00 and 17:00 to 20:00" in notes


def test_one_storm_is_a_day_and_not_an_hour():
    rows = schedule(days=20, every=2)
    storm = (rows["time"].dt.day == 9) & rows["hour"].between(13, 18)
    text, _ = said(plant(rows, rain=1.0 * storm))
    assert text.startswith("Rain was heard clearly on one of the 20 days, 9 March 2024")
    assert ":00" not in text


def test_three_showers_at_different_hours_make_no_daily_pattern():
    rows = schedule(days=3, every=30)
    since = rows["hour"] - rows["time"].dt.day.map({1: 4, 2: 8, 3: 12})
    text, _ = said(
        plant(rows, rain=1.0 * since.between(0, 4), birds=1.0 * (rows["hour"] // 6 == 1))
    )
    assert re.search(r"Rain was heard in \d+% of the rec", text) and "06:00 to 12:00" in text


def test_a_year_has_seasons_which_may_cross_the_new_year():
    rows = schedule(days=365, every=60)
    summer = rows["time"].dt.month.isin([11, 12, 1, 2])
    text, _ = said(plant(rows, cicadas=0.9 * summer * rows["hour"].between(10, 14), wind=0.3))
    assert re.search("Cicadas .* 10:00 to 15:00.* most from November to February", text)
    assert text.count("other months") == 1


def test_a_schedule_is_not_taken_for_a_difference_between_sites_or_hours():
    night = schedule(sites=["a"], hours=[22, 23, 0, 1], start="2024-03-01")
    day = schedule(sites=["b"], hours=[10, 11, 12, 13], start="2024-06-01")
    rows = pd.concat([night, day], ignore_index=True)
    text, _ = said(plant(rows, insects=0.9 * (rows["site"] == "a")))
    assert re.fullmatch(r"Insects were heard in \d+% of the recorded minutes\.", text)


def test_a_sound_of_one_site_keeps_its_hours_beside_a_site_of_another_season():
    tropics = schedule(days=2, every=30, sites=["a"])
    rows = pd.concat([tropics, schedule(1, 15, ["b"], "2024-06-01")], ignore_index=True)
    night = (rows["site"] == "a") & ~rows["hour"].between(6, 17)
    text, _ = said(rows.assign(p_insects=0.1 + 0.8 * night))
    assert "recorded minutes. At a they were heard mainly from 18:00 to 06:00" in text
    assert "only at" not in text


def test_many_sites_that_differ():
    sites = [f"s{n:03}" for n in range(114)]
    rows = schedule(days=3, every=30, sites=sites)
    number, dawn = rows["site"].str[1:].astype(int), rows["hour"].between(5, 9)
    rows = plant(
        rows,
        frogs=0.9 * (number < 7) * (rows["hour"] > 11),
        insects=0.3 + number / 200,
        birds=0.9 * (dawn != (number == 50)),
    )
    text, _ = said(rows)
    assert "Frogs were heard clearly at 7 of the 114 sites, most at s00" in text
    assert "There they were heard mainly from 12:00 to 24:00" in text
    assert "At s050 the other hours had more" in text
    assert re.search(r"Insects .* most at s(09|1\d)\d .* least at s0[01]", text)
    assert len(text) < 800


def test_hours_leave_out_sites_on_another_or_a_doubtful_clock():
    rows = schedule(sites="abcd")
    shifted = (rows["hour"] + 10 * rows["site"].isin(["c", "d"])) % 24
    view = view_with(plant(rows, birds=0.9 * shifted.between(5, 8)), place=BRISBANE)
    cube = view.cube.assign_coords(utc_offset=("site", [10, 10, np.nan, 10]))
    heard = what_is_heard(replace(view, cube=cube, doubtful_clocks=(3,)))
    assert heard["sounds"][0]["hours"] == [[5, 9]]
    assert "The hours leave out d, where the clock may be wrong." in heard["notes"]
    assert "The hours leave out c, where no time zone is known." in heard["notes"]


def test_missing_scores_and_labels_are_owned_up_to():
    rows = plant(schedule(days=40, every=60), frogs=0.5)
    rows.loc[:99, "p_frogs"] = np.nan
    own = measured("frogs", scorer=Scorer.OWN, labelled_hours=(5, 6), labelled_months=(3,))
    _, notes = said(rows, own)
    assert "Only 860 of the 960 usable minutes" in notes
    assert "05:00 to 07:00" in notes and "in March" in notes


def test_a_model_that_the_study_s_labels_show_to_be_often_wrong_is_doubted_or_left_out():
    rows = schedule()
    rows = plant(rows, frogs=0.9 * rows["hour"].between(18, 23))

    def heard(found, hours=range(24)):
        own = measured("frogs", present=found + 20, found=found, labelled_hours=tuple(hours))
        return what_is_heard(view_with(rows, own))

    assert heard(20)["sentences"][0].endswith("% (perhaps false alarms) at other hours.")
    assert "right in only 15 of the 35 labelled minutes" in heard(15)["sentences"][0]
    assert heard(9)["sentences"] == [] and "unreliable: frogs." in heard(9)["notes"][0]
    assert "too few labels" in heard(20, range(5, 20))["sentences"][0]
    assert "too few labels" not in heard(20, range(5, 21))["sentences"][0]
    # Clips from elsewhere do not say how common the sound is here.
    assert "uncertain" not in said(rows, measured("frogs", present=10, found=9))[0]


def test_a_sound_that_no_model_can_tell_gets_its_labelled_share():
    rows = schedule().assign(p_traffic=np.nan)
    rows.loc[:49, "p_traffic"] = 1.0 * (np.arange(50) % 5 == 0)
    text, notes = said(rows, Sound("traffic", Scorer.LABELS))
    assert text == "" and "traffic in 20% of 50." in notes and "checked" not in notes
    view = view_with(rows, Sound("traffic", Scorer.LABELS, auc=0.62, basis="50 minutes"))
    page = render_page("t", [first_page(view)], advice=[])
    assert re.search("cannot be told.*0.62.*50 minutes", page, re.S)


def test_a_study_without_sounds_is_told_how_to_add_them():
    view = view_of(schedule(1).drop(columns="hour"))
    assert "sounds s --labels" in what_is_heard(view, "s")["notes"][0]
    from_audio = replace(view, spectra=view.cube["indices"])
    assert "--add-set sounds" in what_is_heard(from_audio)["notes"][0]


def test_the_figure_has_each_hour_s_share_and_stripes_for_the_unrecorded():
    rows = schedule(hours=range(4, 12), sites=["<i>a", "b"])
    rows = plant(rows, birds=rows["hour"] / 12 * (rows["site"] != "b"))
    chapter = first_page(view_with(rows))
    shares = {n: bar.share for n, bar in enumerate(chapter.parts[0].sounds[0].hours)}
    expected = (rows["p_birds"] > 0.5).groupby(rows["hour"]).mean().to_dict()
    assert shares == pytest.approx(dict.fromkeys(range(24)) | expected)
    page = render_page("t", [chapter], advice=[]).partition("</main>")[0]
    assert page.count('class="gap"') == 16 and "only at &lt;i&gt;a" in page


@settings(max_examples=60)
@given(
    st.sampled_from([1, 2, 9, 100]),
    st.sampled_from([20, 60, 180]),
    st.lists(st.floats(0, 1), min_size=1, max_size=4),
    st.sets(st.integers(0, 23), max_size=16),
    st.lists(st.floats(0, 1), min_size=8, max_size=8),
    st.sampled_from(["always", "some days", "one month"]),
    st.integers(0, 99),
)
def test_every_sentence_is_true(days, every, sites, unrecorded, by_hour, when, seed):
    hours = set(range(24)) - (unrecorded - {0})
    rows = schedule(days, every, [f"s{n}" for n in range(len(sites))], hours=hours)
    chance = np.array(by_hour)[rows["hour"] // 3] * np.array(sites)[rows["site"].factorize()[0]]
    on = {"always": 1, "some days": rows["time"].dt.day % 5 == 1}
    said(plant(rows, seed, birds=chance * on.get(when, rows["time"].dt.month == 4)))


def test_chance_alone_gives_no_pattern():
    rows = schedule(days=70, every=60, sites="abc")
    for seed in range(10):
        text, _ = said(plant(rows, seed, birds=0.4, rain=0))
        assert re.fullmatch(
            r"Birds were heard at all hours, in \d+% of the recorded minutes.", text
        )


def test_the_report_relates_insects_to_rain_with_nothing_named():
    rows = schedule(days=120, every=60)
    wet = np.random.default_rng(1).random(121) < 0.25
    day = (rows["time"] - rows["time"][0]).dt.days
    rows = plant(rows.assign(cluster=1), rain=0.8 * wet[day + 1], insects=0.3 + 0.6 * wet[day])
    said = Story(view_with(rows)).cycles().parts[-3].text
    assert said.startswith(
        "Model-labelled: More rain goes with more minutes of insects 1 day later"
    )
    untested = Story(view_with(rows, measured("rain", tested=False))).cycles().parts
    assert not any("rain" in getattr(part, "text", "") for part in untested)
