"""Read a study's events, a source at a time, ready to summarise."""

from typing import TYPE_CHECKING

from ecoscape.errors import EcoscapeError
from ecoscape.store.events import EventSource, read_sources
from ecoscape.store.folder import Folder

if TYPE_CHECKING:
    import pandas as pd

    from ecoscape.events.patterns import Patterns
    from ecoscape.summaries.selection import Selection


def chosen_sources(folder: Folder, name: str | None = None) -> list[EventSource]:
    """The source of that name or, without a name, all of them with the current detector first."""
    sources = sorted(read_sources(folder), key=lambda source: not source.current)
    chosen = [source for source in sources if name in (None, source.name)]
    if name is not None and not chosen:
        names = ", ".join(source.name for source in sources) or "none"
        raise EcoscapeError(f"{folder} has no source of events {name!r}. It has: {names}.")
    return chosen


def read_patterns(
    folder: Folder,
    source: str | None = None,
    selection: "Selection | None" = None,
    min_probability: float | None = None,
) -> dict[str, "Patterns"]:
    """Each source's examined spans, and those of its events that count."""
    from ecoscape.pipeline.events.judging import read_detections

    sources = read_detections(folder, chosen_sources(folder, source), selection, min_probability)
    return {name: detections.patterns(consume=True) for name, detections in sources.items()}


def label_counts(folder: Folder, source: str) -> "pd.DataFrame":
    """Each label's `detections`, and how many of them are `counted`."""
    from ecoscape.pipeline.events.judging import read_detections
    from ecoscape.pipeline.events.sieves import Sampling

    sources = chosen_sources(folder, source)
    return read_detections(folder, sources, scores=Sampling(size=1))[source].labels


def require_patterns(
    folder: Folder,
    source: str | None = None,
    selection: "Selection | None" = None,
    min_probability: float | None = None,
) -> dict[str, "Patterns"]:
    """As `read_patterns`, but a study without events is an error."""
    if sources := read_patterns(folder, source, selection, min_probability):
        return sources
    raise no_events_yet(folder)


def no_events_yet(folder: Folder) -> EcoscapeError:
    return EcoscapeError(
        f"{folder} has no events yet. Add some with `ecoscape events detect` or "
        "`ecoscape events import`."
    )
