"""Mini-batch k-means (Sculley 2010), with dask-ml passing the batches through it."""

from typing import Self

import dask.array as da
import numpy as np
from dask_ml.wrappers import Incremental
from sklearn.base import BaseEstimator

from ecoscape.clustering.means import inertia_of, running_means
from ecoscape.clustering.search import CentroidSearch


class MiniBatchMeans(BaseEstimator):
    """A centroid is the running mean of the rows that it has won."""

    def __init__(self, start: np.ndarray) -> None:
        self.start = start

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.centroids_ = self.start
        self.counts_ = np.zeros(self.start.shape)
        return self.partial_fit(X)

    def partial_fit(self, X: np.ndarray, y: object = None) -> Self:
        if not hasattr(self, "centroids_"):
            return self.fit(X)
        self.centroids_, self.counts_ = running_means(self.centroids_, self.counts_, X)
        return self

    def score(self, X: np.ndarray, y: object = None) -> float:
        """Minus the inertia. dask-ml accepts only estimators that can be scored."""
        return -inertia_of(CentroidSearch(self.centroids_).nearest(X))


def chain_of_batches(batches: da.Array, start: np.ndarray, seed: int) -> np.ndarray:
    """The centroids after one pass through the blocks, in an order that the seed decides."""
    return Incremental(MiniBatchMeans(start), random_state=seed).fit(batches).estimator_.centroids_
