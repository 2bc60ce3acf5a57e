"""Arithmetic on stretches of time, held as rows of start and end in whole microseconds."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
TIME = "datetime64[us]"
_EVENTS_IN_A_BLOCK = 500_000


def spans_of(frame: pd.DataFrame) -> np.ndarray:
    """A table's `start` and `end`, which are dates with times."""
    return np.column_stack([frame[c].to_numpy(TIME).astype(np.int64) for c in ("start", "end")])


def whole_days(events: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """One site's events in blocks of bounded size, none of which shares a day with another."""
    if not events["start"].is_monotonic_increasing:
        events = events.sort_values("start", kind="stable")
    starts = events["start"].to_numpy()
    midnights = starts[_EVENTS_IN_A_BLOCK::_EVENTS_IN_A_BLOCK].astype("datetime64[D]")
    edges = np.searchsorted(starts, np.unique(midnights).astype(starts.dtype))
    return (events.iloc[low:high] for low, high in pairwise([0, *edges, len(events)]))


def union(spans: np.ndarray, gap: int = 0) -> np.ndarray:
    """Sorted spans that cover the same time, and any gaps of up to `gap`."""
    if not len(spans):
        return spans
    spans = spans[np.argsort(spans[:, 0], kind="stable")]
    reach = np.maximum.accumulate(spans[:, 1])
    apart = spans[1:, 0] > reach[:-1] + gap
    return np.column_stack([spans[np.r_[True, apart], 0], reach[np.r_[apart, True]]])


def intersect(spans: np.ndarray, cover: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts of `spans` that lie in `cover`, which is a union, and the row each came from."""
    first = np.searchsorted(cover[:, 1], spans[:, 0], "right")
    counts = np.maximum(np.searchsorted(cover[:, 0], spans[:, 1]) - first, 0)
    rows = np.repeat(np.arange(len(spans)), counts)
    partners = np.arange(len(rows)) + np.repeat(first - np.cumsum(counts) + counts, counts)
    return np.clip(spans[rows], cover[partners, :1], cover[partners, 1:]), rows


def complement(spans: np.ndarray) -> np.ndarray:
    """All other time, as a union."""
    forever = 1 << 62
    return np.r_[-forever, union(spans).ravel(), forever].reshape(-1, 2)


def time_within(spans: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Seconds of `spans` inside each window. Spans that overlap each count."""

    def elapsed(edges: np.ndarray) -> np.ndarray:
        # These sums may wrap round, which their differences undo.
        edges = np.sort(edges)
        passed = np.searchsorted(edges, windows)
        return passed * windows - np.r_[0, np.cumsum(edges)][passed]

    total = elapsed(spans[:, 0]) - elapsed(spans[:, 1])
    return (total[:, 1] - total[:, 0]) / SECOND


def weighted_time_within(spans: np.ndarray, weights: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """As `time_within`, with the seconds of each span multiplied by its weight."""
    if not len(spans):
        return np.zeros(len(windows))
    edges, place = np.unique(spans, return_inverse=True)
    steps = np.bincount(place.ravel(), np.outer(weights, [1, -1]).ravel())
    elapsed = np.r_[0, np.cumsum(steps.cumsum()[:-1] * np.diff(edges) / SECOND)]
    return np.diff(np.interp(windows - edges[0], edges - edges[0], elapsed)).ravel().clip(min=0)


def starts_within(spans: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """How many spans start in each window, whose end is not part of it."""
    passed = np.searchsorted(np.sort(spans[:, 0]), windows)
    return passed[:, 1] - passed[:, 0]


def days_touched(spans: np.ndarray) -> np.ndarray:
    """The midnight before each day that has some of these spans."""
    ranges = union(np.column_stack([spans[:, 0] // DAY, (spans[:, 1] - 1) // DAY + 1]))
    return np.concatenate([np.empty(0, np.int64), *(np.arange(*r) for r in ranges)]) * DAY
