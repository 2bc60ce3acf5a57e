"""The event tables of Audacity and Kaleidoscope, rewritten with plain column names."""

import os
import re

import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.events.sound_groups import SoundGroup, sound_group
from ecoscape.tables.reading import read_batches
from ecoscape.tables.table import Table, column_key

# A person's answer comes first, then the bat classifier's, the cluster analysis's and BirdNET's.
_KALEIDOSCOPE_LABELS = ("MANUAL ID", "AUTO ID", "TOP1MATCH", "common name", "species", "label")
KALEIDOSCOPE_WORDS = ("INDIR", "FOLDER", "IN FILE", *_KALEIDOSCOPE_LABELS)
_ROWS_SEARCHED_FOR_A_HEADER = 40
_NUMBER = r"\d[\d.,eE+-]*"


def is_named_by_birdnet(name: str) -> bool:
    """As it names the table of one recording, and the table that combines them."""
    return re.search(r"(?i)\.birdnet\.|^birdnet_kaleidoscope", os.path.basename(name)) is not None


def read_audacity(name: str, header_words: list[str]) -> Table | None:
    """Audacity's labels have no header: start, end and text, then perhaps a line of frequencies.

    BirdNET adds its confidence in a fourth column. Gives None for any other kind of table.
    """
    if not name.lower().endswith(".txt"):
        return None
    batches = read_batches(name, header=False)
    first = next(batches).frame
    if _has_header(first, header_words):
        return None
    cells = pd.concat([first, *(batch.frame for batch in batches)])
    cells = cells.reindex(columns=list("0123"), fill_value="")
    numbers = cells.apply(lambda column: column.str.fullmatch(_NUMBER)).astype(bool)
    is_label = numbers["0"] | numbers["1"]
    is_band = cells["0"] == "\\"
    if len(cells) and not is_label.any():
        return None
    bands = cells[["1", "2"]].where(is_band, "", axis=0).shift(-1).fillna("")
    frame = pd.concat([cells, bands.replace(r"^-1[.,]?0*$", "", regex=True)], axis=1)
    frame.columns = ["start", "end", "label", "confidence", "low_hz", "high_hz"]
    frame = frame[~is_band & is_label.cummax()]
    has_confidence = numbers["3"][frame.index].mean() > 0.5
    if has_confidence or is_named_by_birdnet(name):
        return Table(name, frame.rename(columns={"label": "common name"}))
    return Table(name, frame.drop(columns="confidence"))


def _has_header(cells: pd.DataFrame, header_words: list[str]) -> bool:
    known = {*map(column_key, header_words), "selection"}
    return any(
        known.intersection(map(column_key, row))
        for row in cells.iloc[:_ROWS_SEARCHED_FOR_A_HEADER, :4].to_numpy()
        if not any(re.fullmatch(_NUMBER, cell) for cell in row[:2])
    )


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
        added[channel] = table.numbers(channel) + 1  # Kaleidoscope counts from 0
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
