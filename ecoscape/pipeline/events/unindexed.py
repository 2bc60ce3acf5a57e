"""Give a site, a start and a length to recordings that only tables of events name."""

import hashlib
import os
import posixpath
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.locations import is_file, is_remote
from ecoscape.pipeline.catalog.joined_sites import recorded_as
from ecoscape.pipeline.catalog.rules import SiteNames, read_tables
from ecoscape.pipeline.catalog.scanning import describe_file
from ecoscape.pipeline.catalog.site_and_start import place, refuse_overlapping_sites
from ecoscape.pipeline.catalog.stated_times import with_stamps
from ecoscape.pipeline.events.event_recordings import EventRecordings, stem_of
from ecoscape.pipeline.work import Work
from ecoscape.recordings.finding import locate
from ecoscape.store.cube import day_number
from ecoscape.store.ledger import RECORDINGS
from ecoscape.store.settings import Source
from ecoscape.store.unindexed import UNINDEXED, LengthFrom

# Annotators' boxes run a little past the end of the audio.
_OVERRUN_SECONDS = 2.0
# So many events, all in the first half, show that a time of day has shorter recordings.
_EVENTS_THAT_SHOW_A_LENGTH = 20


@dataclass(frozen=True)
class Placing:
    """What the user said of the tables' recordings."""

    site: str | None = None
    pattern: str | None = None
    span: tuple[float, float] | None = None


def describe_unindexed(
    work: Work, known: EventRecordings, named: pd.DataFrame, placing: Placing
) -> pd.DataFrame:
    """A placed row of `UNINDEXED` for each row of `named`.

    That has a `file`, or else a `stamp` and `utc_offset`; a `site`, which may be empty;
    `has_path`; and the number of its `events`, with their `latest_end`.
    """
    names = SiteNames(list(known.rules.entries), work.settings.renames)
    has_file = named["stamp"].isna()
    rows = UNINDEXED.frame(named[["stamp", "utc_offset"]]).set_axis(named.index)
    # Paths that tables state lie in another tree than the tables, and each drive is its own.
    drives = named["file"].str.extract(r"^(\w:|)")[0]
    trees = named["file"][has_file].groupby([named["has_path"], drives])
    described = [_from_files(files, names, placing) for _, files in trees]
    rows = pd.concat([rows[~has_file], *described]).loc[named.index]
    is_stated = (named["site"] != "") | bool(placing.site)
    rows["given_site"] = (
        named["site"].replace("", placing.site or "").where(is_stated, rows["given_site"])
    )
    rows["given_site"] = _as_first_recorded(rows["given_site"], known, names)
    earlier = UNINDEXED.read(work.folder)
    if not placing.pattern:
        _keep_earlier_places(rows, earlier, has_file & ~is_stated)
    identities = zip(rows["given_site"], rows["path"].map(stem_of), rows["stamp"], strict=True)
    rows["recording"] = np.array([_key(*identity) for identity in identities], np.int64)
    rows["fingerprint"] = rows["fingerprint"].where(rows["format"] != "", rows["recording"])
    rows["seen"] = pd.Timestamp.now("UTC").tz_localize(None).as_unit("us")

    context = UNINDEXED.join(RECORDINGS.read(work.folder), earlier, rows)
    placed = place(context, read_tables(work.folder), work.settings.renames)[0]
    rows = placed.tail(len(rows)).set_axis(rows.index)
    rows = _with_lengths(work, rows, named, earlier, placing)
    if not placing.pattern:
        guessed = rows[has_file & ~is_stated].drop_duplicates("recording")
        refuse_overlapping_sites(guessed.assign(format="audio"), [])
    return rows


