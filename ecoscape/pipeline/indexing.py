"""Audio into the cube."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd

from ecoscape.arguments import Location, Locations
from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.execution.runner import Runner
from ecoscape.locations import flat
from ecoscape.pipeline.catalog.given_sites import store_sites_file
from ecoscape.pipeline.catalog.positions import jumps, refuse_sites_that_moved, way_to_split
from ecoscape.pipeline.catalog.renamed_folders import follow_folders
from ecoscape.pipeline.catalog.renaming import sites_file_carried
from ecoscape.pipeline.catalog.rereading import with_peoples_input_kept
from ecoscape.pipeline.catalog.rules import read_tables
from ecoscape.pipeline.catalog.scanning import scan
from ecoscape.pipeline.catalog.site_and_start import place, refuse_overlapping_sites
from ecoscape.pipeline.catalog.sources import Scope, is_there, list_scopes, online
from ecoscape.pipeline.measure import recipe
from ecoscape.pipeline.measure.maad_sets import on_unfit_rates
from ecoscape.pipeline.measure.sounds_set import SOUNDS_SET, can_score, has_other_model, sounds_set
from ecoscape.pipeline.reconcile import reconcile_cube, secure_segments
from ecoscape.pipeline.work import Work, working
from ecoscape.recordings import sites_file
from ecoscape.recordings.finding import locate
from ecoscape.results.runs import Indexed
from ecoscape.shell import quoted
from ecoscape.store import inputs, models
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import PIECES, RECORDINGS, TABLE, usable
from ecoscape.store.segments import (
    forget_layer,
    forget_recordings,
    keep_until_measured_again,
    read_pieces,
)
from ecoscape.store.settings import Source, find_settings, refuse_foreign
from ecoscape.store.upkeep.renames import store_renames
from ecoscape.tables.reading import read_table
from ecoscape.tables.table import Table
from ecoscape.words import counted


@contextmanager
def indexed(
    folder: Folder,
    runner: Runner,
    audio: Sequence[Locations],
    *,
    sites: Location | None,
    site: str | None,
    pattern: str | None,
    profile: str | int | None,
    channel: int | str | None,
    lead_in: float | None,
    sounds: bool | None,
    add_sets: str | Sequence[str],
    recompute: bool,
) -> Iterator[tuple[Work, Indexed]]:
    """Do what `Study.index` is asked, and keep the study locked for the caller's next steps."""
    profile, chosen = recipe.profile_setting(profile), recipe.channel_setting(channel)
    lead_in, added = recipe.lead_in_setting(lead_in), recipe.sets_to_add(add_sets, sounds)
    refuse_foreign(folder)
    given, known = read_sites_file(sites), find_settings(folder)
    scopes = find(flat(audio), known.sources if known else [], site, pattern)
    with working(folder, runner, recipe.audio_settings(profile, chosen, lead_in, sounds)) as work:
        recipe.adopt_recipe(work, profile, chosen, added, recompute, lead_in, sounds)
        yield work, index(work, scopes, given, recompute=recompute)


def read_sites_file(path: Location | None) -> dict[str, Table]:
    """A given sites file, checked, as it would stand among the study's own tables."""
    if path is None:
        return {}
    table = read_table(path, sites_file.COLUMNS)
    sites_file.read_sites(table)
    return {inputs.SITES: table}


def find(
    audio: Sequence[Location], known: Sequence[Source], site: str | None, pattern: str | None
) -> list[Scope]:
    if not audio:
        raise UsageError("Give at least one folder of recordings.")
    scopes = list_scopes([os.fspath(root) for root in audio], known, site, pattern)
    if not any(scope.found or scope.sources[0] in known for scope in scopes):
        for folder in (Folder(scope.base) for scope in scopes):
            if find_settings(folder):
                raise EcoscapeError(
                    f"{folder} is a study, and holds no audio. Give the folder of recordings, or "
                    f"take in new audio with: ecoscape update {quoted(folder)}"
                )
        raise EcoscapeError(
            f"There are no audio files in {', '.join(map(str, audio))}. Give a folder that holds "
            "WAV, FLAC, MP3, M4A, AIFF or Ogg files, at any depth."
        )
    return scopes


