import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from archives import record
from in_process import scheduler
from naming.small_study import LONG, TIMES, cluster_of, kind_at, pitch_at, pitch_of, tone
from PIL import Image

from ecoscape import Study
from ecoscape.app.explorer.study_cache import StudyCache
from ecoscape.app.explorer.tab import Tab
from ecoscape.errors import EcoscapeError


def opened(study, **place):
    tab = Tab(StudyCache(study.folder))
    tab.act({"do": "open", "place": place})
    return tab


def drawn(tab, slot):
    return tab.cache.draw(tab.figure_requests()[slot][0]).result()


def heard_pitch(tab):
    return pitch_of(tab.player.unsent["wav"])


def play(tab, site, time):
    tab.act({"do": "minute", "site": site, "time": str(time)})


@pytest.mark.parametrize("colouring", ["diel by=class", "diel index=BGN", "pca", "ribbons"])
def test_a_click_on_any_diel_plot_plays_that_minute(original, colouring):
    tab = opened(original, chosen={"site": "marsh", "colouring": colouring})
    figure = drawn(tab, "diel")
    tab.act(figure.clicked(14.01, -1.5))
    assert heard_pitch(tab) == pitch_at(pd.Timestamp("2024-03-11 14:00"))
    assert figure.clicked(*figure.place(tab.player.minute))["time"] == "2024-03-11T14:00:00"
    assert figure.clicked(14, -3.5) is None and json.loads(figure.document)["doc"]


def test_false_colour_follows_the_day_and_plays(original):
    tab = opened(original, chosen={"site": "marsh"})
    play(tab, "marsh", TIMES[-1])
    tab.act(drawn(tab, "day").clicked(4.01, 5))
    assert heard_pitch(tab) == pitch_at(pd.Timestamp("2024-03-12 04:00"))


def test_the_spectrogram_shows_the_pitch(original):
    tab = opened(original)
    play(tab, "hill", LONG[1])
    image = Image.open(io.BytesIO(tab.player.unsent["png"]))
    row = np.asarray(image).mean(axis=1).argmax()
    assert 11_025 * (1 - row / 256) == pytest.approx(5000, abs=60)


def test_steps_go_by_recorded_minutes_and_days_and_stop_at_the_ends(original):
    tab = opened(original, chosen={"site": "marsh"})
    for step, place in [((1, 0), 0), ((-1, 0), 0), ((1, 1), 12), ((-1, 0), 11), ((1, 1), 23)]:
        tab.act({"do": "step", "by": step[0], "far": step[1]})
        assert tab.player.minute.time == TIMES[place]


def test_listening_proposes_and_accepting_moves_to_the_largest_unnamed(study):
    tab, sizes = opened(study, page="clusters"), study.names()["minutes"]
    first, second, _ = sizes.sort_values(ascending=False, kind="stable").index
    for answer in ("frogs", "wind", "Frogs", "frogs"):
        tab.act({"do": "heard", "heard": answer})
    regions = tab.regions()
    assert "Purity 75%" in regions["tally"] and "frogs in 3 of 4" in regions["proposal"]
    assert 'data-heard="frogs" data-key="q"' in regions["answers"]
    assert set(study.names()["category"]) == {""}
    tab.act({"do": "accept"})
    assert study.names()["category"][first] == "frogs"
    assert tab.page.cluster == tab.player.minute.cluster == second
    assert f"{sizes[first] / 39:.0%} of minutes named" in tab.regions()["top"]


def test_a_clusters_figures_draw_and_lead_to_its_minutes(original):
    rain = cluster_of(original, "rain")
    tab = opened(original, page="clusters", chosen={"cluster": rain})
    figures = {slot: drawn(tab, slot) for slot in tab.figure_requests()}
    assert set(figures) == {"histogram", "rose", "radar", "composite", "sammon"}
    assert kind_at(pd.Timestamp(figures["composite"].clicked(5.5, 3)["time"])) == "rain"
    assert figures["sammon"].clicked(*figures["sammon"].place(2))["cluster"] == 2


def test_two_explorers_keep_each_others_cells(study):
    one, other = (opened(study, page="clusters", chosen={"cluster": 2}) for _ in range(2))
    one.act({"do": "edit", "field": "name", "text": "<img src=x>"})
    other.act({"do": "edit", "field": "notes", "text": "faint"})
    one.act({"do": "look"})
    assert (one.form()["name"], one.form()["notes"]) == ("<img src=x>", "faint")
    page = "".join(one.regions().values())
    assert "&lt;img src=x&gt;" in page and "<img" not in page


