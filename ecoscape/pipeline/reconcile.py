"""Make the cube agree with everything else in the study: place, measure, lay out, judge, label."""

import math
from collections.abc import Callable
from typing import TypeVar

import pandas as pd

from ecoscape.execution.runner import Runner
from ecoscape.flags import WITH_VALUES
from ecoscape.pipeline.catalog.rules import Rules, read_tables
from ecoscape.pipeline.catalog.scanning import Scan
from ecoscape.pipeline.catalog.site_and_start import place
from ecoscape.pipeline.checks.lost_parts import mend_lost_parts
from ecoscape.pipeline.checks.microphones import judge_microphones
from ecoscape.pipeline.layout.label_changes import LabelsBefore
from ecoscape.pipeline.layout.writing import lay_out
from ecoscape.pipeline.measure.audio_plan import measure_missing
from ecoscape.pipeline.measure.small_parts import join_small_parts
from ecoscape.pipeline.measure.table_blocks import split_at_clock_changes
from ecoscape.pipeline.models.labelling import label
from ecoscape.pipeline.models.sound_scoring import forget_outdated_model, score_sounds
from ecoscape.pipeline.work import Work, working
from ecoscape.recordings import sites_file
from ecoscape.recordings.reasons import SkipReason
from ecoscape.results.runs import CubeChanges
from ecoscape.store import inputs, models
from ecoscape.store.cube import Cube
from ecoscape.store.damage import DamagedChunk
from ecoscape.store.folder import Folder, Unwritable
from ecoscape.store.ledger import (
    DAYS,
    RECORDINGS,
    WAITING,
    read_proposals,
    rows_in,
    write_proposals,
)
from ecoscape.store.lock import Busy
from ecoscape.store.migration import FORMAT_VERSION
from ecoscape.store.segments import keep_pieces, read_pieces
from ecoscape.store.settings import OUTDATED, Settings, has_only_events, read_settings
from ecoscape.store.upkeep.mending import strike_damaged_days
from ecoscape.store.upkeep.older_copies import layers_of
from ecoscape.store.upkeep.opening import forget_layout, unverified_layout
from ecoscape.store.upkeep.renames import is_renaming

T = TypeVar("T")
_QUICKLY_READ_BYTES = 500e6
VALUE_COUNTS = [status.name.lower() for status in WITH_VALUES]


def placed_recordings(folder: Folder, settings: Settings) -> tuple[pd.DataFrame, Rules]:
    """The ledger's recordings under people's tables as they stand."""
    return place(RECORDINGS.read(folder), read_tables(folder), settings.renames)


def is_cube_current(folder: Folder, settings: Settings) -> bool:
    if has_only_events(settings):
        return True
    return settings.applied == inputs.digest(folder) and bool(Cube.open(folder, settings).axes)


def catch_up(work: Work) -> None:
    """Bring a lagging cube up to date without the audio. A broken-off run stays unfinished."""
    if not is_cube_current(work.folder, work.settings) or unverified_layout(work.folder):
        reconcile_cube(work, decode=False)


def with_cube_mended(read: Callable[[], T], folder: Folder, runner: Runner) -> T:
    """The result of `read`. If it meets a damaged chunk, the cube is mended and it is run again."""
    try:
        return read()
    except DamagedChunk as damage:
        try:
            with working(folder, runner) as work:
                mend_cube(work)
        except (Busy, Unwritable):
            raise damage from None
    return read()


def refresh_cube(work: Work) -> CubeChanges:
    """Reconcile, after as close a look at every chunk as takes a second or so."""
    return reconcile_cube(work, verify_bytes=_QUICKLY_READ_BYTES if work.folder.is_local else 0)


def mend_cube(work: Work) -> None:
    reconcile_cube(work, decode=False, verify_bytes=math.inf)


def ready_to_read(folder: Folder, runner: Runner, *, apply_edits: bool = True) -> Folder:
    """The folder, upgraded and with people's edits in its cube. A busy one is read as it is."""
    settings = read_settings(folder)
    outdated = settings.format != FORMAT_VERSION or settings.applied == OUTDATED
    outdated = outdated or bool(unverified_layout(folder))
    outdated = outdated or (settings.applied is None and is_renaming(folder))
    if outdated or (apply_edits and not is_cube_current(folder, settings)):
        try:
            with working(folder, runner) as work:
                catch_up(work)
        except Busy:
            if apply_edits and _is_mostly_erased(folder, settings):
                raise
        except Unwritable:
            # An upgrade can wait, but a cube that lacks people's corrections is wrong.
            if apply_edits and not is_cube_current(folder, read_settings(folder)):
                raise
    return folder


def secure_segments(work: Work, *, decode: bool) -> pd.DataFrame:
    """The study's pieces. Stop, before anything changes, if the cube could not be made again.

    A cube whose ledgers cannot be trusted is then given up, to be laid out afresh.
    """
    folder = work.folder
    unverified = unverified_layout(folder)
    pieces, mended = mend_lost_parts(work, decode=decode, thorough=bool(unverified))
    for name in mended:
        work.runner.progress.say(f"{name} was missing or damaged, and has been made again.")
    if unverified:
        models.require(folder, work.settings.model)
        work.runner.progress.say(
            "Laying the cube out again, because the study comes from an earlier version or one of "
            "its ledgers is damaged. This needs no audio."
        )
        forget_layout(folder)
    return pieces


