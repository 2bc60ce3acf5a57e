"""Store imported events in parts of bounded size, with all of a recording's rows in one part.

A part is replaced in one step. So an import that is killed leaves each recording as it was or as
it should be, and an import rewrites only the parts of the recordings that it names.
"""

from collections.abc import Callable

import pandas as pd

from ecoscape.pipeline.events.event_recordings import EventRecordings
from ecoscape.results.events import ImportedSource
from ecoscape.store import events as stored
from ecoscape.store.events import IMPORTED, ROWS, EventSource
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import rows_in

UNLABELLED = "unlabelled"
_ROWS_IN_A_PART = 250_000


def store_imported(
    folder: Folder,
    name: str,
    heard: pd.DataFrame,
    rows_of: Callable[[pd.DataFrame], pd.DataFrame],
    known: EventRecordings,
    all_audio: bool,
) -> ImportedSource:
    """`heard` has the `table_name`, the `recording` and the number of `events` of each mention.

    `rows_of` gives the spans and the events of some of those.
    """
    sources = stored.read_sources(folder)
    source = next((one for one in sources if one.name == name), None)
    if source is None:
        sources.append(source := stored.new_source(folder, sources, name, IMPORTED))
        # At once, or a kill would leave parts that nothing reads and nothing removes.
        stored.write_sources(folder, sources)
    now = pd.DataFrame(
        {"table": heard["table_name"], "recording": known.present_keys(heard["recording"])}
    )
    sizes = (heard["events"] + 1).groupby(now["recording"], sort=False).sum()
    added = ImportedSource(events=0, recordings=heard["recording"].nunique(), unlabelled=0)
    for part, recordings in _plan(folder, source, sizes, known):
        old = stored.read_imported_part(folder, source, part)
        before = old.assign(recording=known.present_keys(old["recording"]))
        again = now[now["recording"].isin(before["recording"].unique())]
        replaced = rows_in(before, again, ["table", "recording"])
        if all_audio:
            replaced |= rows_in(before, now, ["table"]) & rows_in(before, again, ["recording"])
        rows = ROWS.frame(rows_of(heard[now["recording"].isin(recordings)]))
        stored.write_imported_part(folder, source, part, ROWS.join(old[~replaced], rows))
        added["events"] += int(rows["is_event"].sum())
        added["unlabelled"] += int((rows["label"] == UNLABELLED).sum())
    stored.list_contents(folder, source)
    return added


def _plan(
    folder: Folder, source: EventSource, sizes: pd.Series, known: EventRecordings
) -> list[tuple[int | None, list[int]]]:
    """Each part to write, with the recordings whose new rows it gets. None is a new part.

    New recordings first fill up the smallest part, so the files do not grow with the imports.
    """
    held = stored.list_contents(folder, source)
    held = held.assign(recording=known.present_keys(held["recording"]))
    again = held[held["recording"].isin(sizes.index)]
    # Two recordings in different parts may since have proved to be one.
    earlier = {part: list[int]() for part in again["part"]}
    for part, own in again.drop_duplicates("recording").groupby("part"):
        earlier[part] += own["recording"].tolist()
    new = sizes[~sizes.index.isin(again["recording"])]
    smallest, filled = None, _ROWS_IN_A_PART
    if len(held) and len(new):
        smallest = held["part"][held["size"].idxmin()]
        filled = min(len(stored.read_imported_part(folder, source, smallest)), _ROWS_IN_A_PART)
    plan: list[tuple[int | None, list[int]]] = []
    for number, own in new.groupby((filled + new.cumsum() - new) // _ROWS_IN_A_PART):
        if number:
            plan.append((None, own.index.tolist()))
        else:
            earlier.setdefault(smallest, []).extend(own.index)
    return [*earlier.items(), *plan]
