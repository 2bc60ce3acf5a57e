"""The hybrid clustering of Phillips, Towsey & Roe (2018): k-means, Ward's linkage and a vote."""

from typing import NamedTuple

import numpy as np

from ecoscape.clustering.grouping import viable_cuts
from ecoscape.clustering.kmeans import fit_centroids
from ecoscape.clustering.search import LARGEST_VALUE
from ecoscape.clustering.sizes import choose_k1, default_k2
from ecoscape.clustering.tasks import vote
from ecoscape.clustering.ward import cutter, ward_tree
from ecoscape.errors import EcoscapeError


class Stages(NamedTuple):
    """The result of each stage. `HybridClustering` describes them, as its attributes."""

    centroids: np.ndarray
    tree: np.ndarray
    centroid_labels: np.ndarray
    labels: np.ndarray


def run_stages(
    rows: np.ndarray, k1: int | None, k2: int | None, seed: int, *, absorb_outvoted: bool
) -> Stages:
    """Cluster normalised float32 rows, in which NaN is a missing value."""
    usable = ~np.isnan(rows).all(axis=1)
    if not usable.any():
        raise EcoscapeError("Every value is NaN, so there is nothing to cluster.")
    if max(np.nanmax(rows), -np.nanmin(rows)) > LARGEST_VALUE:
        raise EcoscapeError(f"Some values are beyond ±{LARGEST_VALUE:g}. Normalise the rows.")
    centroids = fit_centroids(rows, choose_k1(int(usable.sum()), k1, k2), seed)
    tree = ward_tree(centroids)
    groups = min(k2 or default_k2(len(centroids)), len(centroids))
    if absorb_outvoted or k2 is None:
        cuts = viable_cuts(centroids, tree, [groups])
    else:
        cuts = cutter(tree)(groups)[None]
    return Stages(centroids, tree, cuts[0], vote(centroids, rows, cuts)[0])
