"""Store annotations, or another program's detections, against the recordings that they name."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.locations import is_file
from ecoscape.pipeline.catalog.rules import SiteNames
from ecoscape.pipeline.catalog.sources import clean_site_name
from ecoscape.pipeline.events.event_recordings import (
    EventRecordings,
    event_recordings,
    path_parts,
)
from ecoscape.pipeline.events.gathering import NAMING, OF_EVENTS, Gathered, NamedTable
from ecoscape.pipeline.events.imported_parts import UNLABELLED, store_imported
from ecoscape.pipeline.events.namesakes import folder_of, is_only_a_time, is_same_recording
from ecoscape.pipeline.events.unindexed import Placing, describe_unindexed, locations
from ecoscape.pipeline.reconcile import prefill_sites
from ecoscape.pipeline.work import Work
from ecoscape.recordings.finding import locate
from ecoscape.recordings.reasons import SkipReason, worded
from ecoscape.results.events import EventImportResult
from ecoscape.results.runs import FileProblem
from ecoscape.store import events as stored
from ecoscape.store.events import CONTENTS, IMPORTED
from ecoscape.store.ledger import TABLE
from ecoscape.store.unindexed import UNINDEXED, LengthFrom
from ecoscape.words import counted, first_few

# Selections may run a little past the end of the audio.
_LEEWAY_SECONDS = 1.0
_OF_RECORDINGS = ["recording", "path", "seconds"]
_NOT_INDEXED = _NO_MENTION = -1


def import_events(
    work: Work,
    given: Gathered,
    placing: Placing,
    *,
    source: str | None = None,
    all_audio: bool = False,
    min_probability: float = 0.0,
) -> EventImportResult:
    """A table replaces what one of the same name said before about the same recordings.

    Its recordings count as examined from end to end, or over the span. With `all_audio`, so does
    every other recording of the study (or of the site).
    """
    tables, span = given.tables, placing.span or (0, np.inf)
    if not 0 <= span[0] < span[1] or (placing.span and np.isinf(span[1])):
        raise UsageError(
            f"The examined span must run from 0 s or later to a later time, not {span}."
        )
    taken = {one.name for one in stored.read_sources(work.folder) if one.kind != IMPORTED}
    usual = [f"{t.origin}-tables" if t.origin in taken else t.origin for t in tables]
    names = usual if source is None else [source.strip()] * len(tables)
    for name in {"", *taken}.intersection(names):
        raise UsageError(f"{name!r} cannot name imported events. Choose another --source.")
    known = event_recordings(work.folder, work.settings)
    site_names = SiteNames(list(known.rules.entries), work.settings.renames)
    if placing.site is not None:
        placing = replace(placing, site=site_names.resolve(clean_site_name(placing.site)))

    mentions = _with_siblings_folders(given.mentions, tables)
    named = _named_recordings(mentions)
    found = _find_in_study(named, tables, known, site_names, placing.site)
    unindexed = named[(found["row"] == _NOT_INDEXED) & (found["problem"] == "")]
    described = UNINDEXED.frame()
    if len(unindexed):
        described = describe_unindexed(work, known, unindexed, placing)
        found.loc[described.index, "problem"] = _why_unplaced(described, unindexed)
        described = described[found["problem"][described.index] == ""]
    indexed = found["row"][(found["row"] != _NOT_INDEXED) & (found["problem"] == "")]
    places = pd.concat([known.rows.loc[indexed].set_axis(indexed.index), described])
    places = places[_OF_RECORDINGS].join(named[NAMING])

    skipped: list[FileProblem] = [
        {"file": tables[row.table].name, "reason": row.problem}
        for row in mentions.merge(named[NAMING].join(found["problem"]))
        .query("problem != ''")
        .itertuples()
    ]
    heard = mentions[[*NAMING, "table", "events"]].reset_index(names="mention").merge(places)
    if all_audio:
        heard = pd.concat([heard, _all_audio(known, placing.site, names, tables, skipped)])
    else:
        reason = "it names no recording. Name the one that was listened to with --audio."
        silent = np.setdiff1d(range(len(tables)), mentions["table"])
        skipped += [{"file": tables[number].name, "reason": reason} for number in silent]
    if heard.empty:
        raise EcoscapeError(
            f"Nothing was imported. {skipped[0]['file']}: {skipped[0]['reason']}"
            if skipped
            else "Nothing was imported, because neither the tables nor the study name a recording."
        )
    file_names = pd.array([os.path.basename(table.name) for table in tables], "str")
    heard = heard.reset_index(drop=True).assign(table_name=file_names[heard["table"].to_numpy()])
    rows = _Rows(given, span, min_probability)
    is_new_site = ~described["site"].isin(list(known.rules.entries))
    known = _keep_unindexed(work, described, known, places.loc[indexed.index])
    counts = {
        str(name): store_imported(work.folder, str(name), own, rows.of, known, all_audio)
        for name, own in heard.groupby(np.array(names, object)[heard["table"]], sort=False)
    }
    skipped += rows.too_late()
    described = described[~described["recording"].isin(known.successors.index)]
    notes = _notes_on_unindexed(described, sorted(set(described["site"][is_new_site])), heard)
    if len(presumed := indexed[found["presumed"][indexed.index].astype(bool)]):
        sites = first_few(sorted(set(known.rows.loc[presumed, "site"])))
        notes.append(
            f"Only a date and a time in the name link {counted(len(presumed), 'recording')} to "
            f"{sites}. If the tables are from another site, remove the source and import them "
            "with --site."
        )
    unscored = [tables[n].name for n in mentions["table"][mentions["unscored"] > 0].unique()]
    if min_probability and unscored:
        notes.append(
            f"{counted(len(unscored), 'table')} (the first is {unscored[0]}) had events without "
            "a probability. Those events were all kept."
        )
    return {"study": str(work.folder), "sources": counts, "skipped": skipped, "notes": notes}


def _with_siblings_folders(mentions: pd.DataFrame, tables: Sequence[NamedTable]) -> pd.DataFrame:
    """A table with no rows names no path, so those beside it give its recording's folder."""
    by_table = mentions.groupby("table")
    alone = mentions[by_table["file"].transform("nunique") == 1]
    folders = defaultdict(set)
    for file, table in alone.loc[alone["has_path"], ["file", "table"]].itertuples(index=False):
        folders[os.path.dirname(tables[table].name)].add(posixpath.dirname(file.replace("\\", "/")))
    is_bare = (by_table["rows"].transform("sum") == 1) & (mentions["events"] == 0)
    bare, moved = mentions.loc[is_bare & ~mentions["has_path"], ["file", "table"]], {}
    for row, file, table in bare.itertuples():
        beside = folders[os.path.dirname(tables[table].name)]
        if len(beside) == 1 and not is_file(file):
            moved[row] = f"{min(beside)}/{os.path.basename(file)}"
    files = pd.Series(moved, dtype="str").reindex(mentions.index)
    return mentions.assign(
        file=files.fillna(mentions["file"]), has_path=mentions["has_path"] | files.notna()
    )


