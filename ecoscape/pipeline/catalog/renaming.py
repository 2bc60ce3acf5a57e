"""When a site gets another name, what people have said about it goes with it."""

from collections.abc import Iterable, Mapping

import pandas as pd

from ecoscape.arguments import Location
from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.pipeline.catalog.joined_sites import RECORDED_AS, recorded_as, site_names
from ecoscape.pipeline.catalog.rules import SiteNames, about_recordings, read_tables
from ecoscape.pipeline.catalog.site_and_start import place
from ecoscape.pipeline.catalog.sources import clean_site_name
from ecoscape.pipeline.work import Work
from ecoscape.recordings.sites_file import ALIASES, MAX_SITES
from ecoscape.store import inputs
from ecoscape.store.ledger import RECORDINGS
from ecoscape.store.unindexed import UNINDEXED
from ecoscape.store.upkeep.renames import store_renames
from ecoscape.tables.reading import read_table
from ecoscape.tables.table import Table
from ecoscape.words import first_few

Pairs = Mapping[str, str] | Iterable[tuple[str, str]]
_OLD = ("old", "old name", "old site", "from")
_NEW = ("new", "new name", "new site", "to")


def asked_renames(
    old: str | Pairs | None, new: str | None, table: Location | None
) -> list[tuple[str, str]]:
    """The pairs of an old and a new name, from whichever way they were given."""
    pairs: list[tuple[str, str]] = []
    if table is not None and old is None and new is None:
        pairs = _read_pairs(read_table(table, (*_OLD, *_NEW)))
    elif table is None and isinstance(old, str):
        pairs = [] if new is None else [(old, new)]
    elif table is None and old is not None and not isinstance(old, str) and new is None:
        pairs = list(old.items() if isinstance(old, Mapping) else old)
    if not pairs:
        raise UsageError("Give either pairs of an old and a new name, or a table of them.")
    return [(str(a), clean_site_name(str(b))) for a, b in pairs]


def _read_pairs(table: Table) -> list[tuple[str, str]]:
    old, new = table.text(table.require(*_OLD)), table.text(table.require(*_NEW))
    if old.empty:
        raise EcoscapeError(f"{table.name} has no rows. Add one for each site to rename.")
    if len(old) > MAX_SITES:
        raise table.error(old.index[MAX_SITES], f"the limit is {MAX_SITES:,} rows.")
    if (blank := (old == "") | (new == "")).any():
        raise table.error(blank.idxmax(), "a name is missing. Give both, or remove the row.")
    return list(zip(old, new, strict=True))


def rename_sites(work: Work, pairs: list[tuple[str, str]]) -> None:
    """Rename all at once, so that two sites can swap names. Sites with one name are joined.

    The new names also hold for audio that arrives later under the old ones.
    """
    renames, recordings = work.settings.renames, RECORDINGS.read(work.folder)
    named = RECORDINGS.join(recordings, UNINDEXED.read(work.folder))
    parts = pd.DataFrame({"name": recorded_as(named), "site": site_names(named, renames)})
    parts = parts[parts["site"] != ""].drop_duplicates()
    new_names = _checked(pairs, sorted(set(parts["site"])))
    # Earlier names lead to the new ones too, because a sites file may still use them.
    leads_to = {**{old: old for old in new_names}, **renames, **dict(parts.to_numpy())}
    leads_to = {name: new_names.get(site, site) for name, site in leads_to.items()}
    leads_to = {name: site for name, site in leads_to.items() if name != site}

    parts = parts.assign(new_site=parts["site"].replace(new_names), new_name=parts["name"])
    tables = read_tables(work.folder)
    changed = tables_carried(tables, parts, new_names, renames)
    rules = place(recordings, tables | changed, leads_to)[1]
    if tangled := sorted(rules.tangled_sites.intersection(new_names.values())):
        raise EcoscapeError(
            f"The sites that would become {tangled[0]!r} were recorded in the same minutes, and an "
            "exclusion, a drop or the deployment dates of one would apply to both there. Take "
            "that row out of its table first, or keep them as two sites. Nothing was renamed."
        )
    work.begin()
    store_renames(work.folder, work.settings, leads_to, changed)


def _checked(pairs: list[tuple[str, str]], sites: list[str]) -> dict[str, str]:
    new_names: dict[str, str] = {}
    for old, new in pairs:
        if old not in sites:
            raise UsageError(
                f"The study has no site {old!r}. Its sites are {first_few(sites, 20)}. "
                "Nothing was renamed."
            )
        if new_names.setdefault(old, new) != new:
            raise UsageError(f"{old!r} is to be both {new_names[old]!r} and {new!r}. Give one.")
    return new_names


