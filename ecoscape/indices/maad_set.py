"""The six indices that most published studies use, with the numbers that scikit-maad gives."""

import math
from collections.abc import Sequence
from itertools import pairwise
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ecoscape.compiled import kernel
from ecoscape.errors import UsageError
from ecoscape.indices.buffers import prefetch, scratch
from ecoscape.indices.extremes import larger, smaller
from ecoscape.indices.fourier import power_spectrum
from ecoscape.indices.maad_bands import OCCUPIED_DB, SHORT_NAMES, Band, Bands
from ecoscape.indices.samples import checked_rate, frozen, one_channel, survey
from ecoscape.indices.series import concentration

# Constant lengths let the compiler vectorise the loops whole. The bin at half the rate is unused.
_FRAME, _HOP, _BINS = 1024, 512, 512
# Sums in single precision stay accurate over this many frames.
_BLOCK = 64
_WINDOW = np.hanning(_FRAME + 1)[:-1]
_FINITE = {"nnan", "nsz", "contract"}


def maad_indices(
    samples: ArrayLike,
    sample_rate: float,
    life: Sequence[int] = Bands.life,
    noise: Sequence[int] = Bands.noise,
) -> dict[str, float]:
    """ADI, AEI, BI, NDSI, H and Pieretti's ACI of one channel, at the recording's own rate.

    The values agree with those of scikit-maad's `all_spectral_alpha_indices`, and H with its
    temporal entropy times its spectral entropy.

    Parameters
    ----------
    samples : array_like
        One channel, as int16 or as floats in ±1.
    sample_rate : float
        Samples per second, from 1,000 to 2,000,000.
    life : pair of int, default (1000, 10000)
        The band of life in hertz, for BI and NDSI. It is scikit-maad's `flim_mid`.
    noise : pair of int, default (0, 1000)
        The band of human noise in hertz, for NDSI. It is scikit-maad's `flim_low`. ADI and AEI
        run through both bands, in steps of 1 kHz.

    Returns
    -------
    dict of str to float
        The first four are NaN if a band passes half the sample rate, or is too narrow for it.
        All are NaN for a constant signal, or for one under 2,048 samples.

    Examples
    --------
    >>> import numpy as np
    >>> from ecoscape.indices.maad_set import maad_indices
    >>> hiss = np.random.default_rng(0).normal(0, 0.01, 48_000)
    >>> round(maad_indices(hiss, 48_000)["maad_ADI"], 1)
    2.3
    >>> round(maad_indices(hiss, 16_000, life=(1000, 8000))["maad_ADI"], 1)
    2.1
    """
    sound = frozen(np.ascontiguousarray(one_channel(samples)))
    rate, bands = checked_rate(sample_rate), Bands(_checked(life), _checked(noise))
    found = _measure(sound, rate, bands)
    return {f"maad_{name}": float(found.get(name, math.nan)) for name in SHORT_NAMES}


def _checked(band: Sequence[int]) -> Band:
    whole = np.shape(band) == (2,) and all(isinstance(hz, Real) and hz % 1 == 0 for hz in band)
    if not whole or not 0 <= band[0] < band[1]:
        raise UsageError(
            f"The band is {band!r}. Give its lower and upper limit in whole hertz, as (2000, 8000)."
        )
    return int(band[0]), int(band[1])


def _measure(sound: np.ndarray, rate: float, bands: Bands) -> dict[str, float]:
    if sound.size < 2 * _FRAME:
        survey(sound)
        return {}
    missing, bin_hz, hops = bands.missing(rate), rate / _FRAME, sound.size // _HOP
    kept_bins = 0 if "ADI" in missing else _bins((0, bands.top), bin_hz).stop
    amplitudes = scratch("maad_amplitudes", hops - 1, kept_bins, dtype=np.float32)
    extremes = scratch("maad_extremes", 2, hops)
    sums = np.zeros((3, _BINS))
    work, rows = scratch("maad_work", 3, _FRAME), scratch("maad_rows", 5, _BINS, dtype=np.float32)
    work[0] = _WINDOW
    mean, loudest = _transform(sound, work, rows, amplitudes, extremes, sums)
    if not math.isfinite(mean) or (sound.dtype.kind == "f" and np.abs(extremes).max() > 1):
        survey(sound)  # It says what is wrong, if anything is.
    if extremes[0].min() == extremes[1].max():
        return {}

    change, amplitude, power = sums
    envelope = np.abs(extremes - mean).max(axis=0)
    found = {
        # Sueur et al. (2008)
        "H": (1 - concentration(envelope**2, math.nan)) * (1 - concentration(power, math.nan)),
        # Pieretti et al. (2011)
        "ACI": (change[amplitude > 0] / amplitude[amplitude > 0]).sum(),
    }
    if "ADI" not in missing:
        shares = _shares_reaching(amplitudes, np.float32(loudest * 10 ** (-OCCUPIED_DB / 20)))
        steps = [shares[_bins(step, bin_hz)] for step in pairwise(bands.diversity_edges)]
        found |= _diversity_and_evenness(np.array([step.sum() / step.size for step in steps]))
    if "BI" not in missing:
        found["BI"] = _bioacoustic_index(amplitude[_bins(bands.life, bin_hz)], bin_hz)
    if "NDSI" not in missing:
        found["NDSI"] = _ndsi(power, bands, bin_hz)
    return found


