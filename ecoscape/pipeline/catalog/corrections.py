"""Changes that people ask for by command: a row in one of their tables, or a retired source."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from ecoscape.arguments import When
from ecoscape.errors import UsageError
from ecoscape.pipeline.catalog.channels import AUTO, refuse_absent_channel
from ecoscape.pipeline.catalog.joined_sites import seconds_spanned
from ecoscape.pipeline.catalog.rules import SPAN_VALUES, Rules, read_tables, rows_of_spans
from ecoscape.pipeline.catalog.site_and_start import is_corrected, place, place_dropped_too
from ecoscape.pipeline.work import Work
from ecoscape.store import inputs
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import RECORDINGS
from ecoscape.store.settings import read_settings
from ecoscape.store.upkeep.renames import finish_renames_before_editing
from ecoscape.tables.spans import EARLIEST
from ecoscape.tables.table import Table, TableError
from ecoscape.words import counted, first_few


def add_span(
    folder: Folder, name: str, site: str, start: When, end: When, value: object
) -> list[str]:
    """Add a valid row to a table of spans, and give any notes on it. No run's lock is needed."""
    finish_renames_before_editing(folder)
    row = span_row(name, site, start, end, value)
    rules = rules_with_only(folder, name, row)
    if name == inputs.CHANNELS:
        refuse_absent_channel(_placed(folder)[0], AUTO, rules)
    if name != inputs.CLOCKS:
        add_span_rows(folder, name, row)
        return []
    before = None
    with suppress(TableError):  # The row is still saved, and the run names the mistake.
        before = _placed(folder)
    add_span_rows(folder, name, row)
    if before is None:
        return []
    after = _placed(folder)
    return [*_on_replaced_shifts(*before, after[0]), *on_spans_left_behind(before[0], *after)]


def _placed(folder: Folder) -> tuple[pd.DataFrame, Rules]:
    renames = read_settings(folder).renames
    return place_dropped_too(RECORDINGS.read(folder), read_tables(folder), renames)


def _on_replaced_shifts(before: pd.DataFrame, rules: Rules, after: pd.DataFrame) -> Iterator[str]:
    """People expect -1h to undo +1h."""
    key = ["recording", "site"]
    corrected = before.loc[is_corrected(before, rules), [*key, "start"]].drop_duplicates(key)
    again = corrected.merge(after[[*key, "start"]].drop_duplicates(key), on=key)
    if moved := len(again.dropna().query("start_x != start_y")):
        yield (
            f"For {counted(moved, 'recording')} this replaces an earlier correction, and is not "
            "added to it. A shift always counts from the times that the files give. To undo a "
            f"correction, delete its row in {inputs.CLOCKS}."
        )


def on_spans_left_behind(before: pd.DataFrame, after: pd.DataFrame, rules: Rules) -> Iterator[str]:
    """Only a person knows whether an exclusion's times came from a watch or from the recorder."""
    key = ["recording", "site"]
    moved = before[[*key, "start"]].assign(length=seconds_spanned(before)).drop_duplicates(key)
    moved = moved.merge(after[[*key, "start"]].drop_duplicates(key), on=key)
    moved = moved.dropna().query("start_x != start_y")
    starts = moved[["start_x", "start_y"]].to_numpy()
    ends = starts + pd.to_timedelta(moved["length"], unit="s").to_numpy()[:, None]
    for table, frame in ((inputs.EXCLUSIONS, rules.exclusions), (inputs.DROPPED, rules.dropped)):
        affected = []
        for span, rows in rows_of_spans(frame, moved["site"]):
            low, high = span.start.to_datetime64(), span.end.to_datetime64()
            meets = ((starts[rows] < high) & (ends[rows] > low)).any(axis=1)
            stays_inside = ((starts[rows] >= low) & (ends[rows] <= high)).all(axis=1)
            if (meets & ~stays_inside).any():
                since = "" if span.start == EARLIEST else f" from {span.start:%Y-%m-%d %H:%M}"
                affected.append(span.site + since)
        if affected:
            yield (
                f"The rows of {table} keep their times, so these may now cover other audio: "
                f"{first_few(affected)}. If you took their times from the wrong clock, or from "
                "the study's figures, shift them too."
            )


def span_row(name: str, site: str, start: When, end: When, value: object) -> pd.DataFrame:
    cells = {"site": site, "start": start, "end": end, SPAN_VALUES[name][0]: value}
    return pd.DataFrame([{key: "" if cell is None else str(cell) for key, cell in cells.items()}])


def rules_with_only(folder: Folder, name: str, row: pd.DataFrame) -> Rules:
    """The rules, if this were the only row of its table. A wrong row is a wrong call."""
    alone, renames = Table("The new row", row), read_settings(folder).renames
    try:
        return place(RECORDINGS.read(folder), read_tables(folder) | {name: alone}, renames)[1]
    except TableError as error:
        if error.table == alone.name:
            raise UsageError(error.cause) from None
        raise


def add_span_rows(folder: Folder, name: str, rows: pd.DataFrame) -> None:
    aliases = {"site": ["site"], "start": ["start", "from"], "end": ["end", "to"]}
    inputs.add_rows(folder, name, rows, aliases | {SPAN_VALUES[name][0]: SPAN_VALUES[name]})


def retire_source(work: Work, root: str) -> None:
    """Stop `update` from looking in a source. Its minutes stay, and indexing it brings it back."""
    wanted = {root.rstrip("/"), Folder(root).location}
    sources = [s for s in work.settings.sources if wanted & {s.root, Folder(s.root).location}]
    if not sources:
        known = first_few([source.root for source in work.settings.sources], 20)
        raise UsageError(f"The study has no source {root}. Its sources are: {known or 'none'}.")
    for source in sources:
        source.retired = True
    work.save()