def test_a_name_typed_across_a_refit_goes_to_the_cluster_that_was_seen(study):
    tab = opened(study, page="clusters", chosen={"cluster": 3})
    study.cluster(k2=2, recut=True)
    tab.act({"do": "edit", "field": "name", "text": "old three"})
    assert "model 2" in tab.notice and "Cluster" in tab.regions()["cluster_head"]
    assert set(study.names()["name"]) == {""}
    study.cluster(undo=True)
    assert study.names()["name"][3] == "old three"


def test_the_right_minute_plays_after_the_cube_is_laid_out_again(study, tmp_path):
    tab = opened(study, chosen={"site": "marsh"})
    figure = drawn(tab, "diel")
    record(tmp_path / "early" / "marsh" / "20230101_060000.wav", samples=tone(7000, 2))
    with scheduler():
        study.index(tmp_path / "early")
    tab.act(figure.clicked(2.01, -0.5))
    assert heard_pitch(tab) == pitch_at(TIMES[1])
    tab.act(drawn(tab, "diel").clicked(6.01, -0.5))
    assert heard_pitch(tab) == 7000


def test_a_study_without_clusters_plays_and_names_what_is_missing(tmp_path):
    file = record(tmp_path / "audio" / "x" / "20240310_060000.wav", samples=tone(7000, 2))
    file.with_name("20240310_070000.wav").write_bytes(b"no audio")
    study = Study(tmp_path / "study", progress=False)
    with scheduler():
        study.index(tmp_path / "audio")
    tab = opened(study, page="clusters")
    tab.act(drawn(tab, "diel").clicked(6.01, -0.5))
    assert (list(tab.pages), heard_pitch(tab)) == (["days", "sounds", "similar"], 7000)
    tab.act({"do": "step", "by": 1})
    assert "could not be read" in tab.regions()["title"]
    file.unlink()
    tab.act({"do": "step", "by": -1})
    assert f"offline. This needs {file}" in tab.regions()["title"] and not tab.player.unsent


def test_a_faulty_names_table_is_reported_until_it_is_mended(study):
    tab = opened(study, page="clusters")
    Path(study.folder.path("names.csv")).write_text("cluster,class\n9,rain")
    tab.act({"do": "next"})
    assert "names.csv, line 2" in tab.regions()["problem"]
    with pytest.raises(EcoscapeError, match=r"names\.csv, line 2"):
        tab.act({"do": "edit", "field": "name", "text": "kept in the page"})
    Path(study.folder.path("names.csv")).write_text("cluster,class\n1,rain")
    tab.act({"do": "cluster", "cluster": 1})
    assert tab.form()["category"] == "rain"


def test_a_click_on_an_event_plays_it(study, original, tmp_path):
    file = Path(original.folder.location).with_name("audio") / "hill" / "20240310_120000.wav"
    rows = [(file, 10, 12, "bird"), (file, 130, 133, "bird"), (file, 70, 71, "human")]
    events = pd.DataFrame(rows, columns=["file", "start", "end", "label"])
    events.to_csv(tmp_path / "events.csv", index=False)
    study.events.import_(tmp_path / "events.csv")
    tab = opened(study, page="events")
    timeline = drawn(tab, "timeline")
    tab.act(timeline.clicked(12 + 125 / 3600, -0.3))
    assert (tab.player.event.offset, tab.player.minute.time) == (130, LONG[2])
    assert len(tab.player.unsent["wav"]) == 44 + 2 * 5 * 22_050
    tab.act({"do": "step", "by": -1})
    assert "<b>human</b>" in tab.regions()["title"]
    assert timeline.clicked(*timeline.place(tab.player.event))["value"] == str(
        tab.player.event.Index
    )
    assert drawn(tab, "periods").document and drawn(tab, "drift").document


def test_figures_follow_the_names(study):
    # Loads the page's own text, which has the word "unnamed" and is no part of a figure.
    import ecoscape.app.explorer.component  # noqa: F401

    tab = opened(study, chosen={"site": "marsh", "colouring": "diel by=class"})
    assert "unnamed" in drawn(tab, "diel").document
    for cluster in (1, 2, 3):
        tab.act({"do": "edit", "cluster": cluster, "field": "category", "text": "owls"})
    figure = drawn(tab, "diel").document
    assert "owls" in figure and "unnamed" not in figure