def _bins(band: Band, bin_hz: float) -> slice:
    """From the bin nearest one limit to that nearest the other, so neighbours share a bin."""
    first, last = (min(math.ceil(limit / bin_hz - 0.5), _BINS - 1) for limit in band)
    return slice(first, last + 1)


def _diversity_and_evenness(occupied: np.ndarray) -> dict[str, float]:
    """Shannon's and Gini's index of the steps' occupancy (Villanueva-Rivera et al. 2011)."""
    count = occupied.size
    # Steps that are all empty are equally occupied.
    shares = np.sort(occupied) / occupied.sum() if occupied.any() else np.full(count, 1 / count)
    heard = shares[shares > 0]
    return {
        "ADI": heard @ np.log(1 / heard),
        "AEI": max(shares @ np.arange(1 - count, count, 2) / count, 0),
    }


def _bioacoustic_index(spectrum: np.ndarray, bin_hz: float) -> float:
    """The area of the mean spectrum above its lowest level (Boelman et al. 2007).

    The decibels are divided by a bin's width, and not multiplied, as in R's soundecology.
    """
    least = spectrum.min()
    return 20 * np.log10(spectrum / least).sum() / bin_hz if least else math.nan


def _ndsi(power: np.ndarray, bands: Bands, bin_hz: float) -> float:
    """(life - noise) / (life + noise), each a sum of steps' mean power (Kasten et al. 2012)."""
    hertz = np.arange(_BINS) * bin_hz
    step_of_bin, last_step = hertz // bands.ndsi_step, math.ceil(hertz[-1] / bands.ndsi_step) - 1
    steps = np.bincount(step_of_bin.astype(int), power) / np.bincount(step_of_bin.astype(int))
    life, noise = (
        steps[min(first, last_step) : min(last, last_step) + 1].sum()
        for first, last in map(bands.ndsi_steps, (bands.life, bands.noise))
    )
    return (life - noise) / (life + noise) if life + noise else math.nan


@kernel(fastmath={"reassoc"}, no_cpython_wrapper=True)
def _take_hop(hop: np.ndarray, frame: np.ndarray) -> tuple[float, float, float]:
    """Move the frame on by half its length. Gives the new samples' sum, least and greatest."""
    total, least, greatest = 0.0, np.inf, -np.inf
    for i in range(_HOP):
        value = np.float64(hop[i])
        frame[i] = frame[_HOP + i]
        frame[_HOP + i] = value
        total += value
        least, greatest = smaller(least, value), larger(greatest, value)
    return total, least, greatest


@kernel(fastmath={"contract"})
def _transform(
    sound: np.ndarray,
    work: np.ndarray,
    rows: np.ndarray,
    amplitudes: np.ndarray,
    extremes: np.ndarray,
    sums: np.ndarray,
) -> tuple[float, float]:
    """Transform each frame less its own mean. Gives the sound's mean, and the greatest amplitude.

    `amplitudes` gets the lowest bins of each frame, and `extremes` the least and greatest sample
    of each half frame. `sums` gets each bin's sums of |A[t+1] - A[t]|, of A and of A².
    """
    window, frame, power = work[0], work[1], work[2]
    rows[:] = 0
    change, amplitude_sum, power_sum, last, greatest = rows[0], rows[1], rows[2], rows[3], rows[4]
    hops = extremes.shape[1]
    total = earlier = 0.0
    for t in range(hops):
        hop = sound[t * _HOP :]
        prefetch(hop, 2 * _HOP)
        later, extremes[0, t], extremes[1, t] = _take_hop(hop, frame)
        total += later
        frame_mean, earlier = (earlier + later) / _FRAME, later
        if t == 0:
            continue
        power_spectrum(_FRAME, frame, frame_mean, window, power)
        has_last = np.float32(t > 1)
        for j in range(_BINS):
            squared = np.float32(power[j])
            amplitude = np.sqrt(squared)
            change[j] += has_last * abs(amplitude - last[j])
            amplitude_sum[j] += amplitude
            power_sum[j] += squared
            greatest[j] = larger(greatest[j], amplitude)
            last[j] = amplitude
        for j in range(amplitudes.shape[1]):
            amplitudes[t - 1, j] = last[j]
        if t % _BLOCK == 0 or t == hops - 1:
            for row in range(3):
                for j in range(_BINS):
                    sums[row, j] += rows[row, j]
                    rows[row, j] = 0
    for i in range(hops * _HOP, sound.size):
        total += sound[i]
    loudest = 0.0
    for j in range(_BINS):
        loudest = max(loudest, greatest[j])
    return total / sound.size, loudest


@kernel(fastmath=_FINITE)
def _shares_reaching(amplitudes: np.ndarray, threshold: float) -> np.ndarray:
    frames, bins = amplitudes.shape
    counts = np.zeros(bins, np.int32)
    for t in range(frames):
        for j in range(bins):
            counts[j] += np.int32(amplitudes[t, j] >= threshold)
    return counts / frames
