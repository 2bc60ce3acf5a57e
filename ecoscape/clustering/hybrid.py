"""The hybrid clustering of Phillips, Towsey & Roe (2018) as a scikit-learn estimator."""

from typing import Any, Self

import dask.array as da
import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ecoscape.clustering.search import CentroidSearch
from ecoscape.clustering.sizes import MAX_SEED, check_k, check_whole
from ecoscape.clustering.stages import run_stages
from ecoscape.clustering.tasks import vote
from ecoscape.errors import EcoscapeError


class HybridClustering(ClusterMixin, BaseEstimator):
    """k-means to k1 centroids, Ward's linkage to k2 groups, and a vote that labels each row.

    Rows are normalised indices, as a NumPy or Dask array; `fit` holds them in memory as float32.
    The work runs on the current Dask client, or on threads if there is none. NaN is a missing
    value: a row is labelled on the columns that it has, and gets -1 if it has none.

    Parameters
    ----------
    k1, k2 : int, optional
        Numbers of centroids and clusters. By default they grow with the number of rows. Both are
        lowered if there are too few different rows.
    random_state : int, RandomState or None, default 0
        A seed gives the same result for any scheduler, number of workers and chunking.
    absorb_outvoted : bool, default False
        A given k2 is a plain cut of the tree, as in the paper, and the vote can leave a small
        group without rows. With this, or without a k2, such a group joins its neighbours and
        another is split instead.

    Attributes
    ----------
    centroids_ : (k1, columns)
    tree_ : (k1 - 1, 4), the linkage in SciPy's form
    centroid_labels_ : (k1,), from 0 to k2 - 1
    labels_ : (rows,), the majority label among each row's ⌊√k1⌋ nearest centroids

    Examples
    --------
    >>> HybridClustering(k1=3, k2=2).fit([[0.9], [0.0], [0.1]]).labels_.tolist()
    [1, 0, 0]
    """

    def __init__(
        self,
        k1: int | None = None,
        k2: int | None = None,
        random_state: Any = 0,
        *,
        absorb_outvoted: bool = False,
    ) -> None:
        self.k1 = k1
        self.k2 = k2
        self.random_state = random_state
        self.absorb_outvoted = absorb_outvoted

    def fit(self, X: Any, y: object = None) -> Self:
        check_k(self.k1, self.k2)
        seed = self._seed()
        rows = self._checked(X.compute() if isinstance(X, da.Array) else X, reset=True)
        stages = run_stages(rows, self.k1, self.k2, seed, absorb_outvoted=self.absorb_outvoted)
        self.centroids_, self.tree_, self.centroid_labels_, self.labels_ = stages
        return self

    def predict(self, X: Any) -> Any:
        """The label of each row; lazily, as a Dask array, if the rows are one."""
        check_is_fitted(self)
        cuts = self.centroid_labels_[None]
        if not isinstance(X, da.Array):
            return vote(self.centroids_, self._checked(X, reset=False), cuts)[0]
        self._checked(np.zeros((1, *X.shape[1:])), reset=False)
        return X.rechunk({1: -1}).map_blocks(
            _label_block, self.centroids_, cuts, drop_axis=1, meta=np.empty(0, np.int32)
        )

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(MAX_SEED, dtype=np.int64))
        check_whole("random_state", self.random_state, 0, MAX_SEED)
        return int(self.random_state)

    def _checked(self, X: Any, *, reset: bool) -> np.ndarray:
        return validate_data(self, X, reset=reset, dtype=np.float32, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _label_block(rows: np.ndarray, centroids: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    if np.isinf(rows).any():
        raise EcoscapeError("The rows contain infinity. Use NaN for a missing value.")
    return CentroidSearch(centroids).vote(rows, cuts)[0][0]
