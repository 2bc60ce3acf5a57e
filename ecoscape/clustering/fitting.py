"""From raw minutes to a frozen model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ecoscape.clustering.grouping import viable_cuts
from ecoscape.clustering.model import Model
from ecoscape.clustering.screening import correlate, screen
from ecoscape.clustering.sizes import MAX_SEED, check_k, check_whole, default_k2
from ecoscape.clustering.stages import run_stages
from ecoscape.clustering.tasks import as_blocks, nearest, vote
from ecoscape.errors import EcoscapeError

NOVEL_SHARE = 0.01
# No minute is novel for differing by a hundredth of one index's range.
_LEAST_NOVEL_DISTANCE = 0.01
_NOVELTY_SAMPLE = 65_536


@dataclass(frozen=True)
class Fit:
    model: Model
    labels: np.ndarray  # uint16 for each given row: 1 to k2, or 0 if it has no usable value
    notes: list[str]  # sentences for the user
    correlations: np.ndarray  # Pearson's r between the given indices, after scaling


def fit_model(
    rows: np.ndarray,
    names: Sequence[str],
    *,
    k1: int | None = None,
    k2: int | None = None,
    seed: int = 0,
    drop_correlated: bool = False,
) -> Fit:
    """Screen, scale and cluster raw rows (minute, index). NaN and infinities are missing values."""
    check_k(k1, k2)
    check_whole("seed", seed, 0, MAX_SEED)
    rows = np.asarray(rows, np.float32)
    indices = screen(rows, names, drop_correlated=drop_correlated)
    scaled = indices.scale(rows)
    hybrid = run_stages(scaled, k1, k2, int(seed), absorb_outvoted=True)
    usable = np.flatnonzero(hybrid.labels >= 0)
    if len(usable) > _NOVELTY_SAMPLE:
        usable = np.random.default_rng(seed).choice(usable, _NOVELTY_SAMPLE, replace=False)
    model = Model(
        names=indices.names,
        seed=int(seed),
        low=indices.low,
        high=indices.high,
        centroids=hybrid.centroids,
        tree=hybrid.tree,
        novel_distance=_novel_distance(
            hybrid.centroids,
            indices.scale(rows[usable], clip=False),
            share=len(usable) / (hybrid.labels >= 0).sum(),
        ),
        **_describe(scaled, hybrid.centroids, hybrid.centroid_labels, hybrid.labels),
    )
    notes = indices.notes + _size_notes(model, k1, k2)
    return Fit(model, (hybrid.labels + 1).astype(np.uint16), notes, indices.correlations)


def recut(model: Model, rows: np.ndarray, k2: int) -> Fit:
    """Cut the model's tree into k2 clusters and describe them by raw rows in `model.names` order.

    On the fitted rows this equals a new fit with the same k1 and seed.
    """
    check_k(model.k1, k2)
    scaled = model.scale(np.asarray(rows, np.float32))
    if np.isnan(scaled).all():
        raise EcoscapeError(f"No minute has any of the model's indices ({', '.join(model.names)}).")
    cuts = viable_cuts(model.centroids, model.tree, [k2])
    labels = vote(model.centroids, scaled, cuts)[0]
    model = replace(model, **_describe(scaled, model.centroids, cuts[0], labels))
    return Fit(model, (labels + 1).astype(np.uint16), _size_notes(model), correlate(scaled))


def _size_notes(model: Model, k1: int | None = None, k2: int | None = None) -> list[str]:
    notes = [
        f"{name} is {used:,}, not {asked:,}: there are only so many different minutes."
        for name, asked, used in (("k1", k1, model.k1), ("k2", k2, model.k2))
        if asked is not None and used < asked
    ]
    if empty := [str(cluster + 1) for cluster in np.flatnonzero(model.sizes == 0)]:
        advice = "A lower k2 or a higher k1 makes that rarer."
        if model.k2 > (suitable := default_k2(model.k1)):
            advice = f"With k1 = {model.k1:,}, a k2 of {suitable} or less is safer. Or raise k1."
        notes.append(
            f"Some clusters are too small to win the vote for any minute: {', '.join(empty)}. "
            + advice
        )
    return notes


def _describe(
    scaled: np.ndarray, centroids: np.ndarray, cut: np.ndarray, labels: np.ndarray
) -> dict[str, Any]:
    """The fields of a Model that depend on k2.

    The medoid is the member nearest to the cluster's mean, among those that lack fewest values.
    An empty cluster is shown by the minute nearest to the mean of its centroids.
    """
    k2 = int(cut.max()) + 1
    sizes = np.bincount(labels + 1, minlength=k2 + 1)
    groups = np.split(np.argsort(labels.astype(np.int16), kind="stable"), np.cumsum(sizes)[:-1])
    medoids = np.empty((k2, scaled.shape[1]), np.float32)
    medoid_rows, radii = np.empty(k2, np.int64), np.zeros(k2, np.float32)
    for cluster, members in enumerate(groups[1:]):
        candidates = members if len(members) else np.flatnonzero(labels >= 0)
        values = scaled[candidates]
        present = ~np.isnan(values)
        mean = centroids[cut == cluster].mean(axis=0, dtype=np.float64)
        if len(members):
            counts = present.sum(axis=0)
            np.divide(np.nansum(values, axis=0, dtype=float), counts, out=mean, where=counts > 0)
        fullest = np.flatnonzero(present.sum(axis=1) == present.sum(axis=1).max())
        best = fullest[_distances(values[fullest], mean).argmin()]
        medoid_rows[cluster] = candidates[best]
        medoids[cluster] = np.where(present[best], values[best], mean)
        if len(members):
            radii[cluster] = np.percentile(_distances(values, medoids[cluster]), 90)
    return {
        "centroid_labels": (cut + 1).astype(np.uint16),
        "sizes": sizes[1:].astype(np.int64),
        "medoids": medoids,
        "medoid_rows": medoid_rows,
        "radii": radii,
    }


def _distances(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.sqrt(np.nansum((rows - points) ** 2, axis=1))


def _novel_distance(centroids: np.ndarray, unclipped: np.ndarray, share: float) -> float:
    """The distance to the nearest centroid that 1% of minutes like these exceed.

    A fitted minute has drawn its centroid towards itself, so fresh minutes lie further out. Each
    is therefore measured as if it had been left out. `unclipped` is a `share` of those fitted.
    """
    if len(centroids) == 1:
        distances = _distances(unclipped, centroids)
    else:
        pairs = nearest(centroids, as_blocks(unclipped), 2)
        owners = pairs["centroid"][:, 0]
        others = (np.bincount(owners)[owners] - 1) / share
        pull = (unclipped.clip(0, 1) - centroids[owners]) / np.maximum(others, 1)[:, None]
        to_own = np.where(others > 0, _distances(unclipped, centroids[owners] - pull), np.inf)
        distances = np.minimum(to_own, np.sqrt(pairs["squared_distance"][:, 1]))
    limit = np.quantile(distances, 1 - NOVEL_SHARE, method="weibull")
    # A handful of minutes shows little of the spread to come.
    return max(float(limit) * (1 + 4 / len(distances)), _LEAST_NOVEL_DISTANCE)
