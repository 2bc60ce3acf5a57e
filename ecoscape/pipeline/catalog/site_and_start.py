"""Give every recording its site and its start on the cube's clock, or the reason why not."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.pipeline.catalog.joined_sites import recorded_as, site_names
from ecoscape.pipeline.catalog.named_rows import dated_by_file_names
from ecoscape.pipeline.catalog.rules import Rules, covers, kept_to_their_parts, make_rules
from ecoscape.recordings.finding import locate
from ecoscape.recordings.headers.notes import TimeSource
from ecoscape.recordings.patterns import Pattern
from ecoscape.recordings.reasons import SkipReason
from ecoscape.recordings.sites import keeps_overlapping, separating_pattern
from ecoscape.store.ledger import TABLE, is_usable, rows_in, usable
from ecoscape.store.settings import Source
from ecoscape.tables.table import Table

_FIRST_PLAUSIBLE_YEAR = 1990
# No zone is more than 14 hours ahead of UTC, and recorders' clocks drift.
_LEEWAY = pd.Timedelta(hours=15)
_IF_PIECES = (
    "If a program cut them from one recording and copied its header, use the original, or put each "
    "piece's start in its name (as in 20240310_190500) or describe it with --pattern. "
)


def place(
    recordings: pd.DataFrame, tables: Mapping[str, Table], renames: Mapping[str, str]
) -> tuple[pd.DataFrame, Rules]:
    """The ledger with `site`, `start` and `skipped` made afresh, and the rules that made them."""
    rows = recordings.assign(site=site_names(recordings, renames))
    rules = make_rules(tables, rows[rows["site"] != ""], renames)
    sites, stamps, offsets = rows["site"], rows["stamp"], rows["utc_offset"]
    parts = recorded_as(rows)
    start = rules.place(sites, stamps, offsets, parts)
    rules = kept_to_their_parts(rules, rows.assign(start=start))
    length = pd.to_timedelta(rows["seconds"], unit="s").dt.as_unit("us")
    faults = {
        SkipReason.NO_SITE: sites == "",
        SkipReason.COUNTER: rows["time_from"] == TimeSource.NONE_BUT_A_COUNTER,
        SkipReason.NO_TIME: stamps.isna(),
        SkipReason.CLOCK_UNSET: _unset(sites, rules.corrected(sites, stamps, parts)),
        SkipReason.IN_FUTURE: start > rows["seen"] + _LEEWAY,
        SkipReason.SUMMER_TIME_GAP: start.isna(),
        SkipReason.DROPPED: covers(
            rules.dropped, sites, start.to_numpy(), (start + length).to_numpy()
        ),
    }
    first_fault = np.select(list(faults.values()), range(1, len(faults) + 1), 0)
    reasons = pd.array(["", *faults], "str").take(first_fault)
    rows["start"] = start.mask(first_fault > 0)
    rows["skipped"] = rows["problem"].where(rows["problem"] != "", reasons)
    rows.loc[_copies(usable(rows)), "skipped"] = SkipReason.COPY
    return rows, dated_by_file_names(rules, rows)


def place_dropped_too(
    recordings: pd.DataFrame, tables: Mapping[str, Table], renames: Mapping[str, str]
) -> tuple[pd.DataFrame, Rules]:
    """As `place`, but dropped files have a `start` too, to see whether a change moves them."""
    rows, rules = place(recordings, tables, renames)
    dropped = rows[rows["skipped"] == SkipReason.DROPPED]
    if len(dropped):
        rows.loc[dropped.index, "start"] = rules.place(
            dropped["site"], dropped["stamp"], dropped["utc_offset"], recorded_as(dropped)
        )
    return rows, rules


def is_corrected(placed: pd.DataFrame, rules: Rules) -> pd.Series:
    """Whether a row of the clocks table moves each recording."""
    stamps = placed["stamp"]
    return stamps.notna() & (rules.corrected(placed["site"], stamps, recorded_as(placed)) != stamps)


def _unset(sites: pd.Series, stamps: pd.Series) -> pd.Series:
    """Clocks start from 1970, 1980 or New Year's Day 2000, and then run on."""
    years = stamps.dt.year
    unset = years < _FIRST_PLAUSIBLE_YEAR
    for site, in_2000 in stamps[years == 2000].groupby(sites):
        later = stamps[(sites == site) & (years > 2000)].min() - in_2000.max()
        unset[in_2000.index] = in_2000.min().day_of_year == 1 or later > pd.Timedelta(days=365)
    return unset


