"""What a run does first and last, under the study's lock: verify, upgrade, and enter new files."""

import re
from collections.abc import Sequence

import pandas as pd

from ecoscape.store import checksums, events, inputs, models
from ecoscape.store.checksums import CATALOGUES, LAYOUT_LEDGERS, Entry, spare_of
from ecoscape.store.damage import Damaged
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import DAYS, RECORDINGS, STALE, WAITING
from ecoscape.store.migration import FORMAT_VERSION
from ecoscape.store.report.privacy import keep_choice, shows_coordinates
from ecoscape.store.segments import PART_NAME, read_pieces
from ecoscape.store.settings import OUTDATED, Settings, write_settings
from ecoscape.store.upkeep.older_copies import (
    keep_pieces_that_came_early,
    keep_unclaimed,
    layers_of,
    refuse_older_catalogues,
    strangers_in_ledger,
)
from ecoscape.store.upkeep.renames import finish_renames

LEDGER_NAME = re.compile(r"[a-z_]+\.(parquet|json)")


def open_for_change(folder: Folder, settings: Settings) -> None:
    """Stop if a catalogue is wrong, and otherwise bring the study's checksums up to date."""
    folder.remove_partial_files()
    entries = checksums.read_list(folder)
    if not entries and not folder.exists(checksums.SETTINGS):
        return
    refuse_older_catalogues(folder, settings)
    if RECORDINGS.file in entries:
        checksums.read_verified(folder, RECORDINGS.file)
        keep_pieces_that_came_early(folder, settings)
    elif (strangers := strangers_in_ledger(folder, settings)).any():
        keep_unclaimed(folder, strangers)
    if checksums.SETTINGS not in entries:
        keep_unclaimed(folder, ~read_pieces(folder)["layer"].isin(layers_of(settings)))
    if settings.applied is None:
        finish_renames(folder, settings)
    if settings.format != FORMAT_VERSION:
        keep_choice(folder, shows_coordinates(folder))
        enter_events(folder)
        settings.format, settings.applied = FORMAT_VERSION, settings.applied and OUTDATED
        write_settings(folder, settings)
    enter_files(folder, vital_files(folder))
    enter_files(folder, [name for name in LAYOUT_LEDGERS if name in entries], with_spares=False)
    if WAITING.file not in checksums.read_list(folder):
        folder.remove([WAITING.file])  # It is damaged, and the next scan lists its files again.


def vital_files(folder: Folder) -> list[str]:
    """The files, apart from events, that have an entry and a spare copy, or should have."""
    ledgers = [
        f"ledger/{name}" for name in folder.names_in("ledger") if LEDGER_NAME.fullmatch(name)
    ]
    names = {checksums.SETTINGS, *ledgers, *models.files(folder), *checksums.read_list(folder)}
    return sorted(names.difference(LAYOUT_LEDGERS))


def enter_files(folder: Folder, names: Sequence[str], *, with_spares: bool = True) -> None:
    """Enter whole files that are new or ahead of their entries, and put back damaged ones."""
    lists = {name: checksums.read_list(folder, name) for name in set(map(checksums.list_of, names))}

    def new_entry(name: str) -> Entry | None:
        entry, data = lists[checksums.list_of(name)].get(name), folder.read(name)
        if data is not None and checksums.entry_of(data) == entry:
            return None
        if checksums.fault_of(data, entry):
            data = None if name in CATALOGUES else checksums.good_spare(folder, name, entry)
            if data is not None:
                set_aside(folder, name)
                folder.write(name, data)
        if data is None or not checksums.is_whole(folder, name, data):
            return None
        if with_spares:
            folder.write(spare_of(name), data)
        return checksums.entry_of(data)

    found = zip(names, folder.each(new_entry, names), strict=True)
    checksums.enter(folder, {name: entry for name, entry in found if entry})


def enter_events(folder: Folder, *, thorough: bool = False) -> None:
    """Workers write a detector's parts, and leave entering them to the holder of the lock.

    Imported parts may be large, so one of the listed size is read only if `thorough`.
    """
    try:
        sources = events.read_sources(folder)
    except Damaged:
        return  # Whoever needs the events is told.
    if sources:
        entered = checksums.read_list(folder, checksums.EVENTS_LIST)
        vital, parts = events.files(folder, sources)
        sizes = {
            f"{source.home}/{name}": size
            for source in sources
            for name, size in folder.sizes_in(source.home).items()
            if PART_NAME.fullmatch(name) and not thorough
        }
        same = {name for name, entry in entered.items() if sizes.get(name) == entry.size}
        enter_files(folder, [name for name in vital if name not in same])
        enter_files(folder, [name for name in parts if name not in entered], with_spares=False)


def set_aside(folder: Folder, name: str) -> None:
    """Keep what is left of a file in `set-aside/`, before it is replaced or given up."""
    if data := folder.read(name):
        folder.write(inputs.set_aside_name(name, data), data)


def unverified_layout(folder: Folder) -> list[str]:
    """The ledgers of the cube that are damaged or have no checksum, as in format 1."""
    entries = checksums.read_list(folder)
    there = {f"ledger/{name}" for name in folder.names_in("ledger")}

    def is_unverified(name: str) -> bool:
        if name not in entries:
            return name in there
        # Once more, in case a run has just removed it with its entry.
        return checksums.fault_of(folder.read(name), entries[name]) is not None and (
            name in checksums.read_list(folder)
        )

    found = folder.each(is_unverified, LAYOUT_LEDGERS)
    return [name for name, is_bad in zip(LAYOUT_LEDGERS, found, strict=True) if is_bad]


def forget_layout(folder: Folder) -> None:
    """Have the whole cube laid out, judged and labelled again. Its segments must be verified."""
    try:
        days = DAYS.read(folder)
    except Damaged:
        days = DAYS.frame()
    checksums.remove_verified(folder, [name for name in LAYOUT_LEDGERS if name != DAYS.file])
    folder.remove(["ledger/described"])  # Of format 1.
    mark_stale(folder, days, pd.Series(True, days.index))


def mark_stale(folder: Folder, days: pd.DataFrame, which: pd.Series) -> None:
    """Have these of the ledger's days laid out again, with no look at the labels that they had."""
    days = days.copy()
    days.loc[which, "signature"] = days.loc[which, "signature"].clip(upper=STALE)
    days.loc[which, ["labelled", "novel"]] = 0
    DAYS.write(folder, days)
