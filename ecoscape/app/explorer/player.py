"""The minute or event that is being listened to."""

import os
from typing import Any

import numpy as np
import pandas as pd

from ecoscape.app.explorer.study_cache import StudyCache
from ecoscape.app.spectrogram import spectrogram_png, ticks
from ecoscape.errors import EcoscapeError
from ecoscape.flags import Status
from ecoscape.indices.catalog import MEANINGS
from ecoscape.levels import catalog as levels
from ecoscape.pipeline.models.labelling import load_model
from ecoscape.pipeline.naming import clips as audio
from ecoscape.pipeline.naming import names as naming
from ecoscape.pipeline.naming.classes import Spellings, in_answers
from ecoscape.pipeline.naming.heard import MAIN_SOUND, save_heard, split_answers
from ecoscape.pipeline.naming.minutes import SEAM_SECONDS, Minute, Span
from ecoscape.pipeline.naming.sound_answers import NO_SOUND, VAGUE
from ecoscape.recordings.access import shown
from ecoscape.recordings.channels import MIXED_CHANNEL
from ecoscape.sounds.catalog import SOUNDS
from ecoscape.summaries.colours import class_colours

# The keys that record what was heard: digits for the default classes, and letters for the others.
_KEYS = "123456789qwertyuiop"
DEFAULT_KEYS = dict(zip(dict.fromkeys([*naming.DEFAULT_CLASSES, *SOUNDS]), _KEYS, strict=False))
# Enough for the twelve indices, the sounds, the levels and the usual six.
_MOST_INDICES = 32


