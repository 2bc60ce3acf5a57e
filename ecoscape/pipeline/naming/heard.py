"""What people heard in single minutes: the study's own record, and tables from elsewhere."""

import unicodedata
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ecoscape.arguments import Location
from ecoscape.errors import EcoscapeError
from ecoscape.pipeline.catalog.rules import SiteNames
from ecoscape.pipeline.naming import names as naming
from ecoscape.pipeline.naming.classes import ANSWER_SEPARATOR, Spellings, in_answers, keep_colours
from ecoscape.pipeline.naming.minutes import Minutes
from ecoscape.store import names
from ecoscape.store.folder import Folder
from ecoscape.tables.reading import read_table
from ecoscape.tables.table import Table, column_key
from ecoscape.tables.times import parse_times

_LABEL = ("label", "class", "heard", "code", "category", "sound", "annotation", "species")
_TIME = ("time", "datetime", "timestamp", "start")
MINUTE_COLUMNS = ("site", "date", "day", *_TIME)
_NOT_LABELS = {"site", "date", "channel", "cluster", "model", "id", "offset", "minute", "hour"}
_TICKS = dict.fromkeys(("true", "yes", "y", "x"), "1")
_TICKS |= dict.fromkeys(("false", "no", "n", "-"), "0")
_NOT_KNOWN = ("na", "n/a", "nan", "?")
# In the column `listened_for`: the answer names the main sound, and perhaps not the others.
MAIN_SOUND = "main sound"
_MINUTE = pd.Timedelta(minutes=1)


def split_answers(answers: pd.Series) -> pd.Series:
    """A row for each class in cells such as "Birds + wind", under the cell's own index."""
    parts = answers.astype("str").str.split(ANSWER_SEPARATOR, regex=True).explode().astype("str")
    classes = parts.map({text: naming.plain_class(text) for text in parts.unique()})
    return classes[classes != ""].astype("str")


def read_heard(minutes: Minutes) -> pd.DataFrame:
    """`site`, `time`, `cluster` and `heard` of each minute in heard.csv that the cube holds."""
    rows = read_answer_rows(minutes, names.HEARD)
    return rows.assign(cluster=minutes.values("cluster", rows["site"], rows["time"]))


def read_answer_rows(minutes: Minutes, name: str) -> pd.DataFrame:
    """`site`, `time`, `heard` and `listened_for` of the answers in one of the study's tables."""
    rows = _placed(minutes, names.read(minutes.folder, name)).dropna(subset="time")
    if name == names.HEARD:  # A later answer corrects an earlier one, or takes it back.
        rows = rows.drop_duplicates(["site", "time"], keep="last")
    return rows[rows["heard"] != ""].reset_index(drop=True)


def _placed(minutes: Minutes, table: Table | None) -> pd.DataFrame:
    """By its segment where a row has one, since a spreadsheet may have rewritten its time."""
    rows = names.cells(table, names.COLUMNS[names.HEARD])
    found = minutes.find(rows["segment"])
    if table is not None:
        table.require("heard")
        typed = (rows["segment"] == "") & (rows["heard"] != "")
        if typed.any():
            found.loc[typed, ["site", "time"]] = place_rows(
                minutes, Table(table.name, table.frame[typed])
            )[["site", "time"]]
        replaced = (rows["segment"] != "") & ~found["listed"]
        if replaced.any():
            written = rows["time"][replaced]
            written = written.where(written.str.match(r"\d{4}-"), "")
            found.loc[replaced, "site"] = _known_sites(minutes, rows["site"][replaced])
            found.loc[replaced, "time"] = parse_times(written)["time"]
    return found[["site", "time"]].assign(heard=rows["heard"], listened_for=rows["listened_for"])


def save_heard(folder: Folder, answers: pd.DataFrame) -> None:
    """Record `heard` for rows with a `segment`, `site` and `time`. "" takes an answer back.

    Rows may also say which sounds were `listened_for`.
    """

    given = in_answers(answers["heard"])
    spelt = Spellings(given)

    def changes(table: Table | None) -> dict[int, dict[str, str]]:
        segments = names.cells(table, names.COLUMNS[names.HEARD])["segment"].str.lower()
        lines = dict(zip(segments, segments.index, strict=True))
        return {
            lines.setdefault(row.segment, -number): {
                "site": row.site,
                "time": f"{row.time:%Y-%m-%d %H:%M}",
                "heard": " + ".join(
                    dict.fromkeys(map(spelt, split_answers(pd.Series([row.heard]))))
                ),
                "segment": row.segment,
                "listened_for": getattr(row, "listened_for", "") if row.heard else "",
            }
            for number, row in enumerate(answers.itertuples(), 1)
        }

    keep_colours(folder, given)
    names.edit(folder, names.HEARD, changes)


def tally(heard: pd.DataFrame) -> pd.DataFrame:
    """By cluster: minutes `listened` to, the class most `heard`, and `purity`, its share."""
    answers = split_answers(heard["heard"]).rename("heard").reset_index().drop_duplicates()
    answers["cluster"] = answers["index"].map(heard["cluster"])
    counts = answers.groupby(["cluster", "heard"]).size().rename("minutes").reset_index()
    most = counts.sort_values("minutes", ascending=False, kind="stable").drop_duplicates("cluster")
    most = most.set_index("cluster").assign(listened=heard["cluster"].value_counts())
    return most.assign(purity=most["minutes"] / most["listened"])[["listened", "heard", "purity"]]


