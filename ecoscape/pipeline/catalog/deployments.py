"""Which row of the sites file describes each stretch of a site's time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ecoscape.pipeline.catalog.joined_sites import common_spans, part_times, recorded_as
from ecoscape.pipeline.catalog.rules import Rules
from ecoscape.recordings.sites_file import SiteRow
from ecoscape.tables.spans import EARLIEST, LATEST
from ecoscape.tables.table import column_key

# A recorder is often fetched and put out again on one day, which both rows then name.
CHANGEOVER = pd.Timedelta(days=1)
_ALWAYS = (EARLIEST, LATEST)
_NUMBER = "deployment"
# None stands for a column on which the rows that apply disagree.
Values = Mapping[str, str | None]


@dataclass(frozen=True, eq=False)
class _Stretch:
    """Stretches with the same `deployment` key are parts of one deployment."""

    start: pd.Timestamp
    end: pd.Timestamp
    deployment: tuple[object, ...]
    values: Values


def describe_sites(rules: Rules, recordings: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`StudyView.groups` and `StudyView.deployments`, from the placed recordings."""
    parts_with_rows: dict[str, dict[str, list[SiteRow]]] = {}
    for (site, part), of_part in rules.part_entries.items():
        parts_with_rows.setdefault(site, {})[part] = of_part.rows
    rows_at = recordings.groupby("site").indices if parts_with_rows else {}
    spans: list[tuple[str, str, pd.Timestamp, pd.Timestamp]] = []
    cells: list[Values] = []
    for site, entry in rules.entries.items():
        if site in parts_with_rows:
            at_site = recordings.iloc[rows_at[site]]
            stretches = _of_joined_site(entry.rows, parts_with_rows[site], at_site)
        else:
            stretches = _of_site(entry.rows)
        numbers: dict[tuple[object, ...], int] = {}
        for stretch in stretches:
            number = numbers.setdefault(stretch.deployment, len(numbers) + 1)
            spans.append((site, str(number), stretch.start, stretch.end))
            cells.append(stretch.values)
    deployments = pd.DataFrame(spans, columns=["site", _NUMBER, "start", "end"])
    columns = dict.fromkeys(column for values in cells for column in values)
    texts = pd.DataFrame(
        {column: [values.get(column, "") for values in cells] for column in columns},
        index=deployments.index,
        dtype="str",
    )
    for column in [column for column in texts if column_key(column) == _NUMBER]:
        named = texts.pop(column).fillna("")
        deployments[_NUMBER] = named.where(named != "", deployments[_NUMBER])
    by_site = texts.groupby(deployments["site"], sort=False)
    varying = [c for c in texts if texts[c].isna().any() or by_site[c].nunique().max() > 1]
    groups = texts.drop(columns=varying).set_axis(deployments["site"].to_numpy())
    groups = groups[~groups.index.duplicated()].reindex(list(rules.entries)).fillna("")
    return groups, pd.concat([deployments, texts[varying]], axis=1)


def undated_differences(rules: Rules) -> dict[str, list[str]]:
    """For each column in which some site's rows differ with no dates, those sites."""
    found: dict[str, list[str]] = {}
    for site, entry in rules.entries.items():
        undated = [row.values for row in entry.rows if (row.start, row.end) == _ALWAYS]
        for column, text in _agreed(undated).items():
            if text is None:
                found.setdefault(column, []).append(site)
    return found


def _of_site(rows: list[SiteRow]) -> list[_Stretch]:
    """Rows with the same dates are one deployment. Rows with none fill the others' empty cells."""
    by_dates: dict[tuple[pd.Timestamp, pd.Timestamp], list[Values]] = {}
    for row in rows:
        by_dates.setdefault((row.start, row.end), []).append(row.values)
    undated = _agreed(by_dates.pop(_ALWAYS, []))
    if not by_dates:
        return [_Stretch(*_ALWAYS, _ALWAYS, undated)]
    dated = [
        _Stretch(start, end, (start, end), {**undated, **_agreed(values)})
        for (start, end), values in by_dates.items()
        if start < end
    ]
    return _without_overlaps(dated)


def _agreed(rows: Sequence[Values]) -> Values:
    """The cells that are filled in, with None where two rows differ."""
    agreed: dict[str, str | None] = {}
    for row in rows:
        for column, text in row.items():
            if text != "":
                agreed[column] = text if agreed.get(column, text) == text else None
    return agreed


def _without_overlaps(stretches: list[_Stretch]) -> list[_Stretch]:
    """Where two overlap, the one that starts later applies, or else the shorter.

    That is plainly meant if it lies inside the other, as it does if the other has no end, or if
    it begins on the other's last day. In any other overlap it is not known which applies.
    """
    result: list[_Stretch] = []
    for earlier, later in _in_order_of_time(stretches):
        if earlier is not None and _is_unclear(earlier, later):
            values = _agreed([earlier.values, later.values])
            result.append(replace(later, end=earlier.end, values=values))
            later = replace(later, start=earlier.end)
        result.append(later)
    return _topmost(result)


def _in_order_of_time(stretches: list[_Stretch]) -> Iterator[tuple[_Stretch | None, _Stretch]]:
    """Each stretch, after the latest earlier one that has not ended when it starts."""
    running: list[_Stretch] = []
    longest_first = sorted(stretches, key=lambda stretch: stretch.end, reverse=True)
    for stretch in sorted(longest_first, key=lambda stretch: stretch.start):
        while running and running[-1].end <= stretch.start:
            running.pop()
        yield (running[-1] if running else None), stretch
        running.append(stretch)


def _is_unclear(earlier: _Stretch, later: _Stretch) -> bool:
    return earlier.end < later.end and earlier.end > later.start + CHANGEOVER


def _topmost(stretches: list[_Stretch]) -> list[_Stretch]:
    """What is left to see of each, in order of time, if each is laid over those before it."""
    ends = np.array([(stretch.start, stretch.end) for stretch in stretches], "datetime64[us]")
    edges = np.unique(ends)
    owner = np.full(len(edges), -1)
    for number, (first, after) in enumerate(np.searchsorted(edges, ends)):
        owner[first:after] = number
    changes = np.flatnonzero(np.diff(owner, prepend=-2))
    return [
        replace(stretches[owner[at]], start=pd.Timestamp(edges[at]), end=pd.Timestamp(edges[after]))
        for at, after in pairwise(changes)
        if owner[at] >= 0
    ]


def _of_joined_site(
    of_whole: list[SiteRow], of_parts: Mapping[str, list[SiteRow]], at_site: pd.DataFrame
) -> list[_Stretch]:
    """A part's rows apply while that part was recording, and outrank those of the whole site."""
    stretches = []
    for part in sorted(recorded_as(at_site).unique()):
        own, runs = of_parts.get(part, []), part_times(at_site, part).runs
        given = {column for row in own for column, text in row.values.items() if text}
        shared = [
            replace(row, values={c: text for c, text in row.values.items() if c not in given})
            for row in of_whole
        ]
        for stretch in _of_site(shared + own):
            key = (part if own else "", *stretch.deployment)
            for start, end in common_spans([(stretch.start, stretch.end)], runs):
                stretches.append(_Stretch(start, end, key, stretch.values))
    ordered, in_common = [], []
    for earlier, later in _in_order_of_time(stretches):
        ordered.append(later)
        if earlier is not None:
            # These minutes may hold either part's audio, so they have only the values of both.
            same = {c: text for c, text in later.values.items() if earlier.values.get(c) == text}
            in_common.append(replace(later, end=min(earlier.end, later.end), values=same))
    return _topmost(ordered + in_common)
