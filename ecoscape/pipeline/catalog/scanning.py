"""Bring the list of recordings up to date with the folders, reading only new files' headers."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ecoscape.execution.runner import Runner
from ecoscape.pipeline.catalog.failed_copies import (
    find_failed_copies,
    with_refusals,
    with_refused_copies_followed,
)
from ecoscape.pipeline.catalog.moved_files import (
    exchanged_unnoticed,
    find_moves,
    inherited,
    named_sites_moved_within,
    set_aside_replaced,
    without_vanished_bad_files,
)
from ecoscape.pipeline.catalog.neighbours import with_neighbours_evidence
from ecoscape.pipeline.catalog.positions import sites_split_by_position
from ecoscape.pipeline.catalog.rereading import is_outdated, with_new_headers
from ecoscape.pipeline.catalog.sources import Scope, is_there, root_site
from ecoscape.pipeline.catalog.stated_times import with_stamps
from ecoscape.pipeline.work import Work
from ecoscape.recordings.access import Unavailable, is_remote, shown
from ecoscape.recordings.finding import locate
from ecoscape.recordings.headers.notes import TimeSource
from ecoscape.recordings.names import position_from_name, recorder_from_name
from ecoscape.recordings.patterns import Pattern
from ecoscape.recordings.probing import READER_VERSION, probe
from ecoscape.recordings.reasons import SkipReason, worded
from ecoscape.recordings.sites import is_labelled_day, site_of
from ecoscape.store.folder import overlapped
from ecoscape.store.ledger import RECORDINGS, TABLE, WAITING, rows_in
from ecoscape.store.settings import Source

_FILES_PER_TASK = {"local": 1000, "remote": 200}
_SECONDS_PER_TASK = 0.35


@dataclass
class Scan:
    recordings: pd.DataFrame
    sources: list[Source]
    # The values of `source` that were listed.
    bases: list[str]
    # `source` and `path` of the files that are there now.
    present: pd.DataFrame
    waiting: pd.DataFrame
    # Keys of files that were rewritten in place, whose stored segments may no longer hold.
    rewritten: list[int]
    new_files: int
    moved_files: int
    other_files: int


def scan(
    scopes: Sequence[Scope],
    ledger: pd.DataFrame,
    known: Sequence[Source],
    runner: Runner,
    arriving_seconds: float = 0,
    work: Work | None = None,
    take_failed_copies: bool = False,
) -> Scan:
    """Files changed in the last `arriving_seconds` may still be arriving, and are left for later.

    `work` is the study to which the `ledger` belongs, if there is one.
    """
    listed = RECORDINGS.join(*(scope.files.assign(source=scope.base) for scope in scopes))
    present = listed[["source", "path", "size", "modified"]].drop_duplicates(["source", "path"])
    fresh = present[~rows_in(present, ledger, ["source", "path", "size", "modified"])]
    waiting = [
        {"source": scope.base, "path": path, "reason": SkipReason.UNREADABLE, "detail": cause}
        for scope in scopes
        for path, cause in scope.unreadable
    ]
    recent = (time.time() - fresh["modified"] / 1e9).abs() < arriving_seconds
    late = fresh[recent].assign(reason=SkipReason.ARRIVING)
    probed = _probe_all(fresh[~recent], runner, waiting)
    unchanged = present.drop(fresh.index)
    again = exchanged_unnoticed(ledger, unchanged, probed, lambda f: _probe_all(f, runner, []))
    if len(again):
        probed = RECORDINGS.join(probed, _probe_all(again, runner, waiting))
    outdated = ledger.loc[is_outdated(ledger), present.columns].merge(present)
    if len(outdated):
        ledger = with_new_headers(ledger, outdated := _probe_all(outdated, runner, waiting))

    ledger = with_refused_copies_followed(ledger, probed)
    # A file that has gone bad since it was read keeps its minutes.
    was_good = rows_in(probed, ledger[ledger["problem"] == ""], ["source", "path"])
    spoilt = probed[was_good & (probed["problem"] != "")]
    spoilt = spoilt.assign(
        reason=SkipReason.SPOILT,
        detail=list(map(worded, spoilt["problem"], spoilt["problem_detail"])),
    )
    probed = probed.drop(spoilt.index)

    ledger = set_aside_replaced(ledger, probed, scopes, known, present)
    replaced = rows_in(ledger, probed, ["source", "path"])
    held_back = WAITING.frame()
    if work and not take_failed_copies and replaced.any():
        held_back = find_failed_copies(work, ledger[replaced], probed)
    failed = held_back[held_back["reason"] == SkipReason.FAILED_COPY]
    refused = RECORDINGS.join(spoilt, probed[rows_in(probed, failed, ["source", "path"])])
    ledger = with_refusals(ledger, refused, unchanged)
    if len(held_back):
        probed = probed[~rows_in(probed, held_back, ["source", "path"])]
        replaced = rows_in(ledger, probed, ["source", "path"])
    rewritten = ledger.loc[replaced & ledger["recording"].isin(probed["recording"]), "recording"]
    arrivals = probed[~rows_in(probed, ledger, ["source", "path"])]
    moves = find_moves(ledger[~replaced], arrivals)
    probed.loc[moves.index, ["recording", "seen"]] = moves[["recording", "seen"]]
    ledger = ledger[~replaced].drop(moves["old_row"])
    if work:
        ledger = without_vanished_bad_files(work.folder, ledger, scopes, present)
    recordings = RECORDINGS.join(ledger, probed)

    sources = _give_sites_and_times(recordings, len(ledger), outdated, moves, scopes, known)
    return Scan(
        recordings.sort_values(["source", "path"], ignore_index=True),
        sources,
        [scope.base for scope in scopes],
        present[["source", "path"]],
        WAITING.join(WAITING.frame(waiting), late, spoilt, held_back),
        rewritten.tolist(),
        new_files=len(probed) - len(moves),
        moved_files=len(moves),
        other_files=sum(scope.others for scope in scopes),
    )


def _give_sites_and_times(
    recordings: pd.DataFrame,
    known_rows: int,
    outdated: pd.DataFrame,
    moves: pd.DataFrame,
    scopes: Sequence[Scope],
    known: Sequence[Source],
) -> list[Source]:
    """Read folders and names into `recordings` in place, and give the study's sources afterwards.

    The rows after the first `known_rows` are new. The others are read again only if their header
    was `outdated` or their source's options have changed.
    """
    sources = {source.root: source for source in known}
    is_new = pd.Series(recordings.index >= known_rows, recordings.index)
    is_reread = rows_in(recordings, outdated, ["source", "path"])
    is_reread |= recordings["time_from"] == TimeSource.EARLIER_READING
    stamped = pd.Series(False, recordings.index)
    for scope in scopes:
        source = inherited(scope, moves, sources) if scope.whole else scope.sources[0]
        mine = (recordings["source"] == scope.base) & (recordings["format"] != TABLE)
        mine &= ~recordings["path"].isin(scope.inner)
        splits = bool(source.pattern and Pattern(source.pattern).splits_by_position)
        same_site = recordings["given_site"][:0]
        if source.root != scope.base:
            mine &= recordings["path"].isin(scope.files["path"])
        elif sources.get(source.root) == source:
            changed = mine & (is_new | is_reread)
            if not (splits and changed.any()):
                mine, same_site = changed, recordings.loc[mine & is_reread, "given_site"]
        if mine.any():
            rows = with_stamps(recordings[mine], source, scope.base)
            # The site may have come from an earlier source's --site, which only the ledger knows.
            same_site = same_site[~same_site.map(is_labelled_day).astype(bool)]
            rows.loc[same_site.index, "given_site"] = same_site
            if splits:
                rows["given_site"] = sites_split_by_position(rows)
            recordings[mine], stamped = rows, stamped | mine
        sources |= {one.root: one for one in (*scope.sources, source)}
        sources = {root: one for root, one in sources.items() if root not in scope.absorbed}
    named = named_sites_moved_within(moves, known)
    recordings.loc[named.index + known_rows, "given_site"] = named.to_numpy()
    if stamped.any():
        current = stamped | (recordings["reader_version"] == READER_VERSION)
        current &= recordings["time_from"] != TimeSource.EARLIER_READING
        recordings[current] = with_neighbours_evidence(recordings[current])
    for root in set(moves["old_source"]).difference(recordings["source"].unique()):
        if root in sources and not is_there(root):
            del sources[root]
    return list(sources.values())


def cause_alone(error: Exception, location: str) -> str:
    """An error's text without the file's absolute path, which no report may hold."""
    return str(error).replace(f"{shown(location)}: ", "").replace(shown(location), "the file")


def _probe_all(files: pd.DataFrame, runner: Runner, waiting: list[dict]) -> pd.DataFrame:
    def crashed(task: list[dict]) -> None:
        waiting.extend({**file, "reason": SkipReason.CRASHED} for file in task)

    remote = any(map(is_remote, files["source"].unique()))
    size = _FILES_PER_TASK["remote" if remote else "local"]
    records = files.to_dict("records")
    tasks = [records[start : start + size] for start in range(0, len(records), size)]
    seconds, sources = len(tasks) * _SECONDS_PER_TASK, list(files["source"].unique())
    frames = []
    for rows, unread in runner.map_isolating(
        _probe_files, tasks, "Reading headers", crashed, seconds=seconds, paths=sources
    ):
        frames.append(rows)
        waiting += unread
    probed = RECORDINGS.join(*frames).sort_values(["source", "path"], ignore_index=True)
    return probed.assign(seen=pd.Timestamp.now("UTC").tz_localize(None).as_unit("us"))


def _probe_files(files: list[dict]) -> tuple[pd.DataFrame, list[dict]]:
    rows, unread = [], []
    flat_sites = {source: root_site(source) for source in {file["source"] for file in files}}

    def probe_file(file: dict) -> None:
        location = locate(file["source"], file["path"])
        try:
            rows.append({**file, **describe_file(location, file, flat_sites[file["source"]])})
        except Unavailable as error:
            unread.append(
                {**file, "reason": SkipReason.UNREADABLE, "detail": cause_alone(error, location)}
            )

    overlapped(probe_file, files, remote=any(map(is_remote, flat_sites)))
    return RECORDINGS.frame(rows), unread


def describe_file(location: str, file: dict, flat_site: str) -> dict[str, Any]:
    header, name = probe(location, file["size"]), file["path"].rpartition("/")[2]
    identity = (site_of(file["path"], flat_site), file["path"], header.fingerprint)
    key = hashlib.blake2b(repr(identity).encode(), digest_size=8).digest()
    position = (header.latitude, header.longitude)
    if header.latitude is None:
        position = position_from_name(name) or position
    copied = "fingerprint format sample_rate channels seekable gain signal_path triggered cut_from"
    return {
        **{field: getattr(header, field) for field in copied.split()},
        **dict(zip(("problem", "problem_detail"), header.problem or ("", ""), strict=True)),
        **dict(zip(("repair", "repair_detail"), header.repair or ("", ""), strict=True)),
        "reader_version": READER_VERSION,
        "recording": int.from_bytes(key, signed=True),
        "seconds": 0 if header.problem else header.frames / header.sample_rate,
        "header_time": header.stamp and header.stamp.time,
        "header_offset": header.stamp and header.stamp.utc_offset,
        "header_from": header.stamp_from,
        "latitude": position[0],
        "longitude": position[1],
        "recorder": header.recorder or recorder_from_name(name),
    }