def place_rows(minutes: Minutes, table: Table) -> pd.DataFrame:
    """`site`, `time` and `cluster` (0 if none) of the minute that each row of a table means."""
    known = list(minutes.site_days)
    if len(known) == 1 and table.find("site") is None:
        sites = pd.Series(known[0], table.frame.index)
    else:
        sites = _known_sites(minutes, table.text(table.require("site")))
    given = _times(table)
    if given["utc_offset"].notna().any():
        from ecoscape.pipeline.reconcile import placed_recordings

        standard = placed_recordings(minutes.folder, minutes.settings)[1].standard
        shift = (sites.map(standard).astype(float) - given["utc_offset"]).fillna(0)
        given["time"] += pd.to_timedelta(shift, unit="s")
    times = given["time"].dt.floor("min")
    # A recording that began late in a minute is counted in the next.
    late = (given["time"] - times >= _MINUTE / 2) & (minutes.values("status", sites, times) == 0)
    times = times.mask(late, times + _MINUTE)
    cluster = minutes.values("cluster", sites, times)
    return pd.DataFrame({"site": sites, "time": times, "cluster": cluster})


def _known_sites(minutes: Minutes, typed: pd.Series) -> pd.Series:
    """The study's name for each site, or "" if it has no such site."""
    known = SiteNames(list(minutes.site_days), minutes.settings.renames)
    plain = {n: n if n in known.sites else unicodedata.normalize("NFKC", n) for n in set(typed)}
    sites = typed.map({name: known.resolve(text) for name, text in plain.items()}).astype("str")
    return sites.where(sites.isin(known.sites), "")


def _times(table: Table) -> pd.DataFrame:
    column, date = table.require(*_TIME, "date"), table.find("date", "day")
    clock = table.text(column)
    if date and clock.str.match(r"\d\d?:\d\d").any():
        joined = (table.text(date) + " " + clock).str.strip()
        table = Table(table.name, joined.to_frame(column))
    return table.times(column)


def read_labelled(
    minutes: Minutes,
    path: Location,
    column: str | None = None,
    classes: Mapping[str, str] | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """The minutes of a table's rows, and their labels as classes, both indexed by line.

    Labels are in one column, or else each has a column of 0 and 1. `classes` translates them.
    """
    table, column = read_label_table(path, column)
    rows = place_rows(minutes, table)
    if rows["time"].notna().any():  # A row without a time, such as one of totals, labels nothing.
        table = Table(table.name, table.frame[rows["time"].notna()])
    if column is None:
        ticked = ticks(table).stack()
        labels = ticked[ticked == 1].index.to_frame()[1].droplevel(1).astype("str")
    else:
        labels = split_answers(table.text(column))
    translated = {
        naming.plain_class(label): naming.plain_class(category)
        for label, category in (classes or {}).items()
    }
    if unknown := translated.keys() - set(labels):
        raise EcoscapeError(
            f"{table.name} has no label {min(unknown)!r}. Its labels are: "
            f"{', '.join(sorted(set(labels))[:40])}."
        )
    labels = labels.map(lambda label: translated.get(label, label))
    return rows, labels[labels != ""]


def read_label_table(path: Location, column: str | None) -> tuple[Table, str | None]:
    """A table of labelled minutes, and its column of labels. None if each label has its own."""
    table = read_table(path, ["site", "date", *_TIME, *_LABEL, *filter(None, [column])])
    if column:
        return table, table.require(column)
    # A listening sheet also has `class`, which is about the cluster.
    return table, (table.find("segment") and table.find("heard")) or table.find(*_LABEL)


def ticks(table: Table) -> pd.DataFrame:
    """The columns of 0 and 1, named as classes. NaN is a cell that says neither.

    An empty cell is 0 in a column that has only ticks, and says nothing in one that has zeros.
    """
    found = {}
    for column in table.frame:
        cells = table.text(column)
        digits = cells.str.normalize("NFKC").str.lower().replace(_TICKS).str.replace(",", ".")
        numbers = pd.to_numeric(digits, errors="coerce")
        readable = numbers.isin([0, 1]) | digits.isin(["", *_NOT_KNOWN])
        if column_key(column) in _NOT_LABELS or np.mean(readable) < 0.9:
            continue
        if not readable.all():
            line = readable.idxmin()
            raise table.error(line, f"{column} is {cells[line]!r}. Give 0 or 1.")
        if numbers.notna().any():
            marks = numbers if (numbers == 0).any() else numbers.mask(digits == "", 0)
            found[naming.plain_class(column)] = marks.astype(float)
    if not found:
        raise EcoscapeError(
            f"{table.name} has no labels. Give it a column `label`, or a column of 0 and 1 for "
            "each class; or say which column holds them with --column."
        )
    return pd.DataFrame(found)
