from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from summaries.views import minutes, planted, view_of, with_everything

from ecoscape.app.kinds import summarise, table
from ecoscape.summaries.pictures.false_colour import to_colour
from ecoscape.summaries.pictures.schedule import shown_minutes
from ecoscape.summaries.sky import moon_phase, sun_times
from ecoscape.synthetic.year import synthetic_minutes


def recorded(*days):
    return np.array([np.isin(np.arange(1440), day) for day in days])


def test_a_duty_cycle_fills_the_day_but_a_missed_recording_stays_a_gap():
    (shown,) = shown_minutes(recorded(np.setdiff1d(np.arange(0, 1440, 30), [600])))
    assert shown[:31].tolist() == [0] * 30 + [30]
    assert np.flatnonzero(shown < 0).tolist() == list(range(600, 630))


def test_a_burst_is_stretched_evenly():
    (shown,) = shown_minutes(recorded(np.flatnonzero(np.arange(1440) % 20 < 5)))
    assert shown[20:40].tolist() == np.repeat([20, 21, 22, 23, 24], 4).tolist()


def test_gaps_in_continuous_audio_are_never_filled_and_schedules_may_change():
    broken = np.setdiff1d(np.arange(1440), [100, 200, 300, 301, 900])
    shown = shown_minutes(recorded(np.arange(0, 1440, 10), [0], broken, [5]))
    assert (shown >= 0).sum(axis=1).tolist() == [1440, 10, len(broken), 20]


def test_irregular_recordings_are_widened_but_never_over_one_another():
    on = [7, 12, 200, 333, 700, 701, 702, 703, 1100]
    (shown,) = shown_minutes(recorded(on))
    assert np.bincount(shown[shown >= 0])[on].tolist() == [5, 20, 20, 20, 5, 5, 5, 5, 20]
    assert (shown_minutes(recorded([600, 607, 640])) >= 0).sum() == 3


@given(st.integers(2, 120), st.integers(1, 30), st.integers(0, 119), st.sets(st.integers(0, 1439)))
def test_every_recorded_minute_is_shown_near_its_time_and_no_other(cycle, burst, start, lost):
    on = np.setdiff1d(np.flatnonzero((np.arange(1440) - start) % cycle < burst), list(lost))
    (shown,) = shown_minutes(recorded(on))
    assert set(shown[shown >= 0]) == set(on)
    assert (np.abs(shown - np.arange(1440))[shown >= 0] <= 240).all()


def test_sun_times_in_both_hemispheres_and_at_the_poles():
    days = np.array(["2024-06-21", "2024-12-21"], "datetime64[D]")
    # Sydney's published sunrise and sunset: 07:00 and 16:54; 04:41 and 19:06 in standard time.
    sydney = sun_times(days, -33.87, 151.21, 10)
    np.testing.assert_allclose(sydney[:, 1:3], [[420, 1014], [281, 1146]], atol=2)
    assert (np.diff(sydney) > 0).all()
    tromso = sun_times(days, 69.65, 18.96, 1)
    assert np.isnan(tromso).tolist() == [[True] * 4, [False, True, True, False]]
    assert np.isnan(sun_times(days, -33.87, 151.21, np.nan)).all()


def test_the_moon_is_new_at_a_solar_eclipse_and_full_at_a_lunar_one():
    phase = moon_phase(np.array(["2024-04-08", "2025-03-14"], "datetime64[D]"))
    np.testing.assert_allclose(np.cos(2 * np.pi * phase), [1, -1], atol=0.02)


def test_the_diel_table_has_recorded_minutes_only():
    view = view_of(minutes("a", "2024-01-01 00:00", [1, 2, 1], 30), classes=["rain", "wind"])
    rows = table(view, "diel")
    assert rows["time"].dt.strftime("%H:%M").tolist() == ["00:00", "00:30", "01:00"]
    assert rows["class"].tolist() == ["rain", "wind", "rain"]
    assert table(view, "diel", index="b")["B"].tolist() == [1, 0, 1]
    assert table(view, "diel", clusters="wind")["cluster"].tolist() == [2]


