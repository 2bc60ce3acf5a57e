"""The summaries of one source's events, by name."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.events.sound_groups import ANY_BIRD, PEOPLE, SoundGroup, groups_of, kinds_of
from ecoscape.events.species.counting import Validation
from ecoscape.events.summaries import activity, spans
from ecoscape.events.summaries.correlation import correlation
from ecoscape.events.summaries.disturbance import AFTER_MINUTES, disturbance
from ecoscape.events.summaries.spans import DAY, HOUR, TIME
from ecoscape.words import counted

KINDS = ("activity", "periods", "days", "sites", "drift", "correlation", "disturbance", "timeline")
EXAMINED = ""
_MARKS_ACROSS = 1500
_MOST_HUMAN_LABELS_DRAWN = 2


@dataclass(frozen=True, repr=False)
class Patterns:
    """The summaries of a set of events. `Study.events.patterns` makes one for each source.

    Parameters
    ----------
    events : DataFrame
        A row for each event: `site`, `start` and `end` (as times), `label`, and optionally
        `probability`, `scientific_name` and `sound_group`.
    examined : DataFrame
        The time in which events were looked for: `site`, `start` and `end`.
    places : DataFrame, optional
        `latitude`, `longitude` and `utc_offset` (hours), indexed by site. With it, days are
        matched by the time since sunrise.
    windows : list of str, optional
        The periods to count in, such as "04:00-06:30". By default, the quarters of the day.
    birds : list of str, optional
        The labels that are birds. By default, the species that are birds, and labels that show no
        group. If there is a label "bird", labels that show no group are not birds.
    humans : list of str, optional
        The labels that are people. By default, people and their engines, tools and guns.
    after_minutes : float, default 10
        For how long after a visit birds are counted.
    listened_for : list of str, optional
        Further labels, which have a rate of 0 if they were never heard.
    validation : DataFrame, optional
        Each label's `validation`, as `Study.events.validate` gives it, indexed by label. The
        tables then have that column.
    rates_of : list of str, optional
        The only labels to give counts and rates for. By default, all. A table of many species
        over many years is large.

    Examples
    --------
    >>> from ecoscape.synthetic.events import simulated_events
    >>> week = ecoscape.events.Patterns(*simulated_events(days=7), windows=["05:00-09:00"])
    >>> week.table("periods")["label"].tolist()
    ['bird', 'human']
    """

    events: pd.DataFrame
    examined: pd.DataFrame
    places: pd.DataFrame | None = field(default=None, kw_only=True)
    windows: Sequence[str] | None = field(default=None, kw_only=True)
    birds: Collection[str] | None = field(default=None, kw_only=True)
    humans: Collection[str] | None = field(default=None, kw_only=True)
    after_minutes: float = field(default=AFTER_MINUTES, kw_only=True)
    listened_for: Collection[str] = field(default=(), kw_only=True)
    validation: pd.DataFrame | None = field(default=None, kw_only=True)
    rates_of: Sequence[str] | None = field(default=None, kw_only=True)
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def labels(self) -> list[str]:
        return sorted({*self.events["label"].unique(), *self.listened_for})

    def __repr__(self) -> str:
        sites = self.examined["site"].nunique()
        counts = {"event": len(self.events), "label": len(self.labels), "site": sites}
        return f"<Patterns: {', '.join(counted(n, noun) for noun, n in counts.items())}>"

    @cached_property
    def groups(self) -> dict[str, str]:
        """The `SoundGroup` that most of each label's events have, or "" if they show none."""
        unheard = pd.DataFrame({"label": list(self.listened_for)}, dtype="str")
        groups = dict.fromkeys(self.labels, "")
        for kinds in map(kinds_of, (unheard, self.events)):
            counts = kinds["events"].groupby([kinds["label"], groups_of(kinds)]).sum()
            counts = counts.sort_values(kind="stable")
            groups |= {label: group for label, group in counts.index if group}
        return groups

    @cached_property
    def human_labels(self) -> list[str]:
        people = [
            label for label in self._in_groups(*PEOPLE) if label not in self._chosen(self.birds)
        ]
        return self._chosen(self.humans) or people

    @cached_property
    def bird_labels(self) -> list[str]:
        names_birds = any(label.lower() in ANY_BIRD for label in self.labels)
        birds = self._in_groups(SoundGroup.BIRD, *([] if names_birds else [""]))
        return self._chosen(self.birds) or [one for one in birds if one not in self.human_labels]

    @cached_property
    def presumed_bird_labels(self) -> list[str]:
        """The labels that count as birds only because nothing shows them to be anything else."""
        return [] if self.birds else [one for one in self.bird_labels if not self.groups[one]]

    def table(self, kind: str) -> pd.DataFrame:
        """One summary as a table.

        Parameters
        ----------
        kind : str
            "activity", "periods", "days", "sites", "drift", "correlation", "disturbance" or
            "timeline". `Study.events.summary` describes them.

        Examples
        --------
        >>> from ecoscape.synthetic.events import simulated_events
        >>> ecoscape.events.Patterns(*simulated_events(days=2)).table("days").shape[0]
        4
        """
        if kind not in self._tables:
            self._tables[kind] = self.marked(self._table(kind))
        return self._tables[kind]

    def marked(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with the `validation` of their label or, if they have none, of all labels."""
        if self.validation is None:
            return rows
        states = self.validation["validation"]
        if "label" in rows:
            own = rows["label"].map(states).astype("str")
            return rows.assign(validation=own.fillna(Validation.UNVALIDATED.value))
        behind = states[states.index.isin([*self.bird_labels, *self.human_labels])]
        return rows.assign(validation=", ".join(sorted(set(behind))))

    def _table(self, kind: str) -> pd.DataFrame:
        classes = self.bird_labels, self.human_labels
        match kind:
            case "activity":
                windows = self.windows or activity.QUARTERS
                labels = self.labels if self.rates_of is None else self.rates_of
                return activity.activity(self.events, self.examined, windows, labels)
            case "periods":
                return activity.totals(self.table("activity"), ["window"])
            case "days":
                return activity.totals(self.table("activity"), ["site", "day"])
            case "sites":
                return activity.totals(self.table("activity"), ["site"])
            case "drift":
                return activity.drift(self.table("activity"), self.events)
            case "correlation":
                return correlation(self.events, self.examined, *classes)
            case "disturbance":
                return self._disturbance()
            case "timeline":
                return as_text(self._timeline().drop(columns="recording", errors="ignore"))
        raise UsageError(f"{kind!r} is not a summary of events. Choose from {', '.join(KINDS)}.")

    def foremost_labels(self, most: int) -> list[str]:
        """For figures, which cannot show every species: humans, and the commonest of the rest."""
        counts = self.events["label"].value_counts().reindex(self.labels, fill_value=0)
        ranked = counts.sort_values(ascending=False, kind="stable").index.tolist()
        people = [label for label in ranked if label in self.human_labels]
        return sorted(list(dict.fromkeys([*people[:_MOST_HUMAN_LABELS_DRAWN], *ranked]))[:most])

    def marks(self, sites: Collection[str], most_days: int) -> pd.DataFrame:
        """The timeline, for drawing: `site`, `window`, `day`, `label`, and `low` and `high` hours.

        It covers each site's latest days. Events too close to tell apart are joined, and the
        examined spans have the label `EXAMINED`. `opens` and `closes` are the window's own hours.
        """
        frames = []
        examined = self.examined[self.examined["site"].isin(sites)]
        for site, heard, cover in activity.by_site(self.events, examined):
            rows = {label: spans.spans_of(own) for label, own in heard.groupby("label")}
            for window in self.windows or [_examined_hours(cover)]:
                edges = activity.window_spans([window], cover)[1]
                edges = edges[spans.time_within(cover, edges) > 0][-most_days:]
                for label, times in {EXAMINED: cover, **rows}.items() if len(edges) else ():
                    joined = spans.union(
                        times, np.ptp(edges[0]) // _MARKS_ACROSS * (label != EXAMINED)
                    )
                    parts, which = spans.intersect(edges, joined)
                    midnight = edges[which, :1] // DAY * DAY
                    hours = (np.hstack([parts, edges[which]]) - midnight) / HOUR
                    frame = pd.DataFrame(hours, columns=["low", "high", "opens", "closes"])
                    day = midnight[:, 0].astype(TIME)
                    frames.append(frame.assign(site=site, window=window, day=day, label=label))
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def _disturbance(self) -> pd.DataFrame:
        options = self.places, self.bird_labels, self.human_labels, self.after_minutes
        result = disturbance(self.events, self.examined, *options)
        before = result.pop("before")
        periods = [result | {"period": "after"}, result | before | {"period": "before"}]
        table = pd.DataFrame(periods)
        return table[["period", *table.columns.drop("period")]]

    def _timeline(self) -> pd.DataFrame:
        """The events that reach into a window."""
        if not self.windows or self.events.empty:
            return self.events
        times = spans.spans_of(self.events)
        times[:, 1] = np.maximum(times[:, 1], times[:, 0] + 1)
        stretches = spans.union(activity.window_spans(self.windows, times)[1])
        return self.events[spans.time_within(stretches, times) > 0]

    def _in_groups(self, *groups: str) -> list[str]:
        return [label for label in self.labels if self.groups[label] in groups]

    def _chosen(self, given: Collection[str] | None) -> list[str]:
        spellings = {label.casefold(): label for label in self.labels}
        wanted = [given] if isinstance(given, str) else list(given or ())
        if missing := [label for label in wanted if label.casefold() not in spellings]:
            raise EcoscapeError(
                f"No event has the label {missing[0]!r}. Choose from "
                f"{', '.join(self.labels[:20])}, or choose another --source."
            )
        return [spellings[label.casefold()] for label in wanted]


def as_text(events: pd.DataFrame) -> pd.DataFrame:
    """With plain types, in place of the small ones that a study's events are held in."""
    texts = dict.fromkeys(events.select_dtypes("category"), "str")
    return events.astype(texts | dict.fromkeys(events.select_dtypes("int16"), "int64"))


def _examined_hours(cover: np.ndarray) -> str:
    """The window of whole hours that holds all the examined time of every day."""
    hours = (spans.days_touched(cover)[:, None] + np.arange(24) * HOUR).reshape(-1, 1)
    seconds = spans.time_within(cover, hours + np.array([0, HOUR])).reshape(-1, 24)
    first, last = np.flatnonzero(seconds.sum(axis=0))[[0, -1]]
    return f"{first}-{last + 1}"