def tables_carried(
    tables: Mapping[str, Table],
    parts: pd.DataFrame,
    renamed: Iterable[str],
    renames: Mapping[str, str],
) -> dict[str, Table]:
    """Those of people's tables that must change, for each row to stay with its own recordings.

    `parts` says where recordings go: from a `site`, where they were recorded as `name`, to a
    `new_site` and a `new_name`. Only the `renamed` sites, and those that they join, take part.
    """
    names = SiteNames(list(parts["site"].unique()), renames)
    joined = parts.loc[parts["site"].isin(list(renamed)), "new_site"]
    parts = parts[parts["new_site"].isin(joined)]
    parts_of = dict(list(parts.groupby("site")))
    sizes = parts["new_site"].value_counts()

    def successors(site: str, name: str, keep_apart: bool) -> list[tuple[str, str]]:
        own = parts_of.get(names.resolve(site))
        if own is None:
            return [(site, name)]
        rows: list[tuple[str, str]] = []
        for new_site, going in (own[own["name"] == name] if name else own).groupby("new_site"):
            apart = keep_apart and len(going) < sizes[new_site]
            rows += (
                [(new_site, new) for new in going["new_name"].unique()]
                if apart
                else [(new_site, "")]
            )
        return rows or [(site, name)]

    changed = {}
    for file, table in tables.items():
        keep_apart = [True] * len(table.frame)
        if file == inputs.SITES:
            sites = _site_cells(table)[0].map(names.resolve)
            going_to = {site: own["new_site"].iloc[0] for site, own in parts_of.items()}
            keep_apart = about_recordings(table, sites.map(going_to))
        rows = list(map(successors, *_site_cells(table), keep_apart))
        if (new := _with_site_cells(table, rows)) is not table:
            changed[file] = new
    return changed


def sites_file_carried(
    given: dict[str, Table], tables: Mapping[str, Table], renames: Mapping[str, str]
) -> dict[str, Table]:
    """A sites file that is given again, with what renames did to the same rows in the study's copy.

    Without this, every rerun of the same command would undo them.
    """
    if not (renames and inputs.SITES in given and inputs.SITES in tables):
        return given
    return given | {inputs.SITES: _as_in_own(given[inputs.SITES], tables[inputs.SITES], renames)}


def _as_in_own(given: Table, own: Table, renames: Mapping[str, str]) -> Table:
    site = given.require(*ALIASES["site"])
    columns = [column for column in given.frame if column not in (site, given.find(RECORDED_AS))]

    def contents(table: Table) -> list[tuple[str, ...]]:
        cells = [table.text(table.find(column)) for column in columns]
        return list(zip(*cells, strict=True)) if cells else [()] * len(table.frame)

    known: dict[tuple, list[tuple[str, str]]] = {}
    for name, part, cells in zip(*_site_cells(own), contents(own), strict=True):
        known.setdefault((name, cells), []).append((name, part))
    rows, taken = [], set[tuple]()
    for name, part, cells in zip(*_site_cells(given), contents(given), strict=True):
        keys = [
            key for n in sorted({name, renames.get(name, name)}) if (key := (n, cells)) in known
        ]
        if keys and not given.find(RECORDED_AS):
            rows.append([row for key in keys if key not in taken for row in known[key]])
            taken.update(keys)
        else:
            rows.append([(name, part)])
    return _with_site_cells(given, rows)


def _site_cells(table: Table) -> tuple[pd.Series, pd.Series]:
    return table.text(table.require(*ALIASES["site"])), table.text(table.find(RECORDED_AS))


def _with_site_cells(table: Table, rows: list[list[tuple[str, str]]]) -> Table:
    """Each row once for each of its pairs of a site and a name; the same table if that is so."""
    if rows == [[cells] for cells in zip(*_site_cells(table), strict=True)]:
        return table
    frame = table.frame.loc[table.frame.index.repeat([len(pairs) for pairs in rows])]
    sites, names = zip(*(pair for pairs in rows for pair in pairs), strict=True)
    cells = {table.require(*ALIASES["site"]): list(sites)}
    if any(names) or table.find(RECORDED_AS):
        cells[table.find(RECORDED_AS) or RECORDED_AS] = list(names)
    frame = frame.assign(**cells)
    if not frame.index.is_unique:
        frame = frame.set_axis(range(2, len(frame) + 2))
    return Table(table.name, frame, table.title_rows)
