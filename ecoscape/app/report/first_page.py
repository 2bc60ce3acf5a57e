"""The report's first chapter: what is heard and when, with one figure and the model's accuracy."""

import calendar

import numpy as np
import pandas as pd

from ecoscape.app import heard_words
from ecoscape.app.report import words
from ecoscape.app.report.commands import plot_command
from ecoscape.app.report.page import Bar, Chapter, FirstPage, Prose, Rows, SoundRow
from ecoscape.app.report.positions import PositionHider
from ecoscape.summaries.colours import sound_colours
from ecoscape.summaries.highlights.findings import (
    Finding,
    covered_hours,
    covered_months,
    found_sounds,
    is_tested,
)
from ecoscape.summaries.highlights.tallies import Counts, Tallies, tally
from ecoscape.summaries.sounds.record import Scorer
from ecoscape.summaries.view import StudyView

TITLE = "What is heard"
_FEWEST_MONTHS = 3
# With fewer minutes, bars by hour would look like a daily pattern.
_FEWEST_MINUTES = 20


def first_page(view: StudyView, hider: PositionHider | None = None) -> Chapter:
    heard = heard_words.what_is_heard(view)
    if not view.sounds:
        return Chapter(TITLE, list(map(Prose, heard["notes"])))
    tallies, colours = tally(view), sound_colours(view.sounds)
    stated = found_sounds(view)
    rows = [
        _row(tallies, finding, text, colours[finding.sound.name])
        for finding, text in zip(stated, heard["sentences"], strict=True)
    ]
    caption = (
        "A bar shows the share of the recorded minutes in which the model heard the sound, from 0 "
        "to 100%. A minute can have several sounds. "
    )
    if any(bar.share is None for row in rows for bar in (*row.hours, *row.months)):
        caption += "Stripes mark times with too few recordings. "
    has_bars = any(row.hours or row.months for row in rows)
    caption = (caption if has_bars else "") + words.short_recordings(view)
    sounds = [finding.sound.name for finding in stated]
    # The bars by hour are of the sites that share one clock.
    has_scores = tallies.by_place.scored.any(axis=(0, 2, 3))
    sites = None if tallies.timed[has_scores].all() else tallies.sites[tallies.timed].tolist()
    options = {"by": "sound", "clusters": sounds, "site": sites}
    saves_hours = plot_command("hourly", options, hider) if has_bars else ""
    page = FirstPage(
        rows, caption, heard["notes"], _accuracy(stated), heard["how_to_check"], saves_hours
    )
    return Chapter(TITLE, [page, _accuracy_rows(view), _site_rows(tallies, stated)])


def _row(tallies: Tallies, finding: Finding, text: str, colour: str) -> SoundRow:
    by_hour = tallies.by_day_and_hour[finding.row].sum(0)
    hours = _bars(by_hour, covered_hours(by_hour.scored), [f"{h:02}:00" for h in range(24)])
    covered, months = covered_months(tallies, tallies.by_day.scored[finding.row]), []
    if covered.sum() >= _FEWEST_MONTHS:
        months = _bars(tallies.by_place[finding.row].sum((0, 2)), covered, calendar.month_name[1:])
    has_hours = by_hour.scored.sum() >= _FEWEST_MINUTES
    return SoundRow(finding.sound.name, colour, text, hours if has_hours else [], months)


def _bars(counts: Counts, covered: np.ndarray, labels: list[str]) -> list[Bar]:
    return [
        Bar(
            label,
            float(counts.share[n]),
            f"{heard_words.percent(counts[n])} of {counts.scored[n]:,} minutes",
        )
        if covered[n]
        else Bar(label, None, "too few recordings")
        for n, label in enumerate(labels)
    ]


def _accuracy(stated: list[Finding]) -> str:
    """One line for a reader who will not open the table."""
    rates = [(f.sound, *heard_words.measured_rates(f.sound)) for f in stated]
    if not rates:
        return ""
    bases = "; ".join(dict.fromkeys(finding.sound.basis for finding in stated))
    found = ", ".join(f"{s.name} {share} of {s.present:,}" for s, share, _ in rates)
    wrong = ", ".join(f"{s.name} {share} of {s.absent:,}" for s, _, share in rates)
    return (
        f"In test recordings that had the sound, the model found it this often: {found}. In those "
        f"that did not, it gave a false alarm this often: {wrong}. This was measured on {bases}."
    )


def _accuracy_rows(view: StudyView) -> Rows:
    rows = []
    for sound in view.sounds.values():
        row = {"sound": sound.name, "tested": "yes" if is_tested(sound) else "no"}
        if sound.errors_are_measured:
            found, false_alarms = heard_words.measured_rates(sound)
            row |= {
                "found": f"{found} of {sound.present:,}",
                "false alarms": f"{false_alarms} of {sound.absent:,}",
            }
        if sound.scorer is Scorer.LABELS:
            row["tested"] = "cannot be told"
        if sound.auc is not None:
            row["AUC"] = f"{sound.auc:.2f}"
        rows.append(row | {"measured on": sound.basis})
    columns = ["sound", "tested", "found", "false alarms", "AUC", "measured on"]
    return Rows(pd.DataFrame(rows, columns=columns), "How each sound was tested")


def _site_rows(tallies: Tallies, stated: list[Finding]) -> Rows | None:
    by_site = tallies.by_place.sum((2, 3))
    (sites,) = np.nonzero(by_site.scored.any(axis=0))
    if len(sites) < 2 or not stated:
        return None
    frame = pd.DataFrame({"site": tallies.sites[sites], "minutes": by_site.scored.max(0)[sites]})
    for finding in stated:
        cells = (by_site[finding.row, site] for site in sites)
        shares = [heard_words.percent(cell) if cell.scored else "" for cell in cells]
        frame.insert(frame.shape[1], finding.sound.name, shares, allow_duplicates=True)
    title = f"Each site's share of minutes, false alarms included ({len(sites):,})"
    return Rows(frame, title, most=len(sites))
