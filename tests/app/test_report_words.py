"""The report's sentences against the export, and its commands against its figures."""

import html
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from archives import words_of
from click.testing import CliRunner
from summaries.views import minutes, planted, view_of, with_everything

from ecoscape import Study
from ecoscape.app.kinds import summarise
from ecoscape.app.report import words
from ecoscape.app.report.commands import plot_command, study_argument, with_study
from ecoscape.app.report.positions import PositionHider
from ecoscape.app.report.rendering import render_report
from ecoscape.app.report.story import Story
from ecoscape.app.report.writing import report_view
from ecoscape.cli.main import commands
from ecoscape.store.folder import Folder
from ecoscape.synthetic.year import synthetic_minutes, synthetic_sites

SITES = {"Ridge": "-1 ridge", "Creek": "O'Neil's $creek", "Gully": "gully, north"}
CLASSES = ["birds", "insects", "rain", "wind"]


def text_of(page):
    body = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.S)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Three sites with awkward names and unequal effort, the study's export, and its report."""
    home = tmp_path_factory.mktemp("words")
    rows = synthetic_minutes(3, 24, every=30).drop(columns="truth")
    rows = rows[(rows["site"] != "Creek") | (rows["time"].dt.hour < 7)]
    rows.replace({"site": SITES}).to_parquet(home / "minutes.parquet")
    sites = synthetic_sites(3).replace({"site": SITES}).assign(habitat=["a", "b", "a"])
    sites.to_csv(home / "sites.csv", index=False)
    study = Study(home / "Ann's study")
    study.import_(home / "minutes.parquet", sites=home / "sites.csv")
    study.cluster(k1=60, k2=14)
    names = pd.DataFrame({"cluster": range(1, 15), "class": np.resize(CLASSES, 14)})
    names.assign(notes="by the gate").to_csv(study.folder.path("names.csv"), index=False)
    study.exclude(site="-1 ridge", start="2023-06-23", end="2023-06-23", reason="chainsaw")
    # One card must do without its medoid.
    medoid = study.summary("clusters").to_dataframe().loc[1]
    start, end = medoid["medoid_time"], medoid["medoid_time"] + pd.Timedelta(minutes=1)
    study.exclude(medoid["medoid_site"], "a cough", start=str(start), end=str(end))
    study.export(home / "export.parquet")
    view = with_everything(report_view(study.folder))
    page = render_report(view, study=study_argument(study.folder, hides_positions=False))
    return study, view, pd.read_parquet(home / "export.parquet"), page


def test_counts_and_shares_are_those_of_the_export(made):
    _, _, export, page = made
    text, used = text_of(page), export[export["cluster"] > 0]
    assert f"3 sites recorded {len(export):,} minutes from 22 Jun 2023 to 15 Jul 2023" in text
    assert f"Left out of every rate: {len(export) - len(used)} excluded." in text
    assert f"We analysed {len(used):,} usable minutes from 3 sites" in text
    assert f"{export['time'].dt.date.nunique()} recorded days" in text
    for site, rows in export.groupby("site"):
        assert f" {len(rows)} {(used['site'] == site).sum()} UTC+10:00" in text
    shares = used["cluster"].map(lambda n: CLASSES[(int(n) - 1) % 4]).value_counts(normalize=True)
    items = [f"{name} ({share:.0%})" for name, share in shares[:3].items()]
    assert f"The classes with most minutes are {items[0]}, {items[1]} and {items[2]}." in text
    assert f"single: one main sound 14 0 {len(used)} 100.0%" in text
    assert "2023-06-23 2023-06-24 chainsaw" in text and "notes: by the gate" in text
    assert "BGN usually: background noise" in text


def test_each_card_is_true_of_its_cluster(made):
    _, _, export, page = made
    used, spans = export[export["cluster"] > 0], 0
    cards = re.findall(r'<article class="card" data-number="(\d+)"(.*?)</article>', page, re.S)
    assert len(cards) == 14 and 5 < page.count("Medoid: ") < 14
    for number, card in cards:
        own, text = used[used["cluster"] == int(number)], text_of(card)
        assert f" {len(own) / len(used):.1%} " in text and text.endswith(f" {len(own):,} minutes")
        for site, time in re.findall(r"Medoid: (.*), (\S+ \S+)", text):
            assert ((own["site"] == site) & (own["time"] == time)).any()
        hours = own["time"].dt.hour
        for start, end in re.findall(r"mostly (\d\d):00 to (\d\d):00", text):
            assert ((hours - int(start)) % 24 < (int(end) - int(start)) % 24).mean() >= 0.75
            spans += 1
        # In this winter the sun is up from about 06:35 to 17:05.
        daylight = own["time"].dt.strftime("%H:%M").between("06:35", "17:05").mean()
        assert daylight >= 0.9 or "by day" not in text
    assert spans and "by day" in text_of("".join(card for _, card in cards))


def test_the_commonest_clusters_are_those_with_most_minutes(made):
    study, _, export, _ = made
    summary = study.summary("groups", by="cluster")
    assert "Only the shared hours count: 00:00–07:00." in summary.attrs["caveat"]
    sizes = export.loc[export["time"].dt.hour < 7, "cluster"].value_counts()
    ranked = sizes.reindex(summary.sortby("rank")["cluster"].values, fill_value=0)
    assert ranked.is_monotonic_decreasing and ranked.nunique() > 5


def without_ids(document):
    return json.loads(re.sub(r'"p\d+"', '""', document))


