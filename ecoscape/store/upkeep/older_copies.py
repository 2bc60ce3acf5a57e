"""Tell an older copy of `study.json` or of the list of recordings, where no checksum can.

That is so in format 1, and where `checksums.json` is lost or older too. A run that believed such a
copy would give up the measurements that it does not know.
"""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from ecoscape.indices.catalog import PROFILES
from ecoscape.store import checksums, models
from ecoscape.store.checksums import SETTINGS, spare_of
from ecoscape.store.damage import Damaged, Fault, damaged
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import DAYS, PIECES, RECORDINGS, TABLE
from ecoscape.store.segments import read_pieces, stored_parts
from ecoscape.store.settings import Settings


def refuse_older_catalogues(folder: Folder, settings: Settings) -> None:
    # A file is written before its spare copy, so the copy is never rightly ahead.
    spare, own = folder.read(spare_of(SETTINGS)) or b"", folder.read(SETTINGS) or b""
    if checksums.entry_of(spare).revision > checksums.entry_of(own).revision:
        raise damaged(folder, SETTINGS, Fault.OLDER)
    if settings.format == 1 and settings.applied is not None:
        pieces = read_pieces(folder)
        is_known = pieces["layer"].isin(layers_of(settings)) | pieces["unclaimed"]
        if not is_known.all() or as_the_ledgers_show(folder, settings) != settings:
            raise damaged(folder, SETTINGS, Fault.OLDER)


def layers_of(settings: Settings) -> list[str]:
    """The kinds of measurement that a study holds."""
    return [settings.profile, TABLE, *settings.sets]


def as_the_ledgers_show(folder: Folder, settings: Settings) -> Settings:
    """The settings with any later profile, model and names of sites that a finished run left."""
    profiles = set(read_pieces(folder)["layer"].unique()).intersection(PROFILES)
    if profiles and settings.profile not in profiles:
        settings = replace(settings, profile=min(profiles))
    with suppress(Damaged):
        days, files = DAYS.read(folder), RECORDINGS.read(folder)
        used = max(set(days["model"]).intersection(models.model_numbers(folder)), default=0)
        if used > (settings.model or 0):
            settings = replace(settings, model=int(used))
        # Either ledger may itself be the older file, so both must show the name.
        placed = files.loc[files["site"].isin(days["site"]), ["given_site", "site"]]
        shown = dict(placed.drop_duplicates().to_numpy())
        known = {*settings.renames, *settings.renames.values()}
        later = {old: new for old, new in shown.items() if new != old and new not in known}
        settings = replace(settings, renames=settings.renames | later)
    return settings


def strangers_in_ledger(folder: Folder, settings: Settings) -> pd.Series:
    """Whether each piece is of a recording that is not listed, for a list that has no checksum.

    After a finished run the list knows all that was measured. If it does not, it is an older copy.
    """
    known, pieces = RECORDINGS.read(folder)["recording"], read_pieces(folder)
    strangers = ~pieces["recording"].isin(known)
    forgotten = strangers & ~pieces["unclaimed"]
    if settings.format == 1:
        # It kept no part that nothing claimed, except from an import that failed.
        unknown_parts = ~pieces["part"].isin(pieces.loc[~strangers, "part"])
        forgotten |= unknown_parts & (pieces["layer"] != TABLE)
    forgotten &= pieces["part"].isin(stored_parts(folder))
    if forgotten.any() and settings.applied is not None:
        raise damaged(folder, RECORDINGS.file, Fault.OLDER)
    return strangers


def keep_pieces_that_came_early(folder: Folder, settings: Settings) -> None:
    """A sync may bring one ledger before the files that say what its pieces belong to.

    Without this, those pieces would pass for ones that a run had given up.
    """
    entries, names = checksums.read_list(folder), (PIECES.file, RECORDINGS.file, SETTINGS)
    stored = {name: data for name in names if (data := folder.read(name)) is not None}
    if any(checksums.entry_of(data) != entries.get(name) for name, data in stored.items()):
        pieces = read_pieces(folder)
        is_known = pieces["recording"].isin(RECORDINGS.read(folder)["recording"])
        is_known &= pieces["layer"].isin(layers_of(settings))
        keep_unclaimed(folder, ~is_known & ~pieces["unclaimed"])


def keep_unclaimed(folder: Folder, which: pd.Series) -> None:
    """Have these of `read_pieces` kept, although the study does not know what they belong to."""
    if which.any():
        pieces = read_pieces(folder)
        PIECES.write(folder, pieces.assign(unclaimed=which | pieces["unclaimed"]))
