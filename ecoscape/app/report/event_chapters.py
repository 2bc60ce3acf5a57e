"""The report's chapters on sound events: one for each source."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ecoscape.pipeline.events.reading import chosen_sources
from ecoscape.store.events import DETECTOR
from ecoscape.store.folder import Folder

if TYPE_CHECKING:
    from ecoscape.app.report.positions import PositionHider
    from ecoscape.app.report.rendering import Section
    from ecoscape.events.patterns import Patterns

_HEADINGS = {
    "window": "Period",
    "label": "Label",
    "examined_hours": "Hours examined",
    "frequency": "Events (F)",
    "duration": "Seconds (D)",
    "mean_length": "Mean seconds (D/F)",
    "per_hour": "Per hour",
    "validation": "Validation",
}
_OF_AUDIO = ["file", "offset", "seconds", "channel"]
_DECIMALS = {"examined_hours": 3, "duration": 1, "mean_length": 1, "per_hour": 1}
_LEFT_OUT = (
    "The events are left out, because the table of answers or of thresholds has a fault. "
    "`ecoscape events validate STUDY` says where."
)
_FROM_DETECTOR = (
    "These labels are a model's. Listen to some before trusting them. A detector gives each moment "
    "one label, so a voice hides the birds behind it and pulls their correlation down; the "
    "comparison after visits is free of that."
)


def events_in_report(
    folder: Folder, hider: "PositionHider | None" = None
) -> tuple[list["Section"], dict[int, str]]:
    """The chapters, and a sentence on its species for each cluster's card."""
    if not (sources := chosen_sources(folder)):
        return [], {}
    from ecoscape.app.report.rendering import Section
    from ecoscape.app.report.species_chapter import species_section
    from ecoscape.pipeline.events.answers import FaultyAnswers
    from ecoscape.pipeline.events.judging import read_detections
    from ecoscape.pipeline.naming.minutes import Minutes
    from ecoscape.pipeline.species.in_clusters import cluster_sentences

    try:
        read = read_detections(folder, sources)
    except FaultyAnswers:  # A slip in a spreadsheet must not stop a nightly run.
        return [Section("Sound events", _LEFT_OUT)], {}

    def safe(label: str) -> str:
        return hider.name(label, "label") if hider else label

    cards = cluster_sentences(Minutes(folder), read.values(), safe)
    # Chapters do not need to find the audio, and a large study needs the memory.
    read = {
        name: replace(one, events=one.events.drop(columns=_OF_AUDIO)) for name, one in read.items()
    }
    sections: list[Section] = []
    for name, detections in read.items():
        title = hider.name(name, "source") if hider else name
        sections += filter(None, [species_section(folder, detections, title, safe)])
        patterns = detections.patterns(consume=True)
        patterns = _without_positions(patterns, hider) if hider else patterns
        sections.append(_section(title, patterns, detections.source.kind == DETECTOR))
    return sections, cards


def _without_positions(patterns: "Patterns", hider: "PositionHider") -> "Patterns":
    """Sunrise still matches visits with quiet periods, but no figure or table here shows it."""
    places, judged = patterns.places, patterns.validation
    return replace(
        patterns,
        events=hider.rows(patterns.events),
        examined=hider.rows(patterns.examined),
        places=None if places is None else places.set_axis(hider.names(places.index, "site")),
        listened_for=[hider.name(label, "label") for label in patterns.listened_for],
        validation=None if judged is None else judged.set_axis(hider.names(judged.index, "label")),
    )


def _section(name: str, patterns: "Patterns", detected: bool) -> "Section":
    from ecoscape.app import event_findings as words
    from ecoscape.app.event_figures import MOST_LABELS, panels
    from ecoscape.app.report.rendering import Section

    patterns = replace(patterns, rates_of=patterns.foremost_labels(MOST_LABELS))
    days = patterns.table("days")["day"].nunique()
    shown = {
        "timeline": True,
        "periods": True,
        "sites": patterns.examined["site"].nunique() > 1,
        "days": days > 1,
        "drift": patterns.table("drift")["week"].nunique() > 1,
        "disturbance": True,
        "correlation": True,
    }
    paragraphs = [
        f"{words.overview(patterns)} Every rate is over that time alone. "
        + (_FROM_DETECTOR if detected else ""),
        *words.on_thresholds(patterns),
        *words.sentences(patterns, list(shown)),
    ]
    periods = patterns.table("periods")
    return Section(
        f"Sound events: {name}",
        "\n\n".join(paragraphs),
        [panel for kind in shown if shown[kind] for panel in panels(kind, name, patterns)],
        [periods[list(_HEADINGS)].round(_DECIMALS).rename(columns=_HEADINGS)]
        if len(periods)
        else [],
    )
