"""Which columns of a composition mark each group, or change along a gradient."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ecoscape.community.design import Design
from ecoscape.community.permanova import TIE, in_batches


class Effects(NamedTuple):
    """Arrays of (contrast, column). The 95% interval is each effect's own.

    `p` allows for having looked at every contrast and column.
    """

    effect: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray


def marker_effects(
    rows: np.ndarray, contrasts: np.ndarray, design: Design, permutations: int, seed: int = 0
) -> Effects:
    """The slope of each column on each contrast, after whatever the design allows for.

    A contrast of 0 and 1 gives a group's mean less that of the other rows, with Welch's interval.
    Within sites the interval is a jackknife over sites, which for pairs is the paired t interval.
    """
    values = design.residuals(rows)
    estimate = _within_sites if design.is_within_sites else _between_sites
    with np.errstate(divide="ignore", invalid="ignore"):
        estimates = [estimate(values, contrast, design) for contrast in contrasts.T]
    effect, error, df = (np.array(part) for part in zip(*estimates, strict=True))
    reach = np.where(error == 0, 0, special.stdtrit(df, 0.975) * error)
    p = _familywise_p(rows, contrasts, design, design.orders(permutations, seed))
    return Effects(effect, effect - reach, effect + reach, p)


def _between_sites(
    values: np.ndarray, contrast: np.ndarray, design: Design
) -> tuple[np.ndarray, ...]:
    x, known = design.residuals(contrast[:, None])[:, 0], design.nuisance_basis()
    weights = x / (x @ x)
    effect = weights @ values
    leverage = 1 / len(x) + (known**2).sum(axis=1) + x * weights
    # The HC2 estimator, which does not take the groups' variances to be equal.
    parts = (weights**2 / np.maximum(1 - leverage, TIE))[:, None]
    parts = parts * (values - np.outer(x, effect)) ** 2
    variance = parts.sum(axis=0)
    sides = [contrast == side for side in np.unique(contrast)]
    if len(sides) == 2:
        df = variance**2 / sum(parts[side].sum(axis=0) ** 2 / (side.sum() - 1) for side in sides)
    else:
        df = np.full(len(effect), len(x) - known.shape[1] - 2)
    return effect, np.sqrt(variance), df


def _within_sites(
    values: np.ndarray, contrast: np.ndarray, design: Design
) -> tuple[np.ndarray, ...]:
    x = design.residuals(contrast[:, None])[:, 0]
    sizes = np.bincount(design.absorbed, x**2)
    products = np.zeros((len(sizes), values.shape[1]))
    np.add.at(products, design.absorbed, x[:, None] * values)
    informative = sizes > TIE * sizes.max()
    sizes, products, count = sizes[informative], products[informative], informative.sum()
    effect = products.sum(axis=0) / sizes.sum()
    without_each = (products.sum(axis=0) - products) / (sizes.sum() - sizes)[:, None]
    return effect, np.sqrt((count - 1) * without_each.var(axis=0)), np.full(len(effect), count - 1)


def _familywise_p(
    rows: np.ndarray, contrasts: np.ndarray, design: Design, orders: np.ndarray
) -> np.ndarray:
    """How often the largest correlation of all is as large by chance (Westfall and Young 1993).

    Values show a marker best when sites are few, and ranks when some columns are found at only a
    site or two. So the better of the two counts, and is judged against the better of the two in
    each permutation.
    """
    contrasts, by_chance, observed = _of_unit_length(design.residuals(contrasts)), [], []
    for columns in (rows, pd.DataFrame(rows).rank().to_numpy()):
        columns = _of_unit_length(design.residuals(columns))
        largest = np.concatenate(
            [
                np.abs(contrasts[batch].swapaxes(1, 2) @ columns).max(axis=(1, 2))
                for batch in in_batches(orders, max(contrasts.shape[1], columns.shape[1] // 4))
            ]
        )
        ordered = np.sort(largest)
        by_chance.append(np.searchsorted(ordered, largest - TIE))
        observed.append(np.searchsorted(ordered, np.abs(contrasts.T @ columns) - TIE))
    exceeded = np.searchsorted(np.sort(np.max(by_chance, axis=0)), np.max(observed, axis=0))
    return (len(orders) - exceeded) / len(orders)


def _of_unit_length(columns: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(columns, axis=0)
    return columns / np.where(lengths > TIE, lengths, np.inf)
