import os

import pandas as pd
import pytest
from archives import record
from in_process import scheduler
from naming.small_study import TIMES, kind_at, pitch_at, pitch_of, tone

from ecoscape import EcoscapeError
from ecoscape.app.explorer.study_cache import StudyCache
from ecoscape.app.explorer.tab import Tab
from ecoscape.pipeline.naming.minutes import Minutes
from ecoscape.pipeline.naming.sound_answers import read_sound_answers


def opened(study, page):
    tab = Tab(StudyCache(study.folder))
    tab.act({"do": "open", "place": {"page": page}})
    return tab


def press(tab, *answers):
    for answer in answers:
        tab.act({"do": "heard", "heard": answer})
    return tab.player.context()["heard_now"]


def test_a_minute_takes_several_answers_and_a_second_press_takes_one_back(study):
    tab = opened(study, "sounds")
    first = tab.player.minute
    assert press(tab, "birds", "frogs", "rain") == {"birds", "frogs", "rain"}
    assert press(tab, "frogs") == {"birds", "rain"}
    assert press(tab, "quiet") == {"quiet"}
    assert press(tab, "<b>owl", "wind") == {"<b>owl", "wind"}
    assert tab.player.minute == first
    assert "<b>owl" not in "".join(tab.regions().values())
    said = read_sound_answers(Minutes(study.folder), ["voices"]).set_index("sound")
    assert said["heard"].to_dict() == {"<b>owl": True, "voices": False, "wind": True}
    again = opened(study, "sounds")
    assert again.player.minute != first
    assert again.page.context()["asked"] == tab.page.context()["asked"]


def test_one_key_in_a_cluster_names_only_the_main_sound(study):
    tab = opened(study, "clusters")
    first = tab.player.minute
    press(tab, "rain")
    second = tab.player.minute
    tab.act({"do": "several"})
    assert press(tab, "rain", "wind") == {"rain", "wind"}
    assert tab.player.minute == second != first
    said = read_sound_answers(Minutes(study.folder), ["birds"]).query("sound == 'birds'")
    assert said[["time", "heard"]].to_numpy().tolist() == [[second.time, False]]


def test_answers_teach_a_sound_that_update_then_scores(study, tmp_path):
    def answer(time):
        return "toot" if time in TIMES and kind_at(time) == "birds" else "quiet"

    with pytest.raises(EcoscapeError, match="--ask"):
        study.sounds()
    asked = study.sounds(ask=tmp_path / "set", count=4)["questions"]
    for row in pd.read_csv(asked["sheet"], parse_dates=["time"]).query("site == 'marsh'").iloc:
        assert pitch_of((tmp_path / "set" / row["file"]).read_bytes()) == pitch_at(row["time"])
    tab = opened(study, "days")
    for time in TIMES:
        tab.act({"do": "minute", "site": "marsh", "time": str(time)})
        press(tab, answer(time))
    with scheduler():
        (toot,) = (one for one in study.sounds()["sounds"] if one["sound"] == "toot")
        assert (toot["scorer"], toot["held_out"], toot["auc"]) == ("own", "days", 1)
        audio = tmp_path / "audio"
        for hour, kind in enumerate(("birds", "rain")):
            path = audio / "marsh" / f"20240313_0{hour}0000.wav"
            os.utime(record(path, samples=tone(2000, 2, kind)), (1e9, 1e9))
        study.index(audio)
        os.utime(record(audio / "marsh/20240313_020000.wav", samples=tone(2500, 2)), (1e9, 1e9))
        study.update()
    scores = study.group("own-sounds").sel(site="marsh", day="2024-03-13", sound="toot")
    assert (scores.sel(minute=[0, 60, 120]) > 0.5).to_numpy().tolist() == [True, False, True]

    with scheduler():
        study.index(audio, profile=2023, recompute=True)
        with pytest.raises(EcoscapeError, match="no group 'own-sounds'"):
            study.group("own-sounds")
        assert study.check()["ok"]
        assert "own" in [one["scorer"] for one in study.sounds()["sounds"]]
