"""What became of every file and every minute of a study, from its ledger alone."""

from dataclasses import replace

import pandas as pd

from ecoscape.pipeline.catalog.channels import missing_channels
from ecoscape.pipeline.catalog.joined_sites import site_names
from ecoscape.pipeline.catalog.rules import Rules
from ecoscape.pipeline.checks import equipment, microphones
from ecoscape.pipeline.measure.audio_plan import missing_pieces
from ecoscape.pipeline.reconcile import VALUE_COUNTS, is_cube_current, placed_recordings
from ecoscape.pipeline.status import advice
from ecoscape.pipeline.status.comparability import mixtures, opening_tones
from ecoscape.pipeline.status.questions import questions
from ecoscape.pipeline.status.sounds_status import sounds_model
from ecoscape.pipeline.status.survey import describe_files, describe_sites, file_notes
from ecoscape.pipeline.status.unused_audio import audio_use
from ecoscape.recordings.reasons import SkipReason
from ecoscape.results.status import (
    Doubt,
    EquipmentChange,
    MicrophoneSpell,
    ModelStatus,
    Overlap,
    SiteCoverage,
    SiteStatus,
    Status,
)
from ecoscape.shell import quoted
from ecoscape.store import models
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import (
    DAYS,
    HEALTH,
    OVERLAPS,
    STATUS_COUNTS,
    TABLE,
    WAITING,
    is_usable,
    read_proposals,
    rows_in,
    usable,
)
from ecoscape.store.segments import PIECE_KEY, read_pieces
from ecoscape.store.settings import Settings
from ecoscape.store.unindexed import UNINDEXED
from ecoscape.store.upkeep.verifying import ignored_files
from ecoscape.store.variables import MINUTES
from ecoscape.tables.records import records_of


def build_status(folder: Folder, settings: Settings) -> Status:
    recordings, rules = placed_recordings(folder, settings)
    if rules.unused_rows:
        of_events = set(site_names(UNINDEXED.read(folder), settings.renames))
        rules = replace(rules, unused_rows=[s for s in rules.unused_rows if s not in of_events])
    days, pieces = DAYS.read(folder), read_pieces(folder)
    if pieces["unclaimed"].any():  # Only then can a piece be stored twice.
        pieces = pieces.drop_duplicates(PIECE_KEY)
    days = days[days["signature"] != 0]
    used = usable(recordings)
    waiting = _waiting(folder, settings, recordings, pieces, rules)
    coverage = _coverage(days)
    sites: list[SiteStatus] = [
        {**site, **coverage.get(site["site"], SiteCoverage(minutes={}))}
        for site in describe_sites(recordings, rules)
    ]
    measured = pieces[pieces["layer"] == settings.profile]
    problems = pieces.loc[pieces["problem"] != "", ["recording", "problem"]]
    health, study = HEALTH.read(folder), quoted(folder)
    judged_days, unjudged_days = microphones.count_judged(health, days)
    record = models.read_record(folder, settings.model) if settings.model else None
    novelty = None
    if record:
        novelty = advice.novelty(days, advice.fitted_spans(record, used, settings.renames))
    status: Status = {
        "study": str(folder),
        "format": settings.format,
        "finished": not settings.unfinished and is_cube_current(folder, settings),
        "synthetic": settings.synthetic,
        "profile": settings.profile,
        "channel": settings.channel,
        "lead_in": settings.lead_in,
        "indices": settings.indices + [n for added in settings.sets.values() for n in added.names],
        "sources": [
            {"root": s.root, "site": s.site, "pattern": s.pattern, "retired": s.retired}
            for s in settings.sources
        ],
        "minutes": {
            "with_values": int(days[VALUE_COUNTS].to_numpy().sum()),
            "usable": int(days[microphones.LABELLABLE_COUNTS].to_numpy().sum()),
            "labelled": int(days["labelled"].sum()),
            "not_recorded": sum(site["minutes"]["not_recorded"] for site in coverage.values()),
            **{name: int(days[name].sum()) for name in STATUS_COUNTS},
        },
        **describe_files(recordings, rules, waiting),
        "sites": sites,
        "damaged": file_notes(used.drop(columns="problem").merge(problems), "problem", "damaged"),
        "overlaps": _overlaps(OVERLAPS.read(folder), used),
        "audio": audio_use(recordings, rules, measured, days),
        "mixtures": mixtures(recordings, days),
        "missing_channels": missing_channels(recordings, settings.channel, rules),
        "opening_tones": opening_tones(recordings, measured, settings.lead_in),
        "faint_segments": int(days["faint_segments"].sum()),
        "changes": records_of(EquipmentChange, equipment.changes(recordings, days)),
        "health": records_of(MicrophoneSpell, microphones.fault_spans(health)),
        "doubts": _doubts(microphones.doubtful_days(health, days, rules), study),
        "microphone_check": {"judged_days": judged_days, "unjudged_days": unjudged_days},
        "model": _model(settings.model, record) if settings.model and record else None,
        "models": models.model_numbers(folder),
        "novelty": novelty,
        "sounds_model": sounds_model(folder, settings),
        "clock_proposals": [
            proposal | {"command": advice.for_study(proposal["command"], study)}
            for proposal in read_proposals(folder)["proposals"]
        ],
        "questions": questions(recordings, rules, settings.sources, study),
        "ignored_files": ignored_files(folder),
        "silent_sites": advice.silent_sites(days),
        "advice": [],
    }
    status["advice"] = advice.advice(status)
    return status


