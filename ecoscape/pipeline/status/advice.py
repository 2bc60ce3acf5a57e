"""What a study's owner should look into: novel sound, silent sites, faults and doubtful clocks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import pandas as pd

from ecoscape.pipeline.catalog.rules import spelling
from ecoscape.pipeline.status.comparability import on_audio
from ecoscape.pipeline.status.sounds_status import on_sounds_model
from ecoscape.recordings.sites_file import site_misspelt_as
from ecoscape.results.status import Novelty, SilentSite, Status
from ecoscape.shell import quoted
from ecoscape.store.ledger import TIME
from ecoscape.store.models import ModelRecord
from ecoscape.tables.table import column_key
from ecoscape.words import counted, first_few

# About 1% of fitted minutes are novel. A day is novel with this share, and a few minutes at least.
NOVEL_DAY_SHARE, _NOVEL_DAY_MINUTES = 0.2, 3
_REFIT_DAYS, _REFIT_SHARE, _REFIT_MINUTES = 3, 0.1, 10
# A model with fewer clusters than the paper's is worth refitting on ten times the minutes.
_FULL_K2, _OUTGROWN = 60, 10
SILENT_DAYS = 2
# What was measured, and what else than a fault can explain it.
_DOUBTS = {
    "dead": "only faint, steady noise is heard, as also in a very still place",
    "muffled": "high sounds are weak, as also after a frost or under snow",
    "lost gain": "all is quieter than on other days, as also under snow or at a lower gain",
    "hum": "there is a hum, as also beside a power line or a generator",
    "crackling": "there are many clicks, as also from drips",
}


def fitted_spans(
    record: ModelRecord, recordings: pd.DataFrame, renames: Mapping[str, str]
) -> pd.DataFrame:
    """`site`, and the `first` and `last` day of the fit, under the present names and clocks."""
    keys = [key for ends in record["fitted_ends"].values() for key, _ in ends]
    places = defaultdict(list)
    for file in recordings[recordings["recording"].isin(keys)].itertuples():
        places[file.recording].append(file)
    present, spans = set(recordings["site"].unique()), []
    for name, dates in record["fitted_days"].items():
        # A recording that has been replaced no longer says where it lies.
        days, sites = list(map(pd.Timestamp, dates)), set[str]()
        for end, (key, seconds) in enumerate(record["fitted_ends"].get(name, [])):
            for file in places[key]:
                days[end] = (file.start + pd.Timedelta(seconds=seconds)).normalize()
                sites.add(file.site)
        sites = sites or {name if name in present else renames.get(name, name)}
        spans += [(site, min(days), max(days)) for site in sites]
    types = {"site": "str", "first": TIME, "last": TIME}
    return pd.DataFrame(spans, columns=list(types)).astype(types)


def novelty(days: pd.DataFrame, fitted: pd.DataFrame) -> Novelty:
    """How well the model knows the days outside the `fitted_spans`."""
    pairs = days[["site", "day"]].reset_index(names="row").merge(fitted)
    new = days.drop(pairs.loc[pairs["day"].between(pairs["first"], pairs["last"]), "row"])
    minutes, novel = int(new["labelled"].sum()), int(new["novel"].sum())
    many = (new["novel"] >= NOVEL_DAY_SHARE * new["labelled"]) & (
        new["novel"] >= _NOVEL_DAY_MINUTES
    )
    widespread = novel >= max(_REFIT_SHARE * minutes, _REFIT_MINUTES)
    return {
        "minutes_since_fit": minutes,
        "novel_minutes": novel,
        "novel_days": int(many.sum()),
        "refit_recommended": bool(many.sum() >= _REFIT_DAYS or widespread),
    }


def silent_sites(days: pd.DataFrame) -> list[SilentSite]:
    """Sites whose last sound is some days older than the study's newest day."""
    heard = days[days[["ok", "clipped", "triggered", "excluded"]].sum(axis=1) > 0]
    last = heard.groupby("site")["day"].max().reindex(days["site"].unique())
    behind = (days["day"].max() - last).dt.days if len(days) else last
    return [
        {"site": site, "last_day": None if pd.isna(lag) else f"{last[site]:%Y-%m-%d}"}
        for site, lag in behind.items()
        if not lag < SILENT_DAYS
    ]


def advice(status: Status) -> list[str]:
    """Sentences for the terminal. A command in one runs as it stands."""
    study = quoted(status["study"])
    return [
        *(question["text"] for question in status["questions"]),
        *_on_the_model(status),
        *on_sounds_model(status),
        *on_audio(status),
        *_on_microphones(status, study),
        *_on_zones(status),
        *_on_undated_rows(status),
        *_on_misspelt_rows(status),
        *_on_spellings(status, study),
        *_on_clocks(status),
        *_on_ignored_files(status),
    ]


def advice_without_paths(status: Status) -> list[str]:
    """The same for a page that may be passed on, with STUDY in the place of the study's path."""
    command = re.compile(
        rf"(ecoscape \w+(?: AUDIO -o)?) {re.escape(quoted(status['study']))}(?!\S)"
    )
    return [command.sub(r"\1 STUDY", sentence) for sentence in status["advice"]]


