"""The usual six beside scikit-maad, which only the tests and benchmarks need."""

import math

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.indices.maad_bands import Bands
from ecoscape.indices.maad_set import maad_indices

MAAD_NAMES = ("maad_ADI", "maad_AEI", "maad_BI", "maad_NDSI", "maad_H", "maad_ACI")

RATES = (8000, 16_000, 20_000, 22_050, 32_000, 44_100, 48_000, 96_000, 384_000)


def whistle(rate, seconds=2.0, hiss=0.002):
    time = np.arange(int(seconds * rate)) / rate
    noise = np.random.default_rng(0).normal(0, hiss, time.size)
    rumble = 0.02 * np.sin(2 * np.pi * 130 * time)
    return noise + rumble + 0.3 * np.sin(2 * np.pi * 3510 * time) * (time % 1 < 0.3)


def scikit_maad(sound, rate, life=(1000, 10_000), noise=(0, 1000)):
    features = pytest.importorskip("maad.features")
    sound = sound - sound.mean(dtype=float)
    power, _, hertz, _ = pytest.importorskip("maad.sound").spectrogram(sound, rate)
    amplitude, steps = np.sqrt(power), (noise[0], life[1], 1000)
    values = (
        features.acoustic_diversity_index(amplitude, hertz, *steps),
        features.acoustic_eveness_index(amplitude, hertz, *steps),
        features.bioacoustics_index(amplitude, hertz, life),
        features.soundscape_index(power, hertz, life, noise)[0],
        features.temporal_entropy(sound) * features.frequency_entropy(power.mean(axis=1))[0],
        features.acoustic_complexity_index(amplitude)[2],
    )
    return pytest.approx(dict(zip(MAAD_NAMES, values, strict=True)), rel=1e-5, abs=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("bands", [Bands(), Bands((2000, 8000), (200, 1500))])
def test_values_are_those_of_scikit_maads_whole_table(bands):
    features = pytest.importorskip("maad.features")
    sound = whistle(48_000)
    power, times, hertz, _ = pytest.importorskip("maad.sound").spectrogram(sound, 48_000)
    table = features.all_spectral_alpha_indices(power, times, hertz, bands.noise, bands.life)[0]
    expected = {f"maad_{name}": table[name][0] for name in ("ADI", "AEI", "BI", "NDSI", "ACI")}
    expected["maad_H"] = table["Hf"][0] * features.temporal_entropy(sound - sound.mean())
    assert maad_indices(sound + 0.1, 48_000, bands.life, bands.noise) == pytest.approx(
        expected, rel=1e-5
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(RATES), st.integers(2048, 40_000), st.data())
def test_any_bands_at_any_rate_agree(rate, size, data):
    limits = st.lists(st.integers(0, min(rate // 1000, 48)), min_size=4, max_size=4, unique=True)
    low, high, life_low, life_high = (500 * limit for limit in sorted(data.draw(limits)))
    life, noise = (data.draw(st.sampled_from([high, life_low])), life_high), (low, high)
    sound = np.rint(whistle(rate, size / rate + 1e-9) * 32768).astype(np.int16)
    assert maad_indices(sound, rate, life, noise) == scikit_maad(sound / 32768, rate, life, noise)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "sound",
    [
        whistle(48_000, hiss=1e-9),
        (1e-5 * whistle(48_000)).astype(np.float32),
        np.concatenate([np.zeros(30_000), whistle(48_000)]),
        np.sin(np.arange(96_000) * 2.5) * 0.9 + whistle(48_000) * 1e-4,
        (5 * whistle(48_000)).clip(-1, 1)[::-1],
    ],
    ids=["clean", "faint", "dropout", "nothing in the bands", "clipped"],
)
def test_unusual_sound_agrees(sound):
    assert maad_indices(sound, 48_000) == scikit_maad(sound.astype(float), 48_000)


def test_field_recordings_agree(shared):
    for place in ("jura", "dagua"):
        paths = sorted(p for p in (shared / "data/field" / place).rglob("*") if p.suffix != ".csv")
        for path in [path for path in paths if path.suffix.lower() in (".wav", ".flac")][::30]:
            sound, rate = soundfile.read(path, 10 * 48_000, dtype="int16", always_2d=True)
            assert maad_indices(sound[:, 0], rate) == scikit_maad(sound[:, 0] / 32768, rate)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("samples", "rate", "missing"),
    [
        (whistle(20000), 20000, ()),
        (whistle(384_000), 384_000, ()),
        (whistle(22050)[:2048], 22050, ()),
        (whistle(16000), 16000, MAAD_NAMES[:4]),
        (whistle(22050), 2_000_000, MAAD_NAMES[:4]),
        (np.full(22050, 0.1), 22050, MAAD_NAMES),
        (whistle(22050)[:2000], 22050, MAAD_NAMES),
        (np.zeros(0), 22050, MAAD_NAMES),
    ],
)
def test_what_cannot_be_measured_is_missing(samples, rate, missing):
    values = maad_indices(samples, rate)
    assert tuple(values) == MAAD_NAMES
    assert tuple(name for name, value in values.items() if math.isnan(value)) == missing


@pytest.mark.parametrize("rate", [2000, 4000, *RATES])
@pytest.mark.parametrize("bands", [Bands(), Bands((9000, 20_000), (100, 200))])
def test_the_bands_that_are_proposed_give_all_six(bands, rate):
    fitted = bands.fitted_to(rate)
    values = maad_indices(whistle(rate, 8192 / rate), rate, fitted.life, fitted.noise)
    assert np.isfinite(list(values.values())).all()


@pytest.mark.parametrize("at", [100, -1])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_damaged_samples_are_refused(value, at):
    sound = whistle(22_050)
    sound[at] = value
    with pytest.raises(EcoscapeError, match="NaN or infinite"):
        maad_indices(sound, 22_050)


@pytest.mark.parametrize("band", [(8000, 2000), (1.5, 8), 2000, "2000-8000", (-1, 5), (0, np.inf)])
def test_a_wrong_band_is_refused(band):
    with pytest.raises(UsageError, match="lower and upper limit"):
        maad_indices(whistle(22_050), 22_050, life=band)
