"""The report's chapter on change through time. It is left out unless the data can speak."""

import numpy as np
import xarray as xr

from ecoscape.app.report.page import Chapter, Figure, Prose
from ecoscape.app.report.story import Story
from ecoscape.plots.axes import full_label
from ecoscape.plots.change.trend import change_text
from ecoscape.summaries.change.chorus import Outcome
from ecoscape.summaries.highlights.findings import found_sounds
from ecoscape.words import counted, listed

_MOST_NAMED = 4
# A usual start needs a chorus on this many days, and on half of those that could be judged.
_FEWEST_CHORUS_DAYS = 7


def change_chapter(story: Story) -> Chapter:
    heard = [one.sound.name for one in found_sounds(story.view)]
    parts = [*_trend(story, heard), *_dawn_chorus(story, heard)]
    return Chapter("Change through time", parts)


def may_hide_equipment(story: Story) -> bool:
    """Hiding positions also hides recorders' names, so their changes could pass for a trend."""
    view = story.view
    return bool(story.hider and (len(view.changes) or view.deployments["site"].duplicated().any()))


def _trend(story: Story, heard: list[str]) -> list[Prose | Figure | None]:
    if not heard and story.view.clusters is None:
        return []
    if may_hide_equipment(story):
        return []
    options = {"by": "sound", "clusters": ",".join(heard)} if heard else {}
    if not heard and story.view.sounds:
        options = {"by": "cluster"}
    summary = story.summary("trend", None, **options)
    if summary is None or summary["p"].isel(site=-1).isnull().all():
        return []
    caption = (
        "Each week is compared with the same week of other years, at the same times of day and "
        "with the same equipment. The thin line also allows for whole years that differ."
    )
    return [Prose(trend_sentences(summary)), story.figure("trend", caption, summary, **options)]


def trend_sentences(summary: xr.Dataset) -> str:
    """Of the mean of the sites, or of the only one that could be tested."""
    by, last = summary.attrs["by"], summary.dropna("site", how="all", subset=["p"]).isel(site=-1)
    last = last.dropna(by, subset=["p"])
    where = f"at {last['site'].item()}"
    if summary.attrs["pooled"]:
        where = f"over {counted(int(last['sites'].max()), 'site')}"
    opening = f"From {last['first_year'].min():.0f} to {last['last_year'].max():.0f}, {where},"
    opening = f"Model-labelled: f{opening[1:]}" if by == "sound" else opening
    is_lasting = bool(last["found"].any())
    (found,) = np.nonzero(last["found" if is_lasting else "changed"].to_numpy())
    if not len(found):
        return (
            f"{opening} no {by} shows a trend that stands out from the differences between years. "
            "That does not show that nothing changes: the intervals say how much could be missed."
        )
    found = found[np.argsort(-np.abs(last["per_year"].to_numpy()[found]))]
    named = [last.isel({by: place}) for place in found[:_MOST_NAMED]]
    changes = [f"{full_label(one['label'].item())} by {change_text(one)}" for one in named]
    more = f" In all, {len(found)} changed." if len(found) > _MOST_NAMED else ""
    if not is_lasting:
        more += " Spells of weather do not explain that, but more years must show if it lasts."
    return f"{opening} the share of recorded time changed for {listed(changes)}.{more}"


def _dawn_chorus(story: Story, heard: list[str]) -> list[Prose | Figure | None]:
    """At the site with most minutes, if its clock is trusted."""
    view, site = story.view, story.fullest()
    by = "sound" if "birds" in heard else "class"
    is_doubted = view.cube.indexes["site"].get_loc(site) in view.doubtful_clocks
    if is_doubted or len(story.all.minutes(site).days) < _FEWEST_CHORUS_DAYS:
        return []
    summary = story.summary("onset", site, by=by, of="dawn")
    if summary is None:
        return []
    starts = summary["start"].to_numpy()[summary["confirmed"].to_numpy()]
    judged = int(summary["outcome"].isin([Outcome.FOUND, Outcome.NONE]).sum())
    if len(starts) < max(_FEWEST_CHORUS_DAYS, judged / 2):
        return []
    low, usual, high = (
        _from_sunrise(minutes) for minutes in np.quantile(starts, [0.25, 0.5, 0.75])
    )
    text = (
        f"{'Model-labelled: at' if by == 'sound' else 'At'} {site}, birds rose in a dawn chorus on "
        f"{len(starts):,} of {counted(judged, 'day')}. Its median start was {usual} sunrise, and "
        f"the middle half of the starts lay between {low} and {high}."
    )
    caption = "A start is when birds are half way from their level at night to their top."
    return [Prose(text), story.figure("onset", caption, summary, site=site, by=by, of="dawn")]


def _from_sunrise(minutes: float) -> str:
    return f"{counted(abs(round(minutes)), 'minute')} {'before' if minutes < 0 else 'after'}"