def _copies(rows: pd.DataFrame) -> pd.Index:
    """All but one of the files with the same site, start and bytes: the one that came first."""
    keys = ["site", "start", "fingerprint"]
    twins = rows[rows.duplicated(keys, keep=False)].sort_values(["seen", "source", "path"])
    return twins.index[twins.duplicated(keys)]


def refuse_overlapping_sites(recordings: pd.DataFrame, sources: Sequence[Source]) -> None:
    """Stop if a guessed site holds recorders that ran side by side: only one would count."""
    named = [s.root for s in sources if s.site or (s.pattern and Pattern(s.pattern).has_site)]
    rows = recordings[is_usable(recordings) & (recordings["format"] != TABLE)]
    rows = rows[~rows["source"].isin(named)]
    if set(named).difference(recordings["source"].unique()):  # Single files.
        rows = rows[~pd.Index(map(locate, rows["source"], rows["path"])).isin(named)]
    # A file beside its conversion to another format is one recording.
    rows = rows.assign(stem=rows["path"].str.replace(r"\.[^./]*$", "", regex=True))
    if rows["format"].nunique() > 1:
        rows = rows[rows["format"] == rows.groupby(["stem", "start"])["format"].transform("first")]
    # So is a file beside the pieces that were cut from it.
    if (rows["cut_from"] != "").any():
        names = rows["path"].str.replace(r".*/", "", regex=True)
        whole = rows.assign(cut_from=names)[rows["cut_from"] == ""]
        rows = rows[~rows_in(rows, whole, ["given_site", "recorder", "cut_from"])]
    for site, mine in rows.groupby("given_site"):
        starts = mine["start"].to_numpy().astype(np.int64) / 1e6
        ends = starts + mine["seconds"].to_numpy()
        if not keeps_overlapping(starts, ends):
            continue
        _refuse_pieces_without_times(site, mine)
        pattern = separating_pattern(mine["path"], starts, ends, mine["recorder"].tolist())
        mend = (
            f'Separate the sites with: --pattern "{pattern}"'
            if pattern
            else "Put each recorder's files in a folder of its own, or index each with --site NAME."
        )
        unnamed = mine[(mine["recorder"] == "") & mine["header_time"].notna()]
        caution = _IF_PIECES if 2 * unnamed.duplicated("header_time").sum() >= len(mine) else ""
        order = np.argsort(starts, kind="stable")
        clash = int(np.argmax(ends[order][:-1] - starts[order][1:]))
        a, b = (locate(*mine.iloc[row][["source", "path"]]) for row in order[clash : clash + 2])
        raise EcoscapeError(
            f"Different recordings keep overlapping in {site!r} (such as {a} and {b}), so it is "
            f"not one site. Nothing was decoded. {caution}If it is one site, say so with --site. "
            f"{mend}"
        )


def _refuse_pieces_without_times(site: str, rows: pd.DataFrame) -> None:
    """One recorder makes one file at a time, so other sites or --site would be the wrong remedy."""
    rows = rows[(rows["recorder"] != "") & rows["header_time"].notna()]
    rows = rows[rows["stamp"] == rows["header_time"]]
    pieces = rows[rows.duplicated(["recorder", "header_time"], keep=False)].sort_values("stamp")
    if len(pieces) > len(rows) / 2:
        a, b = (locate(*pieces.iloc[row][["source", "path"]]) for row in (0, 1))
        raise EcoscapeError(
            f"Files in {site!r} have the same recorder and start in their headers (such as {a} and "
            f"{b}), so they overlap. Nothing was decoded. {_IF_PIECES}If they are versions of one "
            "recording, give --site, and one of them is used."
        )