def _model(number: int, record: models.ModelRecord) -> ModelStatus:
    return ModelStatus(
        number=number,
        k1=record["k1"],
        k2=record["k2"],
        seed=record["seed"],
        indices=record["indices"],
        created=record["created"],
        fitted_minutes=record["fitted_minutes"],
        notes=record["notes"],
        confounds=record["confounds"],
    )


def _waiting(
    folder: Folder, settings: Settings, recordings: pd.DataFrame, pieces: pd.DataFrame, rules: Rules
) -> pd.DataFrame:
    listed = WAITING.read(folder)
    missing = missing_pieces(folder, settings, recordings, pieces, rules)["recording"]
    pending = recordings[recordings["recording"].isin(missing) & is_usable(recordings)]
    pending = pending[~rows_in(pending, listed, ["source", "path"])]
    return WAITING.join(listed, pending.assign(reason=SkipReason.NOT_MEASURED))


def _coverage(days: pd.DataFrame) -> dict[str, SiteCoverage]:
    """For each site, what became of every minute from its first day to its last."""
    by_site = days.groupby("site")
    counts = by_site[[*STATUS_COUNTS, "labelled"]].sum()
    first, last = by_site["day"].min(), by_site["day"].max()
    whole = ((last - first).dt.days + 1) * MINUTES
    counts["not_recorded"] = whole - counts[STATUS_COUNTS].sum(axis=1)
    recorded_days = by_site.size()
    return {
        site: {
            "first_day": f"{first[site]:%Y-%m-%d}",
            "last_day": f"{last[site]:%Y-%m-%d}",
            "recorded_days": int(recorded_days[site]),
            "minutes": minutes,
        }
        for site, minutes in counts.to_dict("index").items()
    }


def _overlaps(lost: pd.DataFrame, used: pd.DataFrame) -> list[Overlap]:
    """Each file that has segments which lost their minute to another."""
    lost = lost.assign(time=lost["day"] + pd.to_timedelta(lost["minute"], unit="min"))
    rows = lost.merge(used[["site", "recording", "source", "path", "format"]])
    spans = rows.groupby(["source", "path", "format"], as_index=False).agg(
        minutes=("time", "size"), site=("site", "first"), first=("time", "min")
    )
    spans["reason"] = [
        f"{row.minutes:,} of its minutes, from {row.first:%Y-%m-%d %H:%M} at {row.site}, "
        + ("are given by other rows too" if row.format == TABLE else "overlap other audio")
        + ", and are not used"
        for row in spans.itertuples()
    ]
    notes = file_notes(spans.astype({"reason": "str"}), "reason", "overlap")
    counts = spans["minutes"].tolist()
    return [Overlap(**note, minutes=count) for note, count in zip(notes, counts, strict=True)]


def _doubts(doubtful: pd.DataFrame, study: str) -> list[Doubt]:
    spans = records_of(Doubt, microphones.doubtful_spans(doubtful).assign(command=""))
    for span in spans:
        span["command"] = (
            f"ecoscape exclude {study} --doubtful --site={quoted(span['site'])} "
            f"--start {span['first_day']} --end {span['last_day']}"
        )
    return spans