def _named_recordings(mentions: pd.DataFrame) -> pd.DataFrame:
    totals = mentions.groupby(NAMING).agg({"latest_end": "max", "events": "sum"})
    named = mentions.drop_duplicates(NAMING, ignore_index=True)
    return named.drop(columns=list(totals)).join(totals, NAMING)


def _find_in_study(
    named: pd.DataFrame,
    tables: Sequence[NamedTable],
    known: EventRecordings,
    site_names: SiteNames,
    site: str | None,
) -> pd.DataFrame:
    """For each named recording, its `row` among the study's audio, or the `problem`.

    It is `presumed` if nothing but a name that any recorder could have given says so.
    """
    finder, found = _Finder(_audio(known)), []
    for file, stated, stamp, table in named[[*NAMING, "stamp", "table"]].itertuples(index=False):
        stated = site_names.resolve(stated)
        at = site or (stated if stated in site_names.sites else None)
        folder = site_names.resolve(folder_of(file))
        row, likeness, presumed = _NOT_INDEXED, 0, False
        try:
            if pd.isna(stamp):
                row, likeness = finder.find(file, at)
            # Where only the name agrees, a folder that is named after another site says more.
            if likeness == 1 and at is None and folder in site_names.sites:
                row, likeness = finder.find(file, folder)
            elif likeness == 1 and at is None and is_only_a_time(file):
                namesake = finder.recordings.loc[row]
                presumed = is_same_recording(file, stated, tables[table].name, namesake, site_names)
                row = row if presumed else _NOT_INDEXED
            found.append((row, likeness, presumed and not is_file(file), ""))
        except EcoscapeError as error:
            found.append((row, likeness, False, str(error)))
    rows = pd.DataFrame(found, columns=["row", "likeness", "presumed", "problem"])
    others = _from_other_sites_folders(rows.assign(file=named["file"]))
    rows.loc[others, ["row", "problem"]] = _NOT_INDEXED, ""
    is_unknown = site is not None and site not in {*site_names.sites, *known.rules.unused_rows}
    if (
        is_unknown
        and len(named)
        and site not in set(map(folder_of, named["file"]))
        and all(path_parts(f)[0][0] in finder.by_stem for f in named["file"])
    ):
        raise EcoscapeError(
            f"The study has no audio from the site {site!r}, but has recordings of these names at "
            f"other sites. Its sites: {first_few(sorted(site_names.sites), 12)}. If {site!r} is "
            "a new site, add a row for it to the study's sites.csv."
        )
    return rows


