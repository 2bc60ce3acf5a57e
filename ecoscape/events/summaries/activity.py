"""Frequency and duration of events in windows of time (Li, Garg & Brown 2019), and their drift.

Functions take the `events` (site, start, end, label) and the `examined` spans (site, start,
end) of one source. Events are taken to lie within the examined spans.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ecoscape.errors import UsageError
from ecoscape.events.summaries import spans
from ecoscape.events.summaries.spans import DAY, MINUTE, SECOND, TIME

QUARTERS = ("00:00-06:00", "06:00-12:00", "12:00-18:00", "18:00-24:00")
_SUMS = ["examined_hours", "frequency", "duration", "covered"]
_WEIGHTED = ["weighted_hours", "weighted_frequency", "weighted_covered"]
_CLOCK = r"(\d\d?)(?::([0-5]\d))?(?::([0-5]\d))?"


def rows_by_site(events: pd.DataFrame) -> dict[str, slice | np.ndarray]:
    """A study's events are in order of site, and a slice of them takes no memory."""
    return {
        site: slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
        for site, rows in events.groupby("site").indices.items()
    }


def by_site(
    events: pd.DataFrame, examined: pd.DataFrame
) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """Each examined site, its events, and the union of its examined spans."""
    rows, heard = rows_by_site(events), events.filter(["start", "end", "label", "chance"])
    for site, stretches in examined.groupby("site"):
        yield str(site), heard.iloc[rows.get(site, [])], spans.union(spans.spans_of(stretches))