def _from_files(files: pd.Series, names: SiteNames, placing: Placing) -> pd.DataFrame:
    """As indexing the folder that holds them all would give them. Files at hand are probed."""
    slashed = files.str.replace("\\", "/")
    levels = zip(
        *(folder.split("/") for folder in set(map(posixpath.dirname, slashed))), strict=False
    )
    base = "/".join(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
    paths = slashed.str.slice(len(base)).str.lstrip("/") if base else slashed
    # Some of the files may be at hand and others not.
    zeros = {name: 0 for name, kind in UNINDEXED.columns.items() if kind in ("int64", "bool")}
    rows = UNINDEXED.frame(
        [
            zeros | header_at_hand(file) | {"source": base, "path": path}
            for file, path in zip(files, paths, strict=True)
        ]
    ).set_axis(files.index)
    if placing.pattern and "/" in placing.pattern:
        rows = _under_patterns_root(rows, slashed, placing.pattern)
    rows = with_stamps(rows, Source(base, pattern=placing.pattern), base or "site")
    if not placing.pattern:
        folders = slashed.map(posixpath.dirname)
        in_path = {folder: _known_site_in(folder, base, names) for folder in folders.unique()}
        rows["given_site"] = folders.map(in_path).where(lambda site: site != "", rows["given_site"])
    return rows


def _under_patterns_root(rows: pd.DataFrame, files: pd.Series, pattern: str) -> pd.DataFrame:
    """With one site, the folder that holds all the files lies below the pattern's first folder."""
    base, depth = rows["source"].iloc[0], int(rows["path"].str.count("/").max())
    for _ in range(pattern.replace("**/", "").count("/") - depth):
        base = posixpath.dirname(base)
    return rows.assign(source=base, path=files.str.slice(len(base)).str.lstrip("/"))


def header_at_hand(file: str) -> dict:
    """A table may come from anyone, so no other machine is asked for a file that it names."""
    if is_remote(file) or file.replace("\\", "/").startswith("//") or not is_file(file):
        return {}
    with suppress(EcoscapeError, OSError):
        header = describe_file(
            file, {"path": os.path.basename(file), "size": os.path.getsize(file)}, ""
        )
        if not header["problem"]:
            return header | {"recording": 0, "length_from": LengthFrom.HEADER}
    return {}


def _known_site_in(folder: str, base: str, names: SiteNames) -> str:
    """The first folder that is named as one of the study's sites, from `base` downwards."""
    below = folder[len(posixpath.dirname(base)) :].split("/")
    return next((name for name in below if names.resolve(name) in names.sites), "")


def _as_first_recorded(sites: pd.Series, known: EventRecordings, names: SiteNames) -> pd.Series:
    """The names under which the study's renames know these sites, however they are spelt."""
    parts = pd.DataFrame({"site": known.rows["site"], "name": recorded_as(known.rows)})
    first_names = parts.drop_duplicates().groupby("site")["name"].agg(list)

    def first_name(site: str) -> str:
        own = first_names.get(names.resolve(site), [site])
        return site if site in own else own[0]

    return sites.map({site: first_name(site) for site in sites.unique()})


def _keep_earlier_places(rows: pd.DataFrame, earlier: pd.DataFrame, guessed: pd.Series) -> None:
    """A part of a folder, imported again, would otherwise be guessed to be a site of its own."""
    columns = ["given_site", "stamp", "utc_offset", "time_from"]
    before = earlier.set_axis(locations(earlier))
    before = before[~before.index.duplicated(keep="last")]
    here = pd.Series(locations(rows), rows.index)
    again = guessed & here.isin(before.index)
    for column in columns:
        rows.loc[again, column] = before[column][here[again]].to_numpy()


def locations(rows: pd.DataFrame) -> list[str]:
    return [
        locate(*place).replace("\\", "/")
        for place in zip(rows["source"], rows["path"], strict=True)
    ]


def _key(site: str, stem: str, stamp: pd.Timestamp) -> int:
    identity = repr((site, stem, str(stamp))).encode()
    return int.from_bytes(hashlib.blake2b(identity, digest_size=8).digest(), signed=True)


def _with_lengths(
    work: Work, rows: pd.DataFrame, named: pd.DataFrame, earlier: pd.DataFrame, placing: Placing
) -> pd.DataFrame:
    """The header's, or else the user's, or that of the study's minute there, or an estimate."""
    ends = named["latest_end"].fillna(0)
    measured = _seconds_in_cube(work, rows)
    # A file that begins in a measured minute may last many minutes.
    fits = ends.groupby(rows["site"]).transform("max") <= measured + _OVERRUN_SECONDS
    before = earlier.drop_duplicates("recording").set_index("recording").reindex(rows["recording"])
    before = before.set_axis(rows.index)
    estimate = np.fmax(_estimated_seconds(rows, ends, named["events"], earlier), before["seconds"])
    choices = [
        (rows["length_from"] == LengthFrom.HEADER, rows["seconds"], LengthFrom.HEADER),
        (before["length_from"] == LengthFrom.HEADER, before["seconds"], LengthFrom.HEADER),
        (np.full(len(rows), bool(placing.span)), (placing.span or (0, 0))[1], LengthFrom.SPAN),
        (before["length_from"] == LengthFrom.SPAN, before["seconds"], LengthFrom.SPAN),
        (fits & (measured > 0), measured, LengthFrom.MINUTE),
    ]
    conditions, seconds, origins = zip(*choices, strict=True)
    return rows.assign(
        seconds=np.select(conditions, seconds, estimate),
        length_from=np.select(conditions, list(map(str, origins)), str(LengthFrom.EVENTS)),
    )


def _seconds_in_cube(work: Work, rows: pd.DataFrame) -> pd.Series:
    seconds, cube = pd.Series(0.0, rows.index), work.cube()
    rows = rows.dropna(subset="start")
    for site, own in rows.groupby("site") if cube.axes else ():
        days, day = np.unique(day_number(own["start"]), return_inverse=True)
        minute = own["start"].dt.hour * 60 + own["start"].dt.minute
        seconds[own.index] = cube.read("seconds", str(site), days.tolist())[day, minute]
    return seconds.fillna(0)


def _estimated_seconds(
    rows: pd.DataFrame, ends: pd.Series, events: pd.Series, earlier: pd.DataFrame
) -> pd.Series:
    """A recorder's files are equally long, so the latest event at a site shows their length.

    A time of day whose files are clearly shorter has its own length, and none outlasts the start
    of the next.
    """
    sites = rows["given_site"]
    longest = ends.groupby(sites).transform("max")
    of_earlier = sites.map(earlier.groupby("given_site")["seconds"].max())
    longest = longest.where(longest > 0, of_earlier).fillna(ends.max())
    slot = [sites, rows["stamp"].dt.strftime("%H:%M").fillna("")]
    in_slot = ends.groupby(slot).transform("max")
    is_shorter = events.groupby(slot).transform("sum") >= _EVENTS_THAT_SHOW_A_LENGTH
    seconds = in_slot.where(is_shorter & (2 * in_slot < longest), longest)
    starts = rows[["given_site", "stamp"]].dropna().drop_duplicates().sort_values("stamp")
    pause = starts.groupby("given_site")["stamp"].shift(-1) - starts["stamp"]
    gaps = rows[list(starts)].merge(starts.assign(gap=pause.dt.total_seconds()), how="left")["gap"]
    return np.maximum(np.fmin(seconds, gaps.to_numpy()), ends)
