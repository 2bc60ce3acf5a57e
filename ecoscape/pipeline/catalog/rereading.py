"""When a newer version reads stored files differently, keep what people have already set right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from ecoscape.pipeline.catalog.corrections import on_spans_left_behind
from ecoscape.pipeline.catalog.joined_sites import RECORDED_AS, recorded_as
from ecoscape.pipeline.catalog.rules import Rules
from ecoscape.pipeline.catalog.site_and_start import is_corrected, place_dropped_too
from ecoscape.recordings import ffmpeg
from ecoscape.recordings.headers.notes import TimeSource
from ecoscape.recordings.probing import READER_VERSION
from ecoscape.recordings.reasons import Repair, SkipReason
from ecoscape.recordings.sites import is_labelled_day
from ecoscape.store.ledger import TABLE
from ecoscape.store.settings import Source
from ecoscape.tables.table import Table
from ecoscape.words import counted, first_few

_FILE = ["source", "path"]


@dataclass
class Rereading:
    recordings: pd.DataFrame
    # Keys of recordings that were measured at a wrong rate, and of those wrongly called damaged.
    to_measure_again: list[int] = field(default_factory=list)
    not_damaged: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def is_outdated(ledger: pd.DataFrame) -> pd.Series:
    """Whether reading a file's header again could tell more than the ledger knows."""
    outdated = (ledger["reader_version"] < READER_VERSION) & (ledger["format"] != TABLE)
    lacked_extra = ledger["problem"] == SkipReason.NEEDS_EXTRA
    return outdated | (lacked_extra & ffmpeg.is_installed()) if lacked_extra.any() else outdated


def with_new_headers(ledger: pd.DataFrame, reread: pd.DataFrame) -> pd.DataFrame:
    """The ledger with these headers. Each file keeps its key, and so its measurements."""
    old = ledger.reset_index(names="row").merge(reread[[*_FILE, "fingerprint"]]).set_index("row")
    new = old[_FILE].merge(reread).set_axis(old.index)
    kept = ["recording", "seen", "given_site", RECORDED_AS]
    ledger = ledger.copy()
    ledger.loc[old.index, "reader_version"] = READER_VERSION
    readable = old.index[(new["problem"] == "") | (old["problem"] != "")]
    ledger.loc[readable] = new.assign(**old[kept]).loc[readable, ledger.columns]
    return ledger


def with_peoples_input_kept(
    before: pd.DataFrame,
    after: pd.DataFrame,
    tables: Mapping[str, Table],
    renames: Mapping[str, str],
    sources: Sequence[Source],
) -> Rereading:
    """`after`, but for files whose site or time a person has set on the earlier reading."""
    is_old = (before["reader_version"] < READER_VERSION) & (before["format"] != TABLE)
    is_old |= before["time_from"] == TimeSource.EARLIER_READING
    if not is_old.any():
        return Rereading(after)
    rows = _earlier_rows(before[is_old], after)
    watched = ["reader_version", "given_site", "stamp", "utc_offset"]
    # New files matter too: their positions may give a zone to files whose audio has gone.
    same = after.loc[rows.index, watched].equals(before.loc[rows, watched].set_axis(rows.index))
    if same and after["recording"].isin(before["recording"]).all():
        return Rereading(after)
    placed, rules = place_dropped_too(before, tables, renames)
    old = placed.assign(corrected=is_corrected(placed, rules)).loc[rows].set_axis(rows.index)
    after = after.copy()

    with_options = {source.root for source in sources if source.site or source.pattern}
    is_set = (old["given_site"] != old["site"]) | old["site"].isin(_sites_with_input(rules))
    is_set &= old["given_site"].map(is_labelled_day).astype(bool)
    stay = old.index[is_set & ~after.loc[old.index, "source"].isin(with_options)]
    after.loc[stay, "given_site"] = old.loc[stay, "given_site"]

    now = after.loc[old.index]
    by_new_pattern = (now["time_from"] == TimeSource.PATTERN) & (
        old["time_from"] != TimeSource.PATTERN
    )
    # The tables may still name sites that are about to be joined, so these stay apart for now.
    apart = after.copy()
    apart.loc[old.index, ["given_site", RECORDED_AS]] = old[["given_site", RECORDED_AS]]
    new, new_rules = place_dropped_too(apart, tables, renames)
    moved = old["start"].notna() & (new.loc[old.index, "start"] != old["start"])
    held = old[moved & old["corrected"] & ~by_new_pattern]
    # The offset that gives the same start as before, now that a header may have told the zone.
    standard = held["site"].map(new_rules.standard).astype(float)
    earlier_shift = (
        held["start"] - rules.corrected(held["site"], held["stamp"], recorded_as(held))
    ).dt.total_seconds()
    after.loc[held.index, "stamp"] = held["stamp"]
    after.loc[held.index, "utc_offset"] = standard - earlier_shift
    after.loc[held.index, "time_from"] = TimeSource.EARLIER_READING.value

    is_new = ~new["recording"].isin(before["recording"]) & is_corrected(new, new_rules)
    _read_like_held_files(after, new[is_new], new.loc[held.index])

    was_read = old["problem"] == ""
    doubled = (now["repair"] == Repair.DOUBLED_LENGTH) & (old["repair"] != now["repair"])
    other_site = (now["given_site"] != old["given_site"]) & ~now["source"].isin(with_options)
    shifted = old[moved].drop(held.index)
    return Rereading(
        after,
        now.loc[was_read & (now["sample_rate"] != old["sample_rate"]), "recording"].tolist(),
        now.loc[doubled, "recording"].tolist(),
        [
            *_notes(shifted, new, old[other_site], now),
            *on_spans_left_behind(shifted, new, new_rules),
        ],
    )