def reconcile_cube(
    work: Work, *, decode: bool = True, scan: Scan | None = None, verify_bytes: float | None = None
) -> CubeChanges:
    """Safe to repeat, and to kill. Without `decode`, no audio is opened.

    A run that was broken off counts as finished only with `decode`. With `verify_bytes`, every
    chunk is verified first: by its checksum if the cube is no larger, and else by its size.
    """
    try:
        return _reconcile(work, decode, scan, verify_bytes)
    except DamagedChunk:
        return _reconcile(work, decode, scan, math.inf)


def _reconcile(
    work: Work, decode: bool, scan: Scan | None, verify_bytes: float | None
) -> CubeChanges:
    folder, settings = work.folder, work.settings
    # Taken first, so that a row which someone saves during the run is not counted as applied.
    applied = inputs.digest(folder)
    recordings, rules = placed_recordings(folder, settings)
    if has_only_events(settings):
        settings.applied, settings.unfinished = applied, False
        work.save()
        return CubeChanges(decoded_files=0, new_minutes=0, changed_labels=[])
    # Whoever scans has secured them before entering the new files.
    pieces = read_pieces(folder) if scan else secure_segments(work, decode=decode)
    settings.unfinished |= decode
    work.begin()
    forget_outdated_model(work)
    if verify_bytes is not None and strike_damaged_days(work.cube(), verify_bytes):
        work.runner.progress.say("Some of the cube is damaged, and is being laid out again.")
    if (split := split_at_clock_changes(folder, recordings, rules)) is not None:
        recordings, rules = place(split, read_tables(folder), settings.renames)
        pieces = read_pieces(folder)
    if _sites_without_a_row(rules) and inputs.digest(folder) == applied:
        prefill_sites(folder, rules)
        applied = inputs.digest(folder)
    RECORDINGS.write(folder, recordings)
    earlier_parts = pieces["part"].unique()
    before, decoded = LabelsBefore(), set[int]()
    minutes_before = _minutes(DAYS.read(folder))
    present = WAITING.frame()
    if scan:  # A file that has gone bad must not be measured again in place of the good one.
        present = scan.present[~rows_in(scan.present, scan.waiting, ["source", "path"])]
    if not work.cube().axes:  # So that the study opens, however early the run is killed.
        lay_out(work, recordings, pieces, rules, before)
        if decode:  # What was only laid out again is not new.
            minutes_before = _minutes(DAYS.read(folder))

    # A verdict on a microphone may call for another channel. Verdicts do not depend on the
    # channel in use, so a second round is the last.
    for first_round in (True, False):
        if decode:
            outcome = measure_missing(work, recordings, pieces, rules, present)
            pieces, decoded = outcome.pieces, decoded | outcome.decoded
            _list_waiting(folder, recordings, scan, outcome.waiting)
        pieces = keep_pieces(folder, pieces, recordings["recording"], layers_of(settings))
        lay_out(work, recordings, pieces, rules, before)
        if not (first_round and judge_microphones(folder, recordings)):
            break
    if decoded:
        join_small_parts(work, pieces, recordings, earlier_parts)
    label(work)
    score_sounds(work)
    days = DAYS.read(folder)
    _check_clocks_if_changed(work, recordings, rules, f"{days['signature'].sum()} {applied}")
    settings.applied = applied
    settings.unfinished &= not decode
    work.save()
    new_minutes = max(_minutes(days) - minutes_before, 0)
    return CubeChanges(
        decoded_files=len(decoded),
        new_minutes=new_minutes,
        changed_labels=before.changes(work.cube()),
    )


def _check_clocks_if_changed(
    work: Work, recordings: pd.DataFrame, rules: Rules, basis: str
) -> None:
    if read_proposals(work.folder)["basis"] != basis:
        from ecoscape.pipeline.checks.clocks import check_clocks

        write_proposals(work.folder, basis, check_clocks(work, recordings, rules))


def _is_mostly_erased(folder: Folder, settings: Settings) -> bool:
    """Whether a run is laying so much out again that what is left would mislead."""
    days = DAYS.read(folder)
    had_minutes = days[VALUE_COUNTS].any(axis=1)
    erased = (
        (days["signature"] == 0)
        | (days["unwritten"] != "")
        | (not Cube.open(folder, settings).axes)
    )
    return bool(2 * (erased & had_minutes).sum() > max(had_minutes.sum(), 2))


def _minutes(days: pd.DataFrame) -> int:
    return int(days[VALUE_COUNTS].to_numpy().sum())


def prefill_sites(folder: Folder, rules: Rules) -> None:
    """Give each site that lacks one a row in the sites file, for people to complete."""
    if unlisted := _sites_without_a_row(rules):
        rows = rules.sites().loc[unlisted, ["latitude", "longitude"]].round(5)
        rows = rows.reset_index(names="site").assign(timezone="", clock="")
        inputs.add_rows(folder, inputs.SITES, rows, sites_file.ALIASES)


def _sites_without_a_row(rules: Rules) -> list[str]:
    return [site for site, entry in rules.entries.items() if not entry.line]


def _list_waiting(
    folder: Folder, recordings: pd.DataFrame, scan: Scan | None, unmeasured: pd.DataFrame
) -> None:
    """What could not be read this time, and what earlier runs could not in other sources."""
    old = WAITING.read(folder)
    # Only a scan looks at a refused copy again, so it stays listed for as long as it is refused.
    still_refused = rows_in(old, recordings[recordings["refused_copy"] != ""], ["source", "path"])
    was_refused = old["reason"].isin([SkipReason.FAILED_COPY, SkipReason.SPOILT])
    old = old[still_refused | ~(was_refused | rows_in(old, recordings, ["source", "path"]))]
    if scan:
        old = WAITING.join(old[~old["source"].isin(scan.bases)], scan.waiting)
    WAITING.write(folder, WAITING.join(old, unmeasured).drop_duplicates(["source", "path"]))