def test_a_new_class_keeps_its_key_after_a_reload(study):
    tab = opened(study, page="clusters")
    for answer in ("zebra", "ass"):
        tab.act({"do": "heard", "heard": answer})
        classes = tab.player.classes()
    again = Tab(tab.cache)
    again.act({"do": "open", "keys": list(tab.player.keys.items())})
    assert again.player.classes() == classes
    assert [(name, key) for name, _, key in classes[-2:]] == [("zebra", "r"), ("ass", "t")]


def test_a_proposal_joins_answers_and_the_old_name_and_fills_only_empty_cells(study):
    study.name(cluster_of(study, "rain"), "downpour", category="rain")
    with scheduler():
        study.cluster(k1=12, k2=3, indices="BGN,SNR,ACT", seed=1)
    rain = cluster_of(study, "rain")
    tab = opened(study, page="clusters", chosen={"cluster": rain})
    for _ in range(3):
        tab.act({"do": "heard", "heard": "rain + wind"})
    tab.act({"do": "edit", "field": "second_category", "text": "frogs"})
    tab.act({"do": "accept"})
    saved = study.names().loc[rain, ["name", "category", "second_category"]]
    assert saved.tolist() == ["downpour", "rain", "frogs"]


def test_events_follow_a_correction_and_play_across_files(tmp_path):
    files = [
        record(tmp_path / "audio" / site / f"{start}.wav", samples=tone(3000 + 100 * n, seconds))
        for n, (site, start, seconds) in enumerate(
            [("a", "20240310_060040", 70), ("a", "20240310_060150", 9), ("b", "20240312_060000", 9)]
        )
    ]
    study = Study(tmp_path / "study", progress=False)
    with scheduler():
        study.index(tmp_path / "audio")
    rows = [(files[0], 5, 6, "owl"), (files[0], 68, 70, "owl"), (files[2], 1, 2, "fox")]
    pd.DataFrame(rows, columns=["file", "start", "end", "label"]).to_csv(tmp_path / "e.csv")
    study.events.import_(tmp_path / "e.csv")
    tab = opened(study, page="events")
    assert (tab.player.minute.span.offset, tab.player.minute.path) == (0, "a/20240310_060040.wav")
    assert "Events by period (a, " in drawn(tab, "periods").document
    tab.act({"do": "step", "by": 1})
    assert len(tab.player.unsent["wav"]) == 44 + 2 * 4 * 22_050
    with scheduler():
        study.correct("a", "+2h")
    tab.act({"do": "look"})
    assert "08:01:48" in tab.regions()["title"]

    with scheduler():
        study.rename("a", "creek")
    tab.act({"do": "look"})
    regions = tab.regions()
    assert "<small>creek</small>" in regions["title"] and "08:01:48" in regions["title"]
    assert "Events at creek" in drawn(tab, "timeline").document

    # A later run brings another day, and the menu goes to it.
    later = record(tmp_path / "audio/a/20240315_060000.wav", samples=tone(3500, 9))
    with scheduler():
        study.index(tmp_path / "audio")
    rows.append((later, 2, 3, "owl"))
    pd.DataFrame(rows, columns=["file", "start", "end", "label"]).to_csv(tmp_path / "e.csv")
    study.events.import_(tmp_path / "e.csv")
    tab.act({"do": "look"})
    assert 'value="2024-03-15"' in tab.regions()["event_choices"]
    tab.act({"do": "choose", "name": "day", "value": "2024-03-15"})
    assert heard_pitch(tab) == 3500

    (tmp_path / "audio" / "a").rename(tmp_path / "audio" / "north")
    moved = Tab(StudyCache(study.folder, [str(tmp_path / "audio")]))
    play(moved, "creek", "2024-03-10 08:01")
    assert heard_pitch(moved) == 3000


def test_an_answers_spelling_and_colour_pass_to_the_cluster(study):
    tab = opened(study, page="clusters")
    cluster = tab.page.cluster
    for answer in ("Tawny Owl", "tawny owl", "tawny owl"):
        tab.act({"do": "heard", "heard": answer})
    assert "Tawny Owl 3" in tab.regions()["tally"]
    before = tab.player.classes()
    tab.act({"do": "accept"})
    tab.act({"do": "heard", "heard": "adder"})
    assert tab.player.classes()[:-1] == before
    shown = tab.cache.clusters.loc[cluster, ["category", "class_colour"]]
    assert shown.tolist() == ["Tawny Owl", before[-1][1]]
