"""The full scale of a recorder, from its recording of a calibrator's tone."""

import math
from numbers import Integral, Real

import numpy as np
from scipy import signal

from ecoscape.arguments import Location
from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.levels.decibels import as_decibels
from ecoscape.locations import absolute
from ecoscape.recordings.channels import as_float, one_channel
from ecoscape.recordings.decoding import read_span
from ecoscape.results.levels import CalibrationResult

_LONGEST_SECONDS = 300
_FRAME_SECONDS = 0.25
_FEWEST_FRAMES = 8
# Calibrators give 250 Hz or 1 kHz, and some others from this frequency on. Below it is rumble.
_LOWEST_HZ = 100
# A tone is this many bins to each side of the peak, and holds this share of the frame's energy.
_TONE_BINS, _LEAST_SHARE = 3, 0.9
# A tone is steady while it keeps within the first, and two tones differ by more than the second.
_STEADY_DB, _DIFFERENT_DB = 0.3, 1.0
_CLIPPED = 0.999


def calibrate(
    recording: Location,
    level: float,
    *,
    channel: int = 1,
    start: float = 0,
    end: float | None = None,
) -> CalibrationResult:
    """The `full_scale` for the sites file, from a recording of a calibrator.

    The recording must have the gain of the deployment. Its steady tone is found and measured
    alone, so handling noise before and after it does no harm.

    Parameters
    ----------
    recording : path or URL
        An audio file with at least two seconds of the tone.
    level : float
        The calibrator's sound pressure level in dB, such as 94. It is re 20 µPa in air, and re
        1 µPa for a hydrophone.
    channel : int, default 1
        The channel of the microphone that was in the calibrator.
    start, end : float, optional
        Search only between these seconds of the file. At most five minutes are searched.

    Returns
    -------
    CalibrationResult
        `full_scale`, and the tone's `frequency`, its level `re_full_scale`, and its `start` and
        `end` in seconds.

    Examples
    --------
    >>> import numpy as np, soundfile
    >>> from ecoscape import calibrate
    >>> soundfile.write("tone.wav", 0.1 * np.sin(np.pi * np.arange(40_000) / 4), 8000)
    >>> calibrate("tone.wav", 94)["full_scale"]
    117.01
    """
    if not isinstance(level, Real) or not 40 <= float(level) <= 220:
        raise UsageError(f"The level is {level!r}. Give the calibrator's level in dB, such as 94.")
    if end is not None and not end > start:
        raise UsageError(f"The end, {end:g} s, must be after the start, {start:g} s.")
    seconds = min((math.inf if end is None else end) - start, _LONGEST_SECONDS)
    samples, rate = read_span(absolute(recording), start, seconds)
    if not isinstance(channel, Integral) or not 1 <= channel <= samples.shape[1]:
        raise UsageError(f"{recording} has no channel {channel!r}. It has {samples.shape[1]}.")
    size = round(_FRAME_SECONDS * rate)
    frames = as_float(one_channel(samples, channel))[: len(samples) // size * size].reshape(
        -1, size
    )
    levels, hertz = _tones(frames, rate)
    runs = _steady_runs(levels, hertz)
    if not runs:
        raise EcoscapeError(
            f"{recording} has no steady tone of two seconds in the {len(samples) / rate:.0f} s "
            "that were searched. Check the channel, or say where the tone is with --start."
        )
    longest = max(runs, key=len)
    found = float(np.median(levels[longest]))

    def times(run: range) -> tuple[float, float]:
        return start + run.start * size / rate, start + run.stop * size / rate

    for run in runs:
        if abs(np.median(levels[run]) - found) > _DIFFERENT_DB:
            spans = " and ".join("{:.0f} to {:.0f} s".format(*times(one)) for one in (longest, run))
            raise EcoscapeError(
                f"{recording} has steady tones of different levels, from {spans}. Choose the one "
                f"of {level:g} dB with --start and --end."
            )
    if np.abs(frames[longest]).max() >= _CLIPPED:
        raise EcoscapeError(
            f"The tone in {recording} is clipped, so its level is not known. Record a quieter "
            "tone. If you lower the gain instead, subtract the difference from the result."
        )
    return {
        "full_scale": round(float(level) - found, 2),
        "frequency": float(np.median(hertz[longest])),
        "re_full_scale": round(found, 2),
        "start": times(longest)[0],
        "end": times(longest)[1],
    }


def _tones(frames: np.ndarray, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """The level and the frequency of each frame's tone. The level is NaN if it has none."""
    levels, hertz = np.full((2, len(frames)), np.nan)
    for row, frame in enumerate(np.nan_to_num(frames)):
        bins, density = signal.periodogram(frame, rate, "hann")
        energy = density * bins[1] * (bins >= _LOWEST_HZ)
        peak = int(energy.argmax())
        tone = energy[max(peak - _TONE_BINS, 0) : peak + _TONE_BINS + 1].sum()
        # A clipped tone has strong harmonics, and must be found so that it can be refused.
        share = _LEAST_SHARE if np.abs(frame).max() < _CLIPPED else 0.7
        if tone > share * energy.sum():
            levels[row], hertz[row] = as_decibels(tone), bins[peak]
    return levels, hertz


def _steady_runs(levels: np.ndarray, hertz: np.ndarray) -> list[range]:
    runs, first = [], 0
    for at in range(1, len(levels) + 1):
        if at == len(levels) or not (
            abs(levels[at] - levels[first]) <= _STEADY_DB
            and abs(hertz[at] / hertz[first] - 1) <= 0.05
        ):
            runs.append(range(first, at))
            first = at
    return [run for run in runs if len(run) >= _FEWEST_FRAMES]