def _read_like_held_files(after: pd.DataFrame, arrivals: pd.DataFrame, held: pd.DataFrame) -> None:
    """A correction that made up for an unread offset would move new files by it a second time."""
    alike = ["site", "time_from", "utc_offset"]
    held = held.assign(kept_offset=after["utc_offset"])
    held = held[held["stamp"] == after.loc[held.index, "stamp"]].drop_duplicates(alike)
    rows = arrivals[alike].reset_index(names="row").merge(held[[*alike, "kept_offset"]])
    after.loc[rows["row"], "utc_offset"] = rows["kept_offset"].to_numpy()
    after.loc[rows["row"], "time_from"] = TimeSource.EARLIER_READING.value


def _earlier_rows(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """For rows of `after`, the row of `before` for the same file, here or before it was moved."""
    old, new = before.reset_index(names="old"), after.reset_index(names="new")
    same_path = new[["new", "recording", *_FILE]].merge(old[["old", "recording", *_FILE]])
    same_file = new[["new", "recording", "seen"]].merge(old[["old", "recording", "seen"]])
    return pd.concat([same_path, same_file]).drop_duplicates("new").set_index("new")["old"]


def _sites_with_input(rules: Rules) -> set[str]:
    """Sites with rows that would mean something else if the site were joined to others."""
    spans = (rules.corrections, rules.exclusions, rules.dropped, rules.channels)
    described = (
        site
        for site, entry in rules.entries.items()
        if entry.deployments or any(text for row in entry.rows for text in row.values.values())
    )
    return {*described, *(site for frame in spans for site in frame["site"])}


def _notes(
    moved: pd.DataFrame, placed: pd.DataFrame, joined: pd.DataFrame, now: pd.DataFrame
) -> list[str]:
    notes = []
    if len(moved):
        example, start = moved.iloc[0], placed.loc[moved.index[0], "start"]
        to = "no known time" if pd.isna(start) else f"{start:%Y-%m-%d %H:%M}"
        notes.append(
            f"This version reads more of what headers and names say, so "
            f"{counted(len(moved), 'file')} at {first_few(sorted(set(moved['site'])))} moved in "
            f"time. For example, {example['path']} moved from {example['start']:%Y-%m-%d %H:%M} to "
            f"{to}. Check any deployment dates that you gave for these sites."
        )
    if len(joined):
        sites = sorted(set(now.loc[joined.index, "given_site"]))
        notes.append(
            f"Folders of single days, such as {joined['given_site'].iloc[0]}, are no longer sites "
            f"of their own. Their files are now at {first_few(sites)}."
        )
    return notes
