"""What the report says of events, against the exported events."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from ecoscape import Study

LABELS = {
    "Wren": ("Troglodytes troglodytes", 0.2),
    "Blackbird": ("Turdus merula", 0.06),
    "Robin": ("Erithacus rubecula", 0.04),
    "Great Tit": ("Parus major", 0.03),
    "Tawny Owl": ("Strix aluco", 0.02),
    "Common Frog": ("Rana temporaria", 0.01),
}
BIRDS, PEOPLE = list(LABELS)[:5], "Human vocal"


def detections(site, day, rng):
    """An hour. On odd days people talk from 05:20 to 05:22, and then the birds call less."""
    starts, is_visited = np.arange(0, 3600, 3), day % 2
    calm = np.where(is_visited & (starts >= 1320) & (starts < 1920), 0.3, 1)
    rows = [
        (start, name, label, rng.uniform(0.1, 1))
        for label, (name, chance) in LABELS.items()
        for start in starts[rng.random(len(starts)) < chance * calm]
    ]
    rows += [(start, PEOPLE, PEOPLE, 0.9) for start in range(1200, 1320, 9) if is_visited]
    rows.append((30, "Corvus corax", "Raven", 0.2))
    table = pd.DataFrame(
        rows, columns=["Start (s)", "Scientific name", "Common name", "Confidence"]
    )
    file = f"D:/field/{site}/202405{day:02}_050000.WAV"
    return table.assign(**{"End (s)": table["Start (s)"] + 3, "File": file})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    home, rng = tmp_path_factory.mktemp("sentences"), np.random.default_rng(0)
    tables = [detections(site, day, rng) for site in ("wood", "heath") for day in range(1, 9)]
    pd.concat(tables).to_csv(home / "birdnet.csv", index=False)
    study = Study(home / "study", progress=False)
    study.events.import_(home / "birdnet.csv", span=(0, 3600))
    (home / "study/thresholds.csv").write_text("label,threshold\nRobin,0.8\n")
    study.report()
    return study


@pytest.fixture(scope="module")
def page(study):
    return BeautifulSoup(study.folder.read("report.html"), "html.parser")


@pytest.fixture(scope="module")
def text(page):
    return " ".join(" ".join(part.get_text() for part in page.find_all("p")).split())


@pytest.fixture(scope="module")
def events(study):
    rows = study.events.table()
    thresholds = np.where(rows["label"] == "Robin", 0.8, 0.5)
    assert (rows["counted"] == (rows["probability"] >= thresholds)).all()
    return rows[rows["counted"]].assign(day=lambda rows: rows["start"].dt.day)


def table_with(page, heading):
    (table,) = [one for one in page.find_all("table") if one.find("th", string=heading)]
    head, *rows = ([c.get_text() for c in row(["th", "td"])] for row in table("tr"))
    return pd.DataFrame(rows, columns=head)


def numbers(cells):
    return cells.str.replace(",", "").astype(float).tolist()


def test_the_counts_and_the_labels(text, events):
    counts = events["label"].value_counts()
    named = ", ".join(f"{count:,} {label}" for label, count in counts[:6].items())
    assert (
        f"{len(events):,} events ({named} and 1 more label) in 16.0 hours examined at 2 sites."
    ) in text
    birds = ", ".join(f"{label} ({n:,})" for label, n in counts.items() if label in BIRDS)
    assert (
        f"Counted as birds: {birds}. Counted as people: {PEOPLE} ({counts[PEOPLE]}). "
        f"Counted as neither: Common Frog ({counts['Common Frog']})."
    ) in text
    assert "Unvalidated: 6 of 7 labels." in text and "count from a score of 0.5." in text
    assert "Counted from a threshold in thresholds.csv: Robin." in text
    assert "6 species were counted." in text and f"Not counted as species: {PEOPLE}." in text
    assert "Raven" not in text


def test_the_tables(page, events):
    species = table_with(page, "Detections").set_index("Species")
    own = events.groupby("label")["start"].agg(["size", "min", "max"]).loc[species.index]
    assert set(species.index) == set(LABELS)
    assert numbers(species["Detections"]) == own["size"].tolist()
    assert numbers(species["Per hour"]) == pytest.approx(own["size"] / 16, abs=0.051)
    assert species["First"].tolist() == own["min"].dt.strftime("%Y-%m-%d").tolist()
    assert species["Last"].tolist() == own["max"].dt.strftime("%Y-%m-%d").tolist()
    periods = table_with(page, "Events (F)").set_index("Label")
    own = events.groupby("label")["seconds"].agg(["size", "sum"]).loc[periods.index]
    assert set(periods["Period"]) == {"00:00-06:00"} and set(
        numbers(periods["Hours examined"])
    ) == {16}
    assert numbers(periods["Events (F)"]) == own["size"].tolist()
    assert numbers(periods["Seconds (D)"]) == own["sum"].tolist()


def test_the_rate_after_visits(text, events):
    leaving = events["offset"][events["label"] == PEOPLE].max() + 3
    after = events["label"].isin(BIRDS) & events["offset"].between(leaving, leaving + 600, "left")
    calls = events["day"][after].mod(2).value_counts()
    ratio = calls[1] / calls[0]
    said = re.search(
        rf"In the 10 minutes after 8 visits, bird events came at {ratio:.0%} of their rate in "
        r"quiet periods matched by site and clock time \(95% interval (\d+)% to (\d+)%\)\. "
        r"Birds were heard less after people\. (?!So they were before)",
        text,
    )
    assert said and int(said[1]) < 30 < int(said[2]) < 100


def test_the_correlation(text, events):
    def marked(rows):
        seconds = rows["offset"].to_numpy(int)[:, None] + np.arange(4)
        return np.isin(np.arange(3600), seconds)

    each_day = [
        np.corrcoef(marked(own[own["label"].isin(BIRDS)]), marked(own[own["label"] == PEOPLE]))
        for _, own in events[events["day"] % 2 == 1].groupby(["site", "day"])
    ]
    r = np.array(each_day)[:, 0, 1]
    significant = (abs(r) * np.sqrt(3598 / (1 - r**2)) > 1.9606).sum()
    assert (
        "On 8 site-days with both, the median correlation of birds and people by the second is "
        f"{np.median(r):.3f}. The paper's test gives p < 0.05 on {significant} of them;"
    ) in text
