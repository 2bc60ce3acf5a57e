"""What is heard and when, in the sentences that open a report and end a run."""

import calendar

import numpy as np

from ecoscape.results.heard import Heard, HeardSound, SoundAccuracy
from ecoscape.summaries.highlights.contrasts import runs
from ecoscape.summaries.highlights.descriptions import LIGHT_WORDS, hours_text
from ecoscape.summaries.highlights.findings import (
    Contrast,
    Finding,
    Verdict,
    beyond_false_alarms,
    covered_hours,
    findings,
    found_sounds,
    least_share,
    light_of,
    precision_here,
)
from ecoscape.summaries.highlights.tallies import HOURS, MONTHS, Counts, Light, Tallies, tally
from ecoscape.summaries.sounds.record import Sound
from ecoscape.summaries.view import StudyView
from ecoscape.words import counted, first_few, listed

# "Mainly" is said of hours that hold this share of a sound's minutes, and else "most often".
_MAINLY = 0.75
# Below this many minutes a share is given as a count.
_FEW_MINUTES = 20
# Below this share at the other hours, nobody would read anything into it.
_WORTH_A_DOUBT = 0.005
_MOST_NAMED = 3
_MOST_SPANS = 4


def what_is_heard(view: StudyView, study: str = "STUDY") -> Heard:
    """`study` is how the commands in the sentences name the study."""
    if not view.sounds:
        return Heard(
            model_labelled=True,
            sentences=[],
            notes=[_how_to_add_sounds(view, study)],
            accuracy=[],
            how_to_check="",
            sounds=[],
        )
    tallies, found = tally(view), findings(view)
    sounds = [_sound(tallies, finding) for finding in found]
    stated = [finding.sound for finding in found_sounds(view)]
    return Heard(
        model_labelled=True,
        sentences=[sound["text"] for sound in sounds if sound["text"]],
        notes=[*_not_stated(found), *_limits(view, tallies, stated)],
        accuracy=list(map(_accuracy, stated)),
        how_to_check=(
            f"To check the labels, run `ecoscape explore {study}` and answer on its page Sounds. "
            f"Then `ecoscape sounds {study}` measures the accuracy on your own recordings."
        ),
        sounds=sounds,
    )


def percent(counts: Counts) -> str:
    """Rounding never turns a few minutes into none, or nearly all into all."""
    text = f"{float(counts.share):.0%}"
    if 0 < counts.heard < counts.scored:
        return {"0%": "under 1%", "100%": "over 99%"}.get(text, text)
    return text


def _how_to_add_sounds(view: StudyView, study: str) -> str:
    opening = "This study has no sounds yet, so nothing is said of birds, insects, rain or people."
    if view.spectra is None:
        return (
            f"{opening} Its minutes came from tables. If you have labelled some of them, "
            f"`ecoscape sounds {study} --labels TABLE` learns to label the rest."
        )
    return f"{opening} `ecoscape run AUDIO -o {study} --add-set sounds` adds them from the audio."


def _sound(tallies: Tallies, finding: Finding) -> HeardSound:
    sound, accuracy = finding.sound, None
    if sound.errors_are_measured:
        accuracy = SoundAccuracy(
            auc=sound.auc,
            present=sound.present,
            found=sound.found,
            absent=sound.absent,
            false_alarms=sound.false_alarms,
            basis=sound.basis,
        )
    return HeardSound(
        sound=sound.name,
        scorer=sound.scorer.value,
        verdict=finding.verdict.value,
        minutes=int(finding.total.heard),
        scored_minutes=int(finding.total.scored),
        hours=list(map(list, runs(finding.hours.chosen))) if finding.hours else [],
        text=_text(tallies, finding) if finding.verdict is Verdict.FOUND else "",
        accuracy=accuracy,
    )


def _text(tallies: Tallies, finding: Finding) -> str:
    """The first sentence names the sound, and the others refer back to it."""
    name = finding.sound.name
    is_plural = name.endswith("s") and not name.endswith(("ss", "us"))
    verb, pronoun = ("were", "They") if is_plural else ("was", "It")
    clauses = []
    if finding.hours and not finding.at_its_sites:
        clauses.append(_hours(tallies, finding, finding.hours))
    elif finding.widespread:
        clauses.append(_overall(tallies, finding))
    if finding.months:
        inside, outside = percent(finding.months.inside), percent(finding.months.outside)
        when = _months(finding.months.chosen)
        clauses.append(f"most {when} ({inside}, against {outside} in other months)")
    if finding.days:
        clauses.append(_days(tallies, finding, finding.days))
    if finding.sites:
        clauses.append(_sites(tallies, finding, finding.sites))
    if finding.extreme_sites:
        by_site = tallies.by_place[finding.row].sum((1, 2))
        most, least = (f"{tallies.sites[n]} ({percent(by_site[n])})" for n in finding.extreme_sites)
        clauses.append(f"most at {most} and least at {least}")
    subjects = [name[0].upper() + name[1:], *[pronoun] * (len(clauses) - 1)]
    if finding.hours and finding.at_its_sites:
        there = finding.at_its_sites
        names = there.sites[there.by_place.scored[finding.row].any(axis=(1, 2))].tolist()
        where = "There" if finding.sites else f"At {first_few(names, _MOST_NAMED)}"
        subjects.append(f"{where} {pronoun.lower()}")
        clauses.append(_hours(there, finding, finding.hours))
    said = [f"{s} {verb} heard {c}." for s, c in zip(subjects, clauses, strict=True)]
    return " ".join([*said, *_doubts(finding)])


