"""A source's species and effort, cut by the hour and put in the groups that a user asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ecoscape.events.summaries import spans
from ecoscape.events.summaries.activity import rows_by_site
from ecoscape.events.summaries.spans import DAY, HOUR, MINUTE, TIME
from ecoscape.summaries.factors import Factor, crossed

_MINUTES_A_DAY = DAY // MINUTE


@dataclass(frozen=True)
class Survey:
    """What every table of species is made from.

    Attributes
    ----------
    groups
        A column for each factor, and a row for each combination that was examined.
    effort
        For each `group`, `site` and clock `hour` that was examined: the `hours` of audio, and
        `weighted_hours`, in which each second counts 1 / its chance of being examined.
    detections
        Those that count, for each `group`, `site`, `hour` and `label`: their number as
        `detections`, and their summed `weight`. Sites and labels are categories.
    records
        For each `group`, `site` and `label`: the `first` and the `last` of those, the
        `best_score`, the `days` with one, and how many are `confirmed`.
    species
        By label: `scientific_name`, `sound_group`, `threshold` and `validation`.
    could_hear
        For a label, whether the source could have reported it in each row of `effort`.
    """

    groups: pd.DataFrame
    effort: pd.DataFrame
    detections: pd.DataFrame
    records: pd.DataFrame
    species: pd.DataFrame
    could_hear: Callable[[str, pd.DataFrame], np.ndarray] = lambda _, rows: np.ones(len(rows), bool)

    @property
    def factors(self) -> list[str]:
        return list(self.groups.columns)


def make_survey(
    events: pd.DataFrame, examined: pd.DataFrame, species: pd.DataFrame, factors: Sequence[Factor]
) -> Survey:
    """Time at which a factor has no value is left out, with its detections.

    The `examined` spans of a site must not overlap. Both tables have a `chance`, and only events
    that are `counted` are used.
    """
    events = events[["site", "start", "label", "probability", "chance", "answer", "counted"]]
    rows_at, numbers = rows_by_site(events), dict[tuple[int, ...], int]()
    events = events.astype({"site": "category", "label": "category"})
    efforts, heard, records = [], [], []
    for site, looked in examined.groupby("site"):
        times = spans.spans_of(looked)
        edges, codes, combinations = _stretches(str(site), times, factors)
        places = np.array(
            [[f.levels.index(row[f.name]) for f in factors] for _, row in combinations.iterrows()],
            int,
        )
        own = np.array([numbers.setdefault(tuple(row), len(numbers)) for row in places] + [-1])
        parts, origin = spans.intersect(times, edges)
        hours = (parts[:, 1] - parts[:, 0]) / HOUR
        effort = pd.DataFrame(
            {
                "group": own[codes[np.searchsorted(edges[:, 0], parts[:, 0], "right") - 1]],
                "site": site,
                "hour": (parts[:, 0] // HOUR * HOUR).astype(TIME),
                "hours": hours,
                "weighted_hours": hours / looked["chance"].to_numpy()[origin],
            }
        )
        efforts.append(effort.groupby(["group", "site", "hour"], as_index=False).sum())
        for mine in spans.whole_days(events.iloc[rows_at.get(site, [])]):
            mine = mine[mine["counted"] & mine["label"].isin(species.index)]
            starts = mine["start"].to_numpy(TIME).astype(np.int64)
            stretch = np.searchsorted(edges[:, 0], starts, "right") - 1
            mine = mine.assign(group=own[codes[stretch]])
            heard.append(_by_hour(mine))
            records.append(_records(mine))
    effort = pd.concat(efforts, ignore_index=True)
    is_examined = np.isin(list(numbers.values()), effort["group"])
    ordered = sorted(key for key, used in zip(numbers, is_examined, strict=True) if used)
    final = pd.Series(range(len(ordered)), [numbers[key] for key in ordered], int)

    def renumbered(parts: list[pd.DataFrame]) -> pd.DataFrame:
        for place, part in enumerate(parts):
            rows = part[part["group"].isin(final.index)]
            parts[place] = rows.assign(group=rows["group"].map(final).astype(int))
        return pd.concat(parts, ignore_index=True)

    groups = pd.DataFrame(
        {f.name: [f.levels[key[n]] for key in ordered] for n, f in enumerate(factors)},
        range(len(ordered)),
        dtype="str",
    )
    of_blocks = renumbered(records).groupby(["group", "site", "label"], as_index=False)
    whole = of_blocks.agg(
        {"first": "min", "last": "max", "best_score": "max", "days": "sum", "confirmed": "sum"}
    )
    return Survey(groups, renumbered([effort]), renumbered(heard), whole, species)


def _by_hour(events: pd.DataFrame) -> pd.DataFrame:
    events = events.assign(hour=events["start"].dt.floor("h"), weight=1 / events["chance"])
    weights = events.groupby(["group", "site", "hour", "label"], as_index=False)["weight"]
    return weights.agg(detections="size", weight="sum").astype({"detections": "int32"})


def _records(events: pd.DataFrame) -> pd.DataFrame:
    events = events.assign(day=events["start"].dt.normalize(), confirmed=events["answer"] == "yes")
    return events.groupby(["group", "site", "label"], as_index=False).agg(
        first=("start", "min"),
        last=("start", "max"),
        best_score=("probability", "max"),
        days=("day", "nunique"),
        confirmed=("confirmed", "sum"),
    )


def _stretches(
    site: str, times: np.ndarray, factors: Sequence[Factor]
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Spans of at most an hour, each with one combination of levels: its row, or -1."""
    midnights = spans.days_touched(times)
    codes, combinations = crossed(factors, site, midnights.astype(TIME))
    begins = np.zeros(codes.shape, bool)
    begins[:, 1:] = codes[:, 1:] != codes[:, :-1]
    begins[:, ::60] = True
    day, minute = np.nonzero(begins)
    until = np.r_[minute[1:], 0]
    until[until == 0] = _MINUTES_A_DAY
    edges = midnights[day, None] + np.column_stack([minute, until]) * MINUTE
    return edges, codes[day, minute], combinations
