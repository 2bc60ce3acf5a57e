"""Each kind of event summary as figures."""

from collections.abc import Collection, Mapping
from typing import Any

from ecoscape.errors import EcoscapeError
from ecoscape.events.patterns import Patterns
from ecoscape.events.summaries.activity import totals
from ecoscape.plots import events as plots
from ecoscape.plots.figure import stacked

MOST_LABELS = 6
_MOST_DAYS = 7
_MOST_SITES = 4
_MOST_ROWS = 40


def event_figure(kind: str, sources: Mapping[str, Patterns]) -> Any:
    """Draw one summary of events that are not in a study. `Study.events.plot` draws a study's.

    Parameters
    ----------
    kind : str
        A kind of `Patterns.table`, such as "timeline", "periods" or "disturbance".
    sources : dict of str to Patterns
        The sets of events by name. Each gets its own panels.

    Returns
    -------
    A HoloViews figure, which a notebook shows.

    Examples
    --------
    >>> from ecoscape.synthetic.events import simulated_events
    >>> week = ecoscape.events.Patterns(*simulated_events(days=7))
    >>> figure = event_figure("periods", {"simulated": week})
    """
    drawn = [panel for name, patterns in sources.items() for panel in panels(kind, name, patterns)]
    if not drawn:
        needs = (
            "birds and humans at one site"
            if kind in ("correlation", "disturbance")
            else "examined time"
        )
        raise EcoscapeError(
            f"There is too little to draw {kind!r}, which needs {needs}. See what there is with "
            "`ecoscape events summary`."
        )
    return stacked(drawn)


def panels(kind: str, source: str, patterns: Patterns) -> list[Any]:
    """No panels if the source has nothing to show. Of many sites, those with the most events."""
    labels = patterns.foremost_labels(MOST_LABELS)
    colours = plots.label_colours(labels, patterns.bird_labels, patterns.human_labels)
    counts = patterns.events["site"].value_counts().reindex(patterns.examined["site"].unique())
    busiest = counts.sort_values(ascending=False, kind="stable").index
    if kind == "timeline":
        return _timelines(source, patterns, busiest[:_MOST_SITES], colours)
    table = patterns.table(kind)
    if kind == "correlation":
        table, title = table.dropna(subset="r"), f"Birds and people in the same second ({source})"
        return [plots.correlations(table, title)] if len(table) else []
    if kind == "disturbance":
        table, title = table.dropna(subset="ratio"), f"Birds around people's visits ({source})"
        return [plots.disturbance(table, title)] if len(table) else []
    table = table[table["label"].isin(labels)]
    if table.empty:
        return []
    if kind == "periods":
        return [plots.rates(table, "window", colours, f"Events by period ({source})")]
    if kind == "sites":
        table = table[table["site"].isin(busiest[:_MOST_ROWS])]
        return [plots.rates(table, "site", colours, f"Events by site ({source})")]
    by_site = table[table["site"].isin(busiest[:_MOST_SITES])].groupby("site")
    if kind == "activity":
        return [
            plots.rates(totals(rows, ["window"]), "window", colours, f"Events at {site} ({source})")
            for site, rows in by_site
        ]
    by = "week" if kind == "drift" else "day"
    lasting = [(site, rows) for site, rows in by_site if rows[by].nunique() > 1]
    return [
        plots.rates_over_time(rows, by, colours, f"Events by {by} at {site} ({source})")
        for site, rows in lasting or by_site
    ]


def _timelines(
    source: str, patterns: Patterns, sites: Collection[str], colours: dict[str, str]
) -> list[Any]:
    marks = patterns.marks(sites, _MOST_DAYS + 1)
    drawn = []
    for (site, _), rows in marks.groupby(["site", "window"], sort=False) if len(marks) else ():
        title = f"Events at {site} ({source})"
        if rows["day"].nunique() > _MOST_DAYS:
            rows = rows[rows["day"] > rows["day"].min()]
            title += f", the latest {_MOST_DAYS} days"
        drawn.append(plots.timeline(rows, colours, title, _clock(patterns, site)))
    return drawn


def _clock(patterns: Patterns, site: str) -> str:
    places = patterns.places
    return str(places["clock"][site]) if places is not None and "clock" in places else "as given"
