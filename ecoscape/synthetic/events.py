"""Birds and people with known times: tables of events, training clips, and recordings."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy import fft

from ecoscape.arguments import Location
from ecoscape.synthetic.scenes import SoundBank, Soundscape, to_int16
from ecoscape.synthetic.sounds import SONG_KINDS, Sound, song

RATE = 22_050
FIRST_DAY = "2024-04-01"
UNSETTLED_SECONDS = 600
_DAY = 86_400
_VOWELS = (
    (700, 1200, 2600),
    (350, 2100, 2800),
    (480, 850, 2500),
    (520, 1750, 2550),
    (330, 900, 2300),
)


def voice(rate: int, rng: np.random.Generator) -> Sound:
    """A few syllables: harmonics of a gliding pitch, shaped by three formants."""
    pitch = rng.uniform(95, 240)
    syllables = []
    for _ in range(rng.integers(3, 6)):
        along = np.linspace(0, 1, int(rng.uniform(0.14, 0.3) * rate))
        turns = np.cumsum(pitch * 2 ** (rng.normal(0, 0.12) + rng.normal(0, 0.25) * along)) / rate
        source = fft.rfft(turns % 1 - 0.5 + rng.normal(0, 0.01, len(along)))
        hertz = fft.rfftfreq(len(along), 1 / rate)
        formants = np.array(_VOWELS[rng.integers(len(_VOWELS))]) * rng.uniform(0.9, 1.15)
        tract = sum(1 / (1 + ((hertz - formant) / 110) ** 2) for formant in formants)
        vowel = fft.irfft(source * tract, len(along)) * np.sin(np.pi * along) ** 0.7
        syllables += [vowel, np.zeros(int(rng.uniform(0.02, 0.1) * rate))]
    return np.concatenate(syllables).astype(np.float32)


def sound_of(label: str, rate: int, rng: np.random.Generator) -> Sound:
    """A "bird" or a "human", of unit RMS and without a silent tail."""
    sound = voice(rate, rng) if label == "human" else song(rng.choice(list(SONG_KINDS)), rate, rng)
    sound = sound[: np.flatnonzero(abs(sound) > 0.05 * abs(sound).max())[-1]]
    return sound / sound.std()


def write_clips(folder: Location, each: int = 40, seed: int = 0) -> Path:
    """Write clips of birds and of voices, and return the table that lists them."""
    rng = np.random.default_rng(seed)
    Path(folder).mkdir(parents=True, exist_ok=True)
    rows = [(f"{label}{n:03}.wav", label) for label in ("bird", "human") for n in range(each)]
    for name, label in rows:
        sound = sound_of(label, RATE, rng)
        sound += rng.normal(0, 0.01, len(sound))
        soundfile.write(Path(folder, name), to_int16(0.03 * sound), RATE)
    pd.DataFrame(rows, columns=["file", "label"]).to_csv(Path(folder, "clips.csv"), index=False)
    return Path(folder, "clips.csv")


def simulated_events(
    days: int = 14, *, effect: float = 1.0, visits: float = 6, site: str = "wood", seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Events and examined spans of unbroken days on which birds and people both favour morning.

    Birds call in bouts, and more on some days than others. `visits` is the mean number a day.
    From a visit's start until ten minutes after it, birds call at `effect` times their usual
    rate; with 1 the two classes are independent.
    """
    rng = np.random.default_rng(seed)

    def times(daily: np.ndarray, peaks: list[tuple[float, float]]) -> np.ndarray:
        day = np.repeat(np.arange(days), rng.poisson(daily))
        hour, spread = np.array(peaks)[rng.integers(len(peaks), size=len(day))].T
        return day * _DAY + rng.normal(hour, spread) % 24 * 3600

    def bouts(firsts: np.ndarray, size: float, gap: float, length: float) -> np.ndarray:
        counts = rng.geometric(1 / size, len(firsts))
        lengths = rng.gamma(4, length / 4, counts.sum())
        ends = np.cumsum(lengths + rng.exponential(gap, counts.sum()))
        ends += np.repeat(firsts - np.r_[0, ends][np.cumsum(counts) - counts], counts)
        return np.column_stack([ends - lengths, ends])

    calls = bouts(times(rng.gamma(25, 24, days), [(6.5, 0.8), (8, 2), (14, 3.5)]), 5, 6, 1.5)
    people = bouts(times(np.full(days, visits), [(7.5, 1.2), (14, 3)]), 6, 12, 8)
    begun = np.searchsorted(np.sort(people[:, 0]), calls[:, 0])
    over = np.searchsorted(np.sort(people[:, 1]) + UNSETTLED_SECONDS, calls[:, 0])
    calls = calls[(begun == over) | (rng.random(len(calls)) < effect)]
    seconds = np.concatenate([calls, people])
    events = _dated(seconds, site).assign(label=["bird"] * len(calls) + ["human"] * len(people))
    events = events[seconds[:, 1] < days * _DAY].sort_values("start", ignore_index=True)
    return events, _dated(np.array([[0.0, days * _DAY]]), site)