def _doubts(finding: Finding) -> list[str]:
    """What the study's own labels say against a finding, to be read together with it."""
    doubts, precision = [], precision_here(finding.sound)
    if finding.hours and finding.sound.labelled_hours is not None:
        labelled = np.isin(np.flatnonzero(finding.hours.chosen), finding.sound.labelled_hours)
        if labelled.mean() < 0.5:
            doubts.append("Most of the hours named here have too few labels for a check.")
    if precision and precision.share < 0.5:
        doubts.append(
            f"This is uncertain: the model was right in only {precision.heard:,} of the "
            f"{precision.scored:,} labelled minutes in which it heard this sound."
        )
    return doubts


def _overall(tallies: Tallies, finding: Finding) -> str:
    total = finding.total
    if total.scored < _FEW_MINUTES:
        return f"in {total.heard} of the {counted(int(total.scored), 'recorded minute')}"
    by_hour = tallies.by_day_and_hour[finding.row].sum(0)
    always = beyond_false_alarms(finding.sound, by_hour).all()
    return f"{'at all hours, ' if always else ''}in {percent(total)} of the recorded minutes"


def _hours(tallies: Tallies, finding: Finding, hours: Contrast) -> str:
    def spans(chosen: np.ndarray, named: Light) -> str:
        said = []
        for start, end in runs(chosen):
            within = np.arange(start, end if end > start else end + HOURS) % HOURS
            light = light_of(tallies.light_by_hour[finding.row, within].sum(axis=0))
            times = hours_text(start, end)
            said.append(
                f"{LIGHT_WORDS[light]} ({times})" if light and light in named else f"from {times}"
            )
        return listed(said)

    is_mainly = hours.inside.heard >= _MAINLY * (hours.inside.heard + hours.outside.heard)
    whole_day = tallies.by_day_and_hour.scored[finding.row].any(axis=0).all()
    outside = percent(hours.outside)
    if _WORTH_A_DOUBT <= hours.outside.share < least_share(finding.sound):
        outside += " (perhaps false alarms)"
    text = (
        f"{'mainly' if is_mainly else 'most often'} {spans(hours.chosen, ~Light(0))}: in "
        f"{percent(hours.inside)} of the minutes then, against {outside} at other "
        f"{'hours' if whole_day else 'recorded hours'}"
    )
    if finding.peak:
        when = spans(finding.peak.chosen, Light.NEAR_SUNRISE | Light.NEAR_SUNSET)
        text += f". The peak was {when}, at {percent(finding.peak.inside)}"
    if finding.contrary_sites:
        sites = first_few(tallies.sites[list(finding.contrary_sites)].tolist(), _MOST_NAMED)
        text += f". At {sites} the other hours had more"
    return text


def _months(chosen: np.ndarray) -> str:
    said = []
    for start, end in runs(chosen):
        first, last = calendar.month_name[start + 1], calendar.month_name[end]
        said.append(f"in {first}" if first == last else f"from {first} to {last}")
    return listed(said)


def _days(tallies: Tallies, finding: Finding, days: Contrast) -> str:
    by_day = tallies.by_day[finding.row]
    most = np.argmax(by_day.share * days.chosen)
    day = tallies.days[most].item()
    best = f"{day.day} {day:%B %Y} ({percent(by_day[most])} of that day's minutes)"
    if days.chosen.sum() == 1:
        return f"clearly on one of the {np.count_nonzero(by_day.scored):,} days, {best}"
    return (
        f"clearly on {days.chosen.sum():,} of the {np.count_nonzero(by_day.scored):,} days, "
        f"most on {best}"
    )


def _sites(tallies: Tallies, finding: Finding, sites: Contrast) -> str:
    by_site = tallies.by_place[finding.row].sum((1, 2))
    rows = [row for row in np.argsort(-by_site.share, kind="stable") if sites.chosen[row]]
    named = listed([f"{tallies.sites[n]} ({percent(by_site[n])})" for n in rows[:_MOST_NAMED]])
    of_all = np.count_nonzero(by_site.scored)
    if len(rows) <= _MOST_NAMED:
        return f"clearly only at {named}"
    return f"clearly at {len(rows):,} of the {of_all:,} sites, most at {named}"