def for_study(command: str, study: str) -> str:
    """A stored command has STUDY for the study's path, since the folder may move."""
    return command.replace(" STUDY ", f" {study} ", 1)


def _on_ignored_files(status: Status) -> Iterator[str]:
    if names := status["ignored_files"]:
        yield (
            f"The study's folder has {counted(len(names), 'file')} that ecoscape ignores, like the "
            f"conflict copies that sync tools make: {first_few(names)}. If one is a copy of your "
            "own table, compare the two. Then you can delete it."
        )


def _on_the_model(status: Status) -> Iterator[str]:
    model, novel = status["model"], status["novelty"]
    if not (model and novel):
        return
    since_fit = novel["minutes_since_fit"]
    if novel["refit_recommended"]:
        yield (
            f"A refit is recommended: {novel['novel_minutes']:,} of the {since_fit:,} minutes "
            "since the fit are novel, unlike anything that the model knows. They keep their "
            "nearest label until you run `ecoscape cluster`."
        )
    elif model["k2"] < _FULL_K2 and since_fit > _OUTGROWN * model["fitted_minutes"]:
        yield (
            f"The study has outgrown its model of {model['fitted_minutes']:,} minutes. "
            "`ecoscape cluster` would find more detail."
        )
    yield from model["confounds"]


def _on_microphones(status: Status, study: str) -> Iterator[str]:
    if faulty := sorted({fault["site"] for fault in status["health"]}):
        yield (
            f"A microphone was faulty at {first_few(faulty)}: it was dead, or it failed beside "
            "one that worked. Unless you chose the channel, the working one is used. Minutes of a "
            "faulty channel have no cluster. The command `channel` overrules this."
        )
    if doubts := status["doubts"]:
        days = counted(sum(doubt["days"] for doubt in doubts), "day")
        sites = first_few(sorted({doubt["site"] for doubt in doubts}))
        signs = "; ".join(_DOUBTS[name] for name in sorted({d["doubt"] for d in doubts}))
        yield (
            f"The microphone is in doubt on {days} at {sites}: {signs}. These days keep their "
            "clusters. Listen to them. If the equipment was the cause, leave them out with: "
            f"ecoscape exclude {study} --doubtful"
        )


def _on_zones(status: Status) -> Iterator[str]:
    zoneless = [site for site in status["sites"] if not site["zone_known"]]
    if stated := [site["site"] for site in zoneless if site["utc_offsets_in_files"]]:
        yield (
            f"The files of {first_few(stated)} give UTC offsets, but no time zone is known, so "
            "their times stand as written and may not be local. Give the position or timezone in "
            "sites.csv."
        )


def _on_undated_rows(status: Status) -> Iterator[str]:
    if columns := status["undated_columns"]:
        sites = sorted({site for sites in columns.values() for site in sites})
        yield (
            f"In sites.csv, the rows of {first_few(sites, 3)} differ in {first_few(list(columns))} "
            "but have no dates, so minutes cannot be grouped by that. Give each row its dates, in "
            "columns called start and end, or put each row's value in the name of its folder or "
            "table."
        )


def _on_misspelt_rows(status: Status) -> Iterator[str]:
    """A site's other rows hide a misspelt one, whose minutes then lie in no deployment."""
    outside = {site["site"]: site["minutes"].get("outside_deployment") for site in status["sites"]}
    flagged = {site: minutes for site, minutes in outside.items() if minutes}
    for name in status["sites_without_recordings"]:
        if meant := site_misspelt_as(name, flagged):
            yield (
                f"sites.csv has a row for {name!r}, which has no recordings, and {meant!r} has "
                f"{counted(flagged[meant], 'minute')} outside its deployments, with no values. If "
                f"that row is meant for {meant!r}, mend the spelling and run again."
            )


def _on_spellings(status: Status, study: str) -> Iterator[str]:
    """The spelling that is kept is one with a position, and then the one with most minutes."""
    spellings = defaultdict(list)
    for site in sorted(
        status["sites"], key=lambda site: (site["latitude"] is None, -site["minutes"].get("ok", 0))
    ):
        spellings[column_key(spelling(site["site"]))].append(site["site"])
    pairs = sorted((other, kept) for kept, *others in spellings.values() for other in others)
    if pairs:
        names = [name for pair in pairs for name in pair]
        if any(name.startswith("-") for name in names):
            names.insert(0, "--")
        examples = first_few([" and ".join(pair) for pair in pairs], 3)
        yield (
            f"Some sites may be one place spelt two ways: {examples}. If so, join them with: "
            f"ecoscape rename {study} {' '.join(map(quoted, names))}"
        )


def _on_clocks(status: Status) -> Iterator[str]:
    for proposal in status["clock_proposals"]:
        yield (
            f"The clock at {proposal['site']} may be wrong. {proposal['evidence']} If so, run: "
            f"{proposal['command']}"
        )