def _from_other_sites_folders(found: pd.DataFrame) -> list[int]:
    """Recorders that ran in step give files of one name, of which the study may have only one.

    If out/wood/x is its recording, then out/heath/x is not.
    """
    found = found[found["row"] != _NOT_INDEXED]
    best = found.sort_values("likeness").drop_duplicates("row", keep="last").set_index("row")
    rivals = found.join(best.add_suffix("_best"), "row").query("likeness < likeness_best")
    return [
        one.Index
        for one in rivals.itertuples()
        if path_parts(one.file)[0][one.likeness + 1 :]
        == path_parts(one.file_best)[0][one.likeness + 1 :]
    ]


def _audio(known: EventRecordings) -> pd.DataFrame:
    rows = known.rows
    return rows[(rows["format"] != TABLE) & (rows["problem"] == "") & (rows["length_from"] == "")]


class _Candidate(NamedTuple):
    row: int
    site: str
    start: pd.Timestamp
    skipped: str
    parts: list[str]
    suffix: str


class _Finder:
    """Finds the recording that a path means, by the longest ending that the two share."""

    def __init__(self, recordings: pd.DataFrame) -> None:
        self.recordings = recordings
        self.by_stem: dict[str, list[_Candidate]] = defaultdict(list)
        columns = ["site", "start", "skipped", "source", "path"]
        for row, site, start, skipped, source, path in recordings[columns].itertuples():
            parts, suffix = path_parts(locate(source, path))
            self.by_stem[parts[0]].append(_Candidate(row, site, start, skipped, parts, suffix))

    def find(self, file: str, site: str | None) -> tuple[int, int]:
        """Its row, and how many parts of the two paths agree."""
        wanted, suffix = path_parts(file)
        namesakes = [one for one in self.by_stem.get(wanted[0], []) if site in (None, one.site)]
        if not namesakes:
            return _NOT_INDEXED, 0
        likeness = [
            (sum(takewhile(bool, map(eq, wanted, one.parts))), one.suffix == suffix)
            for one in namesakes
        ]
        most = max(likeness)
        best = [one for one, own in zip(namesakes, likeness, strict=True) if own == most]
        if len({(one.site, one.start) for one in best}) > 1:
            paths = self.recordings["path"][[one.row for one in best[:3]]]
            raise EcoscapeError(
                f"{os.path.basename(file)} may be {' or '.join(paths)}. Say which with "
                "--site, or with --audio."
            )
        chosen = min(best, key=lambda one: one.skipped)
        if pd.isna(chosen.start):
            row = self.recordings.loc[chosen.row]
            cause = worded(chosen.skipped, row["problem_detail"])
            raise EcoscapeError(f"the study cannot place {row['path']}: {cause}.")
        return chosen.row, most[0]


def _why_unplaced(described: pd.DataFrame, named: pd.DataFrame) -> list[str]:
    """A recording that only a correction of its clock would place is kept, for when that comes."""

    def why(file: str, skipped: str, seconds: float) -> str:
        lacking = f"the study has no recording named {os.path.basename(file)}, and "
        if skipped in (SkipReason.NO_TIME, SkipReason.NO_SITE):
            what = "date and time" if skipped == SkipReason.NO_TIME else "site"
            return (
                f"{lacking}that name shows no {what}. Index it first, name the table's recording "
                "with --audio, or describe the name with --pattern."
            )
        return "" if seconds > 0 else f"{lacking}nothing shows its length. Give --span 0 SECONDS."

    return list(map(why, named["file"], described["skipped"], described["seconds"]))


def _all_audio(
    known: EventRecordings,
    site: str | None,
    sources: list[str],
    tables: Sequence[NamedTable],
    skipped: list[FileProblem],
) -> pd.DataFrame:
    """Every recording, once for each source, under the first table that was read whole."""
    audio, faulty = _audio(known), {entry["file"] for entry in skipped}
    audio = audio.loc[(audio["site"] == site) | (site is None), _OF_RECORDINGS]
    whole = {
        sources[n]: n for n, table in list(enumerate(tables))[::-1] if table.name not in faulty
    }
    numbers = pd.Series(whole.values(), name="table", dtype=int)
    return audio.merge(numbers, how="cross").assign(mention=_NO_MENTION, events=0)