def index(
    work: Work,
    scopes: Sequence[Scope],
    given: dict[str, Table],
    *,
    recompute: bool = False,
    arriving_seconds: float = 0,
) -> Indexed:
    """Everything that can be refused is refused before the study changes."""
    folder, settings = work.folder, work.settings
    secure_segments(work, decode=True)
    ledger = RECORDINGS.read(folder)
    known = ledger.loc[ledger["source"].isin([scope.base for scope in scopes]), "size"]
    if recompute or sum(len(scope.files) for scope in scopes) > len(known):
        listed = sum(scope.files["size"].sum() for scope in scopes)
        work.expect_audio(listed if recompute else listed - known.sum())
    found = scan(scopes, ledger, settings.sources, work.runner, arriving_seconds, work, recompute)
    tables = read_tables(folder)
    reread = with_peoples_input_kept(
        ledger, found.recordings, tables | given, settings.renames, found.sources
    )
    found.recordings = reread.recordings
    recordings, renames, renamed = follow_folders(
        ledger, found.recordings, found.present, settings.renames, tables
    )
    given = sites_file_carried(given, tables | renamed, renames)
    recordings, rules = place(recordings, tables | renamed | given, renames)
    if found.new_files or found.sources != settings.sources:
        refuse_overlapping_sites(recordings, found.sources)
        _check_positions(work, usable(recordings), ledger, found.sources, rules.located, given)
    stored = find_settings(folder)
    recipe.check_new_channel(settings, stored, recordings, rules)
    forgotten = list(reread.to_measure_again)
    forgotten += _to_recompute(work, recordings) if recompute else []
    rescore = recompute and _can_change_sounds_model(work, recordings, forgotten)
    unfit_rates = list(on_unfit_rates(settings, stored, recordings, ledger))
    for sentence in unfit_rates:
        work.runner.progress.say(sentence)

    # A moved archive's options must be saved before the ledger forgets where it was.
    roots = {source.root for source in settings.sources}
    settings.sources += [source for source in found.sources if source.root not in roots]
    settings.unfinished = True
    work.begin()
    if found.rewritten:
        keep_until_measured_again(folder, found.rewritten)
    if forgotten:
        forget_recordings(folder, forgotten)
    if rescore:  # In this order, a killed run leaves no score of the earlier model under the new.
        forget_layer(folder, SOUNDS_SET)
        settings.sets[SOUNDS_SET] = sounds_set()
        work.save()
    if reread.not_damaged:
        pieces = read_pieces(folder)
        pieces.loc[pieces["recording"].isin(reread.not_damaged), "problem"] = ""
        PIECES.write(folder, pieces)
    store_renames(folder, settings, renames, renamed, recordings)
    lost_cells = store_sites_file(folder, given, tables | renamed)
    settings.sources = found.sources
    return Indexed(
        new_files=found.new_files,
        moved_files=found.moved_files,
        **reconcile_cube(work, scan=found),
        notes=[*reread.notes, *unfit_rates, *lost_cells],
        errors=_lost(scopes),
    )


def _check_positions(
    work: Work,
    used: pd.DataFrame,
    ledger: pd.DataFrame,
    sources: Sequence[Source],
    located: set[str],
    given: dict[str, Table],
) -> None:
    """The study's own sites.csv is filled in from the first card, so it excuses no later jump."""
    if not given:
        earlier = used[used["recording"].isin(ledger["recording"])]
        located = located & {jump.site for jump in jumps(earlier) if jump.is_far}
    refuse_sites_that_moved(used, sources, located)
    for jump in jumps(used):
        work.runner.progress.say(
            f"{jump.description}. To make a site of each place, {way_to_split(jump, sources)}."
        )


def _lost(scopes: Sequence[Scope]) -> list[str]:
    return [
        f"{scope.base} vanished during the run. Bring it back and run again; finished work is kept."
        for scope in scopes
        if not is_there(scope.base)
    ]


def _to_recompute(work: Work, recordings: pd.DataFrame) -> list[int]:
    """Keys of the recordings whose audio is there. A new profile or lead-in needs them all."""
    stored = find_settings(work.folder)
    used = usable(recordings)
    there = online(recordings) & (recordings["format"] != TABLE)
    there &= recordings["refused_copy"] == ""
    keys = recordings.loc[there, "recording"]
    new_profile = stored and stored.profile != work.settings.profile
    if new_profile or (stored and stored.lead_in != work.settings.lead_in):
        if not new_profile:
            used = used[used["format"] != TABLE]
        away = used[~used["recording"].isin(keys)]
        if len(away):
            raise EcoscapeError(
                f"The minutes of {len(away):,} files, such as "
                f"{locate(*away.iloc[0][['source', 'path']])}, could not be measured again, "
                "because their audio is not there. Bring it back, `ecoscape drop` them, or use a "
                "new study."
            )
        models.forget_tuning(work.folder)
    return keys.tolist()


def _can_change_sounds_model(work: Work, recordings: pd.DataFrame, measured: list[int]) -> bool:
    """Only if all that has scores is `measured` again. Otherwise the study keeps its model."""
    if not has_other_model(work.settings):
        return False
    pieces, used = read_pieces(work.folder), usable(recordings)
    scored = used["recording"].isin(pieces.loc[pieces["layer"] == SOUNDS_SET, "recording"])
    away = used[scored & ~used["recording"].isin(measured)]
    if away.empty:
        return True
    reason = (
        f"The sounds of {counted(away['path'].nunique(), 'file')}, such as "
        f"{locate(*away.iloc[0][['source', 'path']])}, cannot be scored by the installed model, "
        "because their audio is not there."
    )
    if not can_score(work.folder, work.settings):
        raise EcoscapeError(f"{reason} Bring it back, `ecoscape drop` them, or use a new study.")
    work.runner.progress.say(f"{reason} So the study keeps the model that it has.")
    return False