def test_pca_matches_scikit_learn_and_keeps_its_colours():
    rows = synthetic_minutes(sites=1, days=6, every=5).drop(columns="truth")
    values = rows.iloc[:, 2:]
    low, high = np.percentile(values, [1.5, 98.5], axis=0)
    expected = PCA(3).fit_transform(((values - low) / (high - low)).clip(0, 1).to_numpy())
    scores = table(view_of(rows), "pca").iloc[:, 2:].to_numpy()
    for n in range(3):
        assert abs(np.corrcoef(scores[:, n], expected[:, n])[0, 1]) > 0.9999
    np.testing.assert_allclose(
        [scores.min(axis=0), scores.max(axis=0)], [[0] * 3, [1] * 3], atol=1e-5
    )
    shuffled = rows[["site", "time", *values.columns[::-1]]]
    np.testing.assert_allclose(table(view_of(shuffled), "pca").iloc[:, 2:], scores, atol=1e-4)
    last_day = table(view_of(rows), "pca", start="2023-06-27").iloc[:, 2:]
    np.testing.assert_allclose(last_day, scores[-len(last_day) :], atol=1e-6)


@pytest.mark.parametrize(
    ("values", "rgb"),
    [
        ((0.7, 0.6, 4), (255, 255, 255)),
        ((0.1, -1, 0), (0, 0, 0)),
        # A half maps to 0.4375.
        ((0.55, 0.3, 9), (112, 112, 255)),
        # Lifted: 0.2 and 0.4 of the blue go to red and green, and 0.1 to blue.
        ((0.4, 0, 2), (22, 45, 137)),
        ((0.7, np.nan, 4), (128, 128, 128)),
    ],
)
def test_false_colour_by_hand(values, rgb):
    assert to_colour(np.array([values], np.float32), ["ACI", "ENT", "EVN"]).tolist() == [list(rgb)]


def test_a_composite_holds_the_columns_of_true_members():
    view = with_everything(planted(days=4, every=2))
    composite = summarise(view, "composite", clusters="1", members=50, index="bgn-pmn-spt")
    assert composite["count"].item() == 50
    members = zip(
        composite["member_site"][0].to_numpy(), pd.DatetimeIndex(composite["time"][0]), strict=True
    )
    for n, (site, time) in enumerate(list(members)[:10]):
        at = {"site": site, "day": time.normalize(), "minute": 60 * time.hour + time.minute}
        assert view.cube["cluster"].sel(at) == 1
        values = view.spectra.sel(at).sel(spectral_index=["BGN", "PMN", "SPT"]).to_numpy().T
        assert (composite["rgb"][0, n] == to_colour(values, ["BGN", "PMN", "SPT"])).all()


def test_days_that_were_not_recorded_are_never_read():
    view = view_of(minutes("a", "2014-01-01", [1, 2] * 50), minutes("a", "2015-12-01", [2, 1] * 50))
    read = set()

    def note(block, block_id=None):
        read.add(block_id[1])
        return block

    indices = view.cube["indices"]
    watched = indices.copy(data=indices.data.map_blocks(note, meta=indices.data._meta))
    summary = summarise(replace(view, cube=view.cube.assign(indices=watched)), "pca")
    assert summary.sizes["day"] == 2
    assert read == {0, 10}


def test_the_synthesised_year_is_repeatable_and_has_its_dawn_chorus():
    rows = synthetic_minutes(sites=1, days=30, every=2)
    pd.testing.assert_frame_equal(rows, synthetic_minutes(sites=1, days=30, every=2))
    birds = (rows["truth"] == "birds").groupby(rows["time"].dt.hour).mean()
    assert birds[7] > 0.9 > 0.01 > birds[2]