def test_every_command_under_a_figure_saves_that_figure(made, tmp_path, monkeypatch):
    study, view, _, page = made
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Study, "_view", lambda self: view if self.folder == study.folder else None)
    find_documents = re.compile('<script type="application/json">(.*?)</script>').findall
    kinds = set()
    for figure in re.findall(r"<figure.*?</figure>", page, re.S):
        printed = re.findall('<code class="command">(.*?)</code>', figure)
        # A figure's sites take turns, since all are drawn by the same code.
        turn = len(kinds) % len(printed)
        program, *arguments, file = words_of(html.unescape(printed[turn]))
        assert program == "ecoscape" and file.endswith(".png")
        if arguments[0] == "plot":
            done = CliRunner().invoke(commands, [*arguments, f"{file}.html"])
            assert done.exit_code == 0, done.output
            (saved,) = find_documents(Path(f"{file}.html").read_text("utf-8"))
            assert without_ids(saved) == without_ids(find_documents(figure)[turn]), arguments
            kinds.add(arguments[2])
    assert kinds >= {"diel", "ribbons", "false-colour", "rose", "site-difference", "weekly"}
    assert "STUDY" not in text_of(page)


def test_commands_name_the_study_but_give_no_position_away(tmp_path):
    assert with_study("ecoscape cluster", "'a b'") == "ecoscape cluster 'a b'"
    assert (
        with_study("ecoscape run AUDIO -o STUDY --x", r"C:\1") == r"ecoscape run AUDIO -o C:\1 --x"
    )
    assert study_argument(Folder(tmp_path / "nest 3.7012 -76.6543"), True) == "."
    assert plot_command("diel", {"site": "hidden site 1"}, PositionHider(["3.7012 -76.6543"])) == ""


def test_three_minutes_give_no_pattern_and_no_correlation():
    view = view_of(minutes("a", "2024-01-01 10:00", [1, 2, 1], 200), place=(-27, 153, 10))
    page = render_report(view)
    text = text_of(page)
    assert "too few minutes to show a daily pattern" in text
    assert "rests on only 3 minutes, which is too few to show how the indices correlate" in text
    assert not re.search("STUDY (hourly|rose|correlations)|mostly|by day|at night", text)
    assert "Share by hour" not in page


def test_a_cycle_is_told_as_the_minutes_have_it_and_a_weak_test_says_so():
    days = pd.date_range("2024-01-01", periods=90)
    chance = np.array([0.5, 0.3, 0.3, 0.3, 0.3, 0.3, 0.05])[days.day_of_week].repeat(48)
    first = np.random.default_rng(0).random(len(chance)) < chance
    rows = minutes("a", "2024-01-01", 2 - first, 30)
    view = view_of(rows)
    by_weekday = (rows["cluster"] == 1).groupby(rows["time"].dt.day_name()).mean()
    weekly, lunar = (words.cycle(summarise(view, kind)) for kind in ("weekly", "lunar"))
    assert f"cluster 1 (most on {by_weekday.idxmax()}s, least on {by_weekday.idxmin()}s)" in weekly
    assert "weak" not in weekly
    assert "none of 2 clusters. The test is weak, because 90 days are only 3.0 lunar" in lunar
    short = words.cycle(summarise(view, "lunar", end="2024-01-25"))
    assert short.startswith("There are too few days to test for a lunar cycle")


def test_two_classes_that_only_exclude_each_other_are_not_related():
    rng = np.random.default_rng(0)
    wet = rng.random(120 * 24) < rng.random(120).repeat(24)
    view = view_of(minutes("a", "2024-01-01", 1 + wet, 60), classes=["insects", "rain"])
    lagged = summarise(view, "cross-correlation", by="class")
    assert lagged["r"].sel(lag=0) < -0.99 and not lagged["found"].any()
    assert words.relation(lagged).startswith("No delay between insects and rain passes")


def test_a_file_with_two_faults_is_one_file_and_a_silent_site_is_no_site():
    silent = minutes("b", "2024-01-01", [0]).assign(status=0)
    view = view_of(minutes("a", "2024-01-01", [1] * 3).assign(status=1), silent)
    coverage = Story(view).summary("coverage")
    assert words.recorded(view, coverage).startswith("1 site recorded 3 minutes")
    skipped = pd.DataFrame({"file": "x.wav", "reason": ["cut short", "overlaps"]})
    text = text_of(render_report(replace(view, skipped=skipped, clusters=None, scaling=None)))
    assert "1 file could not be used in full" in text and "cut short; overlaps" in text


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0.0%"), (0.0004, "under 0.1%"), (0.9996, "over 99.9%"), (1, "100.0%")]
)
def test_rounding_hides_no_minute(share, text):
    assert words.share_text(share) == text


def test_sites_that_share_a_plot_each_have_their_own_picture():
    from ecoscape.plots.pictures.diel import diel

    view = planted(sites=2, days=4, every=60, parts=1)
    first = summarise(view, "diel", site="Ridge")
    second = summarise(view, "diel", site="Creek", start="2023-06-24")
    shared, alone = diel(first, further=[second]).Image.I, diel(second).Image.I
    np.testing.assert_array_equal(shared.data[-2:], alone.data)
    np.testing.assert_array_equal(shared.data[:4], diel(first).Image.I.data)


def test_the_map_owns_up_to_sites_without_a_position():
    view = view_of(*(minutes(site, "2024-01-01", [1, 2]) for site in "abc"), place=(-27, 153, 10))

    def with_latitudes(*latitudes):
        cube = view.cube.assign_coords(latitude=("site", list(latitudes)))
        return Story(replace(view, cube=cube))._map()

    assert "1 site with no position" in with_latitudes(-27, -28, np.nan).caption
    assert with_latitudes(-27, np.nan, np.nan) is None