class _Rows:
    """Makes the rows to store, and notes the events that lie past the end of their recording."""

    def __init__(self, given: Gathered, span: tuple[float, float], min_probability: float) -> None:
        self._given, self._span, self._min_probability = given, span, min_probability
        self._late: list[pd.DataFrame] = []

    def of(self, heard: pd.DataFrame) -> pd.DataFrame:
        low, high = self._span
        heard = heard[["mention", "table", "table_name", *_OF_RECORDINGS]]
        spans = heard.drop_duplicates(["table", "recording"])
        spans = spans.assign(
            start=low, end=spans["seconds"].clip(low, high), is_event=False, channel=0
        )
        events = self._given.events_of(heard["mention"][heard["mention"] != _NO_MENTION])
        events = events[~(events["probability"] < self._min_probability)]
        events = events[(events["start"] >= low) & (events["start"] < high)].merge(heard)
        # Once they are stored, two copies of a table cannot be told from one with more boxes.
        events = events.drop_duplicates(["table_name", "recording", *OF_EVENTS])
        beyond = events["start"] - events["seconds"]
        late = events.assign(is_far=beyond > _LEEWAY_SECONDS)[beyond >= 0].groupby("table")
        self._late.append(
            late.agg(events=("line", "size"), line=("line", "min"), is_far=("is_far", "any"))
        )
        events = events[~(beyond >= 0)]
        events = events.assign(
            is_event=True,
            end=events["end"].fillna(events["seconds"]),
            label=events["label"].replace("", UNLABELLED),
            channel=events["channel"].fillna(0),
        )
        rows = pd.concat([spans, events], ignore_index=True)
        return rows.assign(table=rows["table_name"])

    def too_late(self) -> list[FileProblem]:
        late = pd.concat(self._late).groupby("table")
        late = late.agg({"events": "sum", "line": "min", "is_far": "any"})
        return [
            {
                "file": self._given.tables[table].name,
                "reason": f"{events:,} events start after the end of their recording (the first is "
                f"on line {line}) and were left out. Check that the table belongs to it.",
            }
            for table, events, line, is_far in late.itertuples()
            if is_far
        ]


def _keep_unindexed(
    work: Work, described: pd.DataFrame, known: EventRecordings, indexed: pd.DataFrame
) -> EventRecordings:
    """Enter them before their events. `indexed` are the files that were found in the study."""
    earlier = UNINDEXED.read(work.folder)
    if len(described):
        work.save()
        rows = UNINDEXED.join(earlier, described).drop_duplicates("recording", keep="last")
        UNINDEXED.write(work.folder, rows)
        known = event_recordings(work.folder, work.settings)
        prefill_sites(work.folder, known.rules)
    # A file that has since been indexed under another site's name is still the same file.
    now = indexed.set_axis(indexed["file"].str.replace("\\", "/"))
    found = (
        earlier[["recording"]]
        .set_axis(locations(earlier))
        .join(now["recording"].rename("now"), how="inner")
    )
    moved = pd.DataFrame({"recording": found["now"].to_numpy()}, found["recording"].to_numpy())
    successors = pd.concat([known.successors, moved]) if len(moved) else known.successors
    return known._replace(successors=successors[~successors.index.duplicated()])


def _notes_on_unindexed(
    described: pd.DataFrame, new_sites: list[str], heard: pd.DataFrame
) -> list[str]:
    described, notes = described.drop_duplicates("recording"), []
    if described.empty:
        return []
    notes.append(
        f"The study has not indexed the audio of {counted(len(described), 'recording')}. They are "
        "placed by their names or their table, and follow sites.csv and clock corrections."
        + (f" New sites: {first_few(new_sites, 12)}." if new_sites else "")
    )
    if heard[heard["recording"].isin(described["recording"])].duplicated("table").any():
        notes.append(
            "Only the recordings that the tables name count as examined. If a table leaves out "
            'those without events, add a row labelled "no events" for each, or rates will be too '
            "high."
        )
    if len(estimated := described["seconds"][described["length_from"] == LengthFrom.EVENTS]):
        notes.append(
            f"Nothing states the length of {counted(len(estimated), 'recording')}, so it is "
            f"estimated from the latest events (usually {estimated.median():g} s). If you know it, "
            "import again with --span 0 SECONDS."
        )
    for reason, own in described[described["start"].isna()].groupby("skipped"):
        notes.append(
            f"The events of {counted(len(own), 'recording')} do not count yet: "
            f"{worded(str(reason))}."
        )
    return notes


def forget_unnamed_recordings(work: Work) -> None:
    """Once a source is removed, the unindexed recordings that only it named go too."""
    if len(unindexed := UNINDEXED.read(work.folder)):
        imported = [one for one in stored.read_sources(work.folder) if one.kind == IMPORTED]
        named = CONTENTS.join(*(stored.list_contents(work.folder, one) for one in imported))
        UNINDEXED.write(work.folder, unindexed[unindexed["recording"].isin(named["recording"])])
