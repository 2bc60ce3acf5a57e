"""The report's chapter on sound levels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.app.kinds import TABLE, plot_summary
from ecoscape.app.report.change import may_hide_equipment
from ecoscape.app.report.page import FEW_SITES, Chapter, Figure, Prose, Rows
from ecoscape.app.report.story import Story
from ecoscape.errors import EcoscapeError
from ecoscape.levels.calibration import WATER
from ecoscape.plots.change.trend import change_text
from ecoscape.plots.saving import as_json
from ecoscape.summaries.levels.common import PERIODS, WEATHER, WHOLE_DAY
from ecoscape.summaries.levels.engines import ENGINES
from ecoscape.summaries.levels.scales import calibration_notes
from ecoscape.summaries.selection import Selection, select
from ecoscape.summaries.sounds.record import Scorer
from ecoscape.words import listed

_CAPTIONS = {
    "levels": "The level at each hour, and that of the day, the evening and the night.",
    "long-term-spectrogram": "Unweighted third-octave bands through the whole record.",
    "percentile-spectra": "In each band, the levels that some shares of the minutes exceeded. The "
    "lowest curves may be the recorder's own noise.",
    "engine-noise": "The natural background is the level of the minutes without engines at the "
    "same hour.",
}


def levels_chapter(story: Story) -> Chapter:
    view = story.view
    if view.calibrations is None:
        return Chapter("")
    notes = [Prose(note) for note in calibration_notes(view, story.all.recording)]
    summaries = _summaries(story.all, "levels", story.all.recording)
    if not summaries:
        return Chapter("Sound levels", notes or [Prose("No usable minute has a sound level.")])
    sites = [site for site in story.sizes().index if site in summaries][:FEW_SITES]
    figures = [_figure(story, "levels", summaries, sites)]
    for kind in ("long-term-spectrogram", "percentile-spectra"):
        figures.append(_figure(story, kind, _summaries(story.all, kind, sites), sites))
    table = _period_table(story, summaries)
    parts = [_opening(table), *notes, Rows(table, most=2 * len(summaries) + 20), *figures]
    return Chapter("Sound levels", [*parts, *_engines(story, summaries, sites), *_trend(story)])


def _opening(table: pd.DataFrame) -> Prose:
    """It explains only what the table has."""
    sentences = ["Levels are averaged as energy, so a few loud minutes can set a mean."]
    if (table["Level"] == "LAeq").any():
        sentences.append("In air they are A-weighted (LAeq).")
    if (table["Level"] == "LZeq").any():
        sentences.append("In water they are unweighted (LZeq).")
    sentences.append("The day is from 07:00, the evening from 19:00 and the night from 23:00.")
    if "Lden" in table:
        sentences.append("Lden joins them, with 5 dB added to the evening and 10 dB to the night.")
    if "Background" in table:
        sentences.append("The background is the median of the minutes' LA90.")
    sentences.append(
        "Wind and rain are included unless a column says otherwise. A level describes only the "
        "hours that were recorded. Where a site is calibrated for only part of the time, only "
        "that part counts."
    )
    return Prose(" ".join(sentences))


def _summaries(selection: Selection, kind: str, sites: Sequence[str]) -> dict[str, xr.Dataset]:
    """Of the sites that have levels. Notes tell of those whose calibration has a mistake."""
    found = {}
    for site in sites:
        try:
            summary = TABLE[kind].summary(selection.only(site))
        except EcoscapeError:
            continue
        if summary["minutes"].any():
            found[site] = summary.expand_dims(site=[site])
    return found


def _rows(kind: str, summaries: dict[str, xr.Dataset]) -> pd.DataFrame:
    """With the setting in the name of each site that has several."""
    rows = pd.concat(map(TABLE[kind].rows, summaries.values()), ignore_index=True)
    several = rows.groupby("site")["setting"].transform("nunique") > 1
    return rows.assign(name=rows["site"].mask(several, rows["site"] + " (" + rows["setting"] + ")"))


def _figure(
    story: Story, kind: str, summaries: dict[str, xr.Dataset], sites: Sequence[str]
) -> Figure | None:
    panels = {s: as_json(plot_summary(kind, summaries[s])) for s in sites if s in summaries}
    return story.site_panels(kind, _CAPTIONS[kind], panels)


def _has_model_for(story: Story, *sounds: str) -> bool:
    known = story.view.sounds
    return all(sound in known and known[sound].scorer is not Scorer.LABELS for sound in sounds)


def _sites_in_air(story: Story, sites: Sequence[str]) -> list[str]:
    """The sounds model has never heard water."""
    table = story.view.calibrations
    assert table is not None
    in_water = set(table.loc[table["medium"] == WATER, "site"])
    return [site for site in sites if site not in in_water]


def _period_table(story: Story, summaries: dict[str, xr.Dataset]) -> pd.DataFrame:
    rows = _rows("levels", summaries)
    whole = rows[rows["period"] == WHOLE_DAY].set_index(["site", "setting"])
    by_period = rows.pivot(index=["site", "setting"], columns="period", values="level")
    columns: dict[str, Any] = {"Site": whole["name"], "Level": whole["index"]}
    columns |= {period.capitalize(): by_period.get(period, np.nan) for period in PERIODS}
    columns |= {"Lden": whole["Lden"], "Background": whole["background"], "All": whole["level"]}
    if _has_model_for(story, *WEATHER):
        dry = select(story.view, without=WEATHER)
        if calm := _summaries(dry, "levels", _sites_in_air(story, list(summaries))):
            levels = _rows("levels", calm).set_index(["site", "setting"])
            heading = f"All, without {listed(WEATHER)} (model-labelled)"
            columns[heading] = levels.loc[levels["period"] == WHOLE_DAY, "level"]
    columns |= {"Unit": whole["unit"], "Minutes": whole["minutes"]}
    if (whole["hours_recorded"] < 24).any():
        columns["Hours of the day recorded"] = whole["hours_recorded"]
    table = pd.DataFrame(columns, index=whole.index).dropna(axis="columns", how="all")
    return table.reset_index(drop=True).round(1)


def _engines(
    story: Story, levels: dict[str, xr.Dataset], sites: list[str]
) -> list[Prose | Rows | Figure | None]:
    if not _has_model_for(story, ENGINES):
        return []
    summaries = _summaries(story.all, "engine-noise", _sites_in_air(story, list(levels)))
    if not summaries:
        return []
    rows = _rows("engine-noise", summaries)
    rows = rows[rows["period"] == WHOLE_DAY]
    text = (
        "The next table shows how often a model heard engines, and how much louder all the "
        "minutes were than those without engines at the same hours. Wind and rain are included. "
    )
    if (rows["added"].round(1) < 0).any():
        text += "A negative figure means that the minutes with engines were the quieter ones. "
    if story.view.sounds[ENGINES].tested:
        text += (
            "The minutes are model-labelled, and engines that the model missed count as natural."
        )
    else:
        text += (
            f"{next(iter(summaries.values())).attrs['caveat']} So these figures are a hint, and "
            "not a measurement of human noise. To improve them, label some minutes with "
            "`ecoscape sounds STUDY --ask to-label`."
        )
    table = pd.DataFrame(
        {
            "Site": rows["name"],
            "Minutes with engines (%)": 100 * rows["share"],
            "All minutes": rows["level"],
            "Natural background": rows["natural"],
            "Added (dB)": rows["added"],
            "Unit": rows["unit"],
        }
    )
    heard = [site for site in sites if site in summaries and summaries[site]["share"].max() > 0]
    figure = _figure(story, "engine-noise", summaries, heard)
    return [Prose(text), Rows(table.round(1), most=len(table)), figure]


def _trend(story: Story) -> list[Prose | Figure | None]:
    sites = story.all.recording
    name = "LAeq" if len(_sites_in_air(story, sites)) == len(sites) else "LZeq"
    summary = None if may_hide_equipment(story) else story.summary("trend", index=name)
    if summary is None:
        return []
    known = summary.dropna("site", how="all", subset=["per_year"]).isel(site=-1, index=0)
    where = (
        "Over all sites with a trend" if summary.attrs["pooled"] else f"At {known['site'].item()}"
    )
    text = (
        f"{where}, {name} changed by {change_text(known)}. That is all sound, with wind and rain."
    )
    caption = "Each week is compared with the same week of other years."
    return [
        Prose(f"{text} {summary.attrs['notes']}"),
        story.figure("trend", caption, summary, index=name),
    ]