class Player:
    """`unsent` is the sound that the page has yet to get.

    `answered` holds the rows of heard.csv as they were before each answer, the latest last.
    """

    def __init__(self, cache: StudyCache) -> None:
        self.cache = cache
        self.minute: Minute | None = None
        self.event: Any = None
        self.unsent: dict[str, Any] | None = None
        self._span: Span | None = None
        self._facts: dict[str, Any] = {}
        self.keys = dict(DEFAULT_KEYS)
        self.answered: list[dict[str, Any]] = []

    def open(
        self, site: str, time: pd.Timestamp, event: Any = None, span: Span | None = None
    ) -> None:
        """Play a minute, or an `event` in it, whose audio is `span`."""
        self.minute, self.event = self.cache.minutes.at(site, time), event
        self._span = span or self.minute.span
        self.load()

    def load(self, ultrasound: bool = False) -> None:
        if self.minute is None or self._span is None:
            return
        self.unsent, self._facts = {}, {}
        if not self.minute.segment and self.event is None:
            unreadable = "This minute's file could not be read. `ecoscape status` says why."
            self._facts = {"problem": unreadable if self.minute.status else "Nothing was recorded."}
            return
        try:
            recorded = audio.read_sound(self._span, remote=self.cache.remote)
        except EcoscapeError as error:
            self._facts = {"problem": str(error)}
            return
        sound = audio.amplified(audio.slowed(recorded) if ultrasound else audio.audible(recorded))
        self.unsent = {"wav": sound.wav(), "png": spectrogram_png(sound), "gain": sound.gain_db}
        self._facts = {
            "file": os.path.basename(shown(sound.location)),
            "folder": os.path.dirname(shown(sound.location)),
            "offset": _clock(sound.offset),
            "rate": recorded.rate / 1000,
            "has_ultrasound": recorded.rate > audio.HIGHEST_RATE,
            "slowed": ultrasound and sound.slowed,
            "gain": sound.gain_db,
            "top_hz": sound.rate / 2,
            "kilohertz": ticks(sound.rate / 2000),
            "seconds": ticks(max(sound.seconds, 0.01)),
        }
        if self.event is not None:
            edges = self.event.offset - sound.offset + np.array([0, self.event.seconds])
            self._facts["box"] = (100 * edges / sound.seconds).clip(0, 100).tolist()
            played = sound.offset + sound.seconds - self.event.offset
            if not ultrasound and played < self.event.seconds - SEAM_SECONDS:
                self._facts["only_seconds"] = played

    def follow(self) -> None:
        """Stay with the same audio, which a run may have moved or given another cluster."""
        if self.minute is not None:
            self.minute = self.cache.minutes.of_segment(self.minute.segment) or self.minute

    def row_in(self, listed: pd.DataFrame) -> int | None:
        """The place of the minute among rows with a `site` and a `time`."""
        if self.minute is None:
            return None
        same = (listed["site"] == self.minute.site) & (listed["time"] == self.minute.time)
        return int(same.argmax()) if same.any() else None

    def record(self, segment: str, heard: str, *, several: bool) -> str:
        """With `several`, the minute's other answers stay, and a second press takes one back.

        Otherwise a single class is the minute's main sound, and says nothing of the others.
        Gives the words that confirm it.
        """
        minute = self.cache.minute_of(segment)
        given = list(dict.fromkeys(split_answers(pd.Series([heard]))))
        before, spelt = (
            self.heard_in(minute),
            Spellings([*self.cache.classes, *in_answers([heard])]),
        )
        if several and given:
            if set(given) <= set(before):
                given = [name for name in before if name not in given]
            elif NO_SOUND.isdisjoint(given):
                given = [name for name in before if name not in {*NO_SOUND, *given}] + given
        offered = {name for name, *_ in self.classes()}.union(given) - NO_SOUND - VAGUE
        listened_for = " + ".join(sorted(offered)) if several or len(given) > 1 else MAIN_SOUND
        earlier = {
            "segment": segment,
            "heard": " + ".join(map(spelt, before)),
            "listened_for": "".join(self._rows_of(minute)["listened_for"]),
        }
        saved = self._save(minute, " + ".join(map(spelt, given)), listened_for)
        if set(given) != set(before):
            self.answered.append(earlier)
        return saved

    def take_back(self, segment: str) -> str:
        """Undo the last answer and return to its minute or, with none, empty this minute's."""
        nothing = {"segment": segment, "heard": "", "listened_for": ""}
        earlier = self.answered[-1] if self.answered else nothing
        minute = self.cache.minute_of(earlier["segment"])
        if not self.answered and not self.heard_in(minute):
            return "There is no answer to take back."
        saved = self._save(minute, earlier["heard"], earlier["listened_for"])
        del self.answered[-1:]
        if self.minute is None or self.minute.segment != minute.segment:
            self.open(minute.site, minute.time)
        return f"Taken back. {saved}"

    def _save(self, minute: Minute, heard: str, listened_for: str) -> str:
        answer = {"site": minute.site, "time": minute.time, "segment": minute.segment}
        answer |= {"heard": heard, "listened_for": listened_for}
        save_heard(self.cache.folder, pd.DataFrame([answer]))
        return f"Saved for {minute.time.day} {minute.time:%b, %H:%M}: {heard or 'no answer'}."

    def _rows_of(self, minute: Minute) -> pd.DataFrame:
        heard = self.cache.heard
        return heard[(heard["site"] == minute.site) & (heard["time"] == minute.time)]

    def heard_in(self, minute: Minute | None) -> list[str]:
        return list(split_answers(self._rows_of(minute)["heard"])) if minute else []

    def classes(self) -> list[tuple[str, str, str]]:
        """Every class with its colour and key. It keeps its key for as long as it is in use."""
        cache = self.cache
        used = {*DEFAULT_KEYS, *map(naming.plain_class, set(cache.classes)), *cache.sounds} - {""}
        keys = {name: key for name, key in self.keys.items() if name in used and key}
        free = (key for key in _KEYS if key not in keys.values())
        self.keys = keys | {name: next(free, "") for name in sorted(used - keys.keys())}
        colours = class_colours(used, cache.class_colours)
        in_order = sorted(self.keys.items(), key=lambda pair: (not pair[1], _KEYS.find(pair[1])))
        return [(name, colours[name], key) for name, key in in_order]

    def context(self) -> dict[str, Any]:
        minute, cache = self.minute, self.cache
        if minute is None or self._span is None:
            return {"minute": None}
        known, channel = minute.cluster in cache.clusters.index, self._span.channel
        return {
            "minute": minute,
            "event": self.event,
            "sound": self._facts,
            "channel": "all channels" if channel == MIXED_CHANNEL else f"channel {channel}",
            "flag": "" if minute.status <= Status.OK else minute.status.name.replace("_", " "),
            "its_cluster": cache.clusters.loc[minute.cluster] if known else None,
            "heard_now": set(self.heard_in(minute)),
            "can_take_back": bool(self.answered or self.heard_in(minute)),
            "indices": self._indices(minute),
        }

    def _indices(self, minute: Minute) -> list[dict[str, Any]]:
        """Each value, and its place in the range that the model gives it, if it gives one."""
        cache, scaled = self.cache, {}
        if cache.model:
            model = load_model(cache.folder, cache.model)
            raw = np.array([minute.indices.get(name, np.nan) for name in model.names])
            scaled = dict(zip(model.names, np.nan_to_num(model.scale(raw)), strict=True))
        values, meanings = dict(minute.indices), dict(MEANINGS)
        if names := [name for name in levels.LEVEL_NAMES if name in values]:
            full_scale, unit = cache.calibration(minute)
            values |= {name: values[name] + full_scale for name in names}
            meanings |= {name: f"{levels.MEANINGS[name]} ({unit})" for name in names}
        return [
            {"name": name, "value": _number(value)}
            | {"bar": scaled.get(name), "meaning": meanings.get(name, name)}
            for name, value in list(values.items())[:_MOST_INDICES]
        ]


def _number(value: float) -> str:
    if np.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 9) + 0:.3g}"


def _clock(seconds: float) -> str:
    return f"{seconds // 3600:.0f}:{seconds // 60 % 60:02.0f}:{int(seconds % 60):02}"
