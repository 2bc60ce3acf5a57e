import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, get_task_stream
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from ecoscape import HybridClustering
from ecoscape.clustering import kmeans
from ecoscape.clustering.mini_batches import chain_of_batches
from ecoscape.clustering.sizes import default_k
from ecoscape.errors import EcoscapeError, UsageError


def noise(count, width=6):
    return np.random.default_rng(1).random((count, width), np.float32)


@parametrize_with_checks([HybridClustering()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_three_steps_are_those_of_the_paper():
    rows = noise(6000)
    fitted = HybridClustering(200, 12, 3).fit(rows)
    distances = cdist(rows, fitted.centroids_)

    lloyd = KMeans(200, init="random", n_init=1, max_iter=25, random_state=0).fit(rows)
    assert (distances.min(axis=1) ** 2).sum() < 1.03 * lloyd.inertia_
    ward = fcluster(linkage(fitted.centroids_, "ward"), 12, "maxclust")
    assert adjusted_rand_score(fitted.centroid_labels_, ward) == 1
    voters = fitted.centroid_labels_[distances.argsort(axis=1)[:, :14]]
    assert fitted.labels_.tolist() == [row[np.bincount(row)[row].argmax()] for row in voters]
    assert (fitted.predict(rows) == fitted.labels_).all()


def test_planted_classes_of_unequal_size_are_recovered_from_sorted_rows():
    rows, classes = make_blobs([6000, 3000, 900, 500, 300], 12, random_state=0, shuffle=False)
    assert adjusted_rand_score(HybridClustering(k2=5).fit_predict(rows), classes) > 0.999


def test_a_seed_gives_one_result_on_any_scheduler_and_chunking():
    rows = noise(70_000, 3)
    expected = HybridClustering(300, 9, 5).fit(rows)
    with dask.config.set(scheduler="synchronous"):
        others = [HybridClustering(300, 9, 5).fit(da.from_array(rows, chunks=(9_999, 2)))]
    with (
        Client(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ),
        get_task_stream() as stream,
    ):
        others.append(HybridClustering(300, 9, 5).fit(rows))
    assert sum(str(task["key"]).startswith("('fit-") for task in stream.data) > 1
    for other in others:
        assert (other.centroids_ == expected.centroids_).all()
        assert (other.labels_ == expected.labels_).all()
    assert (HybridClustering(300, 9, 6).fit(rows).centroids_ != expected.centroids_).any()


def test_predict_is_lazy_for_dask_arrays():
    rows = noise(500)
    rows[7] = np.nan
    fitted = HybridClustering().fit(rows)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        labels = fitted.predict(da.from_array(rows.astype(float), chunks=((200, 0, 300), (4, 2))))
    assert (labels.compute() == fitted.labels_).all()
    assert fitted.labels_[7] == -1
    with pytest.raises(ValueError, match="6 features"):
        fitted.predict(da.zeros((4, 5)))


def test_repeated_rows_give_one_centroid_each():
    rows = np.repeat(noise(5), [5000, 1, 1, 1, 1], axis=0)
    fitted = HybridClustering(50, 10).fit(rows)
    np.testing.assert_allclose(np.unique(fitted.centroids_, axis=0), np.unique(rows, axis=0))
    assert sorted(fitted.centroid_labels_) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "settings",
    [{"k1": 0}, {"k2": -1}, {"k1": 5, "k2": 6}, {"k1": 2.5}, {"k1": 10**6}, {"random_state": -1}],
)
def test_impossible_settings_are_named(settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        HybridClustering(**settings).fit(noise(20))


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (1e30, "Normalise")])
def test_unusable_values_are_refused(value, cause):
    with pytest.raises(EcoscapeError, match=cause):
        HybridClustering().fit(np.full((5, 2), value))


def test_default_sizes_grow_to_those_of_the_paper():
    sizes = [default_k(count) for count in (1, 3, 30, 96, 1_141_147, 10**8)]
    assert sizes == [(1, 1), (3, 2), (22, 4), (48, 6), (25_000, 60), (25_000, 60)]


def test_a_single_batch_gives_what_dask_ml_would(monkeypatch):
    rows = noise(kmeans.SMALLEST_BATCH)
    direct = kmeans.fit_centroids(rows, 40, 3)

    def chained(rows, start, seed):
        return chain_of_batches(da.from_array(rows, chunks=-1), start, seed)

    monkeypatch.setattr(kmeans, "_mini_batch_pass", chained)
    np.testing.assert_array_equal(kmeans.fit_centroids(rows, 40, 3), direct)
