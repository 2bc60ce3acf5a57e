"""Choose among a model's scores as they are read. A site's year has millions of them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from ecoscape.events.species.counting import Criteria
from ecoscape.events.species.drawing import SCORE_BANDS
from ecoscape.events.species.labels import name_key
from ecoscape.events.summaries import spans
from ecoscape.events.summaries.spans import TIME
from ecoscape.pipeline.events.answers import are_at, label_code, lots
from ecoscape.store.events import SCORE_DECIMALS
from ecoscape.summaries.selection import Selection

_STEPS = 10**SCORE_DECIMALS
# A label's bands of scores outside a selection, and then those inside it.
_STRATA = 2 * (len(SCORE_BANDS) + 1)
_MOST_WAITING = 200_000


class Sieve:
    """Sees each batch before and after it is placed. This one keeps every score."""

    # No lower score need be read.
    least_score = 0.0

    def before(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Of stored rows, those that are worth placing."""
        return rows

    def after(self, events: pd.DataFrame) -> pd.DataFrame:
        """Of placed events, those that are kept at once."""
        return events

    def held_back(self) -> list[pd.DataFrame]:
        """The events that are kept when all have been seen."""
        return []

    def tally(self) -> pd.DataFrame:
        """For events that were counted and not kept: the `copies` of a label and probability."""
        return pd.DataFrame()


class MayCount(Sieve):
    """Keeps the scores from each label's threshold up, and those that have an answer.

    A label that is `wanted`, or has an answer or a threshold of its own, also keeps its best score,
    however low, and with `every_label` they all do. `thresholds` are those of validated labels,
    once they are known. Events without a probability are all kept.
    """

    def __init__(
        self,
        answers: pd.DataFrame,
        criteria: Criteria,
        wanted: Sequence[str],
        thresholds: Mapping[str, float],
        *,
        every_label: bool,
    ) -> None:
        keys = {*criteria.own_thresholds, *map(name_key, [*wanted, *answers["scientific_name"]])}
        codes, self._answers = set(answers["label_code"]), answers
        self._is_named = cache(
            lambda name: every_label or name_key(name) in keys - {""} or label_code(name) in codes
        )
        self._threshold = lambda label: thresholds.get(label, criteria.unvalidated_threshold)
        self._best = defaultdict[str, float](lambda: -1.0)
        self.least_score = 0.0 if keys or codes else criteria.unvalidated_threshold

    def before(self, rows: pd.DataFrame) -> pd.DataFrame:
        is_best = self._named(rows) & (rows["probability"] > _each(rows["label"], self._best_of))
        return rows[self._counts_or_answered(rows) | is_best]

    def after(self, events: pd.DataFrame) -> pd.DataFrame:
        best = events[_are_scores(events)].groupby("label")["probability"].idxmax()
        for label, score in zip(best.index, events["probability"][best], strict=True):
            self._best[label] = max(self._best[label], score)
        return events[self._counts_or_answered(events) | events.index.isin(best)]

    def _best_of(self, label: str) -> float:
        return self._best[label]

    def _named(self, rows: pd.DataFrame) -> np.ndarray:
        return _each(rows["label"], self._is_named, bool) | _each(
            rows["scientific_name"], self._is_named, bool
        )

    def _counts_or_answered(self, rows: pd.DataFrame) -> np.ndarray:
        counts = rows["probability"].to_numpy() >= _each(rows["label"], self._threshold)
        return counts | ~_are_scores(rows) | are_at(rows, self._answers)


@dataclass(frozen=True)
class Sampling:
    """What a listener may be offered: `size` detections from each band of a label's scores."""

    size: int = 200
    seed: int = 0
    selection: Selection | None = None
    # The rows of a sheet, whose detections are kept like those that have an answer.
    asked: pd.DataFrame | None = None


class Sample(Sieve):
    """Keeps the detections that `listening_order` puts first, and only counts the others."""

    def __init__(self, answers: pd.DataFrame, sampling: Sampling, examined: pd.DataFrame) -> None:
        self._sampling, selection = sampling, sampling.selection
        self._places = pd.concat([answers, sampling.asked])
        self._selected = {
            site: selection.spans(str(site), spans.days_touched(spans.spans_of(own)).astype(TIME))
            for site, own in examined.groupby("site")
            if selection is not None
        }
        self._waiting: list[pd.DataFrame] = []
        self._new_rows = 0
        self._highest_lots = defaultdict[str, np.ndarray](lambda: np.full(_STRATA, np.inf))
        self._copies = defaultdict[str, np.ndarray](lambda: np.zeros(_STEPS + 1, np.int32))

    def after(self, events: pd.DataFrame) -> pd.DataFrame:
        is_selected = self._is_selected(events)
        scores = events["probability"].fillna(0)
        best = scores.groupby([events["label"], is_selected]).idxmax()
        is_kept = are_at(events, self._places) | events.index.isin(best) | ~_are_scores(events)
        bands = np.searchsorted(SCORE_BANDS, events["probability"], "right")
        strata, own_lots = bands + is_selected * _STRATA // 2, lots(events, self._sampling.seed)
        places, labels = pd.factorize(events["label"])
        highest = np.array([self._highest_lots[label] for label in labels]).reshape(-1, _STRATA)
        waits = ~is_kept & (own_lots <= highest[places, strata])
        self._count(events.loc[~is_kept & ~waits, ["label", "probability"]])
        self._waiting.append(events.assign(stratum=strata, lot=own_lots)[waits])
        self._new_rows += waits.sum()
        if self._new_rows > _MOST_WAITING:
            self._thin()
        return events[is_kept]

    def held_back(self) -> list[pd.DataFrame]:
        if self._waiting:
            self._thin()
        return self._waiting

    def tally(self) -> pd.DataFrame:
        own = [
            pd.DataFrame({"label": label, "probability": steps / _STEPS, "copies": copies[steps]})
            for label, copies in self._copies.items()
            for steps in [np.flatnonzero(copies)]
        ]
        return pd.concat(own, ignore_index=True) if own else pd.DataFrame()

    def _is_selected(self, events: pd.DataFrame) -> np.ndarray:
        inside, starts = np.zeros(len(events), bool), events["start"].to_numpy()
        for site, own in events.groupby("site").indices.items() if self._selected else ():
            inside[own] = np.searchsorted(self._selected[site].ravel(), starts[own], "right") % 2
        return inside

    def _thin(self) -> None:
        rows = pd.concat(self._waiting, ignore_index=True).sort_values("lot")
        place = rows.groupby(["label", "stratum"]).cumcount() + 1
        last = rows.loc[place == self._sampling.size, ["label", "stratum", "lot"]]
        for label, stratum, lot in last.itertuples(index=False):
            self._highest_lots[label][stratum] = lot
        self._count(rows.loc[place > self._sampling.size, ["label", "probability"]])
        self._waiting, self._new_rows = [rows[place <= self._sampling.size]], 0

    def _count(self, events: pd.DataFrame) -> None:
        # A table's scores may have more decimals, and must not be raised to a threshold.
        steps = (events["probability"].to_numpy() * _STEPS).round(6).astype(int)
        for label, own in events.groupby("label").indices.items():
            self._copies[label] += np.bincount(steps[own], minlength=_STEPS + 1)


def _are_scores(events: pd.DataFrame) -> np.ndarray:
    return events["probability"].between(0, 1).to_numpy()


def _each(texts: pd.Series, function: Callable[[str], float], kind: type = float) -> np.ndarray:
    places, distinct = pd.factorize(texts)
    return np.array([function(text) for text in distinct], kind)[places]
