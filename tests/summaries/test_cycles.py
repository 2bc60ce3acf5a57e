import numpy as np
import pandas as pd
import pytest
from summaries import simulations
from summaries.views import minutes, planted, view_of

from ecoscape.app.kinds import summarise, table
from ecoscape.errors import EcoscapeError
from ecoscape.summaries.significance import holm


def days_with(counts, start="2024-01-01"):
    """Each day has 48 minutes, of which the given number are cluster 1."""
    clusters = np.where(np.arange(48) < np.array(counts)[:, None], 1, 2)
    return minutes("a", start, clusters.ravel(), 30)


@pytest.fixture(scope="module")
def year():
    return planted(every=5, parts=1)


@pytest.mark.parametrize("test", ["lunar", "weekly", "lag"])
@pytest.mark.parametrize("calendar", ["398 days, 30% missing", "90 days"])
def test_false_alarms_stay_under_five_per_cent(test, calendar):
    rates = [simulations.false_alarms(test, noise, calendar, 50) for noise in simulations.NOISES]
    assert np.mean(rates) <= 0.05


@pytest.mark.parametrize("test", ["lunar", "weekly", "lag"])
def test_planted_effects_are_found(test):
    assert simulations.power(test, 1.5, "398 days, 30% missing", 20) >= 0.95


def test_the_synthesised_year_gives_up_its_cycles_and_its_lag(year):
    def found(kind):
        return set(table(year, kind, by="class").query("found")["class"])

    assert found("weekly") == {"planes"}
    assert {"insects"} <= found("lunar") <= {"insects", "quiet"}
    lagged = table(year, "cross-correlation").set_index("lag")
    assert lagged["r"].idxmax() == 1
    assert lagged.query("found and lag != 0").index.tolist() == [1]


def test_holm_by_hand():
    np.testing.assert_allclose(
        holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06]
    )


def test_weekday_means_by_hand():
    rows = table(view_of(days_with([2, 1, 1, 1, 1, 1, 0, 4])), "weekly", clusters=1)
    assert rows["minutes_per_day"].tolist() == pytest.approx([90, 30, 30, 30, 30, 30, 0], abs=1e-9)
    assert rows["days"].tolist() == [2, 1, 1, 1, 1, 1, 1]
    assert rows["p"].isna().all()


def test_a_weekly_gap_in_the_mornings_is_not_a_weekly_cycle():
    rows = days_with(12 + np.random.default_rng(0).integers(0, 3, 140))
    visit = (rows["time"].dt.day_of_week == 0) & (rows["time"].dt.hour < 5)
    weekly = summarise(view_of(rows[~visit]), "weekly").sel(cluster=1)
    assert not weekly["found"]
    np.testing.assert_allclose(weekly["minutes_per_day"], 390, rtol=0.05)


def test_cross_correlation_is_the_papers_on_complete_days():
    x, y = np.array([1, 5, 2, 8, 3, 3]), np.array([4.0, 1, 7, 2, 0, 4])
    rain = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=6), "mm": y})
    rows = table(view_of(days_with(x)), "cross-correlation", clusters=1, table=rain, lags=2)
    expected = np.correlate(x - x.mean(), y - y.mean(), "full")[3:8] / (6 * x.std() * y.std())
    np.testing.assert_allclose(rows["r"], expected)
    assert rows["pairs"].tolist() == [4, 5, 6, 5, 4]
    assert rows["bound"][0] == pytest.approx(1.96 / 6**0.5)


@pytest.mark.parametrize(
    "text",
    [
        "day,mm\n2024-01-01,1.5\n2024-01-02,\n2024-01-03,0\n",
        "Station 40\n\nDate;mm\r\n2024-01-03;0\r\n2024-01-01;1,5\r\n",
        "Year,Month,Day,mm\n2024,1,1,1.5\n2024,1,3,0\n",
        "site,date,mm\na,2024-01-01,1.5\nb,2024-01-02,9\na,2024-01-03,0\n",
    ],
)
def test_a_users_table_keeps_missing_days_missing(tmp_path, text):
    (tmp_path / "rain.csv").write_text(text, newline="")
    rows = table(view_of(days_with([1, 2, 3])), "back-to-back", table=tmp_path / "rain.csv")
    np.testing.assert_array_equal(rows["second"], [1.5, np.nan, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,mm,wind\n2024-01-01,1,2\n", "one of: mm, wind"),
        ("day,mm\n2024-01-01,1\n2024-01-01,2\n", "line 3: 2024-01-01 comes twice"),
        ("day,mm\n1999-01-01,1\n", "Check its dates"),
        ("day,mm\n2024-01-01,\n", "no numbers in mm"),
        ("day,mm\n,1\n", "line 2: this value has no valid day"),
        ("site,day,mm\nz,2024-01-01,1\n", "no value for the sites a"),
    ],
)
def test_a_wrong_table_is_explained(tmp_path, text, message):
    (tmp_path / "rain.csv").write_text(text)
    with pytest.raises(EcoscapeError, match=message):
        table(view_of(days_with([1, 2, 3])), "back-to-back", table=str(tmp_path / "rain.csv"))


@pytest.mark.parametrize("kind", ["cross-correlation", "weekly"])
def test_sites_of_different_days_are_said_to_be_shifted(kind):
    first = days_with([40, 44, 36])

    def caveat(start):
        second = days_with([0, 0, 0], start).assign(site="b")
        return summarise(view_of(first, second), kind).attrs.get("caveat", "")

    assert "shifted to their common mean" in caveat("2024-02-01")
    assert "shifted" not in caveat("2024-01-01")


def test_a_day_without_the_cluster_is_drawn_without_it_whatever_other_sites_had():
    view = view_of(days_with([40, 44, 36]), days_with([0, 0, 0], "2024-01-03").assign(site="b"))
    pair = summarise(view, "back-to-back", clusters=1, against=2)
    assert pair["first"].to_numpy() == pytest.approx([40 * 30, 44 * 30, 18 * 30, 0, 0])
    assert "mean of the sites that recorded" in pair.attrs["caveat"]
