"""Samples to spectra: the front end that the features and the detector share."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft
import soxr
from numpy.typing import ArrayLike

from ecoscape.compiled import kernel
from ecoscape.errors import EcoscapeError

RATE = 22_050
LOWEST_RATE = 1000
_PIECE = 1 << 15


def at_working_rate(samples: ArrayLike, sample_rate: float) -> np.ndarray:
    """The first channel as float32 in ±1 at 22,050 Hz."""
    values = np.asarray(samples)
    if values.ndim == 2 and values.shape[1] <= max(values.shape[0], 8):
        values = values[:, 0]
    if values.ndim != 1 or values.dtype.kind not in "fi":
        raise EcoscapeError(
            f"Samples of shape {values.shape} and type {values.dtype} are not audio. "
            "Give one channel, or frames by channels, as int16 or as floats in ±1."
        )
    if not LOWEST_RATE <= sample_rate < np.inf:
        raise EcoscapeError(f"A sample rate of {sample_rate} is not usable. Give it in Hz.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise EcoscapeError("The samples hold NaN or infinity. Check how the audio was decoded.")
    scale = 1.0 if values.dtype.kind == "f" else 2.0**-31 if values.dtype == np.int32 else 2.0**-15
    if sample_rate == RATE:
        return np.multiply(values, scale, dtype=np.float32)
    # In pieces, because a float copy of a whole block costs more than resampling it.
    stream = soxr.ResampleStream(sample_rate, RATE, 1)
    resampled, at = np.zeros(int(np.ceil(len(values) * (RATE / sample_rate))), np.float32), 0
    for first in range(0, len(values), _PIECE):
        piece = np.multiply(values[first : first + _PIECE], scale, dtype=np.float32)
        piece = stream.resample_chunk(piece, last=first + _PIECE >= len(values))
        resampled[at : at + len(piece)] = piece
        at += len(piece)
    return resampled


def power_spectra(samples: np.ndarray, frame: int, hop: int, rows: slice) -> np.ndarray:
    """|FFT|² of the Hann frames numbered `rows`. Frame i is centred on sample i × hop."""
    frames = np.empty((rows.stop - rows.start, frame), np.float32)
    _cut_frames(samples, _hann(frame), rows.start * hop - frame // 2, hop, frames)
    return _squared(scipy.fft.rfft(frames).view(np.float32))


@dataclass(frozen=True)
class MelBank:
    """Triangular filters, each kept as its first bin and the weights from there on."""

    first_bins: np.ndarray
    widths: np.ndarray
    weights: np.ndarray

    def apply(self, power: np.ndarray, out: np.ndarray) -> None:
        _weighted_sums(power, self.first_bins, self.widths, self.weights, out)


@cache
def mel_bank(frame: int, bands: int, low_hz: float, high_hz: float) -> MelBank:
    """Filters of equal area on Slaney's (1998) mel scale: linear to 1 kHz, logarithmic above."""
    step = np.log(6.4) / 27
    low, high = (
        hz * 0.015 if hz < 1000 else 15 + np.log(hz / 1000) / step for hz in (low_hz, high_hz)
    )
    mels = np.linspace(low, high, bands + 2)
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp(step * (mels - 15)))
    frequencies = np.fft.rfftfreq(frame, 1 / RATE)
    triangles = [np.interp(frequencies, edges[i : i + 3], [0, 1, 0]) for i in range(bands)]
    dense = np.array(triangles) * (2 / (edges[2:] - edges[:-2]))[:, None]
    first_bins, widths = (dense > 0).argmax(axis=1), (dense > 0).sum(axis=1)
    weights = np.zeros((bands, widths.max()), np.float32)
    for band, (first, width) in enumerate(zip(first_bins, widths, strict=True)):
        weights[band, :width] = dense[band, first : first + width]
    return MelBank(first_bins.astype(np.uint64), widths.astype(np.uint64), weights)


@cache
def _hann(frame: int) -> np.ndarray:
    return np.hanning(frame + 1)[:-1].astype(np.float32)


@kernel(fastmath=True)
def _cut_frames(
    samples: np.ndarray, window: np.ndarray, start: int, hop: int, frames: np.ndarray
) -> None:
    for row in range(len(frames)):
        at = start + row * hop
        piece = samples[max(at, 0) : max(at + len(window), 0)]
        if len(piece) < len(window):
            frames[row] = 0
        out, weights = frames[row, max(-at, 0) :], window[max(-at, 0) :]
        for i in range(len(piece)):
            out[i] = piece[i] * weights[i]


@kernel(fastmath=True)
def _squared(parts: np.ndarray) -> np.ndarray:
    power = np.empty((len(parts), parts.shape[1] // 2), np.float32)
    pairs, flat = parts.reshape(-1), power.reshape(-1)
    for i in range(len(flat)):
        flat[i] = pairs[2 * i] ** 2 + pairs[2 * i + 1] ** 2
    return power


@kernel(fastmath=True)
def _weighted_sums(
    power: np.ndarray,
    first_bins: np.ndarray,
    widths: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    for frame in range(len(power)):
        for band in range(len(widths)):
            total = np.float32(0)
            for i in range(widths[band]):
                total += weights[band, i] * power[frame, first_bins[band] + i]
            out[frame, band] = total
