"""A source's placed events, with people's answers and whether each event counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.events.patterns import Patterns
from ecoscape.events.species.counting import UNVALIDATED_THRESHOLD, Criteria, Validation, judge
from ecoscape.pipeline.events.answers import (
    FaultyAnswers,
    answers_of,
    read_answers,
    read_criteria,
)
from ecoscape.pipeline.events.compact import take_out
from ecoscape.pipeline.events.event_recordings import EventRecordings, event_recordings
from ecoscape.pipeline.events.sieves import MayCount, Sample, Sampling, Sieve
from ecoscape.pipeline.events.timeline import Placed, Timeline, within_selection
from ecoscape.store.events import DETECTOR, IMPORTED, EventSource
from ecoscape.store.folder import Folder
from ecoscape.store.settings import read_settings
from ecoscape.summaries.selection import Selection

Scores = Literal["counting", "all"] | Sampling


@dataclass(frozen=True)
class Detections:
    """A source's events, each with its `answer` and whether it is `counted`.

    `labels` has `LABEL_COLUMNS`. They are judged on the whole study, whatever is selected.
    Of a large source's events only some may be held, and `tally` has the scores of those that a
    sample passed over. Text is held as categories.
    """

    source: EventSource
    events: pd.DataFrame
    examined: pd.DataFrame
    labels: pd.DataFrame
    recordings: EventRecordings
    tally: pd.DataFrame

    def judged_again(self, folder: Folder, min_probability: float | None = None) -> "Detections":
        """Under the answers and thresholds that the study has now."""
        answers, criteria = _people_said(folder, self.source, self.recordings, min_probability)
        events = self.events.assign(answer=answers_of(self.events, answers))
        counted, labels = judge(events, criteria, self.tally)
        return replace(self, events=events.assign(counted=counted), labels=labels)

    def within(self, selection: Selection, *, consume: bool = False) -> "Detections":
        """With `consume`, this one gives up its events, so that they are never held twice."""
        events = self.events if consume else self.events.copy(deep=False)
        events, examined = within_selection(Placed(events, self.examined), selection)
        return replace(self, events=events, examined=examined)

    def patterns(self, *, consume: bool = False) -> Patterns:
        """Of the events that count. `consume` is as for `within`."""
        events = self.events if consume else self.events.copy(deep=False)
        counted = events.pop("counted").to_numpy()
        return Patterns(
            events if counted.all() else take_out(events, counted),
            self.examined,
            places=self.recordings.rules.sites(),
            listened_for=self.source.labels,
            validation=self.labels,
        )


def read_detections(
    folder: Folder,
    sources: Sequence[EventSource],
    selection: Selection | None = None,
    min_probability: float | None = None,
    *,
    scores: Scores = "counting",
    wanted: str | Sequence[str] | None = None,
) -> dict[str, Detections]:
    """`min_probability` is the threshold of the labels that have not been validated.

    Most of a model's scores are too low to count, and `scores` says which of a large source's are
    held. A label that is `wanted` is there even if none of its scores counts.
    """
    if min_probability is not None and not 0 <= min_probability <= 1:
        raise UsageError(f"A probability must be from 0 to 1, not {min_probability}.")
    settings = read_settings(folder)
    if not sources:
        return {}
    recordings, read = event_recordings(folder, settings), {}
    named = [wanted] if isinstance(wanted, str) else wanted or ()
    for source in sources:
        timeline = Timeline(folder, source, recordings, settings)
        whole = _read(folder, timeline, source, recordings, min_probability, scores, named)
        read[source.name] = whole if selection is None else whole.within(selection, consume=True)
    return read


def _people_said(
    folder: Folder, source: EventSource, recordings: EventRecordings, min_probability: float | None
) -> tuple[pd.DataFrame, Criteria]:
    # Our own detector has already called its doubtful events "unknown".
    usual = 0.0 if source.kind == DETECTOR else UNVALIDATED_THRESHOLD
    try:
        answers = read_answers(folder, recordings)
        return answers, read_criteria(folder, source.name, usual, min_probability)
    except EcoscapeError as error:
        raise FaultyAnswers(str(error)) from None


def _read(
    folder: Folder,
    timeline: Timeline,
    source: EventSource,
    recordings: EventRecordings,
    min_probability: float | None,
    scores: Scores,
    wanted: Sequence[str],
) -> Detections:
    def through(sieve: Sieve) -> Detections:
        events = timeline.events(sieve)
        unjudged = Detections(source, events, examined, pd.DataFrame(), recordings, sieve.tally())
        return unjudged.judged_again(folder, min_probability)

    examined = timeline.examined
    if not timeline.is_large or scores == "all":
        return through(Sieve())
    answers, criteria = _people_said(folder, source, recordings, min_probability)
    if isinstance(scores, Sampling):
        return through(Sample(answers, scores, examined))
    # A label's threshold is known only once its answers have been found among the scores.
    sieve = partial(MayCount, answers, criteria, wanted, every_label=source.kind == IMPORTED)
    detections = through(sieve({}))
    labels, events = detections.labels, detections.events
    thresholds = labels["threshold"].fillna(1)
    # A table's scores may prove not to be probabilities, and then they all count.
    scored = labels.index.isin(events["label"][events["probability"].notna()].unique())
    thresholds[scored & (labels["validation"] == Validation.UNSCORED)] = 0
    if not (thresholds < criteria.unvalidated_threshold).any():
        return detections
    del detections, events
    return through(sieve(thresholds.to_dict()))
