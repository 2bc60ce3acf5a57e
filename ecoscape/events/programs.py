"""The event tables of Audacity and Kaleidoscope, rewritten with plain column names."""

import os
import re
from itertools import repeat

import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.events.sound_groups import SoundGroup, sound_group
from ecoscape.tables.reading import first_rows, read_table
from ecoscape.tables.table import TEXT, Table, column_key

# A person's answer comes first, then the bat classifier's, the cluster analysis's and BirdNET's.
_KALEIDOSCOPE_LABELS = ("MANUAL ID", "AUTO ID", "TOP1MATCH", "common name", "species", "label")
KALEIDOSCOPE_WORDS = ("INDIR", "FOLDER", "IN FILE", *_KALEIDOSCOPE_LABELS)
_NUMBER = r"\d[\d.,eE+-]*"


def is_named_by_birdnet(name: str) -> bool:
    """As it names the table of one recording, and the table that combines them."""
    return re.search(r"(?i)\.birdnet\.|^birdnet_kaleidoscope", os.path.basename(name)) is not None


def read_audacity(name: str, header_words: list[str]) -> Table | None:
    """Audacity's labels have no header: start, end and text, then perhaps a line of frequencies.

    BirdNET adds its confidence in a fourth column. Gives None for any other kind of table.
    """
    if not name.lower().endswith(".txt") or _has_header(first_rows(name), header_words):
        return None
    cells = read_table(name, header=False).frame
    columns = [cells[place].tolist() if place in cells else repeat("") for place in "0123"]
    rows: dict[int, list[str]] = {}
    above: list[str] = []
    for line, *row in zip(cells.index, *columns, strict=False):
        if row[0] == "\\":
            above[4:] = ["" if re.fullmatch(r"-1[.,]?0*", hertz) else hertz for hertz in row[1:3]]
            above = []
        elif rows or _begins_with_a_number(row):
            above = rows[line] = [*row, "", ""]
    if len(cells) and not rows:
        return None
    scored = sum(re.fullmatch(_NUMBER, row[3]) is not None for row in rows.values())
    is_birdnets = 2 * scored > len(rows) or is_named_by_birdnet(name)
    label = "common name" if is_birdnets else "label"
    names = ["start", "end", label, "confidence", "low_hz", "high_hz"]
    frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows), int), names, TEXT)
    return Table(name, frame if is_birdnets else frame.drop(columns="confidence"))


def _has_header(rows: list[list[str]], header_words: list[str]) -> bool:
    known = {*map(column_key, header_words), "selection"}
    return any(
        known.intersection(map(column_key, row[:4]))
        for row in rows
        if not _begins_with_a_number(row)
    )


def _begins_with_a_number(row: list[str]) -> bool:
    return any(re.fullmatch(_NUMBER, cell) for cell in row[:2])


def from_kaleidoscope(table: Table, label_column: str | None) -> Table:
    """Kaleidoscope's id.csv and cluster.csv, and BirdNET's imitation of them."""
    names = [table.require(label_column)] if label_column else _KALEIDOSCOPE_LABELS
    columns = [column for column in map(table.find, names) if column]
    if not columns:
        raise EcoscapeError(
            f"{table.name} has no column MANUAL ID, AUTO ID or TOP1MATCH. Name its column of "
            "labels with --label-column. A table of indices is read by `ecoscape import`."
        )
    labels = table.text(columns[0])
    for column in columns[1:]:
        labels = labels.mask(labels == "", table.text(column))
    added = {"file": _kaleidoscope_paths(table), "label": labels}
    replaced = ["INDIR", "FOLDER", "IN FILE", "OFFSET"]
    if not table.find("start"):
        added["start"] = table.text(table.find("OFFSET"))
        if table.find("OFFSET") and (lacking := table.numbers(table.find("OFFSET")).isna()).any():
            raise table.error(lacking.idxmax(), "OFFSET is missing. Fill it in.")
    if is_named_by_birdnet(table.name) and not table.find("confidence"):
        # After version 2.4 it stands where Kaleidoscope has a distance.
        added["confidence"] = table.text(table.find("TOP1DIST"))
    if channel := table.find("CHANNEL"):
        added[channel] = (table.numbers(channel) + 1).astype(TEXT).fillna("")  # It counts from 0.
    if scientific := table.find("scientific name"):
        unchanged = labels == table.text(table.find("common name"))
        added[scientific] = table.text(scientific).where(unchanged, "")
    if table.find("AUTO ID") and table.find("PULSES") and not table.find("sound_group"):
        # Auto ID is for bats, whose codes (PIPPIP, MYOLUC) could be taken for those of birds.
        bats = set(table.text(table.find("AUTO ID"))) | {
            label for label in labels.unique() if len(label) == 6 and label.isupper()
        }
        bats = {label for label in bats if label and not sound_group(label)}
        added["sound_group"] = labels.isin(bats).map({True: SoundGroup.MAMMAL.value, False: ""})
    frame = table.frame.drop(columns=list(filter(None, map(table.find, replaced))))
    return Table(table.name, frame.assign(**added))


def _kaleidoscope_paths(table: Table) -> pd.Series:
    paths = table.text(table.find("IN FILE"))
    if (paths == "").any():
        raise table.error((paths == "").idxmax(), "IN FILE is empty. Name the recording.")
    for column in ("FOLDER", "INDIR"):
        folder = table.text(table.find(column))
        is_whole = paths.str.match(r"[/\\]|[A-Za-z]:") | folder.isin(["", "."])
        paths = paths.where(is_whole, folder.str.rstrip("/\\") + "/" + paths)
    return paths