def activity(
    events: pd.DataFrame,
    examined: pd.DataFrame,
    windows: Sequence[str] = QUARTERS,
    labels: Sequence[str] | None = None,
) -> pd.DataFrame:
    """A row for each site, day, window and label, wherever some of the window was examined.

    A window is a time of every day (`22:00-02:00`, filed under the day on which it opens) or one
    stretch (`2010-10-13 04:00/2010-10-13 06:30`). It includes its start and not its end.

    - `frequency` (F): events that start in the window, so adjoining windows add up
    - `duration` (D): seconds of events inside the window; events that overlap each count
    - `covered`: seconds inside the window with at least one event
    - `mean_length`: D / F
    - `per_hour`, `share`: F per examined hour, and `covered` as a share of the examined time

    If a budget picked the time, each event and second counts 1 / its `chance` times in the rates.
    Those sums are the columns `weighted_hours`, `weighted_frequency` and `weighted_covered`.
    """
    is_weighted = "chance" in examined and (examined["chance"] < 1).any()
    spans_at = examined.groupby("site").indices
    labels = sorted(events["label"].unique()) if labels is None else labels
    tables = []
    for site, heard, cover in by_site(events, examined):
        names, edges = window_spans(windows, cover)
        hours = spans.time_within(cover, edges) / 3600
        edges, names, hours = edges[hours > 0], names[hours > 0], hours[hours > 0]
        rows, times = heard.groupby("label").indices, spans.spans_of(heard)
        if is_weighted:
            looked = examined.iloc[spans_at[site]].sort_values("start")
            weights = 1 / looked["chance"].to_numpy()
            weighted_hours = (
                spans.weighted_time_within(spans.spans_of(looked), weights, edges) / 3600
            )
        frames = []
        for label in labels:
            own = times[rows.get(label, [])]
            frames.append(
                pd.DataFrame(
                    {
                        "site": site,
                        "day": (edges[:, 0] // DAY * DAY).astype(TIME),
                        "window": names,
                        "label": label,
                        "examined_hours": hours,
                        "frequency": spans.starts_within(own, edges),
                        "duration": spans.time_within(own, edges),
                        "covered": spans.time_within(spans.union(own), edges),
                    }
                )
            )
            if is_weighted:
                sums = _weighted(heard.iloc[rows.get(label, [])], looked, edges)
                frames[-1] = frames[-1].assign(weighted_hours=weighted_hours, **sums)
        if frames:
            tables.append(_in_windows(pd.concat(frames)))
    nothing = pd.DataFrame(columns=["site", "day", "window", "label", *_SUMS])
    return pd.concat(tables or [_in_windows(nothing)], ignore_index=True)


def _in_windows(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.astype({"day": TIME, **dict.fromkeys(_SUMS, float)})
    return totals(rows, ["site", "day", "window"])


def _weighted(
    heard: pd.DataFrame, looked: pd.DataFrame, edges: np.ndarray
) -> dict[str, np.ndarray]:
    heard = heard.sort_values("start")
    times = spans.spans_of(heard)
    passed = np.r_[0, np.cumsum(1 / heard["chance"].to_numpy())][
        np.searchsorted(times[:, 0], edges)
    ]
    parts, origin = spans.intersect(spans.spans_of(looked), spans.union(times))
    weights = 1 / looked["chance"].to_numpy()[origin]
    return {
        "weighted_frequency": passed[:, 1] - passed[:, 0],
        "weighted_covered": spans.weighted_time_within(parts, weights, edges),
    }


def window_spans(windows: Sequence[str], cover: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The name and the span of each window on each day that may reach into `cover`."""
    parsed = {text: parse_window(text) for text in windows}
    days = spans.days_touched(cover)
    days = np.union1d(days - DAY, days)
    stretches = [span + days[:, None] if daily else span[None] for span, daily in parsed.values()]
    return np.repeat(list(parsed), [len(one) for one in stretches]), np.concatenate(stretches)


def totals(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Add up rows of `activity` for each label and each value of `by`, and work out the rates."""
    weighted = [column for column in _WEIGHTED if column in table]
    sums = table.groupby([*by, "label"], as_index=False)[[*_SUMS, *weighted]].sum()
    sums = sums.astype({"frequency": int})
    hours, frequency, covered = (
        sums[c] for c in weighted or ["examined_hours", "frequency", "covered"]
    )
    return sums.assign(
        mean_length=sums["duration"] / sums["frequency"].where(sums["frequency"] > 0),
        per_hour=frequency / hours,
        share=covered / (3600 * hours),
    )


def drift(days: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """`totals` of `activity` by site and week (from Monday), and the labels' mean `probability`.

    `change` is the rate over that of the week before. A falling probability, or a rising rate of
    "unknown", means that the sounds are moving away from those that the model learnt.
    """
    keys = ["site", "week", "label"]
    weeks = totals(days.assign(week=_monday(days["day"])), keys[:2])
    earlier = weeks.assign(week=weeks["week"] + pd.Timedelta(days=7)).set_index(keys)["per_hour"]
    weeks["change"] = (
        weeks["per_hour"] / weeks.join(earlier[earlier > 0].rename("was"), keys)["was"]
    )
    means = [pd.DataFrame(columns=[*keys, "probability"]).astype({"week": TIME})]
    for site, rows in rows_by_site(events).items():
        own = events.reindex(columns=["start", "label", "probability"]).iloc[rows]
        own = own.assign(week=_monday(own["start"]))
        means.append(own.groupby(keys[1:], as_index=False)["probability"].mean().assign(site=site))
    rows = pd.concat(means[1:] or means).astype({"label": "str", "probability": float})
    return weeks.join(rows.set_index(keys), keys)


def _monday(times: pd.Series) -> pd.Series:
    return (times.dt.normalize() - pd.to_timedelta(times.dt.day_of_week, unit="D")).astype(TIME)


def parse_window(text: str) -> tuple[np.ndarray, bool]:
    """Start and end, and whether they are times of every day."""
    if clocks := re.fullmatch(rf"\s*{_CLOCK}\s*[-–/]\s*{_CLOCK}\s*", text):
        parts = np.array(clocks.groups("0"), np.int64).reshape(2, 3)
        start, end = parts @ np.array([60 * MINUTE, MINUTE, SECOND])
        if start < DAY and end <= DAY and start != end:
            return np.array([start, end + DAY * (end < start)]), True
    elif re.fullmatch(r"\s*\d{4}-\d\d-\d\d[^/]*/\s*\d{4}-\d\d-\d\d[^/]*", text):
        ends = [
            pd.to_datetime(part.strip(), format="ISO8601", errors="coerce")
            for part in text.split("/")
        ]
        if all(pd.notna(end) and end.tz is None for end in ends) and ends[0] < ends[1]:
            return np.array(ends, TIME).astype(np.int64), False
    raise UsageError(
        f"{text!r} is not a window. Write a time of every day as 04:00-06:30, or one stretch as "
        "2024-03-10T04:00/2024-03-12T06:30, in the study's own clock."
    )
