"""The sums that both kinds of k-means pass are made of."""

import numpy as np
from scipy.sparse import csc_array

from ecoscape.clustering.search import CentroidSearch, spatial_order

# k-means loses next to nothing if a row now and then settles for its second-nearest centroid.
REACH = 0.25


def running_means(
    centroids: np.ndarray, counts: np.ndarray, batch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The centroids, and the counts of the values that they have won, after one more batch."""
    batch = batch[spatial_order(batch)]
    owners = CentroidSearch(centroids).nearest(batch, reach=REACH)["centroid"][:, 0]
    sums, won = owned_totals(batch, owners, len(centroids))
    counts = counts + won
    step = (sums - won * centroids) / np.maximum(counts, 1)
    return (centroids + step).astype(np.float32), counts


def owned_totals(rows: np.ndarray, owners: np.ndarray, k1: int) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the number of the values that each centroid owns, per column."""
    members = csc_array((np.ones(len(rows)), owners, np.arange(len(rows) + 1)), (k1, len(rows)))
    present = ~np.isnan(rows)
    return members @ np.where(present, rows, 0), members @ present


def inertia_of(found: np.ndarray) -> float:
    """`found` is a result of `CentroidSearch.nearest`."""
    return float(found["squared_distance"].sum(dtype=np.float64))