def write_recordings(
    folder: Location,
    events: pd.DataFrame,
    starts: pd.DatetimeIndex,
    seconds: int = 60,
    rate: int = RATE,
    seed: int = 0,
) -> pd.DataFrame:
    """Write a recording for each of `starts`, with a sound planted at the start of each event.

    Sounds lie 10 to 20 dB over a background of insects by night, and of quiet or aircraft by day.
    An event is passed over if it follows within two seconds of the last, or does not fit. The
    result is an event table of what was planted: `file`, `start`, `end` and `label`.
    """
    rng, bank = np.random.default_rng(seed), SoundBank(rate, seed)
    sounds = {label: [sound_of(label, rate, rng) for _ in range(40)] for label in ("bird", "human")}
    Path(folder).mkdir(parents=True, exist_ok=True)
    planted = []
    for begin in starts:
        path = Path(folder, f"{begin:%Y%m%d_%H%M%S}.wav").absolute()
        by_day = Soundscape(plane=0.15 * (rng.random() < 0.2))
        samples = bank.record(
            by_day if 6 <= begin.hour < 19 else Soundscape(insects=0.3), seconds, rng
        )
        level, free = samples[: 10 * rate].std(), 0
        offsets = (events["start"] - begin).dt.total_seconds()
        inside = offsets.between(0, seconds)
        for offset, label in zip(offsets[inside], events["label"][inside], strict=True):
            sound, at = sounds[label][rng.integers(40)], int(offset * rate)
            if free <= at < len(samples) - len(sound):
                samples[at : at + len(sound)] += sound * level * 10 ** rng.uniform(0.5, 1)
                planted.append((str(path), at / rate, (at + len(sound)) / rate, label))
                free = at + len(sound) + 2 * rate
        soundfile.write(path, to_int16(samples), rate)
    return pd.DataFrame(planted, columns=["file", "start", "end", "label"]).round(3)


def write_annotations(audio: Location, path: Location) -> Path:
    """A table that marks a bird and then a person in each of a folder's first four recordings.

    It is for examples, and says nothing true about what those recordings hold.
    """
    files = sorted(Path(audio).absolute().rglob("*.wav"))[:4]
    marks = [(0.1, 0.4, "bird"), (0.5, 0.9, "human")]
    rows = [(str(file), *mark) for file in files for mark in marks]
    pd.DataFrame(rows, columns=["file", "start", "end", "label"]).to_csv(path, index=False)
    return Path(path)


def _dated(seconds: np.ndarray, site: str) -> pd.DataFrame:
    start, end = np.datetime64(FIRST_DAY) + (seconds.T * 1e6).astype("timedelta64[us]")
    return pd.DataFrame({"site": site, "start": start, "end": end})
