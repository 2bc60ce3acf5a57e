"""For each sound: whether it is heard beyond the model's false alarms, and when and where."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from scipy import special

from ecoscape.summaries.highlights import contrasts
from ecoscape.summaries.highlights.tallies import (
    MONTHS,
    Counts,
    Light,
    Tallies,
    month_of_year,
    share_in,
    tally,
    tally_sites,
)
from ecoscape.summaries.sounds.record import Scorer, Sound
from ecoscape.summaries.view import StudyView, once_per_view

_CHANCE = 0.05
# Below this, the hours and days in which a model heard a sound are those of its mistakes.
_LEAST_PRECISION = 1 / 3
# An hour is thinly recorded if it has fewer minutes than this, and under a tenth of the fullest.
_THIN_HOUR_MINUTES = 30
_FEWEST_DAYS_A_MONTH = 7
# A span may pass over this many unrecorded hours, as on a schedule of one recording in three hours.
_LONGEST_GAP_HOURS = 2
# A sound belongs to some days or sites if it is this many times commoner there than elsewhere.
_CONCENTRATED = 3
_FEWEST_DAYS = 3
# A span is named for the light that this share of its minutes have.
_LIGHT_SHARES = {Light.NEAR_SUNRISE: 0.8, Light.NEAR_SUNSET: 0.8, Light.NIGHT: 0.9, Light.DAY: 0.9}


class Verdict(StrEnum):
    FOUND = "found"
    WITHIN_FALSE_ALARMS = "within_false_alarms"
    UNTESTED = "untested"
    MOSTLY_WRONG = "mostly_wrong"
    LABELS_ONLY = "labels_only"
    NOT_SCORED = "not_scored"


@dataclass(frozen=True)
class Contrast:
    """Some hours, months, days or sites, as a mask, against the others."""

    chosen: np.ndarray
    inside: Counts
    outside: Counts


@dataclass(frozen=True)
class Finding:
    """Only a sound that was `FOUND` has more than its `total`.

    Attributes
    ----------
    widespread
        Whether its share of all the minutes is itself beyond the false alarms.
    hours, peak, months, days, sites
        Where it is clearly commoner. `peak` is within `hours`, and set against the rest of them.
    at_its_sites
        The tallies of the sites that have it, if `hours` are theirs and not the whole study's.
        `sites` is still None if the other sites recorded at times that cannot be compared.
    extreme_sites
        The rows of the sites with most and least, if it is at many and they differ.
    contrary_sites
        The rows of the sites where it is clearly commoner outside `hours`.
    """

    sound: Sound
    row: int
    verdict: Verdict
    total: Counts
    widespread: bool = False
    hours: Contrast | None = None
    peak: Contrast | None = None
    months: Contrast | None = None
    days: Contrast | None = None
    sites: Contrast | None = None
    at_its_sites: Tallies | None = None
    extreme_sites: tuple[int, int] | None = None
    contrary_sites: tuple[int, ...] = ()


def is_tested(sound: Sound) -> bool:
    return sound.tested and sound.errors_are_measured


def precision_here(sound: Sound) -> Counts | None:
    """Of the study's labelled minutes in which the model heard the sound, those that had it.

    Test clips from elsewhere cannot give this, because it depends on how common the sound is.
    """
    if sound.labelled_hours is None:
        return None
    return Counts(np.array(sound.found), np.array(sound.found + sound.false_alarms))


def _most_false_alarms(sound: Sound) -> float:
    """The upper 95% bound of their rate (Clopper and Pearson)."""
    correct = sound.absent - sound.false_alarms
    return special.betaincinv(sound.false_alarms + 1, correct, 1 - _CHANCE) if correct else 1.0


def least_share(sound: Sound) -> float:
    """Twice the false alarms, or 20 points more, since new places mislead more than a test does."""
    rate = _most_false_alarms(sound)
    return rate + min(rate, 0.2)


def beyond_false_alarms(sound: Sound, counts: Counts, choices: int = 1) -> np.ndarray:
    """Whether false alarms cannot explain each of these counts, of `choices` that were tried."""
    chance = special.bdtrc(counts.heard - 1, counts.scored, _most_false_alarms(sound))
    return (counts.share >= least_share(sound)) & (chance < _CHANCE / choices)


def covered_hours(minutes: np.ndarray) -> np.ndarray:
    """Which hours have minutes enough to speak of."""
    return (minutes > 0) & (minutes >= min(_THIN_HOUR_MINUTES, minutes.max() / 10))


def covered_months(tallies: Tallies, minutes_by_day: np.ndarray) -> np.ndarray:
    days = np.bincount(month_of_year(tallies.days[minutes_by_day > 0]), minlength=MONTHS)
    return days >= _FEWEST_DAYS_A_MONTH


def light_of(minutes_by_light: np.ndarray) -> Light | None:
    fitting = (one for one, s in _LIGHT_SHARES.items() if share_in(minutes_by_light, one) >= s)
    return next(fitting, None)


@once_per_view
def findings(view: StudyView) -> list[Finding]:
    """The sounds that were found, commonest first, and then the others."""
    found = [_examine(view, row, sound) for row, sound in enumerate(view.sounds.values())]
    return sorted(found, key=lambda one: -float(one.total.share) * (one.verdict is Verdict.FOUND))


def found_sounds(view: StudyView) -> list[Finding]:
    """The findings that may be stated, commonest first."""
    return [one for one in findings(view) if one.verdict is Verdict.FOUND]


def _examine(view: StudyView, row: int, sound: Sound) -> Finding:
    tallies = tally(view)
    total = tallies.by_day[row].sum()
    if not total.scored:
        return Finding(sound, row, Verdict.NOT_SCORED, total)
    if sound.scorer is Scorer.LABELS:
        return Finding(sound, row, Verdict.LABELS_ONLY, total)
    if not is_tested(sound):
        return Finding(sound, row, Verdict.UNTESTED, total)
    if (precision := precision_here(sound)) and precision.share < _LEAST_PRECISION:
        return Finding(sound, row, Verdict.MOSTLY_WRONG, total)
    finding = Finding(sound, row, Verdict.FOUND, total, bool(beyond_false_alarms(sound, total)))
    months = _months(tallies, finding)
    finding = replace(finding, months=months, days=None if months else _days(tallies, finding))
    finding = _with_sites(tallies, _with_hours(tallies, finding))
    by_site = tallies.by_place[row].sum((1, 2))
    if not finding.hours and (its_sites := _concentration(sound, by_site)):
        there = tally_sites(view, its_sites.chosen)
        finding = replace(_with_hours(there, finding), at_its_sites=there)
    if finding.widespread or finding.hours or finding.months or finding.days or finding.sites:
        return finding
    return Finding(sound, row, Verdict.WITHIN_FALSE_ALARMS, total)


def _parted(counts: Counts, chosen: np.ndarray, others: np.ndarray) -> tuple[Counts, Counts]:
    """Sums over two sets of bins of the last axis."""
    return counts[..., chosen].sum(-1), counts[..., others].sum(-1)


def _with_hours(tallies: Tallies, finding: Finding) -> Finding:
    by_place = tallies.by_place[finding.row][tallies.timed]
    by_day = tallies.by_day_and_hour[finding.row]
    by_hour = by_day.sum(0)
    covered = covered_hours(by_hour.scored)

    def contrast(within: np.ndarray, most_spans: int) -> Contrast | None:
        best = contrasts.best_spans(by_hour, covered, within, most_spans)
        chosen = contrasts.bridged(best, ~covered, _LONGEST_GAP_HOURS)
        others = within & ~chosen
        inside, outside = _parted(by_hour, chosen, others)
        holds = (
            contrasts.clearly_higher(inside, outside)
            and beyond_false_alarms(finding.sound, inside, len(chosen))
            and contrasts.repeats_daily(*_parted(by_day, chosen, others))
            and contrasts.foretells_each_day(by_day, covered, within, most_spans)
            and contrasts.holds_like_for_like(*_parted(by_place, chosen, others))
        )
        return Contrast(chosen, inside, outside) if holds else None

    whole_day = np.ones_like(covered)
    if (hours := contrast(whole_day, 2) or contrast(whole_day, 1)) is None:
        return finding
    peak = contrast(hours.chosen, 1)
    if peak and 2 * peak.chosen.sum() > hours.chosen.sum():
        peak = None
    inside, outside = _parted(by_place.sum(1), hours.chosen, ~hours.chosen)
    rows = np.flatnonzero(tallies.timed)
    contrary = [
        int(row)
        for n, row in enumerate(rows)
        if contrasts.clearly_higher(outside[n], inside[n], len(rows))
        and beyond_false_alarms(finding.sound, outside[n], len(rows))
    ]
    return replace(finding, hours=hours, peak=peak, contrary_sites=tuple(contrary))


def _months(tallies: Tallies, finding: Finding) -> Contrast | None:
    by_place, by_day = tallies.by_place[finding.row], tallies.by_day[finding.row]
    by_month, covered = by_place.sum((0, 2)), covered_months(tallies, by_day.scored)
    chosen = contrasts.best_spans(by_month, covered)
    inside, outside = _parted(by_month, chosen, ~chosen)
    days = chosen[month_of_year(tallies.days)]
    holds = (
        contrasts.clearly_higher(inside, outside)
        and beyond_false_alarms(finding.sound, inside, MONTHS)
        and contrasts.days_differ(by_day[days], by_day[~days])
        and contrasts.holds_like_for_like(by_place[:, chosen].sum(1), by_place[:, ~chosen].sum(1))
    )
    return Contrast(chosen, inside, outside) if holds else None


def _concentration(sound: Sound, counts: Counts) -> Contrast | None:
    """The days or sites where a sound is found, if in the others it is not."""
    choices = int(np.count_nonzero(counts.scored))
    chosen = beyond_false_alarms(sound, counts, choices)
    inside, outside = _parted(counts, chosen, ~chosen)
    holds = (
        contrasts.clearly_higher(inside, outside, choices)
        and inside.share >= _CONCENTRATED * outside.share
        and not beyond_false_alarms(sound, outside)
    )
    return Contrast(chosen, inside, outside) if holds else None


def _days(tallies: Tallies, finding: Finding) -> Contrast | None:
    # A sound of a few sites would seem to belong to the days on which those sites recorded.
    if finding.widespread and _concentration(
        finding.sound, tallies.by_place[finding.row].sum((1, 2))
    ):
        return None
    by_day = tallies.by_day[finding.row]
    days, found = np.count_nonzero(by_day.scored), _concentration(finding.sound, by_day)
    return found if found and days >= max(_FEWEST_DAYS, 2 * found.chosen.sum()) else None


def _with_sites(tallies: Tallies, finding: Finding) -> Finding:
    by_place = tallies.by_place[finding.row]
    by_site = by_place.sum((1, 2))
    if found := _concentration(finding.sound, by_site):
        sides = by_place[found.chosen].sum(0), by_place[~found.chosen].sum(0)
        # If nothing else shows the sound, the sentence must say where it was, comparable or not.
        if contrasts.holds_like_for_like(*sides) or not finding.widespread:
            return replace(finding, sites=found)
    # A site with a handful of minutes would have the highest or the lowest share by chance.
    (rows,) = np.nonzero(by_site.scored >= np.median(by_site.scored[by_site.scored > 0]) / 4)
    most, least = rows[by_site.share[rows].argmax()], rows[by_site.share[rows].argmin()]
    differ = (
        contrasts.clearly_higher(by_site[most], by_site[least], len(rows) ** 2)
        and by_site.share[most] > _most_false_alarms(finding.sound)
        and contrasts.holds_like_for_like(by_place[most], by_place[least])
    )
    return replace(finding, extreme_sites=(int(most), int(least))) if differ else finding
