"""One study, one recipe: values made with different settings never meet."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.indices.catalog import INDEX_NAMES, PROFILES
from ecoscape.pipeline.catalog.channels import AUTO, refuse_absent_channel
from ecoscape.pipeline.catalog.rules import NO_CHANNEL, Rules, parse_channel
from ecoscape.pipeline.measure.index_sets import define_set
from ecoscape.pipeline.measure.sounds_set import SOUNDS_SET, sounds_set
from ecoscape.pipeline.work import Work
from ecoscape.recordings.channels import MIXED_CHANNEL
from ecoscape.store.settings import IMPORTED, Settings, has_only_events

LONGEST_LEAD_IN_SECONDS = 30


def profile_setting(profile: str | int | None) -> str | None:
    name = None if profile is None else str(profile).lower()
    if name is not None and name not in PROFILES:
        raise UsageError(f"There is no profile {name!r}. Choose from {', '.join(PROFILES)}.")
    return name


def channel_setting(channel: int | str | None) -> str | None:
    if channel is None or channel == AUTO:
        return channel
    number = parse_channel(str(channel))
    if number in (None, NO_CHANNEL):
        raise UsageError(f"There is no channel {channel!r}. Give a number from 1, mix or auto.")
    return "mix" if number == MIXED_CHANNEL else str(number)


def lead_in_setting(seconds: float | None) -> float | None:
    if seconds is None:
        return None
    if not isinstance(seconds, Real) or not 0 <= float(seconds) <= LONGEST_LEAD_IN_SECONDS:
        raise UsageError(
            f"The lead-in is {seconds!r}. Give a number of seconds from 0 to "
            f"{LONGEST_LEAD_IN_SECONDS}."
        )
    return float(seconds)


def audio_settings(
    profile: str | None,
    channel: str | None,
    lead_in: float | None = None,
    sounds: bool | None = None,
) -> Settings:
    """Those of a new study. It has sounds unless they are declined."""
    sets = {SOUNDS_SET: sounds_set()} if sounds is None or sounds else {}
    return Settings(profile or "field", list(INDEX_NAMES), channel or AUTO, lead_in or 0.0, sets)


def sets_to_add(add_sets: str | Sequence[str], sounds: bool | None) -> list[str]:
    given = [add_sets] if isinstance(add_sets, str) else add_sets
    added = [name for spec in given for name in _set_names(spec)]
    if sounds is not None and not sounds and SOUNDS_SET in added:
        raise UsageError("Give --no-sounds or --add-set sounds, not both.")
    return [*added, SOUNDS_SET] if sounds else added


def _set_names(spec: str) -> list[str]:
    """Plain names may be listed, as in "maad,levels". Bands and functions are left as they are."""
    return [spec] if ":" in spec else [name.strip().lower() for name in spec.split(",")]


def check_new_channel(
    settings: Settings, stored: Settings | None, recordings: pd.DataFrame, rules: Rules
) -> None:
    """Refuse a channel that no file has, unless the study was already made with it."""
    if stored is None or stored.channel != settings.channel:
        without_rules = replace(rules, channels=rules.channels[:0])
        refuse_absent_channel(recordings, settings.channel, without_rules)


def adopt_recipe(
    work: Work,
    profile: str | None,
    channel: str | None,
    add_sets: Sequence[str],
    recompute: bool,
    lead_in: float | None = None,
    sounds: bool | None = None,
) -> None:
    """Change the settings in memory. What is not given stays as the study has it."""
    if has_only_events(work.settings):
        new = audio_settings(profile, channel, lead_in, sounds)
        work.settings = replace(new, renames=work.settings.renames)
    settings = work.settings
    if settings.profile == IMPORTED:
        raise EcoscapeError(
            f"{work.folder} holds imported values of unknown recipe, and ecoscape's own indices "
            f"(profile {profile or 'field'}) cannot join them. Index the audio into a new study."
        )
    for option, has, asked in (
        ("profile", settings.profile, profile),
        ("channel", settings.channel, channel),
        ("lead-in", settings.lead_in, lead_in),
    ):
        if asked not in (None, has) and not recompute:
            raise EcoscapeError(
                f"{work.folder} was made with {option} {has}, and this run asks for {option} "
                f"{asked}. Leave out --{option}, use a new study, or add --recompute to measure "
                "it all again."
            )
    if sounds is not None and not sounds and SOUNDS_SET in settings.sets:
        raise EcoscapeError(
            f"{work.folder} has sounds, and all its minutes are measured alike. Leave out "
            "--no-sounds, or use a new study."
        )
    if lead_in is not None:
        settings.lead_in = lead_in
    if profile not in (None, settings.profile):
        settings.model = None
    settings.profile, settings.channel = profile or settings.profile, channel or settings.channel
    for spec in add_sets:
        name, added = define_set(spec, work.folder, settings)
        settings.sets[name] = added
