import numpy as np
import pandas as pd
import pytest
from archives import cube_of, record_many
from sklearn.metrics import adjusted_mutual_info_score

from ecoscape import EcoscapeError, Study
from ecoscape.errors import UsageError
from ecoscape.store import checksums, models
from ecoscape.synthetic.year import synthetic_minutes


@pytest.fixture(scope="module")
def minutes():
    return synthetic_minutes(sites=2, days=45, every=10)


def imported(folder, rows):
    rows.to_parquet(f"{folder}.parquet")
    study = Study(folder, progress=False)
    study.import_(f"{folder}.parquet")
    return study


@pytest.fixture
def small(tmp_path, minutes):
    return imported(tmp_path / "small", minutes[minutes["time"] < "2023-06-28"])


def labels(study):
    return cube_of(study)["cluster"]


def test_planted_classes_are_recovered_and_tuning_adopts_what_it_scored(tmp_path, minutes):
    study = imported(tmp_path / "year", minutes)
    study.cluster()
    study.export(tmp_path / "out.parquet")
    rows = pd.read_parquet(tmp_path / "out.parquet").merge(minutes[["site", "time", "truth"]])
    majority = rows.groupby("cluster")["truth"].transform(lambda truth: truth.mode()[0])
    assert len(rows) == len(minutes)
    assert adjusted_mutual_info_score(rows["truth"], majority) > 0.75

    result = study.tune(k1=[300, 400], k2=[5, 10, 20])
    assert result["criterion"] == "i3dd" and len(result["days"]) == 12
    assert result["command"].endswith(f"--k1 {result['k1']} --k2 {result['k2']} --seed 0")
    study.cluster(k1=result["k1"], k2=result["k2"])
    day = result["days"][0]
    scored = study.summary("dendrogram")["signatures"].values
    today = labels(study).sel(site=day["site"], day=day["day"]).values
    shares = np.bincount(today, minlength=result["k2"] + 1)[1:] / (today > 0).sum()
    assert np.isclose(scored, shares).all(axis=1).any()


def test_users_may_name_the_days_for_tuning(small, minutes, table):
    sites = minutes["site"].unique()
    rows = [f"{site},{site},2023-06-{day}" for site in sites for day in (22, 23, 25)]
    rows[1] = rows[1].swapcase()
    result = small.tune(k1=[50], k2=[4, 6], days=table("group,site,day\n" + "\n".join(rows)))
    assert [day["day"][-2:] for day in result["days"]] == ["22", "23", "25"] * 2
    with pytest.raises(EcoscapeError, match="line 5: group .* has 2 days"):
        small.tune(days=table("group,site,day\n" + "\n".join(rows[:5])))


def test_a_refit_keeps_the_earlier_model_and_can_be_undone(small):
    small.cluster(k2=5)
    first = labels(small)
    assert small.cluster(k2=5)["models"] == [1]
    assert small.cluster(k2=8, seed=1)["models"] == [1, 2]
    assert int(labels(small).max()) == 8
    assert small.cluster(undo=True)["model"]["number"] == 1
    assert labels(small).equals(first)


def test_cutting_again_equals_a_new_fit(small):
    small.cluster(k1=80, k2=9)
    fitted = labels(small)
    small.cluster(k1=80, k2=4)
    small.cluster(k2=9, recut=True)
    assert labels(small).equals(fitted)


def test_a_model_labels_another_study_with_the_same_recipe(small, tmp_path, minutes, audio):
    small.cluster()
    other = imported(tmp_path / "other", minutes[minutes["time"] < "2023-06-24"])
    other.cluster(model=small.folder.location)
    assert labels(other).equals(labels(small).isel(day=slice(2)))
    record_many(audio / "A", "2024-03-10", 2)
    heard = Study(tmp_path / "heard", progress=False)
    heard.index(audio)
    with pytest.raises(EcoscapeError, match="profile imported.*profile field"):
        heard.cluster(model=small.folder.location)


def test_a_new_kind_of_sound_keeps_a_label_and_calls_for_a_refit(small, tmp_path, minutes):
    small.cluster()
    later = minutes[minutes["time"].between("2023-06-28", "2023-07-02")]
    later.to_parquet(tmp_path / "alike.parquet")
    assert not small.import_(tmp_path / "alike.parquet")["novelty"]["refit_recommended"]
    cicadas = later.assign(time=later["time"] + pd.Timedelta(days=180), BGN=later["BGN"] + 40)
    cicadas.to_parquet(tmp_path / "summer.parquet")
    result = small.import_(tmp_path / "summer.parquet")
    assert result["minutes"]["labelled"] == result["minutes"]["with_values"]
    assert "refit is recommended" in result["advice"][0]
    assert not small.cluster()["advice"]


def test_excluded_and_short_minutes_stay_out_of_the_fit(tmp_path, minutes):
    rows = minutes[minutes["time"] < "2023-06-25"].reset_index(drop=True)
    study = imported(tmp_path / "study", rows.assign(seconds=np.where(rows.index < 20, 5, 60)))
    study.exclude("*", "chainsaw", start="2023-06-24")
    result, excluded = study.cluster(), int((rows["time"] >= "2023-06-24").sum())
    assert result["model"]["fitted_minutes"] == len(rows) - excluded - 20
    assert result["minutes"]["labelled"] == len(rows) - excluded
    assert not labels(study).sel(day="2023-06-24").any()


def test_clusters_that_follow_segment_length_are_called_out(tmp_path, minutes):
    rows = minutes[minutes["time"] < "2023-06-25"]
    study = imported(
        tmp_path / "study",
        rows.assign(seconds=np.where(rows["BGN"] > rows["BGN"].quantile(0.4), 60, 31)),
    )
    assert "follow segment length" in study.cluster(indices="bgn")["advice"][0]


def test_wrong_calls_are_refused(small):
    for options in (
        {"indices": "BGN,XYZ"},
        {"recut": True},
        {"undo": True, "k2": 4},
        {"k1": 3, "k2": 9},
    ):
        with pytest.raises(UsageError):
            small.cluster(**options)


def test_fitted_days_stay_fitted_under_other_names_and_clocks(tmp_path, minutes):
    one, other = minutes["site"].unique()
    ends = np.where(minutes["site"] == one, *pd.to_datetime(["2023-06-24", "2023-06-26"]).values)
    study = imported(tmp_path / "study", minutes[minutes["time"] < ends])
    study.cluster()
    study.cluster(k2=3, recut=True)

    def since_fit():
        return study.status()["novelty"]["minutes_since_fit"]

    study.rename({one: other, other: one})
    assert since_fit() == 0
    study.correct(other, "-30d")
    assert since_fit() == 0
    study.rename({one: "joined", other: "joined"})
    assert since_fit() == 0
    later = minutes[(minutes["site"] == one) & (minutes["time"].dt.day == 27)].head(5)
    later.assign(site="new").to_parquet(tmp_path / "later.parquet")
    assert study.import_(tmp_path / "later.parquet")["novelty"]["minutes_since_fit"] == 5


def test_a_model_of_an_earlier_version_follows_a_rename(small):
    site = small.cluster()["sites"][0]["site"]
    record = dict(models.read_record(small.folder, 1))
    record.pop("fitted_ends", None)
    checksums.write_json(small.folder, models.files_of(1)[1], record)
    assert small.rename(site, "new")["novelty"]["minutes_since_fit"] == 0
