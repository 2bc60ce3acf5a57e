"""A sites file that is given with a command, and takes the place of the study's copy."""

from collections.abc import Mapping

from ecoscape.recordings.sites_file import ALIASES
from ecoscape.store import inputs
from ecoscape.store.folder import Folder
from ecoscape.tables.table import Table
from ecoscape.words import first_few, listed


def store_sites_file(
    folder: Folder, given: Mapping[str, Table], own: Mapping[str, Table]
) -> list[str]:
    """Gives a note if cells are lost: people answer in the copy, and repeat their first command."""
    if inputs.SITES not in given:
        return []
    inputs.replace_table(folder, inputs.SITES, given[inputs.SITES], keep_old=True)
    lost = _lost_cells(own[inputs.SITES], given[inputs.SITES]) if inputs.SITES in own else {}
    if not lost:
        return []
    sites = sorted(set().union(*lost.values()))
    return [
        f"The study's {inputs.SITES} gave {listed(list(lost))} for {first_few(sites)}, and the "
        "file that you gave does not, so that no longer applies. To keep it, copy it into your "
        "file from the study's sites.previous-*.csv, and run the command again."
    ]


def _lost_cells(old: Table, new: Table) -> dict[str, set[str]]:
    """By column, the sites of both tables that have a value only in the old one."""
    old_sites, new_sites = (table.text(table.find(*ALIASES["site"])) for table in (old, new))
    # The study fills these in by itself, from the files' headers.
    positions = [old.find(*ALIASES[name]) for name in ("latitude", "longitude")]
    known = {old.find(*aliases): aliases for aliases in ALIASES.values()}
    lost = {}
    for column in old.frame.columns.difference(list(filter(None, positions))):
        now = new.text(new.find(*known.get(column, [column])))
        had = set(old_sites[old.text(column) != ""]) & set(new_sites)
        if sites := had - set(new_sites[now != ""]):
            lost[column] = sites
    return lost
