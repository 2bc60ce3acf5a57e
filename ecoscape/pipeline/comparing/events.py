"""Events as what a comparison counts: each label's events in an hour that was examined."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.events.species.counting import threshold_method
from ecoscape.events.summaries import spans
from ecoscape.events.summaries.spans import DAY, MINUTE, TIME
from ecoscape.pipeline.events.judging import read_detections
from ecoscape.pipeline.events.reading import chosen_sources, no_events_yet
from ecoscape.pipeline.species.surveys import species_of
from ecoscape.store.folder import Folder
from ecoscape.summaries.comparing.observations import Subject
from ecoscape.summaries.selection import Selection

_MINUTES_A_DAY = DAY // MINUTE
_SECONDS_AN_HOUR = 3600


@dataclass(frozen=True, eq=False)
class EventObservations:
    """`events` has `site`, `start`, `label` and optionally `weight`, and `examined` has spans.

    `method` is a sentence for the methods on where the events came from.
    """

    events: pd.DataFrame
    examined: pd.DataFrame
    noun: str
    plural: str
    method: str

    @cached_property
    def subject(self) -> Subject:
        names = sorted(self.events["label"].unique())
        return Subject(
            self.noun, self.plural, pd.Series(names, names), self.method, "events per hour", 1
        )

    @cached_property
    def _covers(self) -> dict[str, np.ndarray]:
        by_site = self.examined.groupby("site")
        return {str(site): spans.union(spans.spans_of(rows)) for site, rows in by_site}

    @cached_property
    def _rows_at(self) -> dict[str, np.ndarray]:
        return self.events.groupby("site").indices

    @property
    def sites(self) -> tuple[str, ...]:
        return tuple(self._covers)

    def effort(self, site: str) -> tuple[np.ndarray, np.ndarray]:
        """The hours examined in each minute, so that short recordings count for less.

        Under a budget, time counts 1 / its `chance` times, as the events do by their `weight`.
        """
        midnights = spans.days_touched(self._covers[site])
        starts = (midnights[:, None] + MINUTE * np.arange(_MINUTES_A_DAY)).ravel()
        minutes = np.column_stack([starts, starts + MINUTE])
        seconds = spans.time_within(self._covers[site], minutes)
        if "weight" in self.events:
            own = self.examined[self.examined["site"] == site]
            weights = 1 / own["chance"].to_numpy()
            seconds = (seconds > 0) * spans.weighted_time_within(
                spans.spans_of(own), weights, minutes
            )
        hours = seconds.reshape(len(midnights), -1) / _SECONDS_AN_HOUR
        return midnights.astype(TIME).astype("datetime64[D]"), hours

    def count(self, site: str, bins: np.ndarray, size: int) -> np.ndarray:
        events, labels = self.events.iloc[self._rows_at.get(site, [])], self.subject.labels.index
        starts = events["start"].to_numpy(TIME).astype(np.int64)
        days = pd.Index(spans.days_touched(self._covers[site]) // DAY).get_indexer(starts // DAY)
        places = np.where(days < 0, -1, bins[days, starts % DAY // MINUTE])
        cells = places.astype(np.int64) * len(labels) + labels.get_indexer(events["label"])
        weights = events["weight"].to_numpy()[places >= 0] if "weight" in events else None
        return np.bincount(cells[places >= 0], weights, size * len(labels)).reshape(size, -1)


def event_observations(
    folder: Folder, selection: Selection, source: str | None, *, only_species: bool = False
) -> EventObservations:
    """Of the detections that count."""
    if not (sources := read_detections(folder, chosen_sources(folder, source), selection)):
        raise no_events_yet(folder)
    labels = {name: species_of(one) for name, one in sources.items()}
    if only_species:
        labels = {name: own[own["is_species"]] for name, own in labels.items()}
    names = [name for name, own in labels.items() if len(own)] or list(sources)[:1]
    if len(names) > 1:
        raise UsageError(
            f"The study has several sources of events: {', '.join(names)}. Choose one with "
            "`--source`."
        )
    name = names[0]
    events, examined = sources[name].events, sources[name].examined
    is_wanted = events["counted"] & events["label"].isin(labels[name].index)
    events = events.loc[is_wanted, ["site", "start", "label", "chance"]]
    nouns = ("species", "species") if only_species else ("event label", "event labels")
    if events.empty:
        raise EcoscapeError(
            f"The source {name} has no {'species' if only_species else 'event'} that counts at "
            "these sites and times."
        )
    method = [
        f"Events came from the source “{name}”.",
        *threshold_method(labels[name].loc[events["label"].unique()]),
        "Each was counted in the minute in which it began, and counts were divided by the time "
        "that was examined.",
    ]
    if (examined["chance"] < 1).any():
        events = events.assign(weight=1 / events["chance"])
        method.append("Both were weighted by the inverse of the minute's chance of being examined.")
    return EventObservations(events, examined, *nouns, " ".join(method))
