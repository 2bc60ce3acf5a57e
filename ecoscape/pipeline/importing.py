"""Tables of indices into the cube."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.flags import Status
from ecoscape.indices.catalog import INDEX_NAMES, PROFILES
from ecoscape.locations import absolute
from ecoscape.pipeline.catalog.given_sites import store_sites_file
from ecoscape.pipeline.catalog.renamed_folders import follow_folders
from ecoscape.pipeline.catalog.renaming import sites_file_carried
from ecoscape.pipeline.catalog.rules import read_tables
from ecoscape.pipeline.catalog.site_and_start import place
from ecoscape.pipeline.catalog.sources import clean_site_name
from ecoscape.pipeline.measure.index_columns import index_key
from ecoscape.pipeline.measure.level_units import on_unstated_units, refuse_unlike_levels
from ecoscape.pipeline.measure.minute_tables import Minutes, read_minutes
from ecoscape.pipeline.measure.sounds_set import (
    SOUND_COLUMNS,
    SOUNDS_SET,
    VERSION_COLUMN,
    clustered_indices,
    keep_installed_model,
    sounds_set,
)
from ecoscape.pipeline.measure.table_blocks import joined, row_hashes, store_blocks, superseded
from ecoscape.pipeline.measure.table_files import table_files
from ecoscape.pipeline.reconcile import reconcile_cube, secure_segments
from ecoscape.pipeline.work import Work
from ecoscape.recordings.access import is_remote, spelt
from ecoscape.results.runs import FileProblem, Imported
from ecoscape.shell import quoted
from ecoscape.store.ledger import RECORDINGS
from ecoscape.store.segments import forget_recordings
from ecoscape.store.settings import IMPORTED, discard_new_study, find_settings
from ecoscape.summaries.sounds.record import sound_scored_by
from ecoscape.tables.destinations import refuse_keys_in
from ecoscape.tables.remote import open_url
from ecoscape.tables.table import Table
from ecoscape.windows import openable


def import_tables(
    work: Work,
    paths: Sequence[str | os.PathLike[str]],
    given: dict[str, Table],
    *,
    site: str | None,
    profile: str | None,
    indices: Sequence[str] | None,
) -> Imported:
    """A table counts whole or not at all. A bad one is listed, and stops none of the others."""
    if not paths:
        raise UsageError("Give at least one table.")
    if find_settings(work.folder):
        secure_segments(work, decode=False)
    importer = _Importer(work, profile)
    site = None if site is None else clean_site_name(site)
    blocks, refused = [], list[FileProblem]()
    try:
        tables = table_files(list(map(str, paths)), importer.notes)
    except EcoscapeError:
        importer.abandon()
        raise
    with work.runner.progress.bar("Reading tables", len(tables)) as advance:
        for path, default_site in tables:
            try:
                blocks += importer.read(path, site, default_site, indices)
            except EcoscapeError as error:
                refused.append({"file": path, "reason": str(error)})
            advance(1)
    if not blocks:
        importer.abandon()
        raise EcoscapeError("\n".join(entry["reason"] for entry in refused))

    ledger, new = RECORDINGS.read(work.folder), RECORDINGS.join(*blocks)
    after, renames = joined(ledger[~superseded(ledger, new)], new), work.settings.renames
    try:
        own = read_tables(work.folder)
        # A new table may use a name that one site had and another has now.
        after = follow_folders(ledger, after, new, renames, own).recordings
        refuse_unlike_levels(after, renames)
        given = sites_file_carried(given, own, renames)
        recordings, _ = place(after, own | given, renames)
    except EcoscapeError:
        importer.abandon()
        raise
    work.begin()
    keep_installed_model(work.folder, work.settings)
    importer.notes += store_sites_file(work.folder, given, own)
    RECORDINGS.write(work.folder, recordings)
    importer.discard_unlisted()
    importer.notes += on_unstated_units(recordings)
    changes = reconcile_cube(work, decode=False)
    return {"rows": importer.rows, **changes, "refused": refused, "notes": importer.notes}


class _Importer:
    def __init__(self, work: Work, profile: str | None) -> None:
        self.work, self.profile = work, profile
        self.is_new = RECORDINGS.read(work.folder).empty
        self.has_recipe = not self.is_new
        self.rows, self.notes, self._stored = 0, list[str](), set[int]()

    def read(
        self, path: str, site: str | None, default_site: str, indices: Sequence[str] | None
    ) -> list[pd.DataFrame]:
        """Store a table's rows, and give their ledger rows. They count only once entered."""
        refuse_keys_in(path)
        location = absolute(path)
        source, name = map(spelt, os.path.split(location))
        blocks, rows, had_recipe = [], 0, self.has_recipe
        had_sets = dict(self.work.settings.sets)
        try:
            for minutes in read_minutes(path, site, default_site, indices):
                if len(minutes.frame):
                    blocks.append(self._store(minutes, self._values(minutes)))
                    for note in minutes.notes:
                        self._note(note)
                    self._stored.update(blocks[-1]["recording"].tolist())
                    rows += len(minutes.frame)
            if not any(map(len, blocks)):
                raise EcoscapeError(
                    f"{path} has no row with a value. Check that it is the right file."
                )
        except EcoscapeError:
            self.has_recipe, self.work.settings.sets = had_recipe, had_sets
            raise
        self.rows += rows
        saved = int(_time_saved(location) * 1e9)
        now = pd.Timestamp.now("UTC").tz_localize(None)
        unit = minutes.level_unit if self.work.settings.profile == IMPORTED else ""
        return [
            block.assign(source=source, path=name, modified=saved, seen=now, level_unit=unit)
            for block in blocks
        ]

    def abandon(self) -> None:
        """Leave no empty study behind, whose recipe would bind the next attempt."""
        if self.is_new:
            discard_new_study(self.work.folder)
        else:
            self.discard_unlisted()

    def discard_unlisted(self) -> None:
        """Remove the rows that were stored from tables which then proved bad."""
        listed = RECORDINGS.read(self.work.folder)["recording"]
        forget_recordings(self.work.folder, self._stored.difference(listed))

    def _values(self, minutes: Minutes) -> np.ndarray:
        """The table's values in the study's columns, if their recipes agree."""
        settings, name = self.work.settings, minutes.table.name
        profile = self.profile or minutes.profile or IMPORTED
        if minutes.profile not in (None, profile) or profile not in (*PROFILES, IMPORTED):
            raise EcoscapeError(
                f"{name} says that its profile is {minutes.profile}, not {profile}."
            )
        if not self.has_recipe:
            settings.profile = profile
            settings.indices = list(minutes.values if profile == IMPORTED else INDEX_NAMES)
            settings.clock_columns = []
            # If most columns follow the clock, it is the sound that does, and they are indices.
            are_few = 2 * len(minutes.clock_columns) < len(clustered_indices(settings))
            if are_few and profile == IMPORTED:
                settings.clock_columns = minutes.clock_columns
            self.has_recipe = True
        if profile != settings.profile:
            raise EcoscapeError(
                f"{name} has profile {profile}, and {self.work.folder} has {settings.profile}. Use "
                f"a new study or, if its values were made that way, add "
                f"--profile {settings.profile}."
            )
        theirs = {index_key(column): column for column in minutes.values}
        found = [i if i in minutes.values else theirs.get(index_key(i)) for i in settings.indices]
        strangers = [column for column in minutes.values if column not in found]
        sounds = [c for c in strangers if c in SOUND_COLUMNS and profile != IMPORTED and any(found)]
        strangers = [column for column in strangers if column not in sounds]
        if strangers and (profile == IMPORTED or not any(found)):
            raise EcoscapeError(
                f"{name} has {', '.join(strangers)}, and the study's indices are "
                f"{', '.join(settings.indices)}. Choose columns with --indices, or use a new study."
            )
        self._note(f"The columns taken as indices are {', '.join(filter(None, found))}.")
        self._question_columns(minutes)
        if strangers:
            self._note(f"{name}: left out {', '.join(strangers)}, which the profile does not have.")
        if lacking := [i for i, column in zip(settings.indices, found, strict=True) if not column]:
            self._note(f"{name} lacks {', '.join(lacking)}; its minutes have no value there.")
        if sounds and self._accepts_sounds(minutes):
            found += SOUND_COLUMNS
        if self.is_new:  # Parts alone would make it a folder that holds something else.
            self.work.save()
        with np.errstate(over="ignore"):
            values = minutes.values.reindex(columns=found).to_numpy(np.float32, copy=True)
        if (infinite := np.isinf(values)).any():
            line = minutes.frame.index[infinite.any(axis=1).argmax()]
            self._note(f"{name}: infinite values, from line {line}, count as missing.")
        return np.where(infinite, np.float32("nan"), values)

    def _accepts_sounds(self, minutes: Minutes) -> bool:
        """Whether a table's probabilities may join the set `sounds`, which has one model."""
        settings, table = self.work.settings, minutes.table
        versions = table.text(table.find(VERSION_COLUMN)).unique()
        if len(versions) > 1:
            raise EcoscapeError(f"{table.name} mixes the values of sounds models. Split it.")
        # In a study with audio, the next run would score all of it unasked.
        if SOUNDS_SET not in settings.sets and not settings.sources:
            settings.sets[SOUNDS_SET] = sounds_set(versions[0])
        if SOUNDS_SET not in settings.sets:
            reason = "the study has none. Add them with --add-set sounds, and import it again"
        elif settings.sets[SOUNDS_SET].version != versions[0]:
            reason = "they are not from the model that scored the study's"
        else:
            return True
        self._note(f"{table.name}: left out the sounds, because {reason}.")
        return False

    def _question_columns(self, minutes: Minutes) -> None:
        settings = self.work.settings
        clustered = clustered_indices(settings)
        doubts = dict.fromkeys(minutes.clock_columns, "follows the clock or the calendar")
        doubts |= dict.fromkeys(minutes.probability_columns, "looks like a probability")
        others = [name for name in clustered if name not in doubts]
        command = f"ecoscape cluster {quoted(self.work.folder)} --indices"
        for column in (column for column in doubts if column in settings.indices):
            if column not in clustered and (sound := sound_scored_by(column)):
                remedy = f"so it is stored but not clustered, and `--without {sound}` uses it. If "
                remedy += f"it is an index, run: {command} {quoted(','.join([*clustered, column]))}"
            elif column in settings.clock_columns:
                remedy = "so it is stored but not clustered. If it is an index, run: "
                remedy += f"{command} {quoted(','.join([*clustered, column]))}"
            elif others:
                remedy = "so the clusters would repeat it. If it is no index, run: "
                remedy += f"{command} {quoted(','.join(others))}"
            else:
                remedy = "so the clusters would repeat it. Choose the indices with --indices."
            self._note(f"Is {column} an acoustic index? It {doubts[column]}, {remedy}")

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _store(self, minutes: Minutes, values: np.ndarray) -> pd.DataFrame:
        rows, name = minutes.frame, minutes.table.name
        index_count = len(self.work.settings.indices)
        blank = np.isnan(values[:, :index_count]).all(axis=1) & (rows["status"] != Status.SILENT)
        if blank.any():
            self._note(f"{name}: rows with no value, from line {blank.idxmax()}, are left out.")
        if (off := rows["time"] != rows["time"].dt.floor("min")).any():
            self._note(
                f"{name}: times off the minute, from line {off.idxmax()}, go to the minute that "
                "holds their midpoint."
            )
        rows = rows.assign(hash=row_hashes(rows, values))
        if (repeated := rows.duplicated(["site", "hash"])).any():
            self._note(f"{name}: repeated rows, from line {repeated.idxmax()}, count once.")
        rows, values = rows[~blank & ~repeated], values[~blank & ~repeated]
        days = rows.groupby(["site", rows["time"].dt.normalize(), "utc_offset"], dropna=False)
        return store_blocks(self.work.folder, rows.assign(block=days.ngroup()), values, index_count)


def _time_saved(location: str) -> float:
    if not is_remote(location):
        return os.path.getmtime(openable(location))
    store, key = open_url(location)
    return float(store.modified(key).timestamp())