def _not_stated(found: list[Finding]) -> list[str]:
    def names(verdict: Verdict) -> str:
        return listed([finding.sound.name for finding in found if finding.verdict is verdict])

    notes, faint = [], [one for one in found if one.verdict is Verdict.WITHIN_FALSE_ALARMS]
    if never := listed([one.sound.name for one in faint if not one.total.heard]):
        notes.append(f"Not heard in any minute: {never}. The model can miss faint sounds.")
    if unclear := listed([one.sound.name for one in faint if one.total.heard]):
        notes.append(
            f"Not clearly heard: {unclear}. The model's false alarms could explain what "
            "it found. This does not prove absence."
        )
    if untested := names(Verdict.UNTESTED):
        notes.append(
            f"Left out until you have checked them: {untested}. No test has yet shown these "
            "labels to be right."
        )
    if wrong := names(Verdict.MOSTLY_WRONG):
        notes.append(
            f"Left out as unreliable: {wrong}. Of the labelled minutes in which the model heard "
            "such a sound, under a third had it. More labels may help."
        )
    if labelled := [one for one in found if one.verdict is Verdict.LABELS_ONLY]:
        shares = [f"{f.sound.name} in {percent(f.total)} of {f.total.scored:,}" for f in labelled]
        notes.append(
            f"No model could tell {names(Verdict.LABELS_ONLY)} from this study's values. Among "
            f"the labelled minutes, people heard {listed(shares)}."
        )
    if unscored := names(Verdict.NOT_SCORED):
        notes.append(f"No usable minute has a score for {unscored}.")
    return notes


def _limits(view: StudyView, tallies: Tallies, stated: list[Sound]) -> list[str]:
    notes, scored = [], int(tallies.silent_by_cluster.scored.sum())
    if 0 < scored < tallies.minutes:
        notes.append(
            f"Only {scored:,} of the {tallies.minutes:,} usable minutes have scores for sounds. "
            "The shares are of those."
        )
    if not stated:
        return notes
    notes += _on_clocks(view, tallies)
    covered = covered_hours(tallies.by_day_and_hour.scored.sum(axis=1).max(axis=0))
    if covered.any() and not covered.all():
        notes.append(
            f"The recordings cover {_some_hours(covered)}, so they say nothing of the rest of the "
            "day."
        )
    return notes + _on_labels(tallies, stated, covered)


def _some_hours(hours: np.ndarray) -> str:
    spans = runs(hours)
    if len(spans) > _MOST_SPANS:
        return f"only {hours.sum()} of the day's 24 hours"
    return f"only the hours from {listed([hours_text(*span) for span in spans])}"


def _on_clocks(view: StudyView, tallies: Tallies) -> list[str]:
    notes, has_scores = [], tallies.by_place.scored.any(axis=(0, 2, 3))
    doubtful = np.isin(np.arange(len(tallies.sites)), view.doubtful_clocks)
    other_clock = "no time zone is known"
    if not tallies.zone_known:
        other_clock = "the time zone is known, unlike at the other sites"
    for sites, why in (
        (doubtful, "the clock may be wrong"),
        (~tallies.timed & ~doubtful, other_clock),
    ):
        if names := tallies.sites[sites & has_scores].tolist():
            notes.append(f"The hours leave out {first_few(names, _MOST_NAMED)}, where {why}.")
    if tallies.timed.any() and tallies.zone_known:
        notes.append("Hours are in local standard time, without summer time.")
    elif tallies.timed.any():
        notes.append(
            "Hours are by the recorder's clock, which may not be local time. Give the position in "
            "the study's sites.csv to see them against sunrise and sunset."
        )
    return notes


def _on_labels(tallies: Tallies, stated: list[Sound], recorded_hours: np.ndarray) -> list[str]:
    """The recorded hours and months in which the study's own model had nothing to learn from."""
    recorded_months = tallies.by_place.scored.any(axis=(0, 1, 3))
    lacking: dict[str, list[str]] = {}
    for sound in stated:
        if sound.labelled_hours is not None:
            hours = np.isin(np.arange(HOURS), sound.labelled_hours)
            if (recorded_hours & ~hours).any():
                lacking.setdefault(f"are enough for {_some_hours(hours)}", []).append(sound.name)
        if sound.labelled_months is not None:
            months = np.isin(np.arange(MONTHS) + 1, sound.labelled_months)
            if (recorded_months & ~months).any():
                lacking.setdefault(f"are enough only {_months(months)}", []).append(sound.name)
    return [
        f"The minutes that you labelled for {listed(names)} {when}. At other times the accuracy "
        "is unknown."
        for when, names in lacking.items()
    ]


def measured_rates(sound: Sound) -> tuple[str, str]:
    """The share of test clips with the sound that were found, and the false alarms of the rest."""
    counts = Counts(
        np.array([sound.found, sound.false_alarms]), np.array([sound.present, sound.absent])
    )
    return percent(counts[0]), percent(counts[1])


def _accuracy(sound: Sound) -> str:
    found, false_alarms = measured_rates(sound)
    return (
        f"In tests the model found {sound.name} in {found} of {sound.present:,} clips that had "
        f"the sound, and in {false_alarms} of {sound.absent:,} that did not (measured on "
        f"{sound.basis})."
    )
