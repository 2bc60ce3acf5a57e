"""What a study's own model sees of a minute: its values, and how they compare with its site's.

A recorder's gain and its distance from a stream shift every index. A rank among the site's own
minutes does not shift. Rain and choruses last longer than a minute, so the minutes around it count.
"""

import numpy as np

_MINUTES_IN_A_DAY = 1440
# The ranks are among at most this many of the site's minutes.
_MOST_REFERENCE_MINUTES = 4096
# The neighbours of a minute: how many on each side, and how many minutes away they may be.
_NEIGHBOURHOODS = ((1, 60), (15, 120))
# The 256 frequency bins, in bands that widen with frequency.
_BAND_EDGES = np.array([0, 4, 8, 14, 22, 32, 46, 62, 82, 106, 136, 172, 212, 256])
BANDS = len(_BAND_EDGES) - 1


def minute_features(minutes: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A row of features for each `wanted` position among one site's minutes.

    `minutes` count from 1970 and ascend. `values` has a row for each, with NaN where one is
    missing. The columns are the values, their ranks, the neighbours' mean ranks, and the hour.
    """
    # At random, since an even step could fall in with the time of day.
    reference = values[np.random.default_rng(0).permutation(len(values))[:_MOST_REFERENCE_MINUTES]]
    near = _with_neighbours(wanted, len(minutes))
    minutes, values, wanted = minutes[near], values[near], np.searchsorted(near, wanted)
    ranks = _ranks(values, reference)
    known = np.isfinite(ranks)
    sums, counts = _running_totals(np.where(known, ranks, 0)), _running_totals(known)
    columns, own, now = [values[wanted], ranks[wanted]], ranks[wanted], minutes[wanted]
    for most, reach in _NEIGHBOURHOODS:
        first = np.maximum(wanted - most, np.searchsorted(minutes, now - reach))
        after = np.minimum(wanted + most + 1, np.searchsorted(minutes, now + reach, "right"))
        total = sums[after] - sums[first] - np.nan_to_num(own)
        count = counts[after] - counts[first] - known[wanted]
        # A minute with no neighbours stands in for them.
        columns.append(np.where(count > 0, total / np.maximum(count, 1), own))
    angle = 2 * np.pi * (now % _MINUTES_IN_A_DAY) / _MINUTES_IN_A_DAY
    columns.append(np.column_stack([np.sin(angle), np.cos(angle)]))
    return np.concatenate(columns, axis=1, dtype=np.float32)


def band_means(spectra: np.ndarray) -> np.ndarray:
    """Minute × per-bin index × frequency bin, as a row of `BANDS` means for each index."""
    sums = np.add.reduceat(spectra.astype(np.float32), _BAND_EDGES[:-1], axis=-1)
    means = sums / np.diff(_BAND_EDGES).astype(np.float32)
    return means.reshape(len(spectra), spectra.shape[1] * BANDS)


def _with_neighbours(wanted: np.ndarray, count: int) -> np.ndarray:
    most = max(most for most, _ in _NEIGHBOURHOODS)
    is_near = np.zeros(count, bool)
    for step in range(-most, most + 1):
        is_near[(wanted + step).clip(0, count - 1)] = True
    return np.flatnonzero(is_near)


def _ranks(values: np.ndarray, references: np.ndarray) -> np.ndarray:
    """From 0 to 1 in each column. Equal values share a rank."""
    ranks = np.full(values.shape, np.nan, np.float32)
    for column, reference in enumerate(references.T):
        levels, counts = np.unique(reference[np.isfinite(reference)], return_counts=True)
        if len(levels):
            middles = (counts.cumsum() - counts / 2) / counts.sum()
            order = np.argsort(values[:, column])  # In order, no value needs a search.
            ranks[order, column] = np.interp(values[order, column], levels, middles)
    return np.where(np.isfinite(values), ranks, np.float32("nan"))


def _running_totals(rows: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(rows) + 1, rows.shape[1]))
    np.cumsum(rows, axis=0, dtype=float, out=totals[1:])
    return totals
