"""k-means for tens of thousands of centroids: one mini-batch pass, then refining passes."""

import numpy as np

from ecoscape.clustering.means import REACH, inertia_of, owned_totals, running_means
from ecoscape.clustering.search import spatial_order
from ecoscape.clustering.tasks import as_blocks, nearest

MINI_BATCHES = 16
SMALLEST_BATCH = 256
MAX_PASSES = 20
# Refining stops when a pass lowers the inertia by less than this share.
TOLERANCE = 0.0075
# Stepping past the mean converges in fewer passes.
OVERSHOOT = 1.8


def fit_centroids(rows: np.ndarray, k1: int, seed: int) -> np.ndarray:
    """k1 centroids of float32 rows, or fewer if there are not so many different rows.

    A missing value counts in no distance and no mean.
    """
    usable = np.flatnonzero(~np.isnan(rows).all(axis=1))
    rows = rows[np.random.default_rng(seed).permutation(usable)]
    centroids = _mini_batch_pass(rows, _distinct_rows(rows, k1), seed)
    return _refine(rows[spatial_order(rows)], centroids)


def _mini_batch_pass(rows: np.ndarray, start: np.ndarray, seed: int) -> np.ndarray:
    if len(rows) <= SMALLEST_BATCH:  # One batch needs no chain, and dask-ml is slow to load.
        return running_means(start, np.zeros(start.shape), rows)[0]
    from ecoscape.clustering.mini_batches import chain_of_batches

    batches = as_blocks(rows, max(-(-len(rows) // MINI_BATCHES), SMALLEST_BATCH))
    return chain_of_batches(batches, start, seed)


def _distinct_rows(rows: np.ndarray, wanted: int) -> np.ndarray:
    """The first rows that differ from each other, with column means for their missing values."""
    means = np.nansum(rows, axis=0, dtype=np.float64) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)
    taken = 2 * wanted
    while True:
        head = np.where(np.isnan(rows[:taken]), means.astype(np.float32), rows[:taken])
        firsts = np.sort(np.unique(head, axis=0, return_index=True)[1])
        if len(firsts) >= wanted or taken >= len(rows):
            return head[firsts[:wanted]]
        taken *= 8


def _refine(rows: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Lloyd's passes. Tasks only search; sums are taken here, so their order never varies."""
    blocks = as_blocks(rows)
    previous = np.inf
    for _ in range(MAX_PASSES):
        found = nearest(centroids, blocks, reach=REACH)[:, 0]
        sums, counts = owned_totals(rows, found["centroid"], len(centroids))
        means = np.where(counts > 0, sums / np.maximum(counts, 1), centroids)
        inertia = inertia_of(found) - float((counts * (means - centroids) ** 2).sum())
        if inertia >= previous * (1 - TOLERANCE) or inertia <= 0:
            break
        previous = inertia
        centroids = (centroids + OVERSHOOT * (means - centroids)).astype(np.float32)
    return means.astype(np.float32)
