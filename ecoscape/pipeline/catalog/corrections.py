"""Changes that people ask for by command: a row in one of their tables, or a retired source."""

import pandas as pd

from ecoscape.arguments import When
from ecoscape.errors import UsageError
from ecoscape.pipeline.catalog.channels import AUTO, refuse_absent_channel
from ecoscape.pipeline.catalog.rules import SPAN_VALUES, Rules, read_tables
from ecoscape.pipeline.catalog.site_and_start import place
from ecoscape.pipeline.work import Work
from ecoscape.store import inputs
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import RECORDINGS
from ecoscape.store.settings import read_settings
from ecoscape.store.upkeep.renames import finish_renames_before_editing
from ecoscape.tables.table import Table, TableError
from ecoscape.words import first_few


def add_span(folder: Folder, name: str, site: str, start: When, end: When, value: object) -> None:
    """Add a row to a table of spans, once it is known to be valid. No run's lock is needed."""
    finish_renames_before_editing(folder)
    row = span_row(name, site, start, end, value)
    rules = rules_with_only(folder, name, row)
    if name == inputs.CHANNELS:
        renames = read_settings(folder).renames
        recordings, _ = place(RECORDINGS.read(folder), read_tables(folder), renames)
        refuse_absent_channel(recordings, AUTO, rules)
    add_span_rows(folder, name, row)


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
